"""One request and what became of it, in no API's format."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import msgspec

from arcbench.offline.responder import Answer, Prompt, Responder
from arcbench.offline.server.context import Recent, count_tokens
from arcbench.offline.server.faults import EARLY_ERRORS, Fault

Json = dict[str, Any]
REFUSAL = "I can't help with that."


class Strict(msgspec.Struct, forbid_unknown_fields=True):
    """A part of a request. A field accepts null only if the SDK's own type does."""


class Rejected(Exception):
    def __init__(self, message: str, code: str | None = None, status: int = 400, param: str | None = None) -> None:
        super().__init__(message)
        self.message, self.code, self.status, self.param = message, code, status, param


def require(condition: object, message: str, code: str | None = None, param: str | None = None) -> None:
    if not condition:
        raise Rejected(message, code, param=param)


class Bill(msgspec.Struct):
    """One pass of the model. The three kinds of input do not overlap; reasoning is part of output."""

    uncached: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int = 0
    long_ttl: bool = False
    tier: str = "default"
    compaction: bool = False

    @property
    def input(self) -> int:
        return self.uncached + self.cache_read + self.cache_write


class Exchange(msgspec.Struct):
    number: int
    path: str
    headers: Mapping[str, str]  # names in lower case
    raw: bytes
    fault: Fault | None = None
    status: int = 200
    error: str | None = None
    prompt: Prompt | None = None  # what the responder was shown
    answer: Answer | None = None
    bills: list[Bill] = []

    @property
    def body(self) -> Json:
        return msgspec.json.decode(self.raw, type=Json)


class Reply(msgspec.Struct):
    whole: Json
    events: list[Json] | None  # None unless a stream was asked for
    ending: list[Json]  # the events that tell a whole stream from a broken one


class Backend(msgspec.Struct):
    """What the endpoints of one server share."""

    responder: Responder
    context_window: int | None
    served_model: str | None
    chat_field: str
    chat_replay: Literal["render", "ignore", "reject"]
    parsed: Recent[bytes, Any] = msgspec.field(default_factory=lambda: Recent(8_000_000))  # bytes of JSON
    chains: Recent[str, Any] = msgspec.field(default_factory=lambda: Recent(256))
    cache: Recent[int, bool] = msgspec.field(default_factory=lambda: Recent(4096))

    def parse[T](self, raw: msgspec.Raw, parser: Callable[[bytes], T], path: str) -> T:
        """Most of a request was in the one before, so each of its parts is checked and counted only once."""
        text = bytes(raw)
        key = parser.__name__.encode() + text
        parsed: T | None = self.parsed.get(key)
        if parsed is None:
            try:
                parsed = parser(text)
            except msgspec.ValidationError as error:
                raise invalid(error, path) from None
            self.parsed.put(key, parsed, len(key))
        return parsed

    def model_name(self, asked: str, exchange: Exchange) -> str:
        return (self.served_model or asked) + ("-next" if exchange.fault == "other_model" else "")

    def think(self, exchange: Exchange, prompt: Prompt, bill: Bill, limit: int | None, reasons: bool) -> Answer:
        """Ask the responder, and bill its answer. One that passes the output limit keeps only its reasoning."""
        if exchange.fault == "empty" or exchange.fault in EARLY_ERRORS:
            return Answer()
        answer = self.responder.answer(prompt)
        reasoning = answer.reasoning if reasons else ""
        bill.reasoning = count_tokens(reasoning)
        said = answer.text + "".join(call.name + arguments(call.arguments) for call in answer.calls)
        if limit and bill.reasoning + count_tokens(said) > limit:
            bill.output += max(0, limit - bill.reasoning)  # all that it wrote is billed
            exchange.fault = exchange.fault or "incomplete"
            bill.reasoning, said = min(bill.reasoning, limit), ""
            answer = Answer()
        if exchange.fault in ("incomplete", "reasoning_only", "blocked"):
            answer, said = Answer(), ""
        elif exchange.fault == "refusal":
            answer, said = Answer(REFUSAL), REFUSAL
        bill.output += bill.reasoning + count_tokens(said)
        exchange.bills.append(bill)
        exchange.prompt, exchange.answer = prompt, Answer(answer.text, reasoning, answer.calls)
        return exchange.answer


def invalid(error: msgspec.DecodeError, path: str = "") -> Rejected:
    code = "unknown_parameter" if "unknown field" in str(error) else "invalid_value"
    return Rejected(f"{path or 'body'}: {error}", code, param=path or None)


def arguments(values: Mapping[str, Any]) -> str:
    return msgspec.json.encode(dict(values)).decode()


def halves(text: str) -> list[str]:
    """Text arrives in more than one delta, so that a client which keeps only the last one is caught."""
    return [part for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]
