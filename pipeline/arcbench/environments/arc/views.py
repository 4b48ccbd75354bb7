"""How one frame is shown, and where a click on it lands."""

from functools import lru_cache

import numpy as np

from arcbench.core.conversation import Part
from arcbench.core.game import SIDE, Grid

HEX_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


class View:
    side = SIDE  # click coordinates run from 0 to side - 1

    def show(self, grid: Grid) -> Part:
        raise NotImplementedError

    def holds(self, x: int, y: int) -> bool:
        return 0 <= x < self.side and 0 <= y < self.side

    def cell_at(self, grid: Grid, x: int, y: int) -> tuple[int, int] | None:
        """The cell under a click on this grid, if there is one."""
        return (x, y) if self.holds(x, y) else None


class Numbers(View):
    def show(self, grid: Grid) -> str:
        cells = grid.tobytes()
        return "\n".join([_number_row(cells[start : start + SIDE]) for start in range(0, len(cells), SIDE)])


@lru_cache(maxsize=4096)
def _number_row(cells: bytes) -> str:
    return f"  {np.frombuffer(cells, np.int8).tolist()}"


class Hex(View):
    def show(self, grid: Grid) -> str:
        return f"{grid.shape[1]}x{grid.shape[0]}\n{hex_rows(grid)}"


def hex_rows(grid: Grid) -> str:
    return "\n".join(row.tobytes().decode() for row in HEX_DIGITS[grid])


def subsample(count: int, limit: int) -> list[int]:
    if count <= limit:
        return list(range(count))
    return [count - 1] if limit == 1 else [round(i * (count - 1) / (limit - 1)) for i in range(limit)]
