"""What happens when the context is full."""

from collections.abc import Sequence
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from arcbench.core.conversation import Input, Output, Part, Turn, is_result
from arcbench.core.errors import ArcbenchError

if TYPE_CHECKING:
    from arcbench.runtime.chat import Chat
    from arcbench.runtime.episode import Episode

CHARACTERS_PER_PICTURE_TOKEN = 4
MISSED_COMPACTIONS = 3  # in a row, which no difference in counting explains
ASK_FOR_SUMMARY = (
    "Summarise this conversation for yourself. It is about to be removed, and you will go on playing with only "
    "the summary. Do not act or call a tool."
)


class Overflow(Exception):
    """The server says that the context is too long."""


class CannotShrink(ArcbenchError):
    def __init__(self, episode: "Episode") -> None:
        less = " or ".join(f"`{setting}`" for setting in episode.settings.ways_to_show_less)
        super().__init__(
            "the model's context window is too small for even one turn of this harness. Give the server a larger "
            f"window and run again{f', or show the model less with {less}' if less else ''}."
        )


class Memory:
    def __init__(self, chat: "Chat") -> None:
        self.chat, self.context, self.limit = chat, chat.context, chat.context.settings.context_limit

    def make_room(self) -> None:
        """Called before each turn."""
        raise NotImplementedError

    def shrink(self) -> None:
        """Called after an overflow: make the context smaller, or raise CannotShrink."""
        raise NotImplementedError


class Truncation(Memory):
    def make_room(self) -> None:
        size = len(self.context.system) + sum(map(characters, self.context.turns))
        full = size
        while (size > self.limit or self.context.crowded) and (dropped := self._drop_oldest()):
            size -= sum(map(characters, dropped))
        if size < full:
            self.chat.mark("truncation")

    def shrink(self) -> None:
        if not self._drop_oldest():
            raise CannotShrink(self.chat.episode)
        self.chat.mark("truncation")

    def _drop_oldest(self) -> list[Turn]:
        """The oldest user message with its reply; where tool calls hang on that message, the oldest of those."""
        turns = self.context.turns
        start, end = 0, 1
        if len(turns) > 1 and isinstance(turns[1], Output):
            end = next((at for at in range(2, len(turns)) if not is_result(turns[at])), len(turns))
            start = int(end < len(turns) and isinstance(turns[end], Output))
        if end >= len(turns):  # the newest observation stays
            return []
        dropped = turns[start:end]
        del turns[start:end]
        self.context.truncated = True
        return dropped


class Compaction(Memory):
    """The server compacts, by itself or when asked. Where it cannot, the model writes a summary."""

    def __init__(self, chat: "Chat") -> None:
        super().__init__(chat)
        self.asks_server = chat.context.model.compacts_on_demand

    def make_room(self) -> None:
        context = self.context
        if context.compact_at and self._server_lets_it_grow(context.compact_at):
            context.compact_at, self.asks_server = None, True
        full = context.compact_at is None and context.tokens >= self.limit
        if (full or context.crowded) and self._answered() and not (self.asks_server and self._compacted()):
            self.shrink()

    def _server_lets_it_grow(self, threshold: int) -> bool:
        """OpenAI does not compact on turns that only call tools, and compatible servers ignore the setting."""
        replies = (turn.reply for turn in reversed(self.context.turns) if isinstance(turn, Output))
        missed = [
            each.context_tokens > threshold and not each.compactions for each in islice(replies, MISSED_COMPACTIONS)
        ]
        return sum(missed) == MISSED_COMPACTIONS

    def _compacted(self) -> bool:
        """What the model has not answered yet must reach it whole, and not only through the summary."""
        turns, answered = self.context.turns, self._answered()
        unseen, results = turns[answered:], list(takewhile(is_result, reversed(turns[:answered])))
        del turns[answered:]
        reply = self.chat.request("compaction")
        if not (reply.compactions and reply.stop == "done"):
            self.asks_server = reply.stop != "unsupported" and reply.is_blank  # or it took this for a turn of play
            turns += unseen
            return False
        self.context.accept(reply)
        self.chat.mark("compaction")
        if results:
            self.chat.say(self._restated(results[::-1]))
        turns += unseen
        return True

    def _restated(self, results: Sequence[Turn]) -> list[Part]:
        """Results cannot be held back, since a call must be compacted with its result. So they are given again."""
        parts = [part for result in results if isinstance(result, Input) for part in result.parts]
        shows_position = self.chat.answered_step is not self.chat.episode.last_step
        return ["Your last tool calls gave:", *parts, *([] if shows_position else self.chat.position())]

    def shrink(self) -> None:
        turns = self.context.turns
        unseen = turns[self._answered() :]
        while True:
            del turns[self._answered() :]
            if not turns:
                raise CannotShrink(self.chat.episode)
            self.chat.say([ASK_FOR_SUMMARY])
            try:
                summary = self.chat.first_usable(lambda reply: bool(reply.text.strip()), "summary")
                break
            except Overflow:
                del turns[max(at for at, turn in enumerate(turns) if isinstance(turn, Output)) :]
        if summary is not None:
            turns.clear()
            self.chat.mark("summary")
            self.chat.say([f"Your summary of the game so far:\n\n{summary.text}"])
            turns += unseen
            if not unseen and (position := self.chat.position()):
                self.chat.show(position)

    def _answered(self) -> int:
        """How many turns come before the user messages that have no reply yet."""
        turns = self.context.turns
        return next(
            (at + 1 for at in reversed(range(len(turns))) if isinstance(turns[at], Output) or is_result(turns[at])), 0
        )


def characters(turn: Turn) -> int:
    if isinstance(turn, Output):
        return len(turn.text) + sum(len(call.arguments) for call in turn.reply.tool_calls)
    return len(turn.text) + CHARACTERS_PER_PICTURE_TOKEN * sum(picture.tokens for picture in turn.pictures)
