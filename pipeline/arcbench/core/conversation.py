"""A conversation in no API's format, and what arcbench needs of a model."""

import base64
import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import msgspec

from arcbench.core.events import Purpose, Reply

Json = dict[str, Any]

# Too many tokens for prose and code; up to 40% too few for number lists, which limits allow for.
CHARACTERS_PER_TOKEN = 1.4


def tokens_written(text: str) -> int:
    """An estimate for a model's own output, erring high for prose."""
    return max(len(text) // 3, len(text.split()))


def digest_of(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]


@dataclass(eq=False)
class Picture:
    """Known by a hash of its pixels, and encoded only when it is really sent."""

    digest: str
    width: int
    height: int
    encode: Callable[[], bytes] = field(repr=False)  # to PNG
    most_bytes: int = 0  # in base64. For our own a bound, since a replay must not depend on the PNG encoder
    sent: str = field(default="", repr=False)  # the PNG in base64; the journal fixes it for good

    @property
    def base64(self) -> str:
        self.sent = self.sent or base64.b64encode(self.encode()).decode()
        return self.sent

    @property
    def tokens(self) -> int:
        return math.ceil(self.width / 28) * math.ceil(self.height / 28)  # the higher of the vendors' formulas


Part = str | Picture


@dataclass(frozen=True, eq=False)
class Input:
    """A user message or, given a `call_id`, the result of a tool call."""

    parts: Sequence[Part]
    call_id: str | None = None
    is_error: bool = False

    @cached_property
    def text(self) -> str:
        return "\n\n".join(part for part in self.parts if isinstance(part, str))

    @cached_property
    def pictures(self) -> list[Picture]:
        return [part for part in self.parts if isinstance(part, Picture)]

    @cached_property
    def tokens(self) -> int:
        """An estimate."""
        return math.ceil(len(self.text) / CHARACTERS_PER_TOKEN) + sum(picture.tokens for picture in self.pictures)

    @cached_property
    def words(self) -> int:
        return len(self.text.split())

    @cached_property
    def digest(self) -> str:
        parts = [part if isinstance(part, str) else [part.digest] for part in self.parts]
        return digest_of([parts, self.call_id, self.is_error])


@dataclass(frozen=True, eq=False)
class Output:
    """A reply that became part of the conversation."""

    reply: Reply

    @property
    def text(self) -> str:
        return self.reply.text

    @cached_property
    def native(self) -> list[Json]:
        return msgspec.json.decode(self.reply.native, type=list[Json])

    @cached_property
    def tokens(self) -> int:
        """How much it adds to later prompts, erring high."""
        reply = self.reply
        if reply.usage:
            last = reply.usage[-1]
            return last.output_tokens - (0 if reply.holds_reasoning else last.reasoning_tokens)
        return math.ceil(len(reply.text + reply.native) / CHARACTERS_PER_TOKEN)

    @cached_property
    def digest(self) -> str:
        return digest_of([self.reply.text, self.reply.tool_calls, self.reply.native])


Turn = Input | Output


def is_result(turn: Turn) -> bool:
    return isinstance(turn, Input) and turn.call_id is not None


def is_user_message(turn: Turn) -> bool:
    """Or a result with pictures, which Chat Completions can only send as one."""
    return isinstance(turn, Input) and (turn.call_id is None or bool(turn.pictures))


class ToolSpec(msgspec.Struct, frozen=True):
    name: str
    description: str
    parameters: Json  # a JSON schema


class Sender(NamedTuple):
    """Which of an agent's chats a request is from. All is None for a preset's one conversation."""

    chat: str | None = None
    model: str | None = None  # None for the study's
    effort: str | None = None


@dataclass(frozen=True)
class Conversation:
    system: str
    turns: Sequence[Turn]
    tools: Sequence[ToolSpec] = ()
    keep_reasoning: bool = False
    chain: bool = False  # the server may hold the history: it has only ever grown
    rolling: bool = False  # the start keeps changing, so caching it would only cost
    truncated: bool = False  # that has begun
    compact_at: int | None = None  # tokens, at which the server compacts by itself
    max_output_tokens: int | None = None  # in place of the model's own limit
    purpose: Purpose = "play"
    estimated_tokens: int = 0
    may_store: bool = True  # on the server, for a chain
    sender: Sender = Sender()  # noqa: RUF009
    call: int | None = None  # its number in the record

    @property
    def digest(self) -> str:
        treatment = [self.keep_reasoning, self.compact_at, self.max_output_tokens]
        other_model = self.sender[1:] if self.sender.model else ()
        return digest_of([self.system, self.tools, treatment, [turn.digest for turn in self.turns], *other_model])

    @cached_property
    def pictures(self) -> list[Picture]:
        return [picture for turn in self.turns if isinstance(turn, Input) for picture in turn.pictures]

    @property
    def ends_in_result(self) -> bool:
        return is_result(self.turns[-1])

    @property
    def holds_reasoning(self) -> bool:
        return any(isinstance(turn, Output) and turn.reply.holds_reasoning for turn in self.turns)


class Model(Protocol):
    def reply(self, conversation: Conversation) -> Reply: ...
