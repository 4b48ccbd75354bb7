"""arcbench import"""

import re
from pathlib import Path

import click

from arcbench.cli.audit import reading_options, show_findings
from arcbench.core.errors import ArcbenchError
from arcbench.core.spec import DEFAULT_EFFORT
from arcbench.core.words import best_of, count
from arcbench.exchange.findings import EXIT_CODES, some
from arcbench.exchange.formats.choices import Choices
from arcbench.exchange.games import available
from arcbench.exchange.importing import idle_listings, import_plays, refuse_several_setups
from arcbench.exchange.origins import origins_of
from arcbench.exchange.others import audit_files
from arcbench.store.project import Project


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--model", help="Its name in the tables.  [default: the one that the files give]")
@click.option("--effort", default=DEFAULT_EFFORT, show_default=True)
@click.option("--harness", default="imported", show_default=True)
@click.option("--study", default="imported", show_default=True, help="A study of params.yaml, or a new one.")
@click.option("--own-set", is_flag=True, help="Score over the games in the files, though public ones are missing.")
@reading_options
def command(
    paths: tuple[Path, ...],
    model: str | None,
    effort: str,
    harness: str,
    study: str,
    own_set: bool,
    games_dir: Path | None,
    only: dict[str, str],
    columns: dict[str, str],
    table: int | None,
    cores: int | None,
) -> None:
    """Audit someone else's runs and, if they hold, add them to this project as logs that are marked as imported.

    PATHS are what `arcbench audit` reads. Several plays of a game become repeats, and are averaged.
    """
    project = Project()
    games = available(games_dir, paths, project.root)
    audit, plays = audit_files(paths, games, choices=Choices(only, columns, table), cores=cores)
    show_findings(audit)
    if audit.verdict != "confirmed":
        click.echo(f"Error: nothing was imported, as the audit's verdict is: {audit.verdict}.", err=True)
        raise SystemExit(EXIT_CODES[audit.verdict])
    if model is None:
        refuse_several_setups(plays)
        if len(named := {play.run.model for play in plays} - {""}) != 1:
            raise ArcbenchError(f"The files name {count(len(named), 'model')}. Give a name with --model.")
        model = re.sub(r"[^A-Za-z0-9._+-]+", "-", named.pop())
    cell = model, effort.lower(), harness
    origins = origins_of([play.run for play in plays], audit.findings, paths, project.root)
    new = import_plays(project, plays, origins, games, study, cell, own_set, cores)
    if idle := idle_listings(project, cell):
        click.echo(
            f"Warning: an earlier import under these names has {count(len(idle), 'play')} with no action, scored as "
            f"0. To leave out a start that was given up, delete its line from results/external.jsonl: {some(idle)}."
        )
    joined = project.plan.params.studies.get(study)
    if joined and (model not in joined.models or effort.lower() not in joined.efforts):
        click.echo(f"Warning: the study '{study}' does not play {model} at effort {effort}, so nothing is paired.")
    counts = sum(episode.spec.provenance["detail"] == "counts" for episode in new)
    click.echo(
        f"Imported {count(len(new), 'play')} as {model}/{effort.lower()}/{harness} in the study '{study}'"
        + (f", marked as a {best_of(runs)}" if (runs := max(each.best_of for each in origins)) > 1 else "")
        + (f", {counts} with counts only" if counts else "")
        + (f"; {len(plays) - len(new)} already there" if len(new) < len(plays) else "")
        + ". Run `dvc repro` or `snakemake` for the tables and the report."
    )
