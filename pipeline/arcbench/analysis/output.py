"""Write the tables, the metrics and the manifest. The same episodes give the same bytes."""

import json
from pathlib import Path
from typing import Any

import duckdb

from arcbench.analysis import TABLES
from arcbench.analysis.compute import compute
from arcbench.analysis.database import Database, records
from arcbench.analysis.manifest import manifest
from arcbench.analysis.selection import lacks_sandbox
from arcbench.config.plan import Planned
from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.core.words import best_of
from arcbench.store.project import Project, listing
from arcbench.store.results import Results

DECIMALS = 10


def write_tables(project: Project, folder: Path, partial: bool = False) -> None:
    """Writes `folder`/tables and `folder`/metrics.json."""
    results = Results(project)
    found: dict[str, bool] = {}
    missing: list[Planned] = []
    not_played: list[str] = []

    def has_log(episode: Planned) -> bool:
        if episode.path not in found:
            found[episode.path] = results.settle(episode, thorough=True)
            if not found[episode.path] and lacks_sandbox(project, episode):
                not_played.append(episode.path)
            elif not found[episode.path]:
                missing.append(episode)
        return found[episode.path]

    database = compute(project, has_log)
    if missing and not partial:
        raise ArcbenchError(
            f"{len(missing)} episode(s) have no log:\n{listing(missing)}\nRun `snakemake` to play them or `dvc pull` "
            "to fetch them. `arcbench report --partial` reports on the rest."
        )
    save(database, folder)
    gaps = {"partial": bool(missing), "not_played": sorted(not_played)}
    files.write(folder / "tables" / "manifest.json", as_json(manifest(project, results) | gaps))


def save(database: Database, folder: Path) -> None:
    for table in TABLES:
        relation = database.table(table)
        columns = [
            f'round("{name}", {DECIMALS}) + 0 AS "{name}"' if str(kind) == "DOUBLE" else f'"{name}"'
            for name, kind in zip(relation.columns, relation.types, strict=True)
        ]
        path = folder / "tables" / f"{table}.csv"
        try:
            with files.replacing(path) as scratch:
                relation.project(", ".join(columns)).write_csv(str(scratch), header=True)
        except duckdb.IOException as error:
            raise ArcbenchError(f"{path}: {str(error).rpartition(': ')[2]}.") from None
    files.write(folder / "metrics.json", as_json(metrics(database)))


def metrics(database: Database) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    query = """SELECT study, model, effort, harness, round(rhae, 6) AS rhae, output_tokens, round(usd, 6) AS usd,
        round(best_of_two_rhae, 6) AS best_of_two_rhae, offline, best_of
        FROM scores JOIN costs USING (study, model, effort, harness)"""
    for row in records(database, query):
        node = tree
        for level in ("study", "model", "effort", "harness"):
            node = node.setdefault(row.pop(level), {})
        if row.pop("offline"):
            row["notional_usd"] = row.pop("usd")
        if runs := row.pop("best_of"):
            row[best_of(runs).replace(" ", "_") + "_rhae"] = row.pop("rhae")
        node |= {name: value for name, value in row.items() if value is not None}
    return tree


def as_json(value: object) -> str:
    return json.dumps(value, indent=1, sort_keys=True) + "\n"
