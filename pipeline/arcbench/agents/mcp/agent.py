"""An agent that takes its tool calls from another program. Each is journalled before it runs, so they replay it."""

from collections.abc import Callable
from itertools import count

import msgspec

from arcbench.agents.composed import agent as composed
from arcbench.agents.composed.harness import Harness
from arcbench.agents.composed.settings import Settings
from arcbench.agents.composed.visual.notes import Notes
from arcbench.core.conversation import Input, Part
from arcbench.core.events import Event, Remembered, ToolCall
from arcbench.core.spec import HarnessSpec
from arcbench.runtime.episode import Episode
from arcbench.runtime.tape import Diverged
from arcbench.runtime.tools import Arguments, Tool

CALL, GIVE_UP = "call", Remembered(name="give_up", native="null")
REVISION = 1  # its own, since the controls' covers how they answer a model's replies, and here there are none
# The other program has a context of its own, which arcbench can neither see nor restart.
CONTEXT_SETTINGS = {"context_limit", "chain", "checkpoint", "retry_state", "invalid_plays", "recoveries"}

check = composed.check


def observe(harness: Harness, given: Arguments) -> list[Part]:
    notes = harness.part(Notes).briefing() if harness.episode.now.turn and harness.settings.keeps_notes else []
    return [*notes, *harness.controls.opening()]


OBSERVE = Tool(
    "observe",
    "See the game as it is now, at no cost. Call this first, and whenever you have lost track.",
    Arguments,
    observe,
)


def describe(preset: str, settings: Settings) -> HarnessSpec:
    own = {name: value for name, value in settings.flat(exclude_defaults=True).items() if name not in CONTEXT_SETTINGS}
    spec = composed.describe(preset, Settings.model_validate(own | {"context": "compact"}))
    return spec.__replace__(tools=(OBSERVE.spec, *spec.tools), revision=REVISION)


def call_of(name: str, arguments: str, milliseconds: int) -> Remembered:
    return Remembered(name=CALL, native=msgspec.json.encode([name, arguments]).decode(), milliseconds=milliseconds)


def run(episode: Episode, exchange: Callable[[Input | None], Event] | None = None) -> Input | None:
    """`exchange` hands over the last result and waits for the next call. Gives the result that ended the play."""
    result, numbers = None, count(1)
    with Harness(episode, [OBSERVE]) as harness:
        while harness.chat.begin_turn():
            event = episode.upcoming or (exchange(result) if exchange else GIVE_UP)
            episode.record(event)
            if event == GIVE_UP:
                return None
            result = harness.chat.call(read_call(episode, event, next(numbers)))
    return result


def read_call(episode: Episode, event: Event, number: int) -> ToolCall:
    try:
        if isinstance(event, Remembered) and event.name == CALL:
            return ToolCall(f"call_{number}", *msgspec.json.decode(event.native, type=tuple[str, str]))
    except msgspec.DecodeError:
        pass
    raise Diverged(episode.now.turn, "the record has an event that no call explains")
