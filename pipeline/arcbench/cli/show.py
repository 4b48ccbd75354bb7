"""arcbench show"""

import re
import sys
import tempfile
import webbrowser
from collections.abc import Iterator
from pathlib import Path

import click

from arcbench.core import files
from arcbench.core.errors import ArcbenchError, require_project
from arcbench.viewer.replay import Replay, read_replay
from arcbench.viewer.site import Card, page

OUTPUT = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("log")
@click.argument("other", required=False)
@click.option("--step", "span", metavar="N|N-M|all", help="Print these steps in full, start there, or film only them.")
@click.option("--open", "browse", is_flag=True, help="Open the viewer in a browser.")
@click.option("--html", type=OUTPUT, help="Save the viewer, with the episodes inside, as one file.")
@click.option("--gif", type=OUTPUT, help="Save the boards as an animation.")
def command(log: str, other: str | None, span: str | None, browse: bool, html: Path | None, gif: Path | None) -> None:
    """Print or open an episode, alone or beside OTHER.

    LOG is a log's path or, in a project, the start of a key. An episode that is still being played can be shown too.
    """
    episodes = [load(locate(each)) for each in (log, other) if each is not None]
    turns = parse_span(span or "all", max(len(replay.steps) for replay, _ in episodes) - 1)
    for path, suffixes in ((html, (".html", ".htm")), (gif, (".gif",))):
        if path and path.suffix.lower() not in suffixes:  # or a forgotten name would overwrite the second log
            raise ArcbenchError(f"Nothing was written: the name {path} should end in {suffixes[0]}.")
    if gif:
        save_gif(gif, episodes, turns)
    if html or browse:
        html = html or Path(tempfile.mkdtemp(prefix="arcbench-")) / "replay.html"
        save_page(html, episodes, turns[0])
        if browse and not webbrowser.open(html.resolve().as_uri()):
            click.echo("No browser was found; open that file in one.", err=True)
    if not (gif or html):
        click.echo("\n\n".join("\n".join(transcript(*each, turns if span else None)) for each in episodes))


def locate(given: str) -> Path:
    path = Path(given).expanduser()
    if path.is_file():
        return path
    if path.is_dir():
        found = sorted(path.rglob("*.parquet"))
    elif re.fullmatch("[0-9a-f]{1,16}", key := given.strip().lower()):
        found = logs_of(key)
    else:
        raise ArcbenchError(f"{given} is not a file, nor the start of a key.")
    if not found:
        raise ArcbenchError(
            f"No log here matches {given}. Keys are in results/tables/episodes.csv; `dvc pull` fetches logs."
        )
    if len(found) > 1:
        raise ArcbenchError(
            f"{len(found)} logs match {given}. Name one, such as:\n  " + "\n  ".join(map(str, found[:8]))
        )
    return found[0]


def logs_of(prefix: str) -> list[Path]:
    from arcbench.store.project import Project

    project = Project()
    places = [
        project.store.root.glob(f"journals/{prefix}*.jsonl"),
        project.store.root.glob(f"logs/{prefix}*.parquet"),
        project.results.glob(f"episodes/*/*/*/*/{prefix}*.parquet"),
    ]
    # The last one wins: of a key's logs in results/, the one that counts has the shortest name.
    paths = [path for place in places for path in sorted(place, key=lambda path: (-len(path.name), path))]
    if not paths:
        require_project(project.root)
    return sorted({path.name.partition(".")[0]: path for path in paths}.values())


def load(path: Path) -> tuple[Replay, Card]:
    from arcbench.store import journal, log
    from arcbench.store.outages import ended_by_outage

    with path.open("rb") as file:
        reader = journal if file.read(10) == b'{"format":' else log
    replay = read_replay(reader.read_header(path), reader.read_events(path))
    if not replay.steps:
        raise ArcbenchError(f"{path} has no step yet.")
    spec, folders = replay.header.spec, path.resolve().parts[-6:-1]
    # The user's own names for the model and the harness are in the path alone.
    in_project = (folders[:1], folders[-1:]) == (("episodes",), (spec.game.id,))
    model, effort, harness = folders[1:4] if in_project else (spec.model.model, spec.effort, spec.harness.preset)
    if outage := reader is log and ended_by_outage(path):
        click.echo(f"{path} has no score: {outage}.", err=True)
    rhae = None if outage else score(replay)
    return replay, Card(replay.header.key, model, effort, harness, spec.game.id, spec.repeat, rhae)


def score(replay: Replay) -> float | None:
    from arcbench.analysis.database import connect, create

    if replay.outcome is None:
        return None
    database = connect()
    create(database, "levels", "level INTEGER, baseline INTEGER, actions BIGINT, completed BOOLEAN", replay.levels)
    query = "SELECT game_score(level, level_score(baseline, actions, completed)) FROM levels"
    rhae: float | None = database.execute(query).fetchall()[0][0]
    return rhae


def parse_span(span: str, last: int) -> range:
    found = re.fullmatch(r"(\d{1,9})(?:\s*(?:-|:|\.\.)\s*(\d{1,9}))?", f"0-{last}" if span == "all" else span.strip())
    if not found:
        raise ArcbenchError(f"--step takes a number, a range such as 10-20, or `all`, not {span!r}.")
    first, end = int(found[1]), min(last, int(found[2] or found[1]))
    if first > end:
        raise ArcbenchError(f"--step {span} names no step: they run from 0 to {last}.")
    return range(first, end + 1)


def transcript(replay: Replay, card: Card, turns: range | None) -> Iterator[str]:
    from arcbench.viewer.transcript import detail, overview, summary

    yield from summary(replay, card)
    if turns is None:
        yield from overview(replay)
    elif own := range(len(replay.steps))[turns.start : turns.stop]:
        yield from detail(replay, own, colour=sys.stdout.isatty())


def save_page(path: Path, episodes: list[tuple[Replay, Card]], step: int) -> None:
    from arcbench.viewer.pack import pack

    cards = [card for _, card in episodes]
    if len(cards) > len({card.key for card in cards}):  # two logs of one key
        cards[1] = cards[1]._replace(key=f"{cards[1].key}-2")
    packs = [pack(replay, card.key) for (replay, _), card in zip(episodes, cards, strict=True)]
    files.write(path, page(cards, packs, step))
    click.echo(path)


def save_gif(path: Path, episodes: list[tuple[Replay, Card]], turns: range) -> None:
    from arcbench.viewer.gif import write_gif

    if not all(replay.steps[0].frame_count for replay, _ in episodes):
        raise ArcbenchError("That log has counts only and no frames, so there is nothing to film.")
    with files.replacing(path) as scratch, scratch.open("wb") as file:
        write_gif(file, episodes, turns)
    click.echo(path)
