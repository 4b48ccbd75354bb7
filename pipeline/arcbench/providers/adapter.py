"""What the APIs share: a call ends in a reply that the journal can hold, or in a failure that says what to do."""

import re
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import msgspec

from arcbench.core.conversation import Conversation, Json, tokens_written
from arcbench.core.events import Reply, Usage
from arcbench.core.spec import DEFAULT_EFFORT, ModelSpec
from arcbench.providers.connection import Connection
from arcbench.providers.failures import CallFailed, api_error, failed
from arcbench.providers.provider import Provider
from arcbench.providers.stream import Stream
from arcbench.providers.usage import OddCounts

WINDOW_STEPS = (256, 1_000)  # tokens; llama.cpp rounds its window up to the first, and people choose either
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class Post(NamedTuple):
    path: str
    body: Json
    headers: Mapping[str, str] = {}


class Extra(NamedTuple):
    """A field that arcbench adds unasked, and leaves out once a server refuses it."""

    refusal: str  # a pattern in the server's error
    without: Json  # the options that remove it


class Unfinished(Exception):
    """The events stop short of a whole reply."""

    def __init__(self, error: object = None, usage: tuple[Usage, ...] | None = None) -> None:
        self.error, self.usage = error, usage


class Adapter(Provider):
    sdk: ClassVar[str]  # the vendor's module, which takes a second to import
    extras: ClassVar[tuple[Extra, ...]] = ()

    def __init__(self, spec: ModelSpec, effort: str, connection: Connection) -> None:
        from arcbench.providers.transport import Transport

        self.spec, self.effort, self.connection = spec, None if effort == DEFAULT_EFFORT else effort, connection
        self.transport = Transport(import_module(self.sdk), connection)
        self._refused: list[Extra] = []

    def post(self, conversation: Conversation) -> Post:
        raise NotImplementedError

    def read(self, conversation: Conversation, events: Iterator[Json]) -> Reply:
        """Describes the reply; whether to act on it is for the episode to judge. Raises Unfinished."""
        raise NotImplementedError

    def reply(self, conversation: Conversation) -> Reply:
        path, body, headers = self.post(conversation)
        sent = body
        for extra in self._refused:
            sent = with_options(sent, extra.without)
        try:
            return self._interpret(conversation, self.transport.send(path, sent, headers))
        except CallFailed as error:
            failure = error.failure
            for extra in self.extras if failure.usage == () and failure.failure != "transient" else ():
                is_ours = has_field(sent, extra.without) and not has_field(self.spec.options, extra.without)
                if is_ours and re.search(extra.refusal, failure.text):
                    self._refused.append(extra)
                    options = str(extra.without).replace("'", "").replace("None", "null")
                    raise failed("transient", f"{failure.text} (going on as with `options: {options}`)", ()) from None
            raise

    def reread(self, conversation: Conversation, kept: str) -> Reply:
        return self._interpret(conversation, Stream(kept.split("\n")))

    def close(self) -> None:
        self.transport.client.close()

    def _interpret(self, conversation: Conversation, stream: Stream) -> Reply:
        try:
            # A field of the wrong type would be journalled as it is, and the journal could never be read back.
            reply = msgspec.json.decode(msgspec.json.encode(self.read(conversation, stream.events())), type=Reply)
            return reply.__replace__(stop="overflow") if self._met_the_window(conversation, reply) else reply
        except Unfinished as unfinished:
            error = why_unfinished(stream, unfinished)
        except MALFORMED as malformed:
            problem = f"the server's reply is not in this API's format ({malformed!r})"
            unread = failed("rejected", problem, stream="\n".join(stream.lines))
            error = why_unfinished(stream, Unfinished()) if stream.error or stream.broken else unread
        if error.failure.usage is None:
            written = tokens_written("".join(stream.said) or error.failure.stream or "")
            error.failure = error.failure.__replace__(estimated_tokens=written)
        raise error

    def _met_the_window(self, conversation: Conversation, reply: Reply) -> bool:
        """Local servers report a full window as they do the output limit. The total then is the window's round size."""
        if reply.stop != "cut" or not reply.usage:
            return False
        inputs, outputs = reply.usage[-1].input_tokens, reply.usage[-1].output_tokens
        is_round = any((inputs + outputs) % step == 0 for step in WINDOW_STEPS)
        return is_round and outputs < 0.9 * self.spec.longest_output(conversation)


def why_unfinished(stream: Stream, unfinished: Unfinished) -> CallFailed:
    if error := stream.error or unfinished.error:
        return api_error(None, error, usage=unfinished.usage, began=stream.began)
    return stream.broken or failed("transient", "the stream ended before the reply did", unfinished.usage)


def metered(read: Any, *given: Any) -> tuple[tuple[Usage, ...] | None, str | None, int | None]:
    """The billed passes or, in their place, what is odd about the server's counts and the output that they claim."""
    try:
        passes = tuple(read(*given))
    except OddCounts as odd:
        return None, str(odd), odd.output
    return passes if passes and None not in passes else None, None, None


def with_options(body: Json, options: Mapping[str, Any]) -> Json:
    """The body with the user's options merged in, and without fields that have no value."""
    merged = dict(body)
    for name, value in options.items():
        ours = merged.get(name)
        merged[name] = with_options(ours, value) if isinstance(ours, dict) and isinstance(value, dict) else value
    return {name: value for name, value in merged.items() if value is not None}


def has_field(body: Any, named: Json) -> bool:
    """`named` leads to one field, as `{"reasoning": {"summary": None}}` does."""
    [(name, inner)] = named.items()
    return isinstance(body, dict) and name in body and (inner is None or has_field(body[name], inner))


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
