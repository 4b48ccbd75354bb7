"""What a set of tables was made from, and whether that still holds."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from arcbench import sandbox
from arcbench.config.harnesses import all_settings
from arcbench.core.conversation import digest_of
from arcbench.store.listings import read_listings
from arcbench.store.project import Project
from arcbench.store.results import Results

PACKAGE = Path(__file__).parents[1]


@cache
def code_hash() -> str:
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*.*")):
        name = path.relative_to(PACKAGE)
        if path.is_file() and not {"__pycache__", "template"} & set(name.parts) and not path.name.startswith("."):
            digest.update(name.as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:16]


def manifest(project: Project, results: Results) -> dict[str, Any]:
    plan, listings = project.plan, read_listings(project)
    episodes = [episode for study in project.studies.values() for episode in study]
    keys = [episode.key for episode in episodes] + [listing.key for listing in listings]
    specs = [listing.spec for listing in listings] + [episode.spec for episode in episodes]
    games = {spec.game.id: spec.game for spec in specs}
    harnesses = {episode.name.harness: episode.spec.harness for episode in episodes}
    described = {
        "arcbench": version("arcbench"),
        "code_hash": code_hash(),
        "genai_prices": version("genai-prices"),
        "params": plan.params.model_dump(mode="json", exclude_defaults=True),
        "studies": list(dict.fromkeys([*plan.params.studies, *(listing.study for listing in listings)])),
        "harnesses": {
            label: {"preset": spec.preset, "settings": all_settings(spec)} | ({"code": spec.code} if spec.code else {})
            for label, spec in harnesses.items()
        },
        "games": {
            game.id: {
                name: getattr(game, name) for name in ("version", "source_sha256", "baselines", "baseline_source")
            }
            for game in games.values()
        },
        "keys_with_several_logs": {key: hashes for key in keys if (hashes := results.second_logs(key))},
        "kept_from_before_an_upgrade": sorted({each.key for each in episodes if each.key in project.kept_keys}),
    }
    return described | {"fingerprint": digest_of([described, keys, listings])}


def saved_manifest(project: Project) -> dict[str, Any]:
    try:
        return dict(json.loads((project.results / "tables" / "manifest.json").read_bytes()))
    except (OSError, ValueError):
        return {}


def is_current(project: Project, results: Results) -> bool:
    made = saved_manifest(project)
    if not made or made.get("fingerprint") != manifest(project, results)["fingerprint"]:
        return False
    for path in made.get("not_played", ()):
        if (project.root / path).exists() or Path(path).stem in results.stored or not sandbox.why_unavailable():
            return False
    return True
