"""Geometry on a frame, which is held as its 4,096 bytes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcbench.core.game import SIDE


class Patch(NamedTuple):
    """A connected region of one colour, and a cell in it."""

    colour: int
    size: int
    x: int
    y: int


def cells(frame: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(frame, np.uint8).reshape(SIDE, SIDE)


@lru_cache(maxsize=128)
def patches(frame: bytes) -> list[Patch]:
    """Joins runs of one colour that touch. SciPy could too, but takes longer to import than an episode to play."""
    grid = cells(frame)
    opens = np.ones((SIDE, SIDE), bool)
    opens[:, 1:] = grid[:, 1:] != grid[:, :-1]
    run = opens.cumsum().reshape(SIDE, SIDE) - 1
    starts = [*np.flatnonzero(opens).tolist(), SIDE * SIDE]
    touch = (grid[1:] == grid[:-1]) & (opens[1:] | opens[:-1])
    parent = list(range(len(starts) - 1))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    for upper, lower in zip(run[:-1][touch].tolist(), run[1:][touch].tolist(), strict=True):
        parent[root(lower)] = root(upper)
    regions: dict[int, list[range]] = {}
    for index in range(len(parent)):
        regions.setdefault(root(index), []).append(range(starts[index], starts[index + 1]))
    found = []
    for runs in regions.values():
        middle = runs[len(runs) // 2]
        y, x = divmod(middle[len(middle) // 2], SIDE)
        found.append(Patch(frame[middle.start], sum(map(len, runs)), x, y))
    return found


@lru_cache(maxsize=128)
def moved(before: bytes, after: bytes) -> tuple[int, int, int] | None:
    """The commonest colour that moved as one piece along a row or column, and its (dx, dy)."""
    old, new = cells(before).ravel(), cells(after).ravel()
    for colour in sorted(set(old[old != new].tobytes()), key=lambda colour: (-before.count(colour), colour)):
        source, target = np.flatnonzero(old == colour), np.flatnonzero(new == colour)
        if len(source) == len(target) and (target - source == target[0] - source[0]).all():
            dx, dy = int(target[0] % SIDE - source[0] % SIDE), int(target[0] // SIDE - source[0] // SIDE)
            return None if dx and dy else (colour, dx, dy)
    return None


@lru_cache(maxsize=128)
def places(frame: bytes, colour: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    ys, xs = np.divmod(np.flatnonzero(cells(frame) == colour), SIDE)
    return xs, ys


@lru_cache(maxsize=1024)
def colours_under(frame: bytes, mover: int, dx: int, dy: int) -> frozenset[int]:
    """The colours that the mover would cover after a shift."""
    xs, ys = places(frame, mover)
    xs, ys = xs + dx, ys + dy
    inside = (xs >= 0) & (xs < SIDE) & (ys >= 0) & (ys < SIDE)
    return frozenset(cells(frame)[ys[inside], xs[inside]].tobytes())


@lru_cache(maxsize=1024)
def gap(frame: bytes, mover: int, goal: int, dx: int, dy: int) -> int:
    """Cells between the mover's centre, after a shift, and the nearest cell of the goal's colour."""
    (xs, ys), (goal_xs, goal_ys) = places(frame, mover), places(frame, goal)
    if not len(xs) or not len(goal_xs):
        return 0
    return int((abs(goal_xs - xs.sum() // len(xs) - dx) + abs(goal_ys - ys.sum() // len(ys) - dy)).min())
