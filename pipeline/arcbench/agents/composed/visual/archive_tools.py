"""The tools for the archive and the notes, as the model is told of them."""

from arcbench.agents.composed.harness import Harness
from arcbench.agents.composed.parts import GUIDE, WORKING
from arcbench.agents.composed.settings import Settings
from arcbench.agents.composed.visual import archive
from arcbench.agents.composed.visual.notes import GuideText, Notes, WorkingText
from arcbench.runtime.tools import Arguments, Tool

CONTENTS = {GUIDE: "what holds across levels", WORKING: "your work on this level, removed when the level is won"}


class Guide(Arguments):
    content: GuideText


class Working(Arguments):
    content: WorkingText


def inspect(settings: Settings) -> Tool:
    side = settings.view.side
    description = (
        "Look again at any frames so far, animations included. Turn 0 is the start, and turn n the result of the n-th "
        f"action; `frame` counts from 0 and defaults to the turn's last. A region must lie inside the {side}x{side} "
        f"frame, and comes back {'enlarged' if settings.view.is_drawn else 'as rows of numbers'}."
    )
    return Tool("inspect", description, archive.Inspect, archive.inspect)


def read_pixels(settings: Settings) -> Tool:
    side = settings.view.side
    description = (
        f"Read exact {'colours' if settings.view.is_drawn else 'values'} from any frames so far. Each region of a "
        f"{side}x{side} frame is split into rows and columns, and the middle of each part is sampled, up to "
        f"{archive.MOST_SAMPLES} in a call. Gives a string a row and a legend; a symbol keeps its meaning all game."
    )
    return Tool("read_pixels", description, archive.ReadPixels, archive.read_pixels)


def history(settings: Settings) -> Tool:
    description = (
        "`events` lists actions and their results: the newest or, given a bound (inclusive), the oldest within it. "
        "`attempts` sums up each try at this level."
    )
    return Tool("history", description, archive.History, archive.history)


def read_guide(settings: Settings) -> Tool:
    return _reader("read_guide", GUIDE)


def read_working(settings: Settings) -> Tool:
    return _reader("read_working", WORKING)


def write_guide(settings: Settings) -> Tool:
    return _writer("write_guide", GUIDE, Guide)


def write_working(settings: Settings) -> Tool:
    return _writer("write_working", WORKING, Working)


def _reader(tool: str, note: str) -> Tool:
    return Tool(tool, f"Read {note}.", Arguments, lambda harness, _: [harness.part(Notes).read(note)])


def _writer(tool: str, note: str, arguments: type[Guide | Working]) -> Tool:
    def write(harness: Harness, given: Guide | Working) -> list[str]:
        harness.part(Notes).save({note: given.content})
        return [f"Saved {note}."]

    return Tool(tool, f"Replace all of {note}: {CONTENTS[note]}.", arguments, write)
