"""The only door between an agent and the world. It journals, counts, and holds every budget."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from random import Random
from typing import Any, Literal, TypedDict, Unpack

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from arcbench.core.conversation import Conversation, Model, Picture, Sender
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Event, File, Outcome, Remembered, Reply, Step, kind_of
from arcbench.core.game import Action
from arcbench.core.own_code import require_no_failure, running, this_thread
from arcbench.core.protocols import Benchmark, Environment, settings_of
from arcbench.core.settings import MemorySettings
from arcbench.core.spec import DEFAULT_EFFORT, EpisodeSpec
from arcbench.providers.capabilities import why_unfit
from arcbench.runtime.chat import Chat
from arcbench.runtime.content import as_json
from arcbench.runtime.misses import Misses
from arcbench.runtime.play import Play
from arcbench.runtime.position import Position
from arcbench.runtime.tape import Halted, Over, Tape
from arcbench.runtime.tools import Tool, ToolError, tool_from

MOST_SIDE_BY_SIDE = 32
IDLE_CHATS = 10  # all chats together may take this many times `idle_turns`


class MemoryOptions(TypedDict, total=False):
    reasoning: Literal["discarded", "kept"]
    context: Literal["truncate", "compact"]
    context_limit: int
    chain: bool


class Lane(threading.local):
    """Names what a thread makes, so that a resume gives each reply to the code that asked for it."""

    prefix: str | None = None  # None in a thread that arcbench did not start
    made = 0
    random: Random | None = None

    def next_name(self) -> str:
        self.made += 1
        return "thread" if self.prefix is None else f"{self.prefix}{self.made}"


class Episode:
    """One play of one game. All that an agent does through it is cached, resumed, limited and priced."""

    history: list[Position]
    """Every position so far, by turn."""

    def __init__(
        self, spec: EpisodeSpec, benchmark: Benchmark, environment: Environment, model: Model, tape: Tape
    ) -> None:
        self.spec, self.settings = spec, settings_of(spec.harness)
        self._seed = f"{spec.game.id}/{spec.repeat}"
        self._random = Random(self._seed)
        self._benchmark, self._model, self._tape = benchmark, model, tape
        self._play = Play(spec, environment, tape.record)
        self.history = [Position(self.last_step, benchmark)]
        self._files: dict[str, str] = {}
        self._pictures: set[str] = set()
        self._lane = Lane()
        self._lane.prefix = ""
        self._misses, self._turns_since_action = Misses(), 0

    @property
    def now(self) -> Position:
        """The game as it is."""
        return self.history[-1]

    @property
    def over(self) -> bool:
        """Whether the game is won, or a budget is used up. From then on `act` and `ask` end the agent."""
        return self.outcome is not None

    @property
    def outcome(self) -> Outcome | None:
        self._tape.require_running()
        return self._play.outcome

    @property
    def random(self) -> Random:
        """Seeded by the game and the repeat, so a resume draws the same numbers. Each item of `map` has its own."""
        return self._lane.random or self._random

    @property
    def files(self) -> Mapping[str, str]:
        """The notes that `write` has saved."""
        return self._files

    def act(self, action: str | Reply, x: int | None = None, y: int | None = None) -> bool:
        """Take an action, given by its name or by a model's whole reply. A lost level is then reset.

        Returns whether there was one. A reply, or a part of one, that names none costs one of the model's `tries`.
        Other text raises ValueError.
        """
        if self.over:
            raise Over
        text = action.text if isinstance(action, Reply) else action
        place = "" if (x, y) == (None, None) else f" {x} {y}"
        if (chosen := self._benchmark.action_in(text + place, self.last_step)) is None:
            if not self._misses.is_from_a_reply(place or text):
                raise ValueError(f"{text + place!r} names none of the actions on offer: {', '.join(self.now.actions)}")
            self._misses.note_miss()
            if self._misses.in_a_row >= self.settings.budgets.tries:
                self.stop()
            return False
        self.step(chosen)
        while not self.over and (forced := self._benchmark.forced_action(self.last_step)):
            self.step(forced, forced=True)
        return True

    def chat(
        self,
        system: str,
        *,
        tools: Sequence[Callable[..., Any] | Tool] = (),
        model: str | None = None,
        effort: str | None = None,
        **memory: Unpack[MemoryOptions],
    ) -> Chat:
        """Begin a conversation with the study's model or, at an `effort` of its own, one that the harness names.

        A tool is a typed function with a docstring. The memory settings default to the harness's.
        """
        if model is not None and model not in self.spec.other_models:
            raise ValueError(f"the harness does not name the model {model!r}: give it `models: [{model}]`")
        if model is None and effort is not None:
            raise ValueError("the study sets its own model's effort: `effort` goes only with `model`")
        settings = MemorySettings.model_validate(self.settings.memory.model_dump() | memory)
        if settings.context == "handoff":
            raise ValueError("a chat cannot hand off to notes: give it context='compact' or context='truncate'")
        sender = Sender(self._lane.next_name(), model, model and (effort or DEFAULT_EFFORT))
        if problem := why_unfit(self.spec.model_named(model), sender.effort or self.spec.effort, settings):
            raise ValueError(problem)
        made = [each if isinstance(each, Tool) else tool_from(each) for each in tools]
        return Chat(self, system, made, settings, sender)

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Call a function on each item side by side, so that their model calls overlap. Results come in order.

        An exception that leaves the function stops the job at once.
        """
        name = self._lane.next_name()

        def in_lane(at: int, item: T) -> R:
            lane = self._lane
            lane.prefix, lane.made, lane.random = f"{name}.{at}.", 0, Random(f"{self._seed}/{name}.{at}")
            with self._tape.lane_at_work(True), self.halting(), running("a function given to `map`", ToolError):
                return function(item)

        with self._tape.lane_at_work(False), ThreadPoolExecutor(MOST_SIDE_BY_SIDE) as pool:
            return [each.result() for each in [pool.submit(in_lane, *each) for each in enumerate(items)]]

    def remember(self, name: str, compute: Callable[[], Any], clock: Callable[[], float] = time.monotonic) -> Any:
        """A result that could differ another time, as JSON. A resume reads it back and does not call `compute`.

        The seconds that `clock` gains meanwhile count towards the episode's `hours`.
        """
        name = f"{self._lane.prefix or ''}{name}"
        with self.halting():
            result = self._take_remembered(name)
        if not isinstance(result, Remembered):
            started = clock()
            native = self._outside(compute)
            self.record(result := Remembered(name=name, native=native, milliseconds=round((clock() - started) * 1000)))
        return msgspec.json.decode(result.native)

    def write(self, name: str, text: str | None) -> None:
        """Save a note or, with no text, remove it. The viewer shows every version."""
        if self._files.get(name) != text:
            self.record(msgspec.convert({"name": name, "text": text}, File))
            self._files.pop(name, None)
            if text is not None:
                self._files[name] = text

    def draw(self, grid: ArrayLike) -> Picture:
        """A picture of any grid of colours, such as a part of a frame."""
        return self._benchmark.picture(np.asarray(grid, np.int8))

    def stop(self) -> None:
        """Give up: the episode is scored as it stands. An agent that returns does the same."""
        self._play.stop("no_action")

    # The rest is what the methods above and the presets are made of.

    @property
    def steps(self) -> Sequence[Step]:
        """As they are logged, by turn."""
        return self._play.steps

    @property
    def last_step(self) -> Step:
        return self._play.steps[-1]

    def step(self, action: Action, forced: bool = False) -> Step:
        """Take exactly this action. `forced` marks it as the harness's, not the model's."""
        with self.halting(), self._tape.lock:
            step = self._play.step(action, forced)
            self.history.append(Position(step, self._benchmark))
            self._misses.note_action()
            self._turns_since_action = 0
            return step

    def count_turn(self) -> None:
        """Before any chat's turn: end the play if its `hours` are used up, or all chats together only talk."""
        with self._tape.lock:
            self._turns_since_action += 1
        if self._turns_since_action > IDLE_CHATS * self.settings.budgets.idle_turns:
            self.stop()
        if self._tape.milliseconds >= self.settings.budgets.hours * 3_600_000:
            self._play.stop("time_limit")

    def reply(self, conversation: Conversation) -> Reply:
        """One call to a model."""
        with self.halting():
            reply = self._model.reply(conversation)
        self._misses.note_reply(reply.text)
        return reply

    def record(self, event: Event) -> None:
        """Log what follows from the replies so far. A replay must produce the same events, in the same order."""
        with self.halting():
            self._tape.record(event)

    def keep_picture(self, picture: Picture) -> None:
        """Log it, once."""
        name = f"picture {picture.digest}"
        with self.halting(), self._tape.lock:
            if name not in self._pictures:
                self._pictures.add(name)
                if self._take_remembered(name) is None:
                    self._tape.record(Remembered(name=name, native=as_json(picture.base64)))

    @property
    def upcoming(self) -> Event | None:
        """In a replay, what the record has next."""
        return self._tape.upcoming

    @contextmanager
    def halting(self) -> Iterator[None]:
        """An error inside pauses the episode, whatever the agent catches."""
        if this_thread.remembering:
            raise RuntimeError("a resume skips what runs inside `remember`, so it may not act, ask or write")
        self._tape.require_running()
        try:
            if self.spec.harness.code:
                require_no_failure()
            yield
        except (ArcbenchError, OSError, KeyboardInterrupt) as error:
            self._tape.halt(error)
            raise Halted from error

    def _take_remembered(self, name: str) -> Event | None:
        def objection(event: Event) -> str | None:
            matches = isinstance(event, Remembered) and event.name == name
            return None if matches else f"the record has a {kind_of(event)} where {name} is due"

        if (result := self._tape.take(objection)) is None:
            self._tape.require_live(name)
        return result

    def _outside(self, compute: Callable[[], Any]) -> str:
        """A resume skips this, so it must leave the generator as it was."""
        state, this_thread.remembering = self.random.getstate(), True
        self.random.seed()
        try:
            return as_json(compute())
        finally:
            this_thread.remembering = False
            self.random.setstate(state)
