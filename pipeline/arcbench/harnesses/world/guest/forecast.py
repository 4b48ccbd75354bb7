"""Where each move leads from a node, worked out by the search itself or, in advance, by a helper."""

import pickle
import time
from collections.abc import Sequence
from functools import lru_cache

from arcbench.games.game import Action
from arcbench.harnesses.world.guest.board import Board
from arcbench.harnesses.world.guest.footing import footing
from arcbench.harnesses.world.guest.identity import identity
from arcbench.harnesses.world.guest.program import MISTAKES, NO_FLAGS, Program
from arcbench.harnesses.world.guest.states import Saved, restore, save
from arcbench.harnesses.world.history import Flags

Successor = tuple[bytes, Flags, Saved, int]  # the cells, the flags, the state and the position
Forecast = Sequence[Successor | None]  # for each move; one that fails is left to the search, which reports why
Answer = tuple[int, list[Forecast]] | None  # a helper's footing, and a forecast for each node


def position(cells: bytes, state: Saved) -> int:
    return hash((cells, identity(state)))


def successor(program: Program, board: Board, state: Saved, move: Action) -> Successor:
    cells, flags, after = program.advance(restore(state), board, move)
    cells = board.fill(cells)
    if flags != NO_FLAGS:
        return cells, flags, (), 0
    saved = save(after, state)
    return cells, flags, saved, position(cells, saved)


def forecast(program: Program, cells: bytes, state: Saved, moves: Sequence[Action]) -> Forecast:
    board = Board(cells)
    successors: list[Successor | None] = []
    for move in moves:
        try:
            successors.append(successor(program, board, state, move))
        except MISTAKES:
            successors.append(None)
    return successors


def brief_for(program: Program, moves: Sequence[Action]) -> bytes:
    """The time makes it new, so that a helper loads the program anew for each search."""
    return pickle.dumps((time.monotonic(), program.source, program.level, program.entry.cells, moves))


@lru_cache(maxsize=1)
def briefed(brief: bytes) -> tuple[Program, Sequence[Action]]:
    _, source, level, entry, moves = pickle.loads(brief)
    return Program(source, level, Board(entry)), moves


def forecast_batch(brief: bytes, nodes: Sequence[tuple[bytes, Saved]]) -> Answer:
    """A helper's task."""
    program, moves = briefed(brief)
    before = footing(program)
    forecasts = [forecast(program, cells, state, moves) for cells, state in nodes]
    return (before, forecasts) if before is not None and before == footing(program) else None
