"""arcbench check"""

import json
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TextIO

import click

from arcbench.check.pairs import Pair, last_results, pairs_of
from arcbench.check.trial import OutOfMoney, Trial
from arcbench.check.verdicts import verdicts
from arcbench.core.conversation import Json
from arcbench.core.errors import ArcbenchError, suggest
from arcbench.core.escapes import one_line
from arcbench.core.words import count
from arcbench.runtime.caller import SHORTEST_SECRET
from arcbench.store.accounts import current_accounts, spent
from arcbench.store.ledger import Checked
from arcbench.store.project import Project

COLOURS = {"ok": "green", "note": "yellow", "FAILED": "red"}


@click.command()
@click.option("--usd", type=click.FloatRange(0), default=1, show_default=True, help="The most to spend in all.")
@click.option("--study", "studies", multiple=True, help="Only this study.")
@click.option("--model", "models", multiple=True, help="Only this model.")
@click.option("--harness", "harnesses", multiple=True, help="Only this harness.")
@click.option("--effort", help="[default: the lowest that the studies ask for]")
@click.option("--again", is_flag=True, help="Also the pairs that have passed.")
@click.option(
    "--save",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Add each request and its answer to this file, without the API key.",
)
def command(
    usd: float,
    studies: tuple[str, ...],
    models: tuple[str, ...],
    harnesses: tuple[str, ...],
    effort: str | None,
    again: bool,
    save: Path | None,
) -> None:
    """Try each model of the studies under each of its harnesses, live, on a few turns of a built-in game."""
    project = Project()
    if math.isnan(usd):
        raise click.BadParameter("give a number of dollars", param_hint="--usd")
    require_known("study", studies, project.plan.params.studies)
    pairs = pairs_of(project, studies)
    if not pairs:
        click.echo("There is nothing to check: no study has a model other than the offline player.")
        return
    require_known("model", models, [pair.model for pair in pairs])
    pairs = [pair for pair in pairs if pair.model in models or not models]
    require_known("harness", harnesses, [pair.harness for pair in pairs])
    pairs = [
        pair._replace(effort=(effort or pair.effort).lower())
        for pair in pairs
        if pair.harness in harnesses or not harnesses
    ]
    for pair in pairs:
        project.plan.check(pair.model, pair.effort, pair.harness)
    if save and save.suffix != ".jsonl":  # or a slip would add to params.yaml
        raise ArcbenchError(f"Nothing was tried: the name {save} should end in .jsonl.")
    traffic = click.get_current_context().with_resource(save.open("a")) if save else None
    with project.store.lock("check"):  # two at once would each count on the same money
        if failed := check_all(project, pairs, usd, again or bool(effort or save), traffic):
            raise ArcbenchError(f"{failed} of {count(len(pairs), 'pair')} did not pass.")


def require_known(noun: str, given: tuple[str, ...], known: Iterable[str]) -> None:
    for name in set(given).difference(known):
        raise ArcbenchError(f"There is no {noun} '{name}' to check. {suggest(name, set(known))}")


def check_all(project: Project, pairs: list[Pair], usd: float, again: bool, traffic: TextIO | None) -> int:
    """Gives the number of pairs that did not pass."""
    limits, passed = project.plan.params.limits, {} if again else last_results(project)
    if limits and (left := limits.usd_total - spent(project.ledger, current_accounts(project))) < usd:
        usd = max(0, left)
        click.echo(f"limits.usd_total leaves ${usd:,.2f}, so no more than that is spent.\n")
    used = 0.0
    served: dict[str, str] = {}
    for pair in pairs:
        if passed.get(pair.key):
            click.echo(f"{pair}: passed before; --again tries it again\n")
            continue
        click.secho(f"{pair}, at effort {pair.effort}", bold=True)
        trial = Trial(project, pair, usd - used, recorder(traffic, project, pair) if traffic else None)
        passed[pair.key] = run(project, trial, served.get(pair.model, ""))
        served[pair.model] = served.get(pair.model) or trial.tally.served_model
        used += trial.tally.usd
    good = sum(passed[pair.key] for pair in pairs)
    click.echo(f"{good} of {count(len(pairs), 'pair')} passed, for ${used:,.2f}.")
    return len(pairs) - good


def run(project: Project, trial: Trial, served_before: str) -> bool:
    pair, passed = trial.pair, False
    try:
        trial.run()
        found = verdicts(trial, served_before)
        passed = all(verdict.result != "FAILED" for verdict in found)
    finally:  # the money counts against the limits, also after Ctrl-C
        if trial.tally.calls or (trial.error and not isinstance(trial.error, OutOfMoney)):
            usd, now = round(trial.tally.usd, 8), trial.began.isoformat(timespec="microseconds")
            project.ledger.add(
                Checked(key=pair.key, model=pair.model, harness=pair.harness, passed=passed, usd=usd, listed_at=now)
            )
    for subject, result, text in found:
        click.echo(f"  {click.style(f'{result:<6}', fg=COLOURS[result])} {subject:<13} {one_line(text)}")
    click.echo("" if passed or not trial.tally.calls else f"  Its turns: arcbench show {trial.journal} --step all\n")
    return passed


def recorder(traffic: TextIO, project: Project, pair: Pair) -> Callable[[Json], None]:
    def record(exchange: Json) -> None:
        line = json.dumps({"model": pair.model, "harness": pair.harness} | exchange)
        for choice in project.plan.models_of(pair.model, pair.harness).values():
            secret = json.dumps(choice.api_key())[1:-1]
            line = line.replace(secret, "[key]") if len(secret) >= SHORTEST_SECRET else line
        print(line, file=traffic, flush=True)

    return record
