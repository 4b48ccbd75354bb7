"""arcbench plan"""

from collections import defaultdict

import click

from arcbench.analysis.forecast import ASSUMPTION, Cell, Forecast, Forecaster
from arcbench.analysis.selection import Selection, distinct
from arcbench.check.pairs import last_results, pairs_of
from arcbench.cli.terminal import print_table
from arcbench.core.errors import ArcbenchError
from arcbench.environments.arc.engine import check_baselines, levels_of
from arcbench.environments.arc.failure import GameFailed
from arcbench.store.project import Project
from arcbench.store.results import Results


@click.command()
def command() -> None:
    """Check params.yaml, and show what is cached, what would run, and what it may cost. Spends nothing."""
    project = Project()
    results, forecaster = Results(project), Forecaster(project)
    cells = gather(Selection(project), results)
    broken_games = check_games(project)
    pending_episodes = [episode for cell in cells.values() for episode in cell.pending]
    for harness in {episode.name.harness for episode in pending_episodes}:
        project.plan.harnesses[harness].load()
    # Before any figure, since these need fetching and would be priced as if they were still to be played.
    results.refuse_to_pay_again(episode for episode in pending_episodes if project.ledger.owed(episode.key))
    rows, forecasts = [], []
    for (model, effort, harness), cell in cells.items():
        money = ["free", "", ""]
        if project.plan.is_paid(model, harness):
            forecasts.append(forecast := forecaster.forecast(cell))
            likely = "unknown" if cell.maybe and not cell.pending else f"${forecast.likely:,.2f}"
            money = [likely, forecast.basis if cell.pending else "", f"${forecast.ceiling:,.2f}"]
        started = sum(episode.key in results.unfinished for episode in cell.pending)
        pending = f"{len(cell.pending)}{f' ({started} begun)' if started else ''}"
        rows.append(
            [
                model,
                effort,
                harness,
                len(cell.cached),
                pending + (f" + up to {len(cell.maybe)}" if cell.maybe else ""),
                *money,
            ]
        )
    print_table(["model", "effort", "harness", "cached>", "pending>", "likely cost>", "basis", "ceiling>"], rows)
    click.echo(f"\n{sum(len(cell.cached) for cell in cells.values()):,} cached, {len(pending_episodes):,} pending.")
    if forecasts:
        summarise(project, forecaster, forecasts)
    results.refuse_to_pay_again(pending_episodes)
    project.plan.source.warn()
    lacks = {f"Warning: {error}\n" for error in broken_games}
    for model, harness in {(episode.name.model, episode.name.harness) for episode in pending_episodes}:
        try:
            project.plan.check_ready(model, harness)
        except ArcbenchError as error:
            lacks.add(f"Warning: {error}\n")
    click.echo("".join(sorted(lacks)), nl=False)
    name_unchecked(project, {(episode.name.model, episode.name.harness) for episode in pending_episodes})


def name_unchecked(project: Project, pending: set[tuple[str, str]]) -> None:
    results = last_results(project)
    pairs = [pair for pair in pairs_of(project) if (pair.model, pair.harness) in pending]
    for result, heading in ((None, "Never checked"), (False, "Did not pass their last check")):
        if names := [str(pair) for pair in pairs if results.get(pair.key) is result]:
            click.echo(f"{heading}: {', '.join(names)}. `arcbench check` tries them live, for little money.")


def check_games(project: Project) -> list[GameFailed]:
    """Refuses baselines that do not fit their game. Gives the games that do not start, perhaps only on this machine."""
    plan, failures = project.plan, []
    for game in dict.fromkeys(game for study in plan.studies for game in plan.games_of(study)):
        try:
            check_baselines(plan.games[game], levels_of(plan.games[game]))
        except GameFailed as error:
            failures.append(error)
    return failures


def gather(selection: Selection, results: Results) -> dict[tuple[str, str, str], Cell]:
    """Each episode once, however many studies share it."""
    cells: dict[tuple[str, str, str], Cell] = defaultdict(Cell)
    root = selection.project.root
    scored = [member for member in selection.may_fall_back if (root / member.episode.path).exists()]
    certain = distinct([*(member.episode for member in selection.planned), *selection.fallbacks(scored)])
    for episode in certain:
        cell = cells[episode.name[:3]]
        (cell.cached if results.exists(episode) else cell.pending).append(episode)
    decided, counted = {member.episode.path for member in scored}, {episode.path for episode in certain}
    for episode in distinct(
        selection.fallback_of(each) for each in selection.may_fall_back if each.episode.path not in decided
    ):
        if episode.path not in counted and not results.exists(episode):
            cells[episode.name[:3]].maybe.append(episode)
    return cells


def summarise(project: Project, forecaster: Forecaster, forecasts: list[Forecast]) -> None:
    limits = project.plan.params.limits
    assert limits is not None
    likely, left = sum(each.likely for each in forecasts), max(0, limits.usd_total - forecaster.spent)
    ceiling = min(left, sum(each.ceiling for each in forecasts))
    click.echo(
        f"Spent so far: ${forecaster.spent:,.2f}. Likely still to spend: ${likely:,.2f}. "
        f"The limits hold it to at most ${ceiling:,.2f}."
    )
    if any(each.likely for each in forecasts):
        click.echo(f'"assumed" is a rough guess: {ASSUMPTION}. Finished episodes of the same cell correct it.')
    if likely > left:
        click.echo(f"Warning: limits.usd_total leaves ${left:,.2f}, so it is likely to cut the study short.")
    if over := sum(each.over_episode_limit for each in forecasts):
        click.echo(
            f"Warning: limits.usd_per_episode (${limits.usd_per_episode:,.2f}) is likely to cut "
            f"{over} episode(s) short. A paused episode has no score until the limit is raised."
        )
