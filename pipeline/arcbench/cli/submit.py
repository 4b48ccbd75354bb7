"""arcbench submit"""

import os
import re
from pathlib import Path

import click

from arcbench.cli.export import episode_options
from arcbench.cli.terminal import print_table
from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.core.escapes import one_line
from arcbench.core.words import count
from arcbench.exchange.exporting import choose, has_actions
from arcbench.exchange.findings import some
from arcbench.exchange.recorded import Recorded
from arcbench.exchange.submitting import Replay, Server

TOLERANCE = 1e-6


@click.command()
@click.option("--url", required=True, help="The server. ARC's is https://three.arcprize.org.")
@episode_options
@click.option("--tag", "tags", multiple=True, help="Beside `replay` and `arcbench`.")
@click.option("--source-url", help="Where the logs can be had.")
@click.option("--dry-run", is_flag=True, help="Say what would be sent, and contact nobody.")
def command(url: str, tags: tuple[str, ...], source_url: str | None, dry_run: bool, **wanted: object) -> None:
    """Replay one finished episode of each game onto a competition-mode scorecard, and compare its score with ours.

    Needs ARC_API_KEY. The scorecard is tagged as a replay, and is saved in scorecards/.
    """
    project = Recorded(Path.cwd())
    logs = choose(project, wanted)
    if len(cells := {f"{'/'.join(name[:3])} (repeat {name.repeat})" for name in logs}) > 1:
        raise ArcbenchError(
            "A scorecard holds one play of each game. Choose one with --model, --effort, --harness and --repeat: "
            f"{some(sorted(cells))}."
        )
    if not all(map(has_actions, logs.values())):
        raise ArcbenchError("Some of these episodes were imported from counts, and have no actions to replay.")
    replays = [Replay.of(log) for log in logs.values()]
    actions = sum(len(replay.steps) - 1 for replay in replays)
    click.echo(f"{cells.pop()}: {count(len(replays), 'game')}, {count(actions, 'action')}, to {url}")
    if dry_run:
        return
    api_key = os.environ.get("ARC_API_KEY", "").strip()
    if not (api_key and api_key.isascii() and api_key.isprintable()):
        raise ArcbenchError("Set ARC_API_KEY to your key from arcprize.org.")

    server = Server(url, api_key)
    card_id = server.open_card(replays, tags, source_url)
    click.echo(f"Opened the scorecard {one_line(card_id)}.")
    try:
        stops = [server.play(card_id, replay) for replay in replays]
    finally:
        card, text = server.close_card(card_id)
        files.write(saved := Path("scorecards") / f"{re.sub(r'[^A-Za-z0-9-]', '_', card_id)[:80]}.json", text)

    theirs = {environment.id: environment.score or 0 for environment in card.environments}
    rows = [
        (each.game_id, each.score, theirs.get(each.game_id, 0), stop) for each, stop in zip(replays, stops, strict=True)
    ]
    print_table(
        ["game", "ours>", "server>", "stopped"], ((g, f"{a:.5f}", f"{b:.5f}", stop or "") for g, a, b, stop in rows)
    )
    games = len(theirs.keys() | {replay.game_id for replay in replays})
    ours, total = sum(replay.score for replay in replays) / games, card.score or 0
    click.echo(f"Over the server's {count(games, 'game')}, unplayed ones as 0: ours {ours:.5f}, server {total:.5f}.")
    click.echo(f"Saved {saved}.")
    if abs(ours - total) > TOLERANCE or any(stop or abs(a - b) > TOLERANCE for _, a, b, stop in rows):
        raise ArcbenchError("The server does not confirm these episodes.")
