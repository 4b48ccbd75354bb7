"""What OpenAI's two endpoints share: errors, efforts and the rules for tools."""

from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec

from arcbench.offline.responder import Call
from arcbench.offline.server.context import Item
from arcbench.offline.server.exchange import Json, Rejected, require
from arcbench.offline.server.faults import Fault
from arcbench.offline.server.traits import Gpt

ToolName = Annotated[str, msgspec.Meta(pattern="^[a-zA-Z0-9_-]{1,64}$")]
Tier = Literal["auto", "default", "flex", "scale", "priority", "fast", "ultrafast"]
Detail = Literal["low", "high", "original", "auto"]

REFUSALS: dict[Fault, tuple[str, str, int]] = {
    "rate_limit": ("Rate limit reached.", "rate_limit_exceeded", 429),
    "no_capacity": ("There is no capacity for this tier at present.", "resource_unavailable", 429),
    "quota": ("You exceeded your current quota.", "insufficient_quota", 429),
    "bad_key": ("Incorrect API key provided: {key}.", "invalid_api_key", 401),
    "forbidden": ("This project has no access to the model.", "model_not_found", 403),
    "server_error": ("The server had an error while processing your request.", "server_error", 500),
    "overloaded": ("The server is overloaded.", "server_is_overloaded", 503),
    "policy": ("This request was blocked by policy.", "misalignment_policy_violation", 403),
    "overflow": ("Your input exceeds the context window of this model.", "context_length_exceeded", 400),
}


def error_body(error: Rejected) -> Json:
    kind = "server_error" if error.status >= 500 else error.code if error.status == 429 else "invalid_request_error"
    return {"error": {"message": error.message, "type": kind, "param": error.param, "code": error.code}}


def error_event(fault: Fault) -> Json:
    return error_body(Rejected(*REFUSALS[fault]))


def check_effort(effort: str, traits: Gpt, param: str) -> None:
    known = traits.efforts is None or effort in traits.efforts
    require(known, f"Unsupported value: '{effort}' is not supported with this model.", "unsupported_value", param)


def served_tier(asked: str | None, fault: Fault | None) -> str:
    if asked in (None, "auto") or fault == "default_tier":
        return "default"
    return "priority" if asked == "fast" else str(asked)


def to_call(name: str, text: str) -> Call:
    """Arguments are only a string to the service, so broken ones are accepted."""
    try:
        return Call(name, msgspec.json.decode(text, type=Json))
    except msgspec.DecodeError:
        return Call(name, {})


def check_calls_are_answered(items: Iterable[Item], at_once: bool) -> None:
    waiting: set[str] = set()
    for each in items:
        if each.kind == "call":
            waiting.add(each.call_id)
        elif each.kind == "result":
            require(each.call_id in waiting, f"No tool call found for the output with call id {each.call_id}.")
            waiting.remove(each.call_id)
        elif at_once and waiting:
            break
    require(not waiting, f"No tool output found for function call {min(waiting, default='')}.")
