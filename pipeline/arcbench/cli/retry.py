"""arcbench retry"""

import re
from pathlib import Path

import click

from arcbench.core import files
from arcbench.core.errors import ArcbenchError, require_project
from arcbench.store.ledger import Released
from arcbench.store.outages import ended_by_outage
from arcbench.store.project import Project


@click.command()
@click.argument("keys", nargs=-1, required=True)
def command(keys: tuple[str, ...]) -> None:
    """Allow paid calls that arcbench would otherwise refuse, for the episodes with these KEYS.

    A rejected episode gets one more try from where it stopped. One that the ledger lists, and whose log is lost,
    may be played anew; the ledger keeps both. To play a finished episode again, raise `repeats` instead.
    """
    project = Project()
    require_project(project.root)
    store, stored = project.store, project.store.logs()
    found: dict[str, list[Path]] = {}
    for key in keys:
        if not re.fullmatch("[0-9a-f]{16}", key):
            raise unknown(key)
        logs = [*stored.get(key, {}).values(), *project.results.glob(f"episodes/*/*/*/*/{key}*.parquet")]
        if not (logs or store.journal(key).exists() or key in project.ledger.finished):
            raise unknown(key)
        if not lost_logs(project, key, logs) and not all(map(ended_by_outage, logs)):
            raise ArcbenchError(
                f"{key} is finished and its log is here. For another run, raise `repeats` in params.yaml."
            )
        found[key] = logs
    for key, logs in found.items():
        if lost := lost_logs(project, key, logs):
            project.ledger.add(*(Released(key=key, sha256=sha256) for sha256 in lost))
        if store.journal(key).exists():
            files.write(store.retry_request(key), "")
            click.echo(f"{key} will be tried again on the next run.")
        elif not logs:
            click.echo(f"{key} will be played anew on the next run.")
        elif all(map(ended_by_outage, logs)):
            click.echo(f"{key} will go on from its last good turn on the next run.")
        else:
            click.echo(f"{key} will be scored by the log that is here.")


def lost_logs(project: Project, key: str, here: list[Path]) -> list[str]:
    hashes = set(map(files.sha256, here))
    return [entry.sha256 for entry in project.ledger.owed(key) if entry.sha256 not in hashes]


def unknown(key: str) -> ArcbenchError:
    return ArcbenchError(
        f"No episode with the key {key} was begun or paid for. `arcbench status` and `arcbench plan` show keys."
    )
