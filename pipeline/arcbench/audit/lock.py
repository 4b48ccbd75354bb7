"""Compare the results with dvc.lock. DVC is not called: even `dvc status` writes to the project."""

import hashlib
import json
from pathlib import Path

import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from arcbench.core import files
from arcbench.core.words import count
from arcbench.exchange.findings import Audit, Unreadable, some
from arcbench.exchange.formats.text import MAX_DOCUMENT, opened
from arcbench.store.project import Project

EPISODES, TABLES = "results/episodes", "results/tables"


class Output(msgspec.Struct):
    path: str
    md5: str = ""


class Stage(msgspec.Struct):
    outs: list[Output] = []


class Lock(msgspec.Struct):
    stages: dict[str, Stage] = {}


def check_lock(project: Project, audit: Audit) -> None:
    recorded, matching, unrecorded = read_lock(project.root / "dvc.lock"), 0, []
    unchanged = set()
    for output in (EPISODES, TABLES, "results/metrics.json", "reports"):
        path = project.root / output
        if not path.exists():
            continue
        digest, found = hashes(path)
        if digest == recorded.get(output):
            matching += len(found)
            unchanged.add(output)
            continue
        listed = cached_listing(project.root, recorded.get(output, ""))
        matching += sum(listed.get(name) == md5 for name, md5 in found.items())
        changed = [name for name, md5 in found.items() if listed.get(name, md5) != md5]
        # A log is written once, through the store. The rest is remade, but not from unchanged logs and tables.
        if output == EPISODES:
            edited = [name for name in changed if not is_stored(project, path / name)]
        else:
            edited = changed if {EPISODES, TABLES} <= unchanged else []
        for name in edited:
            audit.add("contradicted", "lock", "it is not the file that dvc.lock records", f"{output}/{name}")
        if not edited:
            unrecorded.append(output + (f" ({some(changed, 3)})" if changed else ""))
    audit.checks["dvc.lock"] = f"{count(matching, 'file')} as recorded" if recorded else "there is none"
    if unrecorded:
        audit.add("caveat", "not-recorded", "not yet recorded: run `dvc repro`", ", ".join(unrecorded))


def read_lock(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    try:
        with opened(path, MAX_DOCUMENT) as file:
            lock = msgspec.convert(YAML(typ="safe", pure=True).load(file), Lock)
    except (YAMLError, msgspec.ValidationError, RecursionError) as error:
        raise Unreadable(f"{path} is not a DVC lock file: {str(error)[:200]}") from None
    return {output.path: output.md5 for stage in lock.stages.values() for output in stage.outs}


def hashes(path: Path) -> tuple[str, dict[str, str]]:
    """DVC's hash of a file or folder, and of each file in it."""
    if path.is_file():
        return md5(path), {path.name: md5(path)}
    found = {each.relative_to(path).as_posix(): md5(each) for each in path.rglob("*") if each.is_file()}
    listing = json.dumps([{"md5": found[name], "relpath": name} for name in sorted(found)])
    return hashlib.md5(listing.encode(), usedforsecurity=False).hexdigest() + ".dir", found


def md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def cached_listing(root: Path, digest: str) -> dict[str, str]:
    """The files of a recorded folder. dvc.lock has only the hash of this list; `dvc pull` brings the list."""
    for folder in (root, *root.parents):
        path = folder / ".dvc" / "cache" / "files" / "md5" / digest[:2] / digest[2:]
        if digest.endswith(".dir") and path.is_file() and f"{md5(path)}.dir" == digest:
            return {entry["relpath"]: entry["md5"] for entry in json.loads(path.read_bytes())}
    return {}


def is_stored(project: Project, log: Path) -> bool:
    return (project.store.root / "logs" / f"{log.name.partition('.')[0]}.{files.sha256(log)}.parquet").exists()
