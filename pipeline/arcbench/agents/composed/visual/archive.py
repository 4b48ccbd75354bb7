"""Looking again at any frame of the game, at no cost in actions."""

import string
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from arcbench.agents.composed.harness import Harness
from arcbench.agents.composed.visual.records import attempts, compact, event
from arcbench.core.conversation import Json, Part
from arcbench.core.game import Grid
from arcbench.environments.arc.drawing import Drawn
from arcbench.environments.arc.pictures import COLOURS, Pixels, picture_of, resample
from arcbench.runtime.tools import Arguments, ToolError

SYMBOLS = string.digits + string.ascii_uppercase + string.ascii_lowercase + "-_"  # more than any view has colours
MOST_SAMPLES = 4096

Index = Annotated[int, Field(ge=0, strict=True)]
Count = Annotated[int, Field(ge=1, strict=True)]
Question = Annotated[str, Field(min_length=1, max_length=1024)]


class Region(Arguments):
    x: Index
    y: Index
    width: Count
    height: Count


class Look(Arguments):
    label: Annotated[str, Field(min_length=1, max_length=128)]
    turn: Index
    frame: Index | None = None
    region: Region | None = None


class Samples(Look):
    region: Region
    rows: Count
    columns: Count


class Inspect(Arguments):
    question: Question
    views: Annotated[list[Look], Field(min_length=1, max_length=16)]


class ReadPixels(Arguments):
    question: Question
    views: Annotated[list[Samples], Field(min_length=1, max_length=64)]


class History(Arguments):
    view: Literal["events", "attempts"]
    start_turn: Index | None = None
    end_turn: Index | None = None
    limit: Annotated[Count, Field(le=128)] | None = 64


class Crop:
    """One view of a call, checked against the archive."""

    def __init__(self, harness: Harness, index: int, look: Look) -> None:
        timeline, side = harness.episode.steps, harness.views.main.side
        if look.turn >= len(timeline):
            raise ToolError(f"View {index}: there is no turn {look.turn}. Turns run from 0 to {len(timeline) - 1}.")
        count = timeline[look.turn].frame_count
        frame = count - 1 if look.frame is None else look.frame
        if frame >= count:
            raise ToolError(f"View {index}: turn {look.turn} has frames 0 to {count - 1}.")
        self.region = region = look.region or Region(x=0, y=0, width=side, height=side)
        if max(region.x + region.width, region.y + region.height) > side:
            raise ToolError(f"View {index}: the region must lie inside the frame, which is {side}x{side}.")
        self.view = harness.views.main
        self.grid: Grid = timeline[look.turn].grids[frame].copy()
        self.facts: Json = {
            "index": index,
            "turn": look.turn,
            "frame": frame,
            "frame_count": count,
            "frame_range": [0, count - 1],
            "region": region.model_dump(),
        }

    def pixels(self) -> Pixels:
        """Indices of colours or, where the model sees text, the cells' values."""
        whole = self.view.draw(self.grid) if isinstance(self.view, Drawn) else self.grid.astype(np.uint8)
        return whole[self.region.y :, self.region.x :][: self.region.height, : self.region.width]

    def shown(self) -> tuple[int, int, Part]:
        width, height = self.region.width, self.region.height
        if not isinstance(self.view, Drawn):
            return width, height, compact(self.pixels().tolist())
        width, height = (each * self.view.side // max(width, height) for each in (width, height))
        return width, height, picture_of(lambda: resample(self.pixels(), height, width), self.view.bytes_per_side)


def inspect(harness: Harness, given: Inspect) -> list[Part]:
    crops = [Crop(harness, index, look) for index, look in enumerate(given.views, 1)]
    parts: list[Part] = []
    for crop in crops:
        width, height, shown = crop.shown()
        facts, region = crop.facts, crop.region
        facts["size"] = {"width": width, "height": height}
        where = f"region {region.width}x{region.height} at ({region.x}, {region.y})"
        parts += [
            f"view {facts['index']}: turn {facts['turn']}, frame {facts['frame']}, {width}x{height}, {where}",
            shown,
        ]
    return [compact({"views": [crop.facts for crop in crops]}), *parts]


class Symbols(dict[str, str]):
    """Each colour's symbol, from when it was first sampled to the end of the game."""

    def __init__(self, harness: Harness) -> None:
        super().__init__()


def read_pixels(harness: Harness, given: ReadPixels) -> list[Part]:
    side, symbols = harness.views.main.side, harness.part(Symbols)
    if any(max(look.rows, look.columns) > side for look in given.views):
        raise ToolError(f"rows and columns can be at most {side}.")
    if (total := sum(look.rows * look.columns for look in given.views)) > MOST_SAMPLES:
        raise ToolError(f"That is {total} samples, and a call may take {MOST_SAMPLES}.")
    crops = [Crop(harness, index, look) for index, look in enumerate(given.views, 1)]
    sampled = [resample(crop.pixels(), look.rows, look.columns) for crop, look in zip(crops, given.views, strict=True)]
    found = np.unique(np.concatenate([each.ravel() for each in sampled])).tolist()
    names = {at: f"#{bytes(COLOURS[at]).hex().upper()}" if harness.settings.view.is_drawn else str(at) for at in found}
    for name in sorted({*names.values()} - symbols.keys(), key=lambda name: (len(name), name)):
        symbols[name] = SYMBOLS[len(symbols)]
    table = {at: symbols[name] for at, name in names.items()}
    views = [
        crop.facts | {"rows": ["".join(map(table.__getitem__, row)) for row in samples.tolist()]}
        for crop, samples in zip(crops, sampled, strict=True)
    ]
    legend = {symbol: name for name, symbol in symbols.items() if name in names.values()}
    return [compact({"legend": legend, "views": views})]


def history(harness: Harness, given: History) -> list[Part]:
    timeline, limit = harness.episode.steps, given.limit or 64
    start, end = given.start_turn, given.end_turn
    bounded = (start, end) != (None, None)
    if given.view == "attempts":
        if bounded:
            raise ToolError("The attempts view takes no start_turn or end_turn. Leave them out, or set them to null.")
        tries = attempts(harness)
        return [compact({"attempts": tries[-limit:], "matches": len(tries), "truncated": len(tries) > limit})]
    if start is not None and end is not None and start > end:
        raise ToolError("start_turn cannot come after end_turn.")
    steps = timeline[start : None if end is None else end + 1]
    events = [event(harness, step) for step in (steps[:limit] if bounded else steps[-limit:])]
    facts = {"available_turns": [0, len(timeline) - 1], "matches": len(steps), "truncated": len(steps) > limit}
    return [compact(facts | {"events": events})]
