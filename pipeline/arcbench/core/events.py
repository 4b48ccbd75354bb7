"""Everything that an episode records. These types are the journal's and the log's format: see docs/logs.md."""

from typing import Literal

import msgspec
import numpy as np
import zstandard

from arcbench.core.game import SIDE, Action, Grid, Observation, State

Outcome = Literal["win", "budget", "time_limit", "no_action", "unknown"]  # the last only for an imported run
Purpose = Literal["play", "summary", "handoff", "compaction", "probe"]
Stop = Literal[
    "done",
    # The model's own doing. Each uses one of its tries.
    "cut",
    "refusal",
    "malformed",
    "empty",  # it ended its turn with nothing, where it had tools to call
    # The server's answer, for the harness to act on.
    "overflow",
    "unsupported",
    # Only inside a failure: such a reply pauses its episode.
    "blocked",
    "unknown",
]
# What became of earlier reasoning: "none" when there was none to keep, "unverified" when the server did not say.
Treatment = Literal["none", "kept", "discarded", "unverified"]
FailureKind = Literal["transient", "chain_lost", "overflow", "malformed", "account", "invalid", "rejected", "void"]


class Record(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    pass


class Usage(msgspec.Struct, frozen=True, kw_only=True):
    """One billed pass over a prompt. Input includes cache reads and writes; output includes reasoning."""

    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_long_tokens: int = 0  # the part of the writes that is kept longer, at a higher rate
    output_tokens: int = 0
    reasoning_tokens: int = 0
    tier: str = "standard"
    compaction: bool = False

    def whole(self) -> "Usage":
        """With no part larger than its whole, for counts that have no total. facts.sql does the same."""
        inputs, outputs, reasoning = self.input_tokens, self.output_tokens, self.reasoning_tokens
        from_cache = self.cached_tokens + self.cache_write_tokens
        if from_cache <= inputs and reasoning <= outputs:
            return self
        outputs += reasoning if reasoning > 2 * outputs else 0  # a little over is only another tokenizer's count
        inputs += from_cache if from_cache > inputs else 0
        return self.__replace__(input_tokens=inputs, output_tokens=outputs, reasoning_tokens=min(reasoning, outputs))


class ToolCall(msgspec.Struct, frozen=True):
    id: str
    name: str
    arguments: str  # as the model wrote them, so possibly not JSON


class Step(Record, frozen=True):
    """The opening observation (turn 0, no action), or an action and what the game answered."""

    turn: int
    level: int  # from 1: the level that the action was spent on
    state: State
    levels_completed: int
    available_actions: tuple[int, ...]
    frames: bytes  # compressed, since one action can return hundreds
    frame_count: int
    action_id: int | None = None
    x: int | None = None
    y: int | None = None
    forced: bool = False  # the harness's action, not the model's

    @classmethod
    def of(cls, turn: int, level: int, action: Action | None, seen: Observation, forced: bool = False) -> "Step":
        action_id, x, y = action or (None, None, None)
        return cls(
            turn=turn,
            level=level,
            state=seen.state,
            levels_completed=seen.levels_completed,
            available_actions=seen.available_actions,
            frames=pack_frames(seen.frames.tobytes()),
            frame_count=len(seen.frames),
            action_id=action_id,
            x=x,
            y=y,
            forced=forced,
        )

    @property
    def action(self) -> Action | None:
        return None if self.action_id is None else Action(self.action_id, self.x, self.y)

    @property
    def pixels(self) -> bytes:
        return zstandard.decompress(self.frames)

    @property
    def grids(self) -> Grid:
        """Every frame, read-only, as [frame, y, x]."""
        return np.frombuffer(self.pixels, np.int8).reshape(-1, SIDE, SIDE)

    @property
    def grid(self) -> Grid:
        """The settled frame; a copy, so that holding it does not hold the animation."""
        settled: Grid = self.grids[-1].copy()
        return settled

    @property
    def cleared_level(self) -> bool:
        return self.levels_completed >= self.level


def pack_frames(pixels: bytes) -> bytes:
    return bytes(memoryview(zstandard.compress(pixels, 1)))  # copied out of a buffer as large as the input


class Request(Record, frozen=True):
    """Noted before a call is sent. With no reply or failure after it, the call is unmetered."""

    digest: str
    messages: int
    pictures: int
    estimated_tokens: int
    purpose: Purpose = "play"
    # The rest only for a chat of a user's code.
    call: int | None = None  # its tries and their answers share this number, since calls can overlap
    chat: str | None = None
    other_model: str | None = None  # its name in params.yaml; None for the study's
    other_effort: str | None = None


class Reply(Record, frozen=True):
    text: str = ""
    reasoning: str = ""  # the readable reasoning or its summary
    tool_calls: tuple[ToolCall, ...] = ()
    native: str = "[]"  # JSON: the API's own items that later requests must replay
    response_id: str = ""
    served_model: str = ""
    stop: Stop = "done"
    usage: tuple[Usage, ...] | None = None  # None when the server did not say
    context_tokens: int = 0
    holds_reasoning: bool = False  # whether `native` does
    compactions: int = 0
    treatment: Treatment = "none"
    purpose: Purpose = "play"
    milliseconds: int = 0
    stop_details: str | None = None  # the server's own words for an unusual stop
    odd_counts: str | None = None  # why the server's counts are not in `usage`
    estimated_tokens: int | None = None  # the output that those counts claimed, for the limits
    stated_usd: float | None = None  # the server's own bill
    call: int | None = None
    other_model: str | None = None

    @property
    def is_blank(self) -> bool:
        return not (self.text.strip() or self.tool_calls)


class Failure(Record, frozen=True):
    failure: FailureKind
    text: str
    usage: tuple[Usage, ...] | None = None  # empty when surely not billed, None when unknown
    native: str = "[]"  # JSON: a paid reply that could not be used
    stream: str | None = None  # the events of a paid reply that could not be read, one a line
    estimated_tokens: int | None = None  # of the output that came, where the server did not count it
    stated_usd: float | None = None
    call: int | None = None
    other_model: str | None = None

    @property
    def held(self) -> Reply | None:
        return next(iter(msgspec.json.decode(self.native, type=list[Reply])), None)


class Message(Record, frozen=True):
    """Text that a harness sent which is more than a rendering of a step. With a user's code, all that it sent."""

    text: str
    name: str | None = None  # "system" or "tools", for how a chat of that code begins
    chat: str | None = None
    native: str | None = None  # JSON: where that code sent pictures, the parts in order


class ToolResult(Record, frozen=True, tag="tool"):
    name: str
    call_id: str
    text: str
    is_error: bool = False
    call: int | None = None
    native: str | None = None  # as in a message


class Remembered(Record, frozen=True, tag="external"):
    """A result that could differ another time, such as the sandbox's. It is read back, never computed twice."""

    name: str
    native: str  # JSON
    milliseconds: int = 0


class File(Record, frozen=True):
    """A new version of a note or program; no text when it was removed."""

    name: str
    text: str | None = None


class Mark(Record, frozen=True):
    """The context shrank: by truncation, compaction, summary, handoff or restart."""

    name: str
    chat: str | None = None


class End(Record, frozen=True):
    outcome: Outcome


Event = Step | Request | Reply | Failure | Message | ToolResult | Remembered | File | Mark | End


def difference(recorded: Event, replayed: Event) -> str | None:
    if recorded == replayed:
        return None
    if type(recorded) is not type(replayed):
        return f"the record has a {kind_of(recorded)} where a {kind_of(replayed)} is due"
    fields = [name for name in recorded.__struct_fields__ if getattr(recorded, name) != getattr(replayed, name)]
    if isinstance(recorded, Step) and isinstance(replayed, Step) and recorded.pixels == replayed.pixels:
        fields = [name for name in fields if name != "frames"]  # only the compression differs
    return f"the {kind_of(recorded)} differs in {', '.join(fields)}" if fields else None


def kind_of(event: Event) -> str:
    return str(event.__struct_config__.tag)
