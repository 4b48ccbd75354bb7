"""Chat Completions, as vLLM, llama.cpp, OpenRouter, GLM and DeepSeek serve it."""

from collections.abc import Iterator

from arcbench.core.conversation import Conversation, Input, Json, Output, Part
from arcbench.core.events import Reply, Stop, ToolCall, Treatment, Usage
from arcbench.providers.adapter import Adapter, Extra, Post, Unfinished, metered, to_json, with_options
from arcbench.providers.capabilities import capabilities, is_openais
from arcbench.providers.chat_stream import REASONING_FIELDS, THINKING, Completion, assemble, is_object
from arcbench.providers.openai_cache import CACHE_OPTIONS, cache_options
from arcbench.providers.provider import Traits
from arcbench.providers.usage import add_up, read_counts, stated_dollars, tier_name

FINISHES: dict[Stop, str] = {
    "done": "stop eos eos_token end_turn stop_sequence tool_calls tool_use function_call",
    "cut": "length max_tokens",
    "blocked": "content_filter sensitive safety prohibited_content recitation",
    "overflow": "model_context_window_exceeded model_length",
    "malformed": "malformed_function_call",
}
STOPS = {reason: stop for stop, reasons in FINISHES.items() for reason in reasons.split()}
OUTAGES = ("error", "network_error", "insufficient_system_resource", "abort")
NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}  # Google's value for "withheld"


class Api(Adapter):
    sdk, traits = "openai", Traits(needs_probe=True)
    extras = (CACHE_OPTIONS, Extra(r"\b(clear_)?thinking\b", {"thinking": None}))

    def post(self, conversation: Conversation) -> Post:
        tools = [
            {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.parameters}}
            for t in conversation.tools
        ]
        limit = "max_completion_tokens" if is_openais(self.spec.model) else "max_tokens"
        asks_to_keep = conversation.keep_reasoning and capabilities(self.spec).clears_thinking
        body = {
            "model": self.spec.model,
            "messages": [{"role": "system", "content": conversation.system}, *messages(conversation)],
            "reasoning_effort": self.effort,
            "thinking": {"type": "enabled", "clear_thinking": False} if asks_to_keep else None,
            "tools": tools or None,
            limit: self.spec.output_limit(conversation),
            "service_tier": self.connection.service_tier,
            "prompt_cache_options": cache_options(self.spec, conversation),
            "stream_options": {"include_usage": True},
        }
        return Post("/chat/completions", with_options(body, self.spec.options))

    def read(self, conversation: Conversation, events: Iterator[Json]) -> Reply:
        whole = assemble(events)
        usage, odd_counts, claimed_output = metered(read_usage, whole)
        stop = self.read_stop(conversation, whole, usage)
        reasoning = next(filter(None, map(whole.text, (*REASONING_FIELDS, THINKING))), "")
        calls = tool_calls(whole)
        fields = self.reasoning_fields(whole, reasoning) if conversation.keep_reasoning else {}
        signed = {
            call.id: given.extra if conversation.keep_reasoning else NO_SIGNATURE
            for call, given in zip(calls, whole.calls, strict=True)
            if given.extra
        }
        return Reply(
            text=whole.text("content") or whole.text("refusal"),
            reasoning=reasoning,
            tool_calls=calls,
            native=to_json([fields, signed] if signed else [fields] if fields else []),
            served_model=whole.model,
            stop=stop,
            stop_details=None if stop in ("done", "cut", "refusal") else whole.finish_reason,
            usage=usage,
            odd_counts=odd_counts,
            estimated_tokens=claimed_output,
            stated_usd=stated_dollars(whole.usage),
            context_tokens=usage[0].input_tokens if usage else 0,
            holds_reasoning=conversation.keep_reasoning and bool(fields or signed),
            treatment=treatment_of(conversation),
        )

    def read_stop(self, conversation: Conversation, whole: Completion, usage: tuple[Usage, ...] | None) -> Stop:
        reason, upstream = whole.finish_reason.lower(), whole.upstream_reason.lower()
        if reason in OUTAGES or upstream in OUTAGES:
            raise Unfinished(f"the completion stopped with {upstream or reason}", usage)
        if reason in ("tool_calls", "tool_use", "function_call") and not whole.calls:
            raise Unfinished("the completion stopped for tool calls that never came", usage)
        if not reason:  # Snowflake sends none
            if not (whole.closed and usage):
                raise Unfinished
            return "cut" if usage[0].output_tokens == self.spec.output_limit(conversation) else "done"
        if upstream == "refusal":  # Anthropic's classifier, through OpenRouter
            return "blocked"
        stop = STOPS.get(reason, "unknown")
        return "refusal" if whole.text("refusal") and stop == "done" else stop

    def reasoning_fields(self, whole: Completion, reasoning: str) -> Json:
        """What goes back with the message: the reasoning in the form that it came in, unless the user named one."""
        fields: Json = {name: whole.text(name) for name in REASONING_FIELDS if whole.text(name)}
        if self.spec.reasoning_fields and reasoning:
            fields = dict.fromkeys(self.spec.reasoning_fields, reasoning)
        elif whole.text(THINKING):
            thought = {"type": THINKING, THINKING: [{"type": "text", "text": whole.text(THINKING)}]}
            said = [{"type": "text", "text": whole.text("content")}] if whole.text("content") else []
            fields["content"] = [thought, *said]
        return fields | ({"reasoning_details": whole.details} if whole.details else {})


def treatment_of(conversation: Conversation) -> Treatment:
    """These servers say nothing of what they rendered: a probe has to show it."""
    if not conversation.keep_reasoning:
        return "discarded"
    return "unverified" if conversation.holds_reasoning else "none"


def tool_calls(whole: Completion) -> tuple[ToolCall, ...]:
    calls: dict[str, ToolCall] = {}
    for at, call in enumerate(whole.calls):
        if not call.name:
            raise ValueError("a tool call has no name")
        own_id = call.id if call.id and call.id not in calls else f"call_{at}"
        calls[own_id] = ToolCall(own_id, call.name, call.arguments or "{}")
    return tuple(calls.values())


def read_usage(whole: Completion) -> Iterator[Usage | None]:
    usage = whole.usage
    inputs, outputs = usage.get("prompt_tokens_details") or {}, usage.get("completion_tokens_details") or {}
    counts = read_counts(
        input=usage.get("prompt_tokens"),
        cached=inputs.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens"),
        written=inputs.get("cache_write_tokens"),
        output=usage.get("completion_tokens"),
        reasoning=outputs.get("reasoning_tokens") or usage.get("reasoning_tokens"),
        total=usage.get("total_tokens"),
    )
    yield add_up(counts, tier_name(whole.tier))


def messages(conversation: Conversation) -> Iterator[Json]:
    shown: list[Part] = []  # a tool message holds only text, so its pictures follow the last one
    for turn in conversation.turns:
        if isinstance(turn, Input) and turn.call_id is not None:
            yield {"role": "tool", "tool_call_id": turn.call_id, "content": turn.text}
            shown += turn.pictures
            continue
        if shown:
            yield user_message(Input(shown))
            shown = []
        yield user_message(turn) if isinstance(turn, Input) else assistant_message(turn)
    if shown:
        yield user_message(Input(shown))


def user_message(turn: Input) -> Json:
    if not turn.pictures:
        return {"role": "user", "content": turn.text}
    parts = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{part.base64}"}}
        for part in turn.parts
    ]
    return {"role": "user", "content": parts}


def assistant_message(turn: Output) -> Json:
    fields, signed = [*turn.native, {}, {}][:2]
    message: Json = {"role": "assistant", "content": turn.text}
    if turn.reply.tool_calls:
        message["tool_calls"] = [call_item(call, signed.get(call.id)) for call in turn.reply.tool_calls]
    return message | fields


def call_item(call: ToolCall, extra: Json | None) -> Json:
    # Chat templates parse the arguments, so broken ones would get every later request refused.
    function = {"name": call.name, "arguments": call.arguments if is_object(call.arguments) else "{}"}
    return {"id": call.id, "type": "function", "function": function} | ({"extra_content": extra} if extra else {})
