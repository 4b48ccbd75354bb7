"""A frame as a picture: flat, or as a 3D scene."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcbench.core.conversation import Picture
from arcbench.core.errors import ArcbenchError
from arcbench.core.game import SIDE, Grid
from arcbench.environments.arc.palette import PALETTE
from arcbench.environments.arc.pictures import BACKDROP, FLANK, FRONT, LINE, Pixels, picture_of
from arcbench.environments.arc.views import View

HEIGHTS = (2, 2, 1, 1, 0, 0, 4, 3, 4, 4, 3, 4, 4, 3, 4, 4)  # by colour, in quarters of the relief: greys lie low
OFF_BOARD = SIDE * SIDE


class Drawn(View):
    bytes_per_side = 80  # for each pixel of a picture's longer side, in base64: more than a board of noise takes

    def __init__(self, scale: int = 8, grid_lines: bool = True) -> None:
        self.scale, self.side, self.grid_lines = scale, SIDE * scale, grid_lines

    def draw(self, grid: Grid) -> Pixels:
        raise NotImplementedError

    def show(self, grid: Grid) -> Picture:
        grid = grid.copy()  # or the picture would hold the whole animation
        return picture_of(lambda: self.draw(grid), self.bytes_per_side)


class Flat(Drawn):
    def draw(self, grid: Grid) -> Pixels:
        rows = colours_of(grid).repeat(self.scale, axis=1)
        if self.grid_lines:
            rows[:, :: self.scale] |= LINE
        pixels = rows.repeat(self.scale, axis=0)
        if self.grid_lines:
            pixels[:: self.scale] |= LINE
        return pixels

    def cell_at(self, grid: Grid, x: int, y: int) -> tuple[int, int] | None:
        return (x // self.scale, y // self.scale) if self.holds(x, y) else None


class Scene(Drawn):
    """A column on each cell. The pixel (x, y) shows the highest z at which one stands on the floor's (x, y + z)."""

    bytes_per_side = 176

    def __init__(self, scale: int = 8, grid_lines: bool = True) -> None:
        super().__init__(scale, grid_lines)
        # Any more, and a column could hide a whole cell, which might leave a game with no way to win.
        relief, slab = (2 * self.scale - 4) // 3, self.scale // 2
        self.heights = np.array([slab + (height * relief + 2) // 4 for height in HEIGHTS], np.uint8)
        self.floor = floor_of(self.scale)

    def draw(self, grid: Grid) -> Pixels:
        floor, colours = self.floor, colours_of(grid)
        columns = np.append(colours + (self.heights[colours].astype(np.uint16) << 8), np.uint16(BACKDROP))
        standing = columns.take(floor.cells)
        colour, height = standing.astype(np.uint8), (standing >> 8).astype(np.uint8)
        tops, walls = colour | floor.lines if self.grid_lines else colour, colour | floor.walls
        pixels: Pixels = tops.copy()
        for z in range(1, self.heights.max() + 1):
            np.copyto(pixels[:-z], walls[z:], where=height[z:] > z)
            np.copyto(pixels[:-z], tops[z:], where=height[z:] == z)
        return pixels

    def cell_at(self, grid: Grid, x: int, y: int) -> tuple[int, int] | None:
        ray = self.floor.cells[y : y + int(self.heights.max()) + 1, x].tolist() if self.holds(x, y) else []
        for z, cell in reversed(list(enumerate(ray))):
            if cell != OFF_BOARD and self.heights[grid.flat[cell]] >= z:
                return cell % SIDE, cell // SIDE
        return None


class Floor(NamedTuple):
    """For each pixel of the bare board: its cell, and what to add to a colour on a column's top and on its wall."""

    cells: NDArray[np.intp]
    lines: Pixels
    walls: Pixels


@cache
def floor_of(scale: int) -> Floor:
    """Turned by atan(5/12) and seen from atan(4/3) above, in integers so that every machine draws the same."""
    side = SIDE * scale
    offsets = 2 * np.arange(side) + 1 - side
    across, down = 4 * offsets[None, :], 5 * offsets[:, None]
    span, unit = 85, 2 * 4 * 13 * side  # cells across the picture; what the offsets have been multiplied by
    x = (12 * across + 5 * down) * span // unit + SIDE // 2
    y = (12 * down - 5 * across) * span // unit + SIDE // 2
    on_board = (x >= 0) & (x < SIDE) & (y >= 0) & (y < SIDE)
    first = (x != np.roll(x, 1, axis=1)) | (y != np.roll(y, 1, axis=0))
    faces_front = y != np.roll(y, -1, axis=0)
    return Floor(
        cells=np.where(on_board, y * SIDE + x, OFF_BOARD),
        lines=(LINE * (first & on_board)).astype(np.uint8),
        walls=np.where(faces_front, FRONT, FLANK).astype(np.uint8),
    )


def colours_of(grid: Grid) -> Pixels:
    colours = grid.astype(np.uint8)
    if colours.max() >= len(PALETTE):
        raise ArcbenchError(f"the game drew the value {grid.flat[colours.argmax()]}, and only 0 to 15 have a colour.")
    return colours
