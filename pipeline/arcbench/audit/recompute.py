"""Recompute a project's tables and compare them, cell by cell, with those on disk."""

import math
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from arcbench.analysis.compute import compute
from arcbench.analysis.database import Database, records
from arcbench.analysis.output import save
from arcbench.core.words import best_of, count
from arcbench.exchange import published
from arcbench.exchange.bills import check_totals
from arcbench.exchange.findings import Audit, Level, some
from arcbench.exchange.formats.text import document
from arcbench.exchange.recorded import Recorded, read_csv

IDENTITY = ("id", "study", "model", "effort", "harness", "game", "repeat", "level", "effect")
Cells = dict[str, tuple[str, dict[str, str]]]  # by a row's name: where it is, and its values


def check_tables(project: Recorded, audit: Audit) -> None:
    database = compute(project, lambda episode: (project.root / episode.path).exists())
    audit.scores = records(database, "SELECT study, model, effort, harness, games, rhae, offline FROM scores")
    disclose_imports(database, audit)
    audit.findings += check_totals(database)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        save(database, folder)
        if has_newer_caveats(project, folder / "tables"):
            text = "results/external.jsonl gives imports other sources or caveats than the tables: run `dvc repro`"
            audit.add("not checkable", "outdated", text, "results/tables")
            return
        if (project.tables / "published.csv").exists():
            published.write_table(folder / "tables" / "published.csv")
        names = [path.relative_to(folder) for path in sorted(folder.rglob("*.*"))]
        for name in names:
            compare(project, f"results/{name.as_posix()}", folder / name, audit)
    audit.checks["tables"] = f"{count(len(names), 'file')} recomputed and compared cell by cell"
    if not project.same_code and project.manifest:
        audit.checks["tables"] += f"; other code made them (arcbench {project.manifest.arcbench})"


def disclose_imports(database: Database, audit: Audit) -> None:
    for row in records(database, "FROM caveats"):
        audit.add("caveat", row["code"], row["text"], "/".join(row[name] for name in IDENTITY if name in row))
    chosen_from = [row["best_of"] for row in records(database, "SELECT best_of FROM scores")]
    if any(chosen_from):
        for score, runs in zip(audit.scores, chosen_from, strict=True):
            score["note"] = best_of(runs) if runs else None


def has_newer_caveats(project: Recorded, fresh: Path) -> bool:
    """Importing plays again adds no episode, but can add to what is said of them."""

    def said(folder: Path) -> tuple[set[tuple[str, str]], list[dict[str, str]]]:
        episodes, caveats = (
            read_csv(path) if path.exists() else [] for path in (folder / "episodes.csv", folder / "caveats.csv")
        )
        return {(row.get("key", ""), row["source"]) for row in episodes if row.get("source")}, caveats

    return any(listing.imported for listing in project.listings) and said(project.tables) != said(fresh)


def compare(project: Recorded, where: str, fresh: Path, audit: Audit) -> None:
    # Another release may have other tables and columns, and a newer published record.
    if_other_code: Level = "contradicted" if project.same_code else "caveat"
    level = if_other_code if fresh.name == "published.csv" else "contradicted"
    path = project.root / where
    if not path.exists():
        audit.add("not checkable" if project.same_code else "caveat", "table", "it is not there", where)
        return
    if path.stat().st_size == fresh.stat().st_size and path.read_bytes() == fresh.read_bytes():
        return
    found, right = cells(path), cells(fresh)
    for name in right.keys() - found.keys():
        audit.add(if_other_code if fresh.suffix == ".json" else level, "table", f"{name} is missing", where)
    other_prices = project.manifest and project.manifest.genai_prices != version("genai-prices")
    odd_columns: set[str] = set()
    for name, (line, row) in found.items():
        if name not in right:
            audit.add(level, "table", f"no log gives {name}", where + line)
            continue
        expected = right[name][1]
        odd_columns |= set(map(str, row)) ^ expected.keys()
        for column in (column for column in expected if column in row and not same(row[column], expected[column])):
            text = (
                f"{name} has {column} {row[column][:60] or 'blank'}, but recomputed it is {expected[column] or 'blank'}"
            )
            if other_prices and "usd" in column:
                audit.add("caveat", "prices", f"{text}, with another release of genai-prices", where + line)
            else:
                audit.add(level, "table", text, where + line)
    if odd_columns:
        audit.add(if_other_code, "table", f"columns that are missing or unknown: {some(sorted(odd_columns))}", where)


def cells(path: Path) -> Cells:
    if path.suffix == ".json":
        return {name: ("", row) for name, row in leaves(document(path, dict[str, Any]))}
    found: Cells = {}
    times: Counter[str] = Counter()
    for line, row in enumerate(read_csv(path), 2):
        name = row.get("id") or "/".join(row[column] for column in IDENTITY if column in row)
        times[name] += 1
        found[name if times[name] == 1 else f"{name} (row {times[name]})"] = f", line {line}", row
    return found


def leaves(tree: dict[str, Any], name: str = "") -> Iterator[tuple[str, dict[str, str]]]:
    if values := {key: str(value) for key, value in tree.items() if not isinstance(value, dict)}:
        yield name.lstrip("/"), values
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{name}/{key}")


def same(one: str, other: str) -> bool:
    """The last decimal may differ between processors."""
    try:
        return one == other or math.isclose(float(one), float(other), rel_tol=0, abs_tol=1e-9)
    except ValueError:
        return False
