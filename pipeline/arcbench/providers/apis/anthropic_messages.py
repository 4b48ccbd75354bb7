"""Anthropic's Messages API."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from arcbench.core.conversation import Conversation, Input, Json, Output, Turn
from arcbench.core.events import Reply, Stop, ToolCall, Treatment, Usage
from arcbench.providers.adapter import Adapter, Post, Unfinished, metered, to_json, with_options
from arcbench.providers.capabilities import capabilities
from arcbench.providers.failures import unusable
from arcbench.providers.provider import Traits
from arcbench.providers.usage import add_up, read_counts, stated_dollars, tier_name

THINKING = ("thinking", "redacted_thinking")
STOPS: dict[str, Stop] = {
    "end_turn": "done",
    "tool_use": "done",
    "stop_sequence": "done",
    "max_tokens": "cut",
    "compaction": "done",
    "refusal": "blocked",  # by a classifier; a model that declines says so in its text
    "schema_enforcement_failed": "malformed",
    "model_context_window_exceeded": "overflow",
}
OUTAGES = ("server_timeout",)
# With tools on offer, the default prompt can lead to a tool call and an empty compaction.
COMPACT_WITHOUT_TOOLS = (
    "Summarise the conversation so far inside <summary></summary> tags, with all that you need to go on playing. "
    "Do not call any tool; answer with text only."
)


class Api(Adapter):
    sdk = "anthropic"
    traits = Traits(
        vendor="ANTHROPIC",
        home="https://api.anthropic.com",
        path_added_by_sdk="/v1",
        compaction="on demand",
        needs_output_limit=True,
        takes_cache_ttl=True,
    )

    def read(self, conversation: Conversation, events: Iterator[Json]) -> Reply:
        return read_reply(conversation, *assemble(events))

    def post(self, conversation: Conversation) -> Post:
        thinking: Json = {"type": "adaptive", "display": "summarized"}
        edits: list[Json] = []
        betas: list[str] = []
        if conversation.keep_reasoning:
            edits.append({"type": "clear_thinking_20251015", "keep": "all"})
            betas += ["context-management-2025-06-27", "thinking-binding-controls-2026-08-01"]
            if capabilities(self.spec).binds_reasoning:  # older accounts would otherwise get no error
                thinking["block_binding"] = {"prefix_mismatch_behavior": "error"}
        compacting = conversation.purpose == "compaction"
        own_prompt = {"instructions": COMPACT_WITHOUT_TOOLS} if conversation.tools else {}
        if conversation.compact_at:  # only an episode that was begun so: it summarises the newest frame too
            trigger = {"type": "input_tokens", "value": conversation.compact_at}
            edits.append({"type": "compact_20260112", "trigger": trigger} | own_prompt)
            betas.append("compact-2026-01-12")
        elif compacting or isinstance(conversation.turns[0], Output):  # nothing else comes before the first message
            betas.append("compact-2026-09-04")
        tools = [
            {"name": t.name, "description": t.description, "input_schema": t.parameters} for t in conversation.tools
        ]
        body = {
            "model": self.spec.model,
            "max_tokens": self.spec.output_limit(conversation),
            "system": conversation.system,
            "messages": messages(conversation),
            "thinking": thinking,
            "output_config": {"effort": self.effort} if self.effort else None,
            "context_management": {"edits": edits} if edits and not compacting else None,  # the two cannot be combined
            "compaction": {"type": "summarize"} | own_prompt if compacting else None,
            "cache_control": None if conversation.rolling else {"type": "ephemeral", "ttl": self.connection.cache_ttl},
            "tools": tools or None,
            "service_tier": self.connection.service_tier,
        }
        options = dict(self.spec.options)
        more = options.pop("betas", None) or []  # a header, as in the SDK
        betas += map(str, more) if isinstance(more, list) else [str(more)]
        headers = {"anthropic-beta": ",".join(betas)} if betas else {}
        return Post("/v1/messages?beta=true" if betas else "/v1/messages", with_options(body, options), headers)


def messages(conversation: Conversation) -> list[Json]:
    result: list[Json] = []
    results_open = False  # all results of one reply go in one message
    for turn in conversation.turns:
        is_result = isinstance(turn, Input) and turn.call_id is not None
        role = "user" if isinstance(turn, Input) else "assistant"
        if is_result and results_open:
            result[-1]["content"] += content(turn, conversation.keep_reasoning)
        else:
            result.append({"role": role, "content": content(turn, conversation.keep_reasoning)})
        results_open = is_result
    return result


def content(turn: Turn, keep_reasoning: bool) -> str | list[Json]:
    if isinstance(turn, Input):
        if turn.call_id is None:
            return input_blocks(turn)
        return [
            {
                "type": "tool_result",
                "tool_use_id": turn.call_id,
                "content": input_blocks(turn),
                "is_error": turn.is_error,
            }
        ]
    plain = not keep_reasoning and all(block["type"] == "text" for block in turn.native)
    return turn.text if plain else turn.native


def input_blocks(turn: Input) -> str | list[Json]:
    if not turn.pictures:
        return turn.text
    return [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": part.base64}}
        for part in turn.parts
        if not isinstance(part, str) or part.strip()
    ]


def assemble(events: Iterable[Json]) -> tuple[Json, list[ToolCall]]:
    """The whole message, and its tool calls with their arguments as written."""
    message: Json = {"usage": {}}
    blocks: dict[int, Json] = {}
    pieces: dict[tuple[int, str], list[str]] = {}
    for event in events:
        match event["type"]:
            case "message_start":
                message |= present(event["message"])
                message["usage"].pop("output_tokens", None)  # only the count at the end is the bill
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                delta = {name: value for name, value in event["delta"].items() if name != "type"}
                if event["delta"]["type"] in ("compaction_delta", "signature_delta"):  # whole values, not pieces
                    blocks[event["index"]] |= present(delta)
                else:
                    for name in delta.keys() & {"text", "thinking", "partial_json"}:
                        pieces.setdefault((event["index"], name), []).append(delta[name])
            case "message_delta":
                usage = message["usage"] | present(event.get("usage") or {})
                message |= present(event) | present(event["delta"]) | {"usage": usage}
    if not message.get("stop_reason"):
        raise Unfinished
    for (index, name), texts in pieces.items():
        blocks[index][name] = blocks[index].get(name, "") + "".join(texts)
    calls = []
    for block in blocks.values():
        if block["type"] == "tool_use":
            written = block.pop("partial_json", "") or msgspec.json.encode(block["input"]).decode()
            calls.append(ToolCall(block["id"], block["name"], written))
            with suppress(msgspec.DecodeError, RecursionError):  # the tool reports arguments that are not JSON
                block["input"] = msgspec.json.decode(written, type=Json)
    return message | {"content": [present(block) for block in blocks.values()]}, calls


def present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def read_reply(conversation: Conversation, message: Json, calls: list[ToolCall]) -> Reply:
    blocks = message["content"]
    native = replayable(blocks, conversation.keep_reasoning)
    usage, odd_counts, claimed_output = metered(read_usage, message["usage"])
    reason, details = message["stop_reason"], message.get("stop_details")
    if reason in OUTAGES or (reason == "tool_use" and not calls):
        raise Unfinished(f"the message stopped with {reason}, and is not whole", usage)
    stop = STOPS.get(reason, "unknown")
    treatment, breach = check_treatment(conversation, message)
    reply = Reply(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        reasoning="\n\n".join(block["thinking"] for block in blocks if block.get("thinking")),
        tool_calls=tuple(calls),
        native=to_json(native),
        served_model=message.get("model") or "",
        stop=stop,
        stop_details=None if stop in ("done", "cut") else to_json(details) if details and stop == "blocked" else reason,
        usage=usage,
        odd_counts=odd_counts,
        estimated_tokens=claimed_output,
        stated_usd=stated_dollars(message["usage"]),
        context_tokens=next((each.input_tokens for each in reversed(usage or ()) if not each.compaction), 0),
        holds_reasoning=any(block["type"] in THINKING for block in native),
        compactions=sum(block["type"] == "compaction" for block in native),
        treatment=treatment,
    )
    if breach:
        raise unusable("rejected", breach, reply)
    return reply


def replayable(blocks: list[Json], keep_reasoning: bool) -> list[Json]:
    def may_return(block: Json) -> bool:
        match block["type"]:
            case "compaction":  # with no content it failed, and replaces nothing
                return bool(block.get("content"))
            case "text":  # a blank one is a 400
                return bool(block["text"].strip())
        return keep_reasoning or block["type"] not in THINKING

    kept = list(filter(may_return, blocks))
    while kept and kept[-1]["type"] in THINKING:  # so is a message that ends in thinking
        kept.pop()
    return kept


def check_treatment(conversation: Conversation, message: Json) -> tuple[Treatment, str | None]:
    """What the server says became of earlier thinking, and how that breaks the harness's promise."""
    if not conversation.keep_reasoning:
        return "discarded", None  # the API holds no state, and the request has no thinking block
    changes = message.get("input_transformations")
    edits = (message.get("context_management") or {}).get("applied_edits") or ()
    reasons = {str(change.get("reason")) for change in changes or () if change.get("type") == "thinking_dropped"}
    reasons |= {edit["type"] for edit in edits if edit.get("cleared_thinking_turns")}
    if reasons:
        return "discarded", f"earlier thinking must be kept, but the server dropped it ({', '.join(sorted(reasons))})"
    if not conversation.holds_reasoning:
        return "none", None
    return "unverified" if changes is None else "kept", None


def read_usage(usage: Json) -> Iterator[Usage | None]:
    # The top level leaves out compaction, and repeats the other iterations.
    passes = usage.get("iterations") or [usage]
    thinking = (usage.get("output_tokens_details") or {}).get("thinking_tokens")
    tier = "fast" if usage.get("speed") == "fast" else tier_name(usage.get("service_tier"))
    for each in passes:
        counts = read_counts(
            input=each.get("input_tokens"),
            cached=each.get("cache_read_input_tokens"),
            written=each.get("cache_creation_input_tokens"),
            written_long=(each.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"),
            output=each.get("output_tokens"),
            reasoning=thinking if each is passes[-1] else 0,
        )
        counts.reasoning = min(
            counts.reasoning or 0, counts.output or 0
        )  # it is of all passes, and inside their output
        if counts.input is not None:  # Anthropic's leaves out the cache
            counts.input += (counts.cached or 0) + (counts.written or 0)
        if counts.input or counts.output or len(passes) == 1:
            yield add_up(counts, tier, compaction=each.get("type") == "compaction")
