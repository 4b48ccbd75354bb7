"""One episode driven call by call. Each call is on the tape before it runs, so the calls alone replay it."""

from contextlib import ExitStack

import msgspec

from arcbench.agents.composed.harness import Harness, describe
from arcbench.agents.composed.settings import Settings
from arcbench.agents.composed.visual.notes import Notes
from arcbench.core.conversation import Input, Part
from arcbench.core.events import End, Outcome, Remembered, ToolCall
from arcbench.core.game import Game
from arcbench.core.spec import EpisodeSpec, HarnessSpec
from arcbench.runtime.loop import start_play
from arcbench.runtime.tape import Diverged, Tape, kind_of
from arcbench.runtime.tools import Arguments, Tool

CALL, GIVE_UP = "call", "give_up"
REVISION = 1  # its own, since the controls' covers how they answer a model's replies, and here there are none
# The agent has a context of its own, which arcbench can neither see nor restart.
CONTEXT_SETTINGS = {"context_limit", "chain", "checkpoint", "retry_state", "invalid_plays", "recoveries"}


def observe(harness: Harness, given: Arguments) -> list[Part]:
    notes = harness.part(Notes).briefing() if harness.play.now.turn and harness.settings.keeps_notes else []
    return [*notes, *harness.controls.opening()]


OBSERVE = Tool(
    "observe",
    "See the game as it is now, at no cost. Call this first, and whenever you have lost track.",
    Arguments,
    observe,
)


def describe_for_agent(preset: str, settings: Settings) -> HarnessSpec:
    own = settings.model_dump(exclude=CONTEXT_SETTINGS, exclude_defaults=True) | {"context": "compact"}
    spec = describe(preset, Settings.model_validate(own))
    return spec.__replace__(tools=(OBSERVE.spec, *spec.tools), revision=REVISION)


class Session(ExitStack):
    def __init__(self, spec: EpisodeSpec, game: Game, tape: Tape) -> None:
        super().__init__()
        self.tape, self.play = tape, start_play(spec, game, tape)
        self.harness = self.enter_context(Harness(spec, self.play, tape, None))
        self.harness.tools[OBSERVE.name] = OBSERVE
        self._calls = self._idle = 0

    def catch_up(self) -> None:
        while (event := self.tape.upcoming) is not None:
            if not isinstance(event, Remembered) or event.name not in (CALL, GIVE_UP) or self.play.outcome:
                raise Diverged(self.tape.turn, f"the record has a {kind_of(event)} that no call explains")
            if event.name == GIVE_UP:
                self.give_up()
                continue
            try:
                name, arguments = msgspec.json.decode(event.native, type=tuple[str, str])
            except msgspec.DecodeError:
                raise Diverged(self.tape.turn, "the record has a call that cannot be read") from None
            self.call(name, arguments, event.milliseconds)

    def call(self, name: str, arguments: str, milliseconds: int) -> Input:
        """`milliseconds` is how long the agent took to make this call."""
        settings, before = self.harness.settings, self.play.now
        native = msgspec.json.encode([name, arguments]).decode()
        self.tape.record(Remembered(name=CALL, native=native, milliseconds=milliseconds))
        self._calls += 1
        result = self.harness.call(ToolCall(f"call_{self._calls}", name, arguments))
        self._idle = self._idle + 1 if self.play.now is before else 0
        if self._idle >= settings.idle_turns:
            self.play.stop("no_action")
        if self.tape.milliseconds >= settings.hours * 3_600_000:
            self.play.stop("time_limit")
        if self.play.outcome:
            self.tape.record(End(outcome=self.play.outcome))
        return result

    def give_up(self) -> None:
        self.tape.record(Remembered(name=GIVE_UP, native="null"))
        self.play.stop("no_action")
        self.tape.record(End(outcome="no_action"))


def replay(spec: EpisodeSpec, game: Game, tape: Tape) -> Outcome:
    with Session(spec, game, tape) as session:
        session.catch_up()
    if session.play.outcome is None:
        raise Diverged(tape.turn, "the record ends before the episode does")
    return session.play.outcome
