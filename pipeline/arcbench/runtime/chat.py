"""One conversation with a model: its turns, its tools, and its memory."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from arcbench.core.conversation import Input, Part, Sender, ToolSpec
from arcbench.core.events import Mark, Message, Purpose, Reply, Step, ToolCall, ToolResult
from arcbench.core.settings import MemorySettings
from arcbench.runtime.content import Content, as_json, parts_of
from arcbench.runtime.context import Context
from arcbench.runtime.memory import Compaction, Memory, Overflow, Truncation
from arcbench.runtime.tape import Over
from arcbench.runtime.tools import Tool, ToolError

if TYPE_CHECKING:
    from arcbench.runtime.episode import Episode

RESULT_TOKENS = 40_000  # what one reply's tool calls may add to a context that is full
NO_ROOM = "The context is full. Ask again in your next reply."


def says_something(reply: Reply) -> bool:
    return not reply.is_blank


class Chat:
    """Made by `Episode.chat`."""

    def __init__(
        self,
        episode: "Episode",
        system: str,
        tools: Sequence[Tool],
        memory: MemorySettings,
        sender: Sender,
        described: Sequence[ToolSpec] = (),
    ) -> None:
        """`described` has the wording of tools that the episode's key fixes."""
        self.episode, self.sender, self.tools = episode, sender, {tool.name: tool for tool in tools}
        if len(self.tools) < len(tools):
            raise ValueError(f"two tools have the same name, among {', '.join(tool.name for tool in tools)}")
        others = [tool.spec for tool in tools if all(tool.name != each.name for each in described)]
        self.context = Context(episode.spec.model_named(sender.model), system, (*described, *others), memory, sender)
        self.memory: Memory = Truncation(self) if memory.context == "truncate" else Compaction(self)
        self.position: Callable[[], Sequence[Part]] = list  # shown again where a summary would hide it
        self.nudge = "Go on, and answer in words."  # after a reply that ends the model's turn with nothing
        self.answered_step = episode.last_step  # the newest that the model has replied to
        self._idle_turns = 0
        self._turn_began_at: Step | None = None
        self._logs_all = bool(episode.spec.harness.code)  # nobody else could rebuild its requests
        if sender.chat:
            episode.record(Message(text=str(system), name="system", chat=sender.chat))
        if others and self._logs_all:
            episode.record(Message(text=as_json(others), name="tools", chat=sender.chat))

    def ask(self, message: Content) -> Reply:
        """Send text, pictures or both, run the tools that the model calls, and give its last reply."""
        parts = parts_of(message)
        if not self.episode.over:
            self.show(parts)
        while self.begin_turn():
            if reply := self.take_turn():
                if not reply.tool_calls:
                    return reply
                self.serve(reply)
        raise Over

    # The rest is what `ask` and the presets are made of.

    def show(self, parts: Sequence[Part]) -> None:
        """Add a message that follows from the game's steps."""
        if self._logs_all:
            self.say(parts)
        else:
            self.context.add(Input(parts))

    def say(self, parts: Sequence[Part]) -> None:
        self.context.add(message := Input(parts))
        self.episode.record(Message(text=message.text, chat=self.sender.chat, native=self._keep_pictures(message)))

    def mark(self, name: str) -> None:
        self.episode.record(Mark(name=name, chat=self.sender.chat))

    def begin_turn(self) -> bool:
        """Whether another may begin, by `idle_turns` and `hours`."""
        episode = self.episode
        self._idle_turns = self._idle_turns + 1 if episode.last_step is self._turn_began_at else 0
        self._turn_began_at = episode.last_step
        if self._idle_turns >= episode.settings.budgets.idle_turns:
            episode.stop()
        episode.count_turn()
        return not episode.over

    def take_turn(self, usable: Callable[[Reply], bool] = says_something) -> Reply | None:
        """None if the episode ended, or if the context had to shrink first."""
        with self.episode.halting():
            try:
                self.memory.make_room()
                return None if self.episode.over else self.first_usable(usable)
            except Overflow:
                self.memory.shrink()
                return None

    def first_usable(self, usable: Callable[[Reply], bool], purpose: Purpose = "play") -> Reply | None:
        """It joins the history, and the replies before it do not. With none in the model's tries, the play is over."""
        tries, was_nudged = self.episode.settings.budgets.tries, False
        while tries:
            reply = self.request(purpose)
            if reply.stop == "overflow":
                raise Overflow
            if reply.stop == "done" and usable(reply):
                self.context.accept(reply)
                self.answered_step = self.episode.last_step
                if reply.compactions:
                    self.mark("compaction")
                return reply
            tries -= was_nudged or reply.stop != "empty"  # ending a turn is no mistake until it was told to go on
            if reply.stop == "empty" and tries:  # the same request would get the same nothing
                self.say([self.nudge])
                was_nudged = True
        self.episode.stop()
        return None

    def request(self, purpose: Purpose) -> Reply:
        return self.episode.reply(self.context.conversation(purpose))

    def serve(self, reply: Reply, refusal: Callable[[ToolCall], str | None] = lambda call: None) -> list[Input]:
        """Answer each of a reply's tool calls in turn, as every API requires."""
        results, added = [], 0
        for call in reply.tool_calls:
            full = added > RESULT_TOKENS and self.context.tokens >= self.context.settings.context_limit
            result = self.call(call, NO_ROOM if full else refusal(call), reply.call)
            self.context.add(result)
            results.append(result)
            added += result.tokens
        return results

    def call(self, call: ToolCall, refusal: str | None = None, asked_in: int | None = None) -> Input:
        """Run one tool call, or refuse it, and give its result."""
        try:
            if self.episode.over or refusal:
                raise ToolError("The game is over." if self.episode.over else refusal)
            if call.name not in self.tools:
                raise ToolError(f"There is no tool {call.name!r}. The tools are: {', '.join(self.tools)}.")
            tool = self.tools[call.name]
            with self.episode.halting():
                result = Input(tool.run(self.episode, tool.parse(call.arguments)), call.id)
        except ToolError as error:
            result = Input([str(error)], call.id, is_error=True)
        if result.pictures and not self.context.fits(result.pictures):
            result = Input([result.text, "The pictures are left out: the context has no room for them."], call.id)
        self.episode.record(
            ToolResult(
                name=call.name,
                call_id=call.id,
                text=result.text,
                is_error=result.is_error,
                call=asked_in,
                native=self._keep_pictures(result),
            )
        )
        return result

    def _keep_pictures(self, message: Input) -> str | None:
        """The message's parts, with each picture as the name under which it is logged."""
        if not (self._logs_all and message.pictures):
            return None
        for picture in message.pictures:
            self.episode.keep_picture(picture)
        return as_json([part if isinstance(part, str) else {"picture": part.digest} for part in message.parts])
