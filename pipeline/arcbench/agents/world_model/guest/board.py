"""Grids as bytes for the harness and as new nested lists for the program, converting only the rows that change."""

import copy
import struct
from functools import cached_property, lru_cache
from itertools import compress
from operator import ne
from typing import Any

import numpy as np

from arcbench.agents.world_model.grids import UNKNOWN
from arcbench.core.game import SIDE, Grid

ROW, ROWS = struct.Struct(f"{SIDE}b"), struct.Struct(f"{SIDE}s" * SIDE)
COLOURS, UNKNOWN_CELL = bytes(range(16)), struct.pack("b", UNKNOWN)


class BadAnswer(Exception):
    """The program broke its contract."""


def as_grid(cells: bytes) -> Grid:
    return np.frombuffer(cells, np.int8).reshape(SIDE, SIDE)


@lru_cache(maxsize=20_000)
def row_values(row: bytes) -> list[int]:
    return list(row)


class Board:
    def __init__(self, cells: bytes) -> None:
        self.cells, self.packed = cells, ROWS.unpack(cells)
        self.rows = list(map(row_values, self.packed))  # shared between boards, so never handed out

    def lists(self) -> list[list[int]]:
        return list(map(list.copy, self.rows))

    def quick_lists(self) -> "QuickLists":
        grid = QuickLists(map(list.copy, self.rows))
        grid.board = self
        return grid

    @cached_property
    def array(self) -> Any:
        return as_grid(self.cells).astype(int)

    def pack(self, grid: Any, allowed: bytes) -> bytes:
        """The cells of a grid that the program made from this one."""
        if isinstance(grid, list) and len(grid) == SIDE:
            try:
                packed = list(self.packed)
                for y in compress(range(SIDE), map(ne, grid, self.rows)):
                    packed[y] = checked(ROW.pack(*grid[y]), allowed)
                return b"".join(packed)
            except (TypeError, ValueError, struct.error):
                pass  # rows that are arrays or hold floats, or a mistake that is named below
        try:
            array = np.asarray(grid)
        except ValueError:
            raise BadAnswer("the rows of the predicted grid differ in length") from None
        if array.shape != (SIDE, SIDE) or array.dtype.kind not in "iuf":
            got = f"shape {array.shape} of {array.dtype}" if array.shape else type(grid).__name__
            raise BadAnswer(f"the predicted grid must be {SIDE}x{SIDE} numbers, not {got}")
        cells = array.astype(np.int8)
        return checked(cells.tobytes(), allowed, exact=not np.count_nonzero(cells != array))

    def fill(self, cells: bytes) -> bytes:
        """Unknown cells keep their last value, so that a program is never handed one."""
        if UNKNOWN_CELL not in cells:
            return cells
        grid = as_grid(cells)
        return np.where(grid == UNKNOWN, as_grid(self.cells), grid).tobytes()


def checked(cells: bytes, allowed: bytes, exact: bool = True) -> bytes:
    if not exact or cells.translate(None, allowed):
        raise BadAnswer(f"predicted cells must be 0 to 15{', or -1 for unknown' * (UNKNOWN_CELL in allowed)}")
    return cells


class QuickLists(list[list[int]]):
    """Nested lists that numpy and `deepcopy` copy quickly, as long as they are unchanged."""

    __slots__ = ("board",)
    board: Board

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.board.array if self._unchanged() else list(self), dtype)

    def __deepcopy__(self, memo: dict[int, Any]) -> list[list[int]]:
        return self.board.lists() if self._unchanged() else copy.deepcopy(list(self), memo)

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[list[list[int]]]]:
        return list, (list(self),)

    def _unchanged(self) -> bool:
        try:
            return self == self.board.rows
        except ValueError:  # a row was replaced by an array
            return False
