"""arcbench play"""

import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from arcbench.config.plan import Name, Planned
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Event, Step
from arcbench.core.spec import DEFAULT_EFFORT
from arcbench.runtime.runner import Watch, ensure
from arcbench.store.project import Project
from arcbench.store.tally import Tally

STEPS_PER_LINE = 25  # where there is no terminal to redraw
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
ECHO_SECONDS = 1  # `timeout`, `make` and `uv run` pass on a signal that the whole group also gets
WAITING = b"\nWaiting for the call in flight, to keep it. Interrupt again to abandon it.\n"


@click.command()
@click.option("--model", required=True, help="A name under `models:` in params.yaml.")
@click.option("--effort", default=DEFAULT_EFFORT, show_default=True)
@click.option("--harness", required=True, help="A preset, or a name under `harnesses:`.")
@click.option("--game", required=True)
@click.option("--repeat", type=click.IntRange(1), default=1, show_default=True)
@click.option("--key", help="Refuse unless the episode has this key. Snakemake's jobs pass it, and print no progress.")
def command(model: str, effort: str, harness: str, game: str, repeat: int, key: str | None) -> None:
    """Play one episode, or resume it. Its log is the one that the pipeline uses, so it is paid for once."""
    project = Project()
    project.plan.check(model, effort.lower(), harness)
    episode = project.episode(Name(model, effort.lower(), harness, project.plan.game(game).id, repeat))
    if key not in (None, episode.key):
        raise ArcbenchError(f"{episode.name}: params.yaml or the game changed during this run. Start the run again.")
    with finishing_the_call() as note_call, progress(episode, quiet=key is not None) as show:

        def watch(event: Event, tally: Tally) -> None:
            note_call(event, tally)
            show(event, tally)

        ensure(project, episode, watch)
    if key is None:
        from arcbench.analysis.compute import score_episodes
        from arcbench.store.log import read_events

        tally = Tally(project.prices_of(episode.spec, model)).of(read_events(project.root / episode.path))
        rhae = score_episodes(project, [episode])[episode.name]
        click.echo(f"{episode.name}: {tally.outcome}, RHAE {rhae:.2f}, {tally.summary(episode.spec)}\n{episode.path}")


@contextmanager
def progress(episode: Planned, quiet: bool) -> Iterator[Watch]:
    if quiet or not sys.stderr.isatty():

        def write_line(event: Event, tally: Tally) -> None:
            if (
                not quiet
                and isinstance(event, Step)
                and event.turn
                and (event.cleared_level or not event.turn % STEPS_PER_LINE)
            ):
                click.echo(tally.summary(episode.spec), err=True)

        yield write_line
        return
    from rich.console import Console
    from rich.logging import RichHandler

    console, root = Console(stderr=True), logging.getLogger()
    usual, root.handlers = root.handlers, [RichHandler(console=console, show_level=False, show_path=False)]
    try:  # warnings now go above the line that is redrawn
        with console.status(str(episode.name)) as status:
            yield lambda event, tally: status.update(tally.summary(episode.spec))
    finally:
        root.handlers = usual


@contextmanager
def finishing_the_call() -> Iterator[Watch]:
    """Ctrl-C, SIGTERM or a closed terminal waits for the call in flight, which is already being billed."""
    in_flight = False
    received: dict[int, float] = {}

    def interrupt(number: int, frame: object) -> None:
        is_first = not received
        insists = time.monotonic() - received.setdefault(number, time.monotonic()) > ECHO_SECONDS
        if not in_flight or (insists and number != signal.SIGHUP):
            raise KeyboardInterrupt
        if is_first:
            with suppress(OSError):  # the terminal, or the `tee` that reads this, may be gone
                os.write(2, WAITING)

    def note_call(event: Event, tally: Tally) -> None:
        nonlocal in_flight
        in_flight = bool(tally.in_flight)
        if received:
            raise KeyboardInterrupt

    # One that is ignored, as under nohup, stays so.
    numbers = [each for each in STOP_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield note_call
    except KeyboardInterrupt:
        click.echo("Run the same command again to resume.", err=True)
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
