"""Plays as someone else's files tell them, whatever their format."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from arcbench.core.conversation import digest_of
from arcbench.core.events import Reply
from arcbench.core.game import CLICK, RESET, SIDE, Action
from arcbench.exchange.findings import Finding, Unreadable

MAX_LEVELS, MAX_ACTIONS = 1_000, 200_000  # of one play
GAME = re.compile(r"([a-z0-9][a-z0-9_]{0,39})(?:-([a-z0-9_.-]{1,40}))?")
ACTION = re.compile(r"(?:RESET|(?:ACTION)?([0-7]))(?:[\s,:(]+([0-9]{1,2})[\s,]+([0-9]{1,2})\)?)?", re.IGNORECASE)


class Stated(NamedTuple):
    """A figure as someone gave it: it agrees with any value that rounds to it."""

    value: float
    slack: float

    @classmethod
    def of(cls, written: str) -> "Stated":
        return cls(float(written), 0.5 * 10 ** min(0, int(Decimal(written).as_tuple().exponent)))

    @classmethod
    def exactly(cls, value: float | None) -> "Stated | None":
        """A program's figure, where 100.0 does not mean anything from 99.95."""
        return None if value is None else cls(value, min(0.005, cls.of(repr(value)).slack))

    def agrees(self, value: float) -> bool:
        return abs(value - self.value) <= self.slack + 1e-9

    def __str__(self) -> str:
        return f"{self.value:.7g}"


class Move(NamedTuple):
    """An action, and as much of what followed as the file has."""

    action: Action | None  # None when the file lost it
    state: str | None = None
    levels_completed: int | None = None
    board: str | None = None  # the start of the settled frame's MD5
    full_reset: bool = False
    reply: Reply | None = None
    forced: bool = False


@dataclass
class Run:
    """One play of one game. Whatever the file does not say is None or empty."""

    where: str
    game: str
    version: str = ""
    model: str = ""
    guid: str = ""  # a scorecard's
    source: Path = field(default_factory=Path)  # the file or run folder
    setup: dict[str, str] = field(default_factory=dict)  # who played: the model, effort, harness and so on
    best_of: int = 1  # how many runs its game's result was chosen from
    finished: bool = False  # known to have been played out, even if with no action
    opening: Move = field(default_factory=lambda: Move(RESET))
    moves: list[Move] | None = None
    level_actions: tuple[int, ...] | None = None
    cleared: int | None = None
    actions: int | None = None
    won: bool | None = None
    timed_out: bool = False
    restarted: bool = False  # it began with a reset of the whole game
    baselines: tuple[int, ...] = ()
    level_scores: tuple[Stated | None, ...] = ()
    score: Stated | None = None
    replayed: bool = False
    game_failed: bool = False  # in the replay, so the play has no score
    offline: bool = False  # played by arcbench's offline player

    @property
    def is_counted(self) -> bool:
        return self.level_actions is not None and self.cleared is not None

    @property
    def is_idle(self) -> bool:
        return self.moves == [] or (self.is_counted and not any(self.level_actions or ()))

    @property
    def is_bare_score(self) -> bool:
        return self.score is not None and self.moves is None and not self.is_counted and not any(self.level_scores)

    @property
    def has_actions(self) -> bool:
        return self.moves is not None and all(move.action is not None for move in self.moves)

    @property
    def counts(self) -> tuple[str, tuple[int, ...]]:
        return self.game, tuple(filter(None, self.level_actions or ()))

    def marks(self) -> dict[str, str]:
        """What tells this play from another, as far as its file goes."""
        known = {
            "counts": (self.counts, self.cleared),
            "guid": self.guid,
            "actions": self.has_actions and [move.action for move in self.moves or ()],
        }
        return {name: digest_of(value) for name, value in known.items() if value}


@dataclass
class Evidence:
    """One file, or one run folder."""

    where: str
    kind: str
    runs: list[Run] = field(default_factory=list)
    total: Stated | None = None
    findings: list[Finding] = field(default_factory=list)


def may_be_one(marks: dict[str, str], others: dict[str, str]) -> bool:
    return all(others.get(name, mark) == mark for name, mark in marks.items())


def game_of(name: str, where: str) -> tuple[str, str]:
    if not (match := GAME.fullmatch(name.strip().lower())):
        raise Unreadable(f"{where}: {name[:60]!r} is not a game's id, such as ls20 or ls20-9607627b.")
    return match[1], match[2] or ""


def action_of(written: object, where: str) -> Action:
    """From 3, "ACTION3", [6, x, y], "ACTION6 x y", or an object with `id` or `action` and its `x` and `y`."""
    parts = written if isinstance(written, list) else [written]
    if isinstance(written, dict):
        click = written["data"] if isinstance(written.get("data"), dict) else written
        parts = [written.get("id", written.get("action")), click.get("x"), click.get("y")]
    parts = parts[:1] if parts[1:] == [None, None] else parts
    parts = [int(part) if isinstance(part, float) and part.is_integer() else part for part in parts]
    if all(isinstance(part, int | str) for part in parts) and (match := ACTION.fullmatch(" ".join(map(str, parts)))):
        if int(match[1] or 0) != CLICK:
            return Action(int(match[1] or 0))
        if match[2] and max(int(match[2]), int(match[3])) < SIDE:
            return Action(CLICK, int(match[2]), int(match[3]))
    raise Unreadable(
        f"{where}: {str(written)[:60]} is not an action. Actions are 0 (RESET) to 7, and 6 takes x and y from 0 to 63."
    )


def board_of(pixels: bytes) -> str:
    return hashlib.md5(pixels, usedforsecurity=False).hexdigest()


def plays_of(whole: Run, moves: list[Move]) -> list[Run]:
    """Split a session where the file shows that the whole game restarted. What `whole` states is of the last play."""
    if len(moves) > MAX_ACTIONS:
        raise Unreadable(f"{whole.where} has more than {MAX_ACTIONS:,} actions, which is past the limit for one play.")
    parts = list(_split(whole.opening, moves))
    real = [part for part in parts if part[1]] or parts[:1]
    if len(real) == 1:
        return [replace(whole, opening=real[0][0], moves=real[0][1])]
    earlier = Run("", whole.game, whole.version, whole.model, setup=whole.setup, offline=whole.offline)
    runs = [earlier] * len(real[1:]) + [whole]
    return [
        replace(run, where=f"{whole.where}, play {at + 1}", opening=opening, moves=part, restarted=at > 0)
        for at, (run, (opening, part)) in enumerate(zip(runs, real, strict=True))
    ]


def _split(opening: Move, moves: list[Move]) -> Iterator[tuple[Move, list[Move]]]:
    part: list[Move] = []
    cleared = 0
    for at, move in enumerate(moves):
        lost_levels = cleared > 0 and move.levels_completed == 0
        if move.action in (RESET, None) and (move.full_reset or lost_levels or (at == 0 and move.action == RESET)):
            yield opening, part
            opening, part, cleared = move, [], 0
        else:
            part.append(move)
            cleared = move.levels_completed or cleared
    yield opening, part
