"""POST /v1/chat/completions, as compatible servers offer it."""

# ruff: noqa: RUF012 - msgspec copies an empty default for each instance

from collections.abc import Iterator
from functools import reduce
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw

from arcbench.offline.responder import Answer, Turn
from arcbench.offline.server import openai_common as common
from arcbench.offline.server import pictures
from arcbench.offline.server.context import Item, count_tokens, digest, extend, item, to_prompt, turn_start, use_cache
from arcbench.offline.server.exchange import (
    Backend,
    Bill,
    Exchange,
    Json,
    Rejected,
    Reply,
    Strict,
    arguments,
    halves,
    require,
)
from arcbench.offline.server.faults import EARLY_ERRORS
from arcbench.offline.server.traits import gpt


class Text(Strict, tag="text"):
    text: str


class Url(Strict):
    url: str
    detail: common.Detail = "auto"


class Image(Strict, tag="image_url"):
    image_url: Url


class Function(Strict):
    name: common.ToolName
    arguments: str


class ToolCall(Strict):
    id: str
    type: Literal["function"]
    function: Function


class System(Strict, tag_field="role", tag="system"):
    content: str | list[Text]


class User(Strict, tag_field="role", tag="user"):
    content: str | list[Text | Image]


class Result(Strict, tag_field="role", tag="tool"):
    content: str | list[Text]  # no pictures: those must follow in a user's message
    tool_call_id: str


class Assistant(Strict, tag_field="role", tag="assistant"):
    content: str | list[Text] | None = None
    tool_calls: Annotated[list[ToolCall], Meta(min_length=1)] = []
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[Json] | None = None


class Definition(Strict):
    name: common.ToolName
    description: str = ""
    parameters: Json = {}


class ChatTool(Strict):
    type: Literal["function"]
    function: Definition


class ChatRequest(Strict):
    model: str
    messages: Annotated[list[Raw], Meta(min_length=1)]
    stream: bool | None = None
    stream_options: dict[Literal["include_usage", "include_obfuscation"], bool] | None = None
    reasoning_effort: str | None = None
    tools: Annotated[list[ChatTool], Meta(min_length=1)] = []
    tool_choice: Literal["auto", "none", "required"] | Json | None = None
    parallel_tool_calls: bool = True
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    service_tier: common.Tier | None = None
    temperature: float | None = None
    top_p: float | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    seed: int | None = None
    stop: str | list[str] | None = None
    store: bool | None = None
    response_format: Json = {}
    prompt_cache_key: str | None = None
    prompt_cache_options: Json = {}
    metadata: dict[str, str] | None = None
    user: str = ""
    # Extensions of vLLM, llama.cpp, OpenRouter, GLM and DeepSeek.
    top_k: int | None = None
    min_p: float | None = None
    chat_template_kwargs: Json = {}
    reasoning: Json = {}
    provider: Json = {}
    thinking: Json = {}


def parse_chat(text: bytes) -> tuple[dict[str, Item], list[Item]]:
    """A message's reasoning, by the field that it came in, and its other items."""
    message = msgspec.json.decode(text, type=System | User | Result | Assistant)
    parts = [Text(message.content)] if isinstance(message.content, str) else message.content or []
    words = "\n".join(part.text for part in parts if isinstance(part, Text))
    match message:
        case System():
            return {}, [item("system", Turn("user", words))]
        case Result():
            return {}, [item("result", Turn("tool", words), call_id=message.tool_call_id)]
        case User():
            urls = [part.image_url for part in parts if isinstance(part, Image)]
            images = tuple(pictures.from_url(each.url) for each in urls)
            tokens = sum(pictures.openai_tokens(png, each.detail) for png, each in zip(images, urls, strict=True))
            return {}, [item("user", Turn("user", words, images), tokens)]
    require(message.content is not None or message.tool_calls, "An assistant message needs content or tool_calls.")
    items = [item("text", Turn("assistant", words))]
    for call in message.tool_calls:
        turn = Turn("assistant", calls=(common.to_call(call.function.name, call.function.arguments),))
        items.append(item("call", turn, call_id=call.id))
    fields = {"reasoning": message.reasoning, "reasoning_content": message.reasoning_content}
    if message.reasoning_details is not None:
        fields["reasoning_details"] = "".join(part.get("text", "") for part in message.reasoning_details)
    thoughts = {field: words for field, words in fields.items() if words is not None}
    return {field: item("reasoning", Turn("assistant", reasoning=words)) for field, words in thoughts.items()}, items


def respond(backend: Backend, exchange: Exchange) -> Reply:
    request = msgspec.json.decode(exchange.raw, type=ChatRequest)
    traits, fault = gpt(request.model), exchange.fault
    effort = request.reasoning_effort or request.reasoning.get("effort")
    if effort:
        common.check_effort(effort, traits, "reasoning_effort")
    require(request.stream or not request.stream_options, "'stream_options' is only allowed when 'stream' is true.")
    from_openai = traits.efforts is not None and not request.model.startswith("gpt-oss")
    reasons = effort != "none"
    require(not (from_openai and request.tools and reasons), "Use /v1/responses for tools with reasoning.")

    items = _history(backend, request, exchange, from_openai)
    fixed = count_tokens(msgspec.json.encode(request.tools).decode()) if request.tools else 0
    tokens = fixed + sum(each.tokens for each in items)
    if tokens > (backend.context_window or traits.window):
        raise Rejected(*common.REFUSALS["overflow"], param="messages")
    settings = digest(request.model, request.tools, effort)
    read, _ = use_cache(backend.cache, settings, fixed, items, [len(items)], 1024, len(items))
    bill = Bill(tokens - read, read, tier=common.served_tier(request.service_tier, fault))
    prompt = to_prompt(items, {tool.function.name: tool.function.parameters for tool in request.tools}, effort)
    answer = backend.think(exchange, prompt, bill, request.max_completion_tokens or request.max_tokens, reasons)
    answer = Answer(answer.text, "", answer.calls) if from_openai else answer

    name = f"{reduce(extend, items, settings):016x}"
    head = {"id": f"chatcmpl-{name}", "created": 0, "model": backend.model_name(request.model, exchange)}
    head["service_tier"] = bill.tier
    usage = {
        "prompt_tokens": bill.input,
        "completion_tokens": bill.output - (bill.reasoning if request.model.startswith("grok") else 0),
        "total_tokens": bill.input + bill.output,
        "prompt_tokens_details": {"cached_tokens": bill.cache_read},
        "completion_tokens_details": {"reasoning_tokens": bill.reasoning},
    }
    reported = None if fault in ("no_usage", "empty") else usage
    return _reply(head, answer, name, reported, request, backend.chat_field, exchange)


def _history(backend: Backend, request: ChatRequest, exchange: Exchange, from_openai: bool) -> list[Item]:
    deepseek, glm = request.model.startswith("deepseek"), request.model.lower().startswith("glm-")
    rejects = from_openai or backend.chat_replay == "reject" or exchange.fault == "reject_kept_reasoning"
    ignores = backend.chat_replay == "ignore" or exchange.fault == "reasoning_removed"
    ignores = ignores or (deepseek and not request.tools)
    items: list[Item] = []
    for index, raw in enumerate(request.messages):
        thoughts, rest = backend.parse(raw, parse_chat, f"messages[{index}]")
        if thoughts and rejects:
            raise Rejected(f"messages[{index}]: property '{min(thoughts)}' is unsupported", "unknown_parameter")
        thought = thoughts.get(backend.chat_field)
        if deepseek and request.tools and rest[0].kind == "text" and thought is None:
            raise Rejected(f"messages[{index}]: the `{backend.chat_field}` must be passed back to the API.")
        items += [thought, *rest] if thought and not ignores else rest
    common.check_calls_are_answered(items, at_once=True)
    if exchange.fault == "current_turn" or request.thinking.get("clear_thinking", glm):
        start = turn_start(items)
        return [each for index, each in enumerate(items) if index >= start or each.kind != "reasoning"]
    return items


def _reasoning(field: str, text: str) -> Json:
    if field == "reasoning_details":
        return {"reasoning": text, field: [{"type": "reasoning.text", "text": text, "index": 0}]}
    return {field: text}


def _reply(
    head: Json, answer: Answer, name: str, usage: Json | None, request: ChatRequest, field: str, exchange: Exchange
) -> Reply:
    fault = exchange.fault
    said = "refusal" if fault == "refusal" else "content"
    finishes = {"incomplete": "length", "blocked": "content_filter", "unknown_stop": "all_said"}
    finish = finishes.get(fault or "", "tool_calls" if answer.calls else "stop")
    calls = [
        {
            "id": f"call_{index}{name}",
            "type": "function",
            "function": {"name": call.name, "arguments": arguments(call.arguments)},
        }
        for index, call in enumerate(answer.calls)
    ]
    message: Json = {"role": "assistant", "content": None, said: answer.text or None}
    message |= _reasoning(field, answer.reasoning) if answer.reasoning else {}
    message |= {"tool_calls": calls} if calls else {}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    whole = head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    if not request.stream:
        return Reply(whole, None, [])

    def chunk(delta: Json, finish: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return head | {"object": "chat.completion.chunk", "choices": [choice]}

    events = [chunk(delta) for delta in _deltas(answer, said, field, calls)]
    if fault == "stream_overloaded":
        return Reply(whole, events, [common.error_event("overloaded")])
    if fault in EARLY_ERRORS:
        return Reply(whole, [], [common.error_event(EARLY_ERRORS[fault])])
    # OpenRouter reports a provider's failure as a finish reason.
    ending = [chunk({}, "error" if fault == "failed" else finish)]
    if usage and (request.stream_options or {}).get("include_usage"):
        ending.append(chunk({}) | {"choices": [], "usage": usage})
    return Reply(whole, events, [*ending, {}])


def _deltas(answer: Answer, said: str, field: str, calls: list[Any]) -> Iterator[Json]:
    yield {"role": "assistant", "content": ""}
    yield from (_reasoning(field, half) for half in halves(answer.reasoning))
    yield from ({said: half} for half in halves(answer.text))
    for index, call in enumerate(calls):
        yield {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
        for half in halves(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": half}}]}
