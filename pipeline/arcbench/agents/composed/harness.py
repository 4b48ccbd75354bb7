"""One harness for every preset: a view, controls, a memory and tools, chosen by the settings."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from pkgutil import resolve_name
from typing import Any, Protocol, cast

from arcbench.agents.composed.controls import Controls
from arcbench.agents.composed.parts import CONTROLS, MEMORIES, TOOLS, VIEWS
from arcbench.agents.composed.settings import Settings
from arcbench.agents.composed.views import View
from arcbench.core import events
from arcbench.core.conversation import Input, Model, Part
from arcbench.core.events import Event, File, Mark, Message, Purpose, Reply, ToolCall
from arcbench.core.spec import EpisodeSpec, HarnessSpec
from arcbench.runtime.context import Context
from arcbench.runtime.memory import WORKING, Memory, Overflow
from arcbench.runtime.play import Play
from arcbench.runtime.tools import Tool, ToolError

RESULT_TOKENS = 40_000  # what one reply's tool calls may add to a context that is full
NO_ROOM = "The context is full. Ask again in your next reply."


class Recorder(Protocol):
    def record(self, event: Event) -> None:
        """Log what follows from the replies so far. A replay must produce the same events, in the same order."""
        ...

    def admits(self, event: Event) -> bool:
        """Whether this event may come next. In a replay, only the recorded one may."""
        ...

    def external(self, name: str, compute: Callable[[], Any], clock: Callable[[], float] = ...) -> Any:
        """A JSON value that could differ another time. A replay reads it back without calling `compute`.

        The seconds that `clock` gains meanwhile count towards the episode's hours.
        """
        ...


def tools_of(settings: Settings) -> dict[str, Tool]:
    tools = [
        *resolve_name(CONTROLS[settings.acts_by]).tools(settings),
        *(resolve_name(TOOLS[name])(settings) for name in settings.tools),
        *resolve_name(MEMORIES[settings.context]).tools(settings),
    ]
    return {tool.name: tool for tool in tools}


def describe(preset: str, settings: Settings) -> HarnessSpec:
    controls: type[Controls] = resolve_name(CONTROLS[settings.acts_by])
    return HarnessSpec(
        preset=preset,
        settings=settings.model_dump(mode="json", exclude_defaults=True),
        revision=controls.revision,
        instructions=settings.instructions or controls.instructions(settings),
        tools=tuple(tool.spec for tool in tools_of(settings).values()),
    )


class Harness(ExitStack):
    def __init__(self, spec: EpisodeSpec, play: Play, recorder: Recorder, model: Model | None) -> None:
        """With no model, an outside agent drives it through `call`."""
        super().__init__()
        self.spec, self.play, self.model = spec, play, model
        self.record, self.admits, self.external = recorder.record, recorder.admits, recorder.external
        self.settings = settings = Settings.model_validate(spec.harness.settings)
        self.files: dict[str, str] = {}  # notes and programs; change them with `write`
        self.answered_step = play.now  # the newest that the model has replied to
        self._parts: dict[Any, Any] = {}
        self.tools = tools_of(settings)
        self.context = Context(spec, settings)
        self.view: View = resolve_name(VIEWS[settings.observation])(settings)
        self.controls: Controls = resolve_name(CONTROLS[settings.acts_by])(self)
        self.memory: Memory = resolve_name(MEMORIES[settings.context])(self)

    def part[T](self, kind: Callable[["Harness"], T]) -> T:
        """This episode's one instance of some tools' state, made on first use and closed at the end."""
        if kind not in self._parts:
            self._parts[kind] = made = kind(self)
            if isinstance(made, AbstractContextManager):
                self.enter_context(made)
        return cast(T, self._parts[kind])

    def start_context(self, why: str | None = None, briefing: Sequence[Part] = ()) -> None:
        """Drop the conversation, reasoning included, and begin another."""
        self.context.turns.clear()
        if why:
            self.record(Mark(name=why))
        if self.settings.acts_by == "text":  # the step says it all
            self.context.add(Input(self.controls.opening()))
        else:
            self.say([*briefing, *self.controls.opening()])

    def say(self, parts: Sequence[Part]) -> None:
        self.context.add(message := Input(parts))
        self.record(Message(text=message.text))

    def request(self, purpose: Purpose) -> Reply:
        assert self.model is not None
        return self.model.reply(self.context.conversation(purpose))

    def ask(self, usable: Callable[[Reply], bool], purpose: Purpose = "play") -> Reply | None:
        """The first usable reply, now in the history. With none in the model's tries, the play is over."""
        tries, was_nudged = self.settings.tries, False
        while tries:
            reply = self.request(purpose)
            if reply.stop == "overflow":
                raise Overflow
            if reply.stop == "done" and usable(reply):
                self.context.accept(reply)
                self.answered_step = self.play.now
                if reply.compactions:
                    self.record(Mark(name="compaction"))
                return reply
            tries -= was_nudged or reply.stop != "empty"  # ending a turn is no mistake until it was told to go on
            if reply.stop == "empty" and tries:  # the same request would get the same nothing
                self.say([self.controls.nudge])
                was_nudged = True
        self.play.stop("no_action")
        return None

    def call(self, call: ToolCall, refusal: str | None = None) -> Input:
        """Run one tool call, or refuse it, and give its result."""
        level = self.play.now.levels_completed
        try:
            if self.play.outcome or refusal:
                raise ToolError("The game is over." if self.play.outcome else refusal)
            if call.name not in self.tools:
                raise ToolError(f"There is no tool {call.name!r}. The tools are: {', '.join(self.tools)}.")
            tool = self.tools[call.name]
            result = Input(tool.run(self, tool.parse(call.arguments)), call.id)
        except ToolError as error:
            result = Input([str(error)], call.id, is_error=True)
        if result.pictures and not self.context.fits(result.pictures):
            result = Input([result.text, "The pictures are left out: the context has no room for them."], call.id)
        if self.play.now.levels_completed > level:
            self.write(WORKING, None)
        self.record(events.ToolResult(name=call.name, call_id=call.id, text=result.text, is_error=result.is_error))
        return result

    def serve(self, reply: Reply, refusal: Callable[[ToolCall], str | None] = lambda call: None) -> list[Input]:
        """Answer each of a reply's tool calls in turn, as every API requires."""
        results, added = [], 0
        for call in reply.tool_calls:
            full = added > RESULT_TOKENS and self.context.tokens >= self.settings.context_limit
            result = self.call(call, NO_ROOM if full else refusal(call))
            self.context.add(result)
            results.append(result)
            added += result.tokens
        return results

    def write(self, name: str, text: str | None) -> None:
        """Replace a file or, with no text, remove it. Every version is logged."""
        if self.files.get(name) != text:
            self.files.pop(name, None)
            if text is not None:
                self.files[name] = text
            self.record(File(name=name, text=text))
