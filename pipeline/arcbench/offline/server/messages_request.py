"""A request to the Messages API: its fields, and its messages as items."""

# ruff: noqa: RUF012 - msgspec copies an empty default for each instance

from itertools import groupby
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw

from arcbench.offline.responder import Call, Turn
from arcbench.offline.server import pictures
from arcbench.offline.server.context import Item, item, unseal
from arcbench.offline.server.exchange import Json, Rejected, Strict, require

Name = Annotated[str, Meta(pattern="^[a-zA-Z0-9_-]{1,128}$")]


class CacheControl(Strict):
    type: Literal["ephemeral"]
    ttl: Literal["5m", "1h"] = "5m"


class Cacheable(Strict, kw_only=True):
    cache_control: CacheControl | None = None


class Text(Cacheable, tag="text"):
    text: Annotated[str, Meta(pattern=r"\S")]
    citations: list[Json] | None = None


class Source(Strict):
    type: Literal["base64"]
    media_type: Literal["image/png"]
    data: str


class Image(Cacheable, tag="image"):
    source: Source


class Thinking(Strict, tag="thinking"):
    thinking: str
    signature: str


class ToolUse(Cacheable, tag="tool_use"):
    id: Name
    name: Name
    input: Json
    caller: Json = {}


class ToolResult(Cacheable, tag="tool_result"):
    tool_use_id: Name
    content: str | list[Text | Image] = ""
    is_error: bool = False


class Compaction(Cacheable, tag="compaction"):
    content: Annotated[str, Meta(min_length=1)] | None = None
    encrypted_content: str | None = None
    signature: str | None = None


class Message(Strict):
    role: Literal["user", "assistant"]
    content: (
        Annotated[str, Meta(pattern=r"\S")]
        | Annotated[list[Text | Image | Thinking | ToolUse | ToolResult | Compaction], Meta(min_length=1)]
    )


class MessagesTool(Cacheable):
    name: Name
    input_schema: Json
    description: str = ""
    type: Literal["custom"] | None = None


class ThinkingConfig(Strict):
    type: Literal["adaptive", "enabled", "disabled"]
    display: Literal["summarized", "omitted"] | None = None
    budget_tokens: Annotated[int, Meta(ge=1024)] = 0
    block_binding: dict[Literal["prefix_mismatch_behavior"], Literal["error"]] | None = None


class Trigger(Strict):
    type: Literal["input_tokens"]
    value: Annotated[int, Meta(ge=50_000)]


class Compact(Strict, tag="compact_20260112"):
    trigger: Trigger | None = None
    instructions: str | None = None


class Summarize(Strict, tag="summarize"):
    instructions: str | None = None


class ClearThinking(Strict, tag="clear_thinking_20251015"):
    keep: Literal["all"]


class Management(Strict):
    edits: list[Compact | ClearThinking] = []


class MessagesRequest(Cacheable):
    model: str
    max_tokens: Annotated[int, Meta(ge=1, le=128_000)]
    messages: Annotated[list[Raw], Meta(min_length=1)]
    system: str | list[Text] = ""
    stream: bool = False
    thinking: ThinkingConfig | msgspec.UnsetType = msgspec.UNSET
    output_config: dict[Literal["effort", "format", "task_budget"], Any] = {}
    context_management: Management | None = None
    compaction: Summarize | None = None
    tools: list[MessagesTool] = []
    tool_choice: dict[Literal["type", "name", "disable_parallel_tool_use"], Any] = {}
    stop_sequences: list[str] = []
    metadata: dict[Literal["user_id"], str | None] = {}
    service_tier: Literal["auto", "standard_only"] = "auto"
    speed: Literal["standard", "fast"] | None = None
    inference_geo: str | None = None


class Parsed(msgspec.Struct):
    role: str
    items: list[Item]  # in an assistant's message, one for each block that is not a failed compaction
    blocks: list[int]  # where each item starts in the message
    has_compaction: bool


def parse_message(text: bytes) -> Parsed:
    message = msgspec.json.decode(text, type=Message)
    blocks: list[Any] = [Text(message.content)] if isinstance(message.content, str) else message.content
    parsed = Parsed(message.role, [], [], any(isinstance(block, Compaction) for block in blocks))
    if message.role == "assistant":
        require(not isinstance(blocks[-1], Thinking), "The final block in an assistant message cannot be `thinking`.")
        for index, block in enumerate(blocks):
            if not isinstance(block, Compaction) or block.content is not None:
                parsed.items.append(_from_model(block))
                parsed.blocks.append(index)
        return parsed
    for is_result, group in groupby(blocks, lambda block: isinstance(block, ToolResult)):
        if not is_result:
            parsed.items.append(content("user", list(group)))
            continue
        require(not parsed.items, "`tool_result` blocks must come first in their message.")
        for result in group:
            inner = [Text(result.content)] if isinstance(result.content, str) else result.content
            parsed.items.append(content("result", inner, result, call_id=result.tool_use_id))
    parsed.blocks = list(range(len(parsed.items)))
    return parsed


def _ttl(*blocks: Cacheable) -> str:
    return next((block.cache_control.ttl for block in reversed(blocks) if block.cache_control), "")


def content(kind: Any, blocks: list[Any], *outer: Cacheable, **fields: str) -> Item:
    require(all(isinstance(block, Text | Image) for block in blocks), "This block belongs in an assistant message.")
    images = tuple(pictures.decode(block.source.data) for block in blocks if isinstance(block, Image))
    text = "\n".join(block.text for block in blocks if isinstance(block, Text))
    turn = Turn("tool" if kind == "result" else "user", text, images)
    return item(kind, turn, sum(map(pictures.anthropic_tokens, images)), breakpoint=_ttl(*blocks, *outer), **fields)


def _from_model(block: Any) -> Item:
    match block:
        case Text():
            return item("text", Turn("assistant", block.text), breakpoint=_ttl(block))
        case ToolUse():
            turn = Turn("assistant", calls=(Call(block.name, block.input),))
            return item("call", turn, call_id=block.id, breakpoint=_ttl(block))
        case Thinking():
            secret = unseal(block.signature)
            if secret is None:
                raise Rejected("Invalid `signature` in `thinking` block")
            require(secret.shown == block.thinking, "`thinking` blocks cannot be modified.")
            return item("reasoning", Turn("assistant", reasoning=secret.text), id=secret.id, secret=secret)
        case Compaction():
            secret = unseal(block.encrypted_content or block.signature or "")
            if secret is None:
                raise Rejected("The compaction block could not be verified.", "compaction_signature_invalid")
            require(secret.text == block.content, "The compaction block was changed.", "compaction_content_mismatch")
            return item("summary", Turn("summary", secret.text), breakpoint=_ttl(block))
    raise Rejected("This block belongs in a user message.")
