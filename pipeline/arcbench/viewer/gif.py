"""Episodes as an animated GIF, side by side. Written frame by frame, so that length costs no memory."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image, ImageDraw, ImageFont

from arcbench.core.game import SIDE
from arcbench.environments.arc.palette import PALETTE
from arcbench.environments.arc.views import subsample
from arcbench.viewer.replay import Replay, action_name
from arcbench.viewer.site import Card

SCALE, MARGIN, LINE = 6, 8, 17
BOARD = SIDE * SCALE
WHITE, BLACK = PALETTE.index((255, 255, 255)), PALETTE.index((0, 0, 0))
FRAMES_PER_ACTION = 24
FRAME_MS, STEP_MS, END_MS = 50, 300, 2000

Pixels = NDArray[np.uint8]


def write_gif(file: BinaryIO, episodes: Sequence[tuple[Replay, Card]], turns: range) -> None:
    before = None
    for pixels, milliseconds in pictures(episodes, turns):
        if before is None:
            first = Image.fromarray(pixels)
            first.putpalette([channel for colour in PALETTE for channel in colour])
            file.writelines(GifImagePlugin.getheader(first, info={"loop": 0, "optimize": False})[0])
        changed = np.ones_like(pixels, bool) if before is None else pixels != before
        changed[0, 0] |= not changed.any()  # a frame cannot be empty
        (top, bottom), (left, right) = (np.flatnonzero(changed.any(axis))[[0, -1]].tolist() for axis in (1, 0))
        patch = Image.fromarray(pixels[top : bottom + 1, left : right + 1])
        file.writelines(GifImagePlugin.getdata(patch, (left, top), duration=milliseconds, disposal=1))
        before = pixels
    file.write(b";")


def pictures(episodes: Sequence[tuple[Replay, Card]], turns: range) -> Iterator[tuple[Pixels, int]]:
    lines = 2 + any(replay.offline for replay, _ in episodes)
    for turn in turns:
        sides = [list(panels(replay, card, turn, lines)) for replay, card in episodes]
        count = max(map(len, sides))
        for at in range(count):
            rest = END_MS if turn == turns[-1] else STEP_MS
            yield np.hstack([side[min(at, len(side) - 1)] for side in sides]), rest if at == count - 1 else FRAME_MS


def panels(replay: Replay, card: Card, turn: int, lines: int) -> Iterator[Pixels]:
    """An episode that has ended keeps its last picture."""
    step = replay.steps[min(turn, len(replay.steps) - 1)]
    drawn = next(replay.steps[at] for at in range(step.turn, -1, -1) if replay.steps[at].frame_count)
    grids = (drawn.grids if drawn.turn == turn else drawn.grids[-1:]).view(np.uint8) & 15
    caption = [
        f"{card.game}: {card.harness}, {card.effort}, {card.model}",
        f"Step {step.turn} of {len(replay.steps) - 1}, level {step.level}: {action_name(step)}",
        "Offline player, not a language model" if replay.offline else "",
    ]
    ground = np.vstack(
        [np.full((BOARD + 2 * MARGIN, BOARD + 2 * MARGIN), BLACK, np.uint8), *map(strip, caption[:lines])]
    )
    for frame in subsample(len(grids), FRAMES_PER_ACTION):
        board = Image.fromarray(grids[frame].repeat(SCALE, 0).repeat(SCALE, 1))
        if step.x is not None and step.y is not None:
            centre = (step.x + 0.5) * SCALE, (step.y + 0.5) * SCALE
            ImageDraw.Draw(board).circle(centre, 13, outline=BLACK, width=6)
            ImageDraw.Draw(board).circle(centre, 11, outline=WHITE, width=2)
        panel = ground.copy()
        panel[MARGIN : MARGIN + BOARD, MARGIN : MARGIN + BOARD] = board
        yield panel


def strip(text: str) -> Pixels:
    """Smoothed with the palette's own greys, which run from white to black."""
    image = Image.new("L", (BOARD + 2 * MARGIN, LINE + 3))
    ImageDraw.Draw(image).text((MARGIN, 0), text, fill=255, font=font())
    return np.asarray(image.point(lambda light: BLACK - round(light / 255 * (BLACK - WHITE))))


@cache
def font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(14)
