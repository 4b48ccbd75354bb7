"""Which human baselines apply to a play: today's, and those that its file used or that applied before."""

import csv
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from arcbench.environments.arc.catalog import GameInfo, public_games
from arcbench.exchange.replay import game_for
from arcbench.exchange.runs import Run

CHANGED = "2026-04-14"  # new baselines for all games, new versions of 15, and the level cap raised from 100 to 115


class Baselines(NamedTuple):
    today: tuple[int, ...]
    old: tuple[int, ...]
    source: Literal["current", "former", "wrong", "unverified"]  # of those that the file gives


@cache
def former_games() -> dict[str, tuple[str, tuple[int, ...]]]:
    """The ARC Prize Foundation's public set before the change, from dated copies of its metadata."""
    rows = csv.DictReader((Path(__file__).parent / "former_baselines.csv").read_text().splitlines())
    return {row["game"]: (row["version"], tuple(map(int, row["baselines"].split()))) for row in rows}


def has_former_version(run: Run) -> bool:
    return run.game in public_games() and former_games()[run.game][0] == run.version != public_games()[run.game].version


def has_unknown_version(run: Run) -> bool:
    pinned = public_games().get(run.game)
    return pinned is not None and run.version not in ("", pinned.version, former_games()[run.game][0])


def baselines_of(run: Run, games: Sequence[GameInfo]) -> Baselines | None:
    given = run.baselines
    if run.game in public_games():
        today, former = public_games()[run.game].baselines, former_games()[run.game][1]
    elif info := game_for(run, games):
        today = former = info.baselines
    else:
        return Baselines(given, given, "unverified") if given else None
    # A table may stop at the last level that was played.
    if given == today[: len(given)]:
        return Baselines(today, today if given else former, "current")
    if given == former[: len(given)]:
        return Baselines(today, former, "former")
    given += today[len(given) :]
    if has_unknown_version(run) or run.game not in public_games():
        return Baselines(given, given, "unverified")
    return Baselines(today, given, "wrong")
