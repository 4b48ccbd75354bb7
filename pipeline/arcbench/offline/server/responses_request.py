"""A request to the Responses API: its fields, and its input as items."""

# ruff: noqa: RUF012 - msgspec copies an empty default for each instance

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw

from arcbench.offline.responder import Turn
from arcbench.offline.server import pictures
from arcbench.offline.server.context import Item, item, unseal
from arcbench.offline.server.exchange import Json, Rejected, Strict, require
from arcbench.offline.server.openai_common import Detail, Tier, ToolName, to_call

Status = Literal["in_progress", "completed", "incomplete"]
Id = Annotated[str, Meta(min_length=1, max_length=64)]


class InputText(Strict, tag="input_text"):
    text: str


class InputImage(Strict, tag="input_image"):
    image_url: str
    detail: Detail | None = None


class OutputText(Strict, tag="output_text"):
    text: str
    annotations: list[Json] = []
    logprobs: list[Json] = []


class Refusal(Strict, tag="refusal"):
    text: str = msgspec.field(name="refusal")


class Message(Strict, tag="message"):
    role: Literal["user", "assistant", "system", "developer"]
    content: str | list[InputText | InputImage | OutputText | Refusal]
    id: Id = ""
    status: Status = "completed"
    phase: Literal["commentary", "final_answer"] | None = None


class SummaryText(Strict, tag="summary_text"):
    text: str


class ReasoningItem(Strict, tag="reasoning"):
    id: Id
    summary: list[SummaryText]
    content: Annotated[list[Json], Meta(max_length=0)] = []
    encrypted_content: str | None = None


class FunctionCall(Strict, tag="function_call"):
    call_id: Id
    name: ToolName
    arguments: str
    id: Id = ""
    status: Status = "completed"


class FunctionOutput(Strict, tag="function_call_output"):
    call_id: Id
    output: str | list[InputText | InputImage]
    id: Id | None = None
    status: Status | None = None


class Compaction(Strict, tag="compaction"):
    encrypted_content: str
    id: Id | None = None


class ResponsesTool(Strict):
    type: Literal["function"]
    name: ToolName
    parameters: Json | None = None
    strict: Literal[False] | None = None
    description: str | None = None


class Reasoning(Strict):
    effort: str | None = None
    context: Literal["auto", "current_turn", "all_turns"] | None = None
    summary: Literal["auto", "concise", "detailed"] | None = None
    mode: Literal["standard", "pro"] = "standard"


class Management(Strict):
    type: Literal["compaction"]
    compact_threshold: Annotated[int, Meta(ge=1000)] | None = None


class CacheOptions(Strict):
    mode: Literal["implicit", "explicit"] = "implicit"
    ttl: Literal["30m", "12h"] = "30m"


class ResponsesRequest(Strict):
    model: str
    input: str | list[Raw]
    instructions: str | None = None
    previous_response_id: str | None = None
    store: bool | None = None
    stream: bool | None = None
    include: list[Literal["reasoning.encrypted_content", "message.output_text.logprobs"]] | None = None
    reasoning: Reasoning | None = None
    context_management: list[Management] | None = None
    tools: list[ResponsesTool] = []
    tool_choice: Literal["auto", "none", "required"] | Json = "auto"
    parallel_tool_calls: bool | None = None
    max_output_tokens: Annotated[int, Meta(ge=16)] | None = None
    service_tier: Tier | None = None
    prompt_cache_options: CacheOptions = msgspec.field(default_factory=CacheOptions)
    prompt_cache_key: Annotated[str, Meta(max_length=64)] | None = None
    prompt_cache_retention: Literal["in_memory", "24h"] | None = None
    temperature: float | None = None
    top_p: float | None = None
    text: dict[Literal["format", "verbosity"], Any] = {}
    image: dict[Literal["context_compression"], Literal["auto", "enabled", "disabled"]] = {}
    stream_options: dict[Literal["include_obfuscation"], bool] | None = None
    metadata: dict[str, str] | None = None
    safety_identifier: str | None = None
    user: str = ""


class Typed(msgspec.Struct):
    type: str = ""


def is_trigger(raw: Raw) -> bool:
    return msgspec.json.decode(raw, type=Typed).type == "compaction_trigger"


def parse_input(text: bytes) -> list[Item]:
    return to_items(msgspec.json.decode(text))


def to_items(value: Any) -> list[Item]:
    typed = {"type": "message"} | value if isinstance(value, dict) else value
    part = msgspec.convert(typed, Message | ReasoningItem | FunctionCall | FunctionOutput | Compaction)
    match part:
        case Message():
            return [_message(part)]
        case FunctionCall():
            turn = Turn("assistant", calls=(to_call(part.name, part.arguments),))
            return [item("call", turn, id=part.id, call_id=part.call_id)]
        case FunctionOutput():
            return [_content("result", part.output, call_id=part.call_id)]
    if part.encrypted_content is None:
        raise Rejected(f"Item with id '{part.id}' not found. Items are not persisted when `store` is false.", None, 404)
    secret = unseal(part.encrypted_content)
    if secret is None or secret.id != (part.id or secret.id):
        raise Rejected("The encrypted content could not be verified.", "invalid_encrypted_content")
    if isinstance(part, ReasoningItem):
        return [item("reasoning", Turn("assistant", reasoning=secret.text), id=part.id, secret=secret)]
    summary = item("summary", Turn("summary", secret.text), id=secret.id)
    return [summary, item("system", Turn("user", secret.shown))] if secret.shown else [summary]


def _message(message: Message) -> Item:
    from_model = message.role == "assistant"
    require(from_model or not message.phase, "Unknown parameter: 'phase'.", "unknown_parameter")
    for part in message.content if isinstance(message.content, list) else ():
        fits = isinstance(part, OutputText | Refusal) == from_model
        require(fits, f"Invalid content type for a message from the {message.role}.", "invalid_value")
    kind = "text" if from_model else "user" if message.role == "user" else "system"
    return _content(kind, message.content, id=message.id)


def _content(kind: Any, content: str | list[Any], **fields: str) -> Item:
    parts = [InputText(content)] if isinstance(content, str) else content
    images = [(pictures.from_url(part.image_url), part.detail) for part in parts if isinstance(part, InputImage)]
    text = "\n".join(part.text for part in parts if not isinstance(part, InputImage))
    role: Any = {"text": "assistant", "result": "tool"}.get(kind, "user")
    turn = Turn(role, text, tuple(png for png, _ in images))
    tokens = sum(pictures.openai_tokens(*image) for image in images)
    return item(kind, turn, tokens, **fields)
