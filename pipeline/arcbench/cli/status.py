"""arcbench status"""

import time

import click

from arcbench.cli.terminal import print_table
from arcbench.config.plan import Name
from arcbench.core.escapes import one_line
from arcbench.core.spec import EpisodeSpec
from arcbench.store import journal
from arcbench.store.accounts import current_accounts, spent
from arcbench.store.project import Project
from arcbench.store.results import Results
from arcbench.store.tally import Tally

COLUMNS = ["episode", "key", "levels>", "actions>", "tokens in>", "tokens out>", "dollars>", "state"]


@click.command()
@click.option("--watch", type=click.FloatRange(0.5), metavar="SECONDS", help="Show it again at this interval.")
def command(watch: float | None) -> None:
    """Show each unfinished episode's level, actions, tokens and dollars, and the money spent. Safe during a run."""
    show(Project())
    while watch:
        time.sleep(watch)
        click.clear()
        show(Project())


def name_of(project: Project, spec: EpisodeSpec) -> Name:
    choice = project.model_of(spec.model)
    return Name(
        choice.label if choice else spec.model.model, spec.effort, spec.harness.preset, spec.game.id, spec.repeat
    )


def show(project: Project) -> None:
    results, store = Results(project), project.store
    planned = {episode.key: episode for study in project.studies.values() for episode in study}
    rows, problems = [], []
    for header in journal.read_headers(store):
        spec, episode = header.spec, planned.get(header.key)
        name = episode.name if episode else name_of(project, spec)
        try:
            tally = Tally(project.prices_of(spec, name.model)).of(journal.read_events(store.journal(header.key)))
        except FileNotFoundError:  # sealed meanwhile
            continue
        except journal.Damaged as error:
            rows.append([name, header.key, *[""] * 5, "damaged"])
            problems.append(str(error))
            continue
        running = store.is_playing(header.key)
        state = "running" if running else "paused" if episode else "in no study"
        cost = [f"{tally.input_tokens:,}", f"{tally.output_tokens:,}", tally.dollars(spec, running)]
        if spec.origin == "external":  # its agent calls the model
            state, cost = "running" if running else "waiting for its agent", ["unknown"] * 3
        if tally.failure:
            problems.append(f"{name} ({header.key}): {one_line(tally.failure.text[:200])}")
        levels = f"{tally.levels_completed}/{len(spec.game.baselines)}"
        rows.append([name, header.key, levels, f"{tally.actions:,}", *cost, state])
    if rows:
        print_table(COLUMNS, rows)
    for problem in problems:
        click.echo(problem)
    click.echo(
        f"{sum(map(results.exists, planned.values())):,} of {len(planned):,} episodes finished, {len(rows)} begun."
    )
    limits, total = project.plan.params.limits, spent(project.ledger, current_accounts(project))
    if limits or total:
        click.echo(
            f"${total:,.2f} counts against the limits" + (f" (usd_total: ${limits.usd_total:,.2f})." if limits else ".")
        )
