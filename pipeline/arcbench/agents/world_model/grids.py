"""Parts of grids, and their differences, as text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from arcbench.core.game import SIDE, Grid

UNKNOWN = -1
SYMBOLS = np.frombuffer(b"0123456789abcdef?", np.uint8)
Region = Sequence[int]  # x0, y0, x1, y1, inclusive
WHOLE = (0, 0, SIDE - 1, SIDE - 1)


def crop(grid: Grid, region: Region = WHOLE) -> str:
    """Hex rows, with x read downwards in the two top lines and y on the left."""
    x0, y0, x1, y1 = region
    rulers = ["   " + "".join(f"{x:02}"[digit] for x in range(x0, x1 + 1)) for digit in (0, 1)]
    rows = [f"{y:02} {SYMBOLS[grid[y, x0 : x1 + 1]].tobytes().decode()}" for y in range(y0, y1 + 1)]
    return "\n".join(rulers + rows)


def around(marked: NDArray[np.bool_], margin: int = 2) -> Region:
    ys, xs = np.nonzero(marked)
    box = xs.min() - margin, ys.min() - margin, xs.max() + margin, ys.max() + margin
    return [int(edge) for edge in np.clip(box, 0, SIDE - 1)]


def changes(first: Grid, second: Grid, marked: NDArray[np.bool_], limit: int) -> str:
    """The marked cells, as `(x,y) first>second`."""
    cells = np.argwhere(marked)
    return listing([f"({x},{y}) {first[y, x]:x}>{second[y, x]:x}" for y, x in cells[:limit]], len(cells))


def listing(shown: Sequence[str], total: int) -> str:
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")
