"""OpenAI's Responses API, chained or stateless."""

from collections.abc import Iterator

from arcbench.core.conversation import Conversation, Input, Json, Output, Turn
from arcbench.core.events import Reply, Stop, ToolCall, Treatment, Usage
from arcbench.providers.adapter import Adapter, Extra, Post, Unfinished, metered, to_json, with_options
from arcbench.providers.capabilities import capabilities, is_openais
from arcbench.providers.failures import unusable
from arcbench.providers.openai_cache import CACHE_OPTIONS, cache_options
from arcbench.providers.provider import Traits
from arcbench.providers.usage import add_up, read_counts, stated_dollars, tier_name

ENDINGS = ("response.completed", "response.incomplete", "response.failed")
INCOMPLETE: dict[str, Stop] = {"max_output_tokens": "cut", "max_tokens": "cut", "content_filter": "blocked"}
OUTPUT_ONLY = {"reasoning": "status", "compaction": "created_by"}  # replaying these fields is a 400


class Api(Adapter):
    sdk, traits = "openai", Traits(chains=True, compaction="threshold")
    # An organisation that is not verified gets no summaries. The model never sees them, so play is the same.
    extras = (CACHE_OPTIONS, Extra(r"reasoning[. ]summar", {"reasoning": {"summary": None}}))

    def read(self, conversation: Conversation, events: Iterator[Json]) -> Reply:
        done: dict[object, Json] = {}
        ending: Json = {}
        for event in events:
            if event.get("type") == "response.output_item.done":  # the blob in `.added` can be partial
                done[event.get("output_index", len(done))] = event["item"]
            elif event.get("type") in ENDINGS:
                ending = event
        if not ending:
            raise Unfinished
        response = ending["response"]
        if "failed" in (ending["type"].removeprefix("response."), response.get("status")):
            raise Unfinished(response.get("error") or "the response failed", metered(read_usage, response)[0])
        # Servers have been seen to leave items out of either list, and to finish them out of order.
        items, listed = [done[index] for index in sorted(done)], response.get("output") or []  # type: ignore[type-var]
        if ending["type"] == "response.incomplete":
            response = response | {"status": "incomplete"}
        return read_reply(conversation, response, max(items, listed, key=len), self.spec.output_limit(conversation))

    def post(self, conversation: Conversation) -> Post:
        keep, turns, previous = conversation.keep_reasoning, conversation.turns, None
        if conversation.chain:
            last = next((at for at in reversed(range(len(turns))) if isinstance(turns[at], Output)), None)
            if last is not None and isinstance(answered := turns[last], Output):
                previous, turns = answered.reply.response_id, turns[last + 1 :]
        items = [item for turn in turns for item in input_items(turn, keep)]
        as_message = capabilities(self.spec).instructions_come_last and not conversation.rolling
        if as_message and previous is None:
            items.insert(0, {"role": "developer", "content": conversation.system})
        if not is_openais(self.spec.model):  # OpenAI infers it, and ARC's harness leaves it out; llama.cpp needs it
            items = [{"type": "message"} | item for item in items]
        if conversation.purpose == "compaction":
            items.append({"type": "compaction_trigger"})
        reasoning = {"effort": self.effort, "summary": "auto"} if self.effort else {}
        if keep:
            reasoning["context"] = "all_turns"
        compaction = [{"type": "compaction", "compact_threshold": conversation.compact_at}]
        tools = [
            {
                "type": "function",
                "name": t.name,
                "description": t.description,
                "parameters": t.parameters,
                "strict": False,
            }
            for t in conversation.tools
        ]
        body = {
            "model": self.spec.model,
            "instructions": None if as_message else conversation.system,
            "input": items,
            "previous_response_id": previous,
            "store": self.spec.chain and conversation.may_store,
            "include": ["reasoning.encrypted_content"] if keep else None,  # also chained, to rebuild a lost chain
            "reasoning": reasoning or None,
            "context_management": compaction if conversation.compact_at else None,
            "tools": tools or None,
            "max_output_tokens": self.spec.output_limit(conversation),
            "service_tier": self.connection.service_tier,
            "prompt_cache_options": cache_options(self.spec, conversation),
        }
        return Post("/responses", with_options(body, self.spec.options))


def input_items(turn: Turn, keep_reasoning: bool) -> Iterator[Json]:
    if isinstance(turn, Input):
        if turn.call_id is None:
            yield {"role": "user", "content": content(turn)}
        else:
            yield {"type": "function_call_output", "call_id": turn.call_id, "output": content(turn)}
        return
    yield from turn.native
    if not keep_reasoning:  # plain items, with no ids that would lead the server to their reasoning
        if turn.text:
            yield {"role": "assistant", "content": turn.text}
        for call in turn.reply.tool_calls:
            yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def content(turn: Input) -> str | list[Json]:
    if not turn.pictures:
        return turn.text
    return [
        {"type": "input_text", "text": part}
        if isinstance(part, str)
        else {"type": "input_image", "image_url": f"data:image/png;base64,{part.base64}", "detail": "original"}
        for part in turn.parts
    ]


def read_reply(conversation: Conversation, response: Json, items: list[Json], limit: int | None) -> Reply:
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    thoughts = [
        part
        for item in items
        if item["type"] == "reasoning"
        for part in item.get("summary") or item.get("content") or ()
    ]
    native = replayable(items, conversation.keep_reasoning)
    usage, odd_counts, claimed_output = metered(read_usage, response)
    compactions = sum(item["type"] == "compaction" for item in items)  # its tokens count as output too
    reason = (response.get("incomplete_details") or {}).get("reason")
    stop: Stop = "done"
    if response.get("status") == "incomplete":
        stop = INCOMPLETE.get(reason or "max_output_tokens", "unknown")
    elif usage and usage[0].output_tokens == limit and not compactions:
        stop = "cut"  # llama.cpp calls such a response completed
    elif any(part["type"] == "refusal" for part in parts):
        stop = "refusal"
    treatment, breach = check_treatment(conversation, response)
    reply = Reply(
        text="".join(part.get("text") or part.get("refusal") or "" for part in parts),
        reasoning="\n\n".join(part["text"] for part in thoughts),
        tool_calls=tuple(
            ToolCall(item["call_id"], item["name"], item["arguments"])
            for item in items
            if item["type"] == "function_call"
        ),
        native=to_json(native),
        response_id=response["id"] if conversation.keep_reasoning else "",
        served_model=response.get("model") or "",
        stop=stop,
        stop_details=reason if stop in ("blocked", "unknown") else None,
        usage=usage,
        odd_counts=odd_counts,
        estimated_tokens=claimed_output,
        stated_usd=stated_dollars(response.get("usage") or {}),
        context_tokens=usage[0].input_tokens if usage and conversation.purpose != "compaction" else 0,
        holds_reasoning=any(item["type"] == "reasoning" for item in native),
        compactions=compactions,
        treatment=treatment,
    )
    if breach:
        raise unusable("rejected", breach, reply)
    return reply


def replayable(items: list[Json], keep_reasoning: bool) -> list[Json]:
    kept = [item for item in items if keep_reasoning or item["type"] == "compaction"]
    while kept and kept[-1]["type"] == "reasoning":  # reasoning that leads to nothing is a 400
        kept.pop()
    return [{name: value for name, value in item.items() if name != OUTPUT_ONLY.get(item["type"])} for item in kept]


def check_treatment(conversation: Conversation, response: Json) -> tuple[Treatment, str | None]:
    """What the server says became of earlier reasoning, and how that breaks the harness's promise."""
    if not conversation.keep_reasoning:
        linked = response.get("previous_response_id") or response.get("conversation")
        if linked:
            return "kept", "the server linked this request to earlier ones, which hold reasoning"
        return "discarded", None
    context = (response.get("reasoning") or {}).get("context")
    removed = {
        change.get("reason")
        for change in response.get("input_transformations") or ()
        if change.get("action") == "removed"
    }
    if context == "current_turn":
        return "discarded", "earlier reasoning must be kept, but the server answered reasoning.context: current_turn"
    if removed:
        return (
            "discarded",
            f"earlier reasoning must be kept, but the server removed it ({', '.join(sorted(map(str, removed)))})",
        )
    if not conversation.holds_reasoning:
        return "none", None
    return "kept" if context == "all_turns" else "unverified", None


def read_usage(response: Json) -> Iterator[Usage | None]:
    usage = response.get("usage") or {}
    inputs, outputs = usage.get("input_tokens_details") or {}, usage.get("output_tokens_details") or {}
    counts = read_counts(
        input=usage.get("input_tokens"),
        cached=inputs.get("cached_tokens"),
        written=inputs.get("cache_write_tokens"),
        written_long=(inputs.get("cache_write_tokens_details") or {}).get("ttl_12h_tokens"),
        output=usage.get("output_tokens"),
        reasoning=outputs.get("reasoning_tokens"),
        total=usage.get("total_tokens"),
    )
    yield add_up(counts, tier_name(response.get("service_tier")))
