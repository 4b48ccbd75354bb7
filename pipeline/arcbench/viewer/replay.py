"""A log as a reader follows it: each step with all that led to it. The page and the terminal both show this."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from arcbench.core.events import (
    End,
    Event,
    Failure,
    File,
    Mark,
    Message,
    Outcome,
    Remembered,
    Reply,
    Request,
    Step,
    ToolResult,
    Usage,
)
from arcbench.store.header import Header

OFFLINE = "Offline player: a small search algorithm, not a language model."
OUTCOMES = {
    "win": "Won",
    "budget": "Ran out of actions",
    "time_limit": "Ran out of time",
    "no_action": "Stopped acting",
    "unknown": "Stopped",
}
STOPS = {
    "cut": "Cut off by the output limit",
    "refusal": "Refused",
    "malformed": "The server turned down its tool call",
    "empty": "An empty reply",
    "unsupported": "The server does not compact on request",
    "overflow": "The context was too long",
    "failed": "The call failed",
    "unanswered": "No answer came",
}
MESSAGES = {"message": "Message from the harness", "system": "System prompt", "tools": "Tools on offer"}
MARKS = {
    "truncation": "The oldest messages were dropped",
    "compaction": "The server compacted the context",
    "summary": "The context was replaced by the model's summary",
    "handoff": "Hand-off: a new context starts from the notes",
    "restart": "The context was started afresh",
}


class Part(msgspec.Struct, kw_only=True, omit_defaults=True, tag_field="kind", tag=str.lower):
    pass


class Use(Part):
    """A tool call with its result."""

    name: str
    arguments: str = ""
    result: str | None = None  # None if it was never run
    is_error: bool = False


class Call(Part):
    """A request to the model with whatever came of it."""

    purpose: str = "play"
    chat: str | None = None
    model: str | None = None  # where it is not the study's
    messages: int = 0
    pictures: int = 0
    context: int = 0  # tokens
    estimated: bool = False  # whether `context` is our estimate, not the server's count
    treatment: str = "none"
    stop: str = "unanswered"
    text: str = ""
    reasoning: str = ""
    uses: list[Use] = []
    usage: Usage | None = None  # summed over its passes; None when the server did not say
    milliseconds: int = 0


Entry = Call | Use | Message | Mark | File


class Level(NamedTuple):
    number: int
    baseline: int
    actions: int
    cleared: bool


@dataclass
class Replay:
    header: Header
    steps: list[Step] = field(default_factory=list)
    # entries[n] led to steps[n]; the last list is what happened after the last step.
    entries: list[list[Entry]] = field(default_factory=lambda: [[]])
    outcome: Outcome | None = None  # None while it is being played

    @property
    def offline(self) -> bool:
        return self.header.spec.offline

    @property
    def levels(self) -> list[Level]:
        spent = Counter(step.level for step in self.steps if step.action)
        cleared = max((step.levels_completed for step in self.steps), default=0)
        baselines = enumerate(self.header.spec.game.baselines, 1)
        return [Level(level, baseline, spent[level], level <= cleared) for level, baseline in baselines]


def action_name(step: Step) -> str:
    if step.action is None:
        return "Opening"
    return str(step.action) if step.action.id >= 0 else "Not recorded"  # a run imported from its counts alone


def read_replay(header: Header, events: Iterable[Event]) -> Replay:
    replay = Replay(header)
    # Both by the number of their call, which only the chats of a user's code have.
    unanswered: dict[int | None, Call] = {}
    waiting: dict[int | None, list[tuple[str | None, Use]]] = {}  # tool calls with no result yet, with their ids
    for event in events:
        now = replay.entries[-1]
        match event:
            case Step():
                replay.steps.append(event)
                replay.entries.append([])
            case Request(purpose=purpose, messages=messages, pictures=pictures, estimated_tokens=tokens):
                call = Call(purpose=purpose, messages=messages, pictures=pictures, context=tokens, estimated=True)
                call.chat, call.model, unanswered[event.call] = event.chat, event.other_model, call
                now.append(call)
            case Reply() | Failure():
                if event.call not in unanswered:  # runs from elsewhere may have no requests
                    now.append(unanswered.setdefault(event.call, Call()))
                waiting[event.call] = answer(unanswered.pop(event.call), event)
            case Remembered(name="call") if header.spec.origin == "external":
                name, arguments = msgspec.json.decode(event.native, type=tuple[str, str])
                now.append(use := Use(name=name, arguments=arguments))
                waiting[None] = [(None, use)]
            case ToolResult():  # shown with its call, though logged after the steps that the call took
                uses = waiting.get(event.call, [])
                at = next((at for at, (call_id, _) in enumerate(uses) if call_id in (event.call_id, None)), None)
                if at is None:
                    now.append(use := Use(name=event.name))
                else:
                    _, use = uses.pop(at)
                use.result, use.is_error = event.text, event.is_error
            case Message() | Mark() | File():
                now.append(event)
            case End():
                replay.outcome = event.outcome
    return replay


def answer(call: Call, event: Reply | Failure) -> list[tuple[str | None, Use]]:
    """Completes the call, and gives the tool calls that now wait for a result."""
    if event.usage is not None:
        counts = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens")
        call.usage = msgspec.convert({name: sum(getattr(each, name) for each in event.usage) for name in counts}, Usage)
    if isinstance(event, Failure):
        call.stop, call.text = "failed", event.text
        return []
    call.purpose, call.stop, call.treatment = event.purpose, event.stop, event.treatment
    call.text, call.reasoning, call.milliseconds = event.text, event.reasoning, event.milliseconds
    if counted := event.context_tokens or (event.usage[-1].input_tokens if event.usage else 0):
        call.context, call.estimated = counted, False
    call.uses = [Use(name=each.name, arguments=each.arguments) for each in event.tool_calls]
    return [(each.id, use) for each, use in zip(event.tool_calls, call.uses, strict=True)]
