"""Join the chunks of a chat completion. Servers split theirs in many ways: tests/models has the shapes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from arcbench.core.conversation import Json
from arcbench.providers.adapter import to_json

REASONING_FIELDS = ("reasoning_content", "reasoning")
THINKING = "thinking"  # reasoning that came as a part of `content`, as Mistral sends it


@dataclass
class Call:
    index: object
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra: Json | None = None  # holds Gemini's signature


@dataclass
class Completion:
    model: str = ""
    tier: str = ""
    usage: Json = field(default_factory=dict)
    finish_reason: str = ""
    upstream_reason: str = ""  # OpenRouter's provider's own
    closed: bool = False  # by a chunk with the usage alone
    texts: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    details: list[Json] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)

    def text(self, name: str) -> str:
        return "".join(self.texts[name])


def assemble(chunks: Iterable[Json]) -> Completion:
    whole = Completion()
    for chunk in chunks:
        whole.model = chunk.get("model") or whole.model
        whole.tier = chunk.get("service_tier") or whole.tier
        whole.usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage") or whole.usage
        whole.closed = bool(chunk.get("usage")) and chunk.get("choices") == []
        for choice in chunk.get("choices") or ():
            add_delta(whole, choice.get("delta", choice.get("message")) or {})  # a server may not stream
            whole.finish_reason = choice.get("finish_reason") or whole.finish_reason
            whole.upstream_reason = choice.get("native_finish_reason") or whole.upstream_reason
    return whole


def add_delta(whole: Completion, delta: Json) -> None:
    content = delta.get("content") or ""
    for part in content if isinstance(content, list) else [{"type": "text", "text": content}]:
        if part["type"] == THINKING:
            thoughts = part[THINKING]
            whole.texts[THINKING] += [thoughts] if isinstance(thoughts, str) else [each["text"] for each in thoughts]
        else:
            whole.texts["content"].append(part["text"])
    for name in ("refusal", *REASONING_FIELDS):
        whole.texts[name].append(delta.get(name) or "")
    for detail in delta.get("reasoning_details") or ():
        add_detail(whole.details, detail)
    for piece in delta.get("tool_calls") or ():
        add_call(whole.calls, piece)
    if delta.get("function_call") and not delta.get("tool_calls"):  # the form before `tool_calls`
        add_call(whole.calls, {"function": delta["function_call"]})


def add_detail(details: list[Json], piece: Json) -> None:
    """OpenRouter streams one text or summary in pieces, with the signature on the last."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
    if field and details and all(details[-1].get(name) == piece.get(name) for name in ("type", "index")):
        whole = (details[-1].get(field) or "") + (piece.get(field) or "")
        details[-1] |= {name: value for name, value in piece.items() if value} | {field: whole}
    else:
        details.append(piece)


def add_call(calls: list[Call], piece: Json) -> None:
    """The index alone cannot tell calls apart: Gemini gives them all the same one, and others give none."""
    function, index = piece.get("function") or {}, piece.get("index") or 0
    given_id, name, arguments = piece.get("id") or "", function.get("name") or "", function.get("arguments") or ""
    arguments = to_json(arguments) if isinstance(arguments, dict) else arguments
    at_index = [call for call in calls if call.index == index]
    call = next((each for each in reversed(at_index) if given_id in ("", each.id)), at_index[-1] if at_index else None)
    if call is None or (name and call.name and (name != call.name or given_id not in ("", call.id))):
        calls.append(call := Call(index))
    elif arguments.startswith("{") and is_object(call.arguments):
        if call.arguments in ("{}", arguments):  # a placeholder, or the whole call once more
            call.arguments = ""
        else:
            calls.append(call := Call(index, name=call.name))
    call.id, call.name = call.id or given_id, call.name or name
    call.arguments += arguments
    call.extra = piece.get("extra_content") or call.extra


def is_object(arguments: str) -> bool:
    try:
        msgspec.json.decode(arguments, type=Json)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True
