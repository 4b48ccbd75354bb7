"""Endings that were not the model's doing, and the way back from them to the last good turn.

Format 1 sealed some as outcomes. Later formats cannot: such a reply is retried, or pauses its episode.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from arcbench.core.events import Event, Failure, Reply, Request, Step
from arcbench.core.spec import EpisodeSpec
from arcbench.providers.failures import unusable

JOINED_CALLS = re.compile(r"^\{.*\}\s*\{\s*\".*\}$", re.DOTALL)
HOUR, SLOWEST_TOKEN = 3_600_000, 1_000  # milliseconds


class Outage(NamedTuple):
    cause: str
    events: list[Event]  # the journal to go on from, with every paid call


@cache
def ended_by_outage(log_file: Path, stamp: object = None) -> str | None:
    """The cause, if this log's ending was not the model's doing. `stamp` tells apart the files that a path has held."""
    from arcbench.store import log

    header = log.read_header(log_file)
    if header.format > 1 or header.spec.offline or log.read_outcome(log_file) not in ("no_action", "time_limit"):
        return None
    outage = find_outage(header.spec, list(log.read_events(log_file)))
    return outage.cause if outage else None


def find_outage(spec: EpisodeSpec, events: Sequence[Event]) -> Outage | None:
    """In the events of a log of format 1."""
    *played, end = events
    outcome = getattr(end, "outcome", None) if spec.origin == "played" else None
    if outcome == "time_limit" and any(map(slept_through, played)):
        awake = [event.__replace__(milliseconds=0) if slept_through(event) else event for event in played]
        return Outage("the job was suspended during a call, and that time counted against its limit", awake)
    if outcome != "no_action":
        return None
    last_step = max(at for at, event in enumerate(played) if isinstance(event, Step))
    last_tries = 1 + max(at for at, event in enumerate(played) if not isinstance(event, Request | Reply | Failure))
    for at, reply in enumerate(played[last_step:], last_step):
        if isinstance(reply, Reply) and reply.purpose != "probe":
            cause = joined_calls(spec, reply) or (at >= last_tries and wasted_try(spec, reply))
            if cause:
                return Outage(cause, back_to(played, at, cause))
    return None


def slept_through(event: Event) -> bool:
    if not isinstance(event, Reply):
        return False
    written = sum(each.output_tokens for each in event.usage or ()) or len(event.text + event.reasoning)
    return event.milliseconds > HOUR + written * SLOWEST_TOKEN


def joined_calls(spec: EpisodeSpec, reply: Reply) -> str | None:
    from arcbench.providers.chat_stream import is_object

    broken = (call.arguments for call in reply.tool_calls if not is_object(call.arguments))
    joined = spec.model.wire == "openai-chat" and any(map(JOINED_CALLS.match, broken))
    return "several tool calls were joined into one" if joined else None


def wasted_try(spec: EpisodeSpec, reply: Reply) -> str | None:
    if reply.stop == "refusal" and (reply.is_blank or spec.model.wire == "anthropic-messages"):
        return "the service blocked a reply by its policy"
    if reply.stop != "done" or not reply.is_blank:
        return None
    if not any(each.output_tokens for each in reply.usage or ()):
        return "the server sent empty replies and counted no tokens"
    return "an empty reply was asked for again, with no word to go on" if spec.harness.tools else None


def before_overflows(events: Sequence[Event]) -> list[Event]:
    """The journal as if the server had not turned down every smaller context, so that a mended one gets the whole."""
    chats = {event.call: event.chat for event in events if isinstance(event, Request)}
    owners = [getattr(event, "chat", None) or chats.get(getattr(event, "call", None) or -1) for event in events]
    by_chat: dict[str | None, list[Event]] = {}
    for owner, event in zip(owners, events, strict=True):
        by_chat.setdefault(owner, []).append(event)
    # Each chat goes back alone, in the places that its events had: the others' replies are paid for.
    kept = {owner: iter(before_own_overflows(own)) for owner, own in by_chat.items()}
    in_place = [each for owner in owners if (each := next(kept[owner], None))]
    return in_place + [event for rest in kept.values() for event in rest]


def before_own_overflows(events: list[Event]) -> list[Event]:
    first = len(events)
    for at, event in reversed(list(enumerate(events))):
        if isinstance(event, Step) or (isinstance(event, Reply) and event.stop != "overflow"):
            break
        first = at if isinstance(event, Reply) else first
    if first == len(events):
        return events
    cause = "the context window was too small for even one turn"
    was_billed = any(isinstance(event, Reply) and event.usage for event in events[first:])
    call = getattr(events[first], "call", None)
    return back_to(events, first, cause) + [Failure(failure="rejected", text=cause, call=call)] * was_billed


def back_to(events: Sequence[Event], reply_at: int, cause: str) -> list[Event]:
    """That reply and all later calls stay, with their bills, as failed tries of its call. What came of them goes."""
    call = getattr(events[reply_at], "call", None)
    return [*events[:reply_at], *(event.__replace__(call=call) for event in voided(events[reply_at:], cause))]


def voided(events: Sequence[Event], cause: str) -> Iterator[Request | Failure]:
    for event in events:
        if isinstance(event, Reply):
            yield unusable("void", cause, event).failure.__replace__(other_model=event.other_model)
        elif isinstance(event, Request | Failure):
            yield event
