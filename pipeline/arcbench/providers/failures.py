"""Sort an API's errors by what to do next. Status and code decide; wording only where a service gives no code."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import msgspec

from arcbench.core.events import Failure, FailureKind, Reply, Usage

POLICY_CODES = re.compile(r"invalid_prompt|content_filter|_policy(_violation)?\b")
ACCOUNT_CODES = re.compile(
    r"authentication_error|permission_error|invalid_api_key|insufficient_quota|billing|credit_balance|(spend|usage)_limit"
)
OVERFLOW_CODES = re.compile(
    r"context_(length|window)_exceeded|exceed_context_size_error|request_too_large|too_many_images"
)
PASSING_CODES = re.compile(r"rate_limit|too_many_requests|overloaded|no_capacity|slow_down|resource_unavailable")
INVALID_CODES = re.compile(r"invalid_|image|data_residency|not_found_error")
# Every server has its own words, so these match what is too large together with a word for "too large".
CONTEXT = r"context[ _](length|window|size|limit)|(prompt|input|model|sequence) (length|token count)|model token limit"
PICTURES = r"(number of|\d+) images|images per"
EXCESS = r"exceed|longer than|(greater|more) than|too (long|large|many)|maximum|max\b|overflow|at most|up to|only"
OVERFLOW_WORDS = re.compile(
    rf"^(?=.*({CONTEXT}|{PICTURES}))(?=.*({EXCESS}))"
    r"|(prompt|input|conversation)( is)? too long|prompt exceeds|reduce the length|prompt token count of"
    r"|too many (input tokens|images)|too much media|at most \d+ image|`inputs` (tokens|must have less)",
    re.IGNORECASE | re.DOTALL,
)
ACCOUNT_WORDS = re.compile(
    r"specified [\w ]*usage limits|credit balance|insufficient balance|organization must be verified", re.IGNORECASE
)
INVALID_WORDS = re.compile(r"input is not supported")  # llama.cpp answers a picture for a text model with a 500
ASKED_WAIT = re.compile(r"(?:try again|retry) (?:in|after) ((?:\d+(?:\.\d+)? ?[hms][a-z]* ?)+)", re.IGNORECASE)
TURNED_AWAY = {503, 529}  # like every 4xx, answered before any work was done
LONGEST_MESSAGE = 2_000


class CallFailed(Exception):
    def __init__(self, failure: Failure, retry_after: float = 0) -> None:
        super().__init__(failure.text)
        self.failure, self.retry_after = failure, retry_after


def failed(kind: FailureKind, text: str, usage: tuple[Usage, ...] | None = None, stream: str = "") -> CallFailed:
    return CallFailed(Failure(failure=kind, text=text, usage=usage, stream=stream or None))


def unusable(kind: FailureKind, text: str, reply: Reply) -> CallFailed:
    """A reply that was paid for, and so is kept, but must not be acted on."""
    native = msgspec.json.encode([reply]).decode()
    return CallFailed(Failure(failure=kind, text=text, usage=reply.usage, native=native, stated_usd=reply.stated_usd))


def api_error(
    status: int | None,
    body: object,
    headers: Mapping[str, str] | None = None,
    usage: tuple[Usage, ...] | None = None,
    began: bool = False,
) -> CallFailed:
    """An error response or, with no status, an error inside a stream, before or after the model `began` to work."""
    codes, message = _codes_and_message(body)
    where = f"HTTP {status}" if status else "error in the stream"
    text = f"{where} ({', '.join(codes)}): {message}" if codes else f"{where}: {message}"
    if status is None:  # compatible servers give the status as the code
        status = next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), None)
    kind = _kind(status, " ".join(codes), message)
    if status is None:
        turned_away = kind != "transient" or bool(PASSING_CODES.search(" ".join(codes)))
    else:
        turned_away = status < 500 or status in TURNED_AWAY
    if usage is None and turned_away and not began and kind != "malformed":
        usage = ()
    wait = _retry_after(headers or {}) or _asked_wait(message)
    return CallFailed(Failure(failure=kind, text=text, usage=usage), wait if wait > 0 else 0)  # not past, nor NaN


def _codes_and_message(body: object) -> tuple[list[str], str]:
    if isinstance(body, list) and body:  # as Gemini sends it
        body = body[0]
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {"message": error}

    def inner(outer: str, name: str) -> object:
        nested = fields.get(outer)
        return nested.get(name) if isinstance(nested, dict) else None

    codes = (fields.get("code"), fields.get("type"), inner("details", "error_code"))
    message = str(fields.get("message") or error)
    if upstream := inner("metadata", "raw"):  # OpenRouter's own message says only that its provider failed
        message += f": {upstream}"
    return sorted({str(code) for code in codes if code}), message[:LONGEST_MESSAGE]


def _kind(status: int | None, codes: str, message: str) -> FailureKind:
    if POLICY_CODES.search(codes):
        return "rejected"
    if ACCOUNT_CODES.search(codes) or status in (401, 402, 403) or ACCOUNT_WORDS.search(message):
        return "account"
    if "previous_response_not_found" in codes:
        return "chain_lost"
    if "tool_use_failed" in codes:  # Groq's word for a tool call that the model got wrong
        return "malformed"
    if PASSING_CODES.search(codes) or status == 429:  # a limit on tokens a minute can come as a 413, or sound like one
        return "transient"
    if OVERFLOW_CODES.search(codes) or status == 413 or OVERFLOW_WORDS.search(message):
        return "overflow"
    if status is None:
        return "invalid" if INVALID_CODES.search(codes) else "transient"
    passing = status in (408, 409) or (status >= 500 and status != 501)
    return "transient" if passing and not INVALID_WORDS.search(message) else "invalid"


def _retry_after(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError, TypeError):
        return (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds()
    return 0


def _asked_wait(message: str) -> float:
    """An error inside a stream has no headers, but says `try again in 1m26.4s` or `retry after 20 seconds`."""
    found = ASKED_WAIT.search(message)
    spans = re.findall(r"([\d.]+) ?(ms|mil|[hms])", found[1].lower()) if found else []
    return sum(float(number) * {"h": 3600, "m": 60, "s": 1}.get(unit, 0.001) for number, unit in spans)
