"""POST /v1/responses."""

from collections.abc import Iterator, Sequence
from functools import reduce

import msgspec

from arcbench.offline.responder import Answer, Turn
from arcbench.offline.server import openai_common as common
from arcbench.offline.server.context import (
    Item,
    Secret,
    count_tokens,
    digest,
    extend,
    item,
    since_summary,
    to_prompt,
    turn_start,
    use_cache,
)
from arcbench.offline.server.exchange import Backend, Bill, Exchange, Json, Rejected, Reply, arguments, halves, require
from arcbench.offline.server.faults import EARLY_ERRORS
from arcbench.offline.server.responses_request import Reasoning, ResponsesRequest, is_trigger, parse_input, to_items
from arcbench.offline.server.traits import Gpt, gpt

INCOMPLETE = {"incomplete": "max_output_tokens", "blocked": "content_filter", "unknown_stop": "all_said"}


def respond(backend: Backend, exchange: Exchange) -> Reply:
    request = msgspec.json.decode(exchange.raw, type=ResponsesRequest)
    traits, fault, asked = gpt(request.model), exchange.fault, request.reasoning or Reasoning()
    effort = asked.effort or traits.default_effort
    _check_settings(request, asked, effort, traits, exchange)
    mode = traits.default_context if asked.context in (None, "auto") else str(asked.context)
    mode = fault if fault in ("current_turn", "all_turns") else mode

    triggered = _take_trigger(request, exchange)
    history = _history(backend, request, exchange)
    tools = {tool.name: tool.parameters or {} for tool in request.tools}
    settings = digest(request.tools, request.text.get("format"), effort, request.safety_identifier)
    instructions = [item("system", Turn("user", request.instructions))] if request.instructions else []
    rendered, removed = _withhold(history, settings, traits, mode, fault == "reasoning_removed")
    # Models that bind their reasoning see the instructions last, where they cannot be cached.
    cacheable, rendered = (rendered, rendered + instructions) if traits.binds else (instructions + rendered,) * 2
    fixed = count_tokens(msgspec.json.encode(request.tools).decode()) if tools else 0
    tokens = fixed + sum(each.tokens for each in rendered)
    require(sum(len(each.turn.pictures) for each in rendered) <= 1500, "Too many images.", "too_many_images")
    if tokens > (backend.context_window or traits.window):
        raise Rejected(*common.REFUSALS["overflow"], param="input")

    name = f"{digest(request.model, mode, reduce(extend, instructions + history, settings)):016x}"
    prompt = to_prompt(rendered, tools, effort)
    bill = _bill(backend, request, settings, fixed, cacheable, tokens)
    bill.tier = common.served_tier(request.service_tier, fault)
    compaction: list[Json] = []
    said: list[Json] = []
    rules = () if fault == "no_compaction" else request.context_management or ()
    due = any(tokens >= (rule.compact_threshold or 200_000) for rule in rules)
    answers = not (triggered or (due and fault == "compaction_only") or fault in ("empty", *EARLY_ERRORS))
    answer = backend.think(exchange, prompt, bill, request.max_output_tokens, effort != "none") if answers else Answer()
    if triggered or (due and (answer.text or fault == "compaction_only")):  # never on a turn that only calls tools
        system = to_prompt([each for each in history if each.kind == "system"], {}, None).system
        secret = Secret(backend.responder.summarise(prompt), id=f"cmp_{name}", shown=system)
        compaction.append({"type": "compaction", "id": secret.id, "encrypted_content": secret.seal()})
        history = since_summary(history + to_items(compaction[0]))
        compaction[0]["created_by"] = "system"
        bill.output, bill.compaction = bill.output + count_tokens(secret.text), True
        exchange.prompt, exchange.bills = prompt, [bill]
    if answers:
        prefix = reduce(extend, (each for each in history if each.kind not in ("reasoning", "system")), settings)
        secret = Secret(answer.reasoning, traits.family, prefix, id=f"rs_{name}")
        said = list(_output(answer, name, secret if effort != "none" else None, asked, exchange))
        history = history + [each for part in said for each in to_items(_replayable(part))]
    output = said + compaction
    if request.store is not False:
        backend.chains.put(f"resp_{name}", history)

    incomplete = INCOMPLETE.get(exchange.fault or "")
    response = {
        "id": f"resp_{name}",
        "object": "response",
        "created_at": 0,
        "model": backend.model_name(request.model, exchange),
        "status": "incomplete" if incomplete else "completed",
        "error": None,
        "incomplete_details": {"reason": incomplete} if incomplete else None,
        "output": output,
        "parallel_tool_calls": request.parallel_tool_calls is not False,
        "previous_response_id": "resp_earlier" if fault == "linked" else request.previous_response_id,
        "reasoning": {"effort": effort, "summary": asked.summary} | ({} if fault == "no_echo" else {"context": mode}),
        "service_tier": bill.tier,
        "tool_choice": request.tool_choice,
        "tools": request.tools,
        "usage": None if fault in ("no_usage", "empty") else _usage(bill),
    } | ({} if fault == "no_echo" else {"input_transformations": removed})
    return _reply(response, bool(request.stream), exchange)


def _check_settings(request: ResponsesRequest, asked: Reasoning, effort: str, traits: Gpt, exchange: Exchange) -> None:
    common.check_effort(effort, traits, "reasoning.effort")
    if asked.context == "all_turns" and (not traits.has_all_turns or exchange.fault == "reject_kept_reasoning"):
        message = "Unsupported value: 'all_turns' is not supported with this model."
        raise Rejected(message, "unsupported_value", param="reasoning.context")
    if asked.summary and exchange.fault == "unverified_organisation":
        message = "Your organization must be verified to generate reasoning summaries."
        raise Rejected(message, "unsupported_value", param="reasoning.summary")
    for name in ("temperature", "top_p"):
        allowed = effort == "none" or getattr(request, name) is None
        require(allowed, f"Unsupported parameter: '{name}' with this model.", "unsupported_parameter", name)
    retention = request.prompt_cache_retention != "in_memory" or not traits.has_all_turns
    require(retention, "This model supports only '24h'.", "unsupported_value", "prompt_cache_retention")


def _take_trigger(request: ResponsesRequest, exchange: Exchange) -> bool:
    """Whether the last item asks for a compaction. Anywhere else, it is an item of no known type."""
    items = request.input
    if exchange.fault == "no_on_demand" or isinstance(items, str) or not items or not is_trigger(items[-1]):
        return False
    require((request.max_output_tokens or 20_000) >= 20_000, "A compaction needs at least 20000 output tokens.")
    items.pop()
    return True


def _history(backend: Backend, request: ResponsesRequest, exchange: Exchange) -> list[Item]:
    """The chain so far and this request's input, checked as one conversation."""
    if exchange.fault == "forget_chain":
        backend.chains.clear()
    previous = request.previous_response_id
    chain: list[Item] | None = backend.chains.get(previous) if previous else []
    if chain is None:
        message = f"Previous response with id '{previous}' not found."
        raise Rejected(message, "previous_response_not_found", param="previous_response_id")
    if isinstance(request.input, str):
        new = [item("user", Turn("user", request.input))]
    else:
        parts = enumerate(request.input)
        new = [each for index, raw in parts for each in backend.parse(raw, parse_input, f"input[{index}]")]
    require(chain or new, "One of 'input' or 'previous_response_id' must be provided.", "missing_required_parameter")
    ids = [each.id for each in chain + new if each.id]
    require(len(set(ids)) == len(ids), "Duplicate item found. Remove duplicate items from your input.", param="input")
    _check_reasoning_is_paired(new)
    history = since_summary(chain + _answers_after_compactions(new))
    common.check_calls_are_answered(history, at_once=False)
    return history


def _answers_after_compactions(items: Sequence[Item]) -> list[Item]:
    """A compaction item comes last in its response. It stands for the prompt, and the answer outlives it."""
    ordered: list[Item] = []
    for each in items:
        at = len(ordered)
        while each.kind == "summary" and at and ordered[at - 1].id[-16:] == each.id[-16:]:
            at -= 1
        ordered.insert(at, each)
    return ordered


def _check_reasoning_is_paired(items: Sequence[Item]) -> None:
    """An output item's id ends in its response's name, and is marked `r` if reasoning led to it."""
    reasoned = {each.id[3:] for each in items if each.kind == "reasoning"}
    for each, following in zip(items, [*items[1:], None], strict=False):
        if each.kind == "reasoning" and (following is None or following.kind not in ("text", "call")):
            raise Rejected(f"Item '{each.id}' of type 'reasoning' was provided without its required following item.")
        if each.id.startswith(("msg_r", "fc_r")) and each.id[-16:] not in reasoned:
            raise Rejected(f"Item '{each.id}' was provided without its required 'reasoning' item.")


def _withhold(
    history: Sequence[Item], prefix: int, traits: Gpt, mode: str, drop_all: bool
) -> tuple[list[Item], list[Json]]:
    """The items that the model sees, and the reasoning that it does not."""
    rendered: list[Item] = []
    removed: list[Json] = []
    start = turn_start(history) if mode == "current_turn" else 0
    for index, each in enumerate(history):
        reason = None
        if each.secret is None:
            prefix = extend(prefix, each) if traits.binds and each.kind != "system" else prefix
        elif each.secret.family != traits.family:
            reason = "model_mismatch"
        elif index < start:
            reason = "turn_boundary"
        elif drop_all or (traits.binds and each.secret.prefix != prefix):
            reason = "prefix_mismatch"
        if reason:
            removed.append({"type": "reasoning", "id": each.id, "action": "removed", "reason": reason})
        else:
            rendered.append(each)
    return rendered, removed


def _bill(
    backend: Backend, request: ResponsesRequest, settings: int, fixed: int, items: list[Item], tokens: int
) -> Bill:
    options, key = request.prompt_cache_options, digest(request.model, settings)
    ends = [len(items)] if options.mode == "implicit" else []
    read, written = use_cache(backend.cache, key, fixed, items, ends, 1024, len(items))
    written = written if gpt(request.model).bills_writes else 0
    return Bill(tokens - read - written, read, written, long_ttl=options.ttl == "12h")


def _usage(bill: Bill) -> Json:
    long = bill.cache_write * bill.long_ttl
    return {
        "input_tokens": bill.input,
        "input_tokens_details": {
            "cached_tokens": bill.cache_read,
            "cache_write_tokens": bill.cache_write,
            "cache_write_tokens_details": {"ttl_12h_tokens": long, "ttl_30m_tokens": bill.cache_write - long},
        },
        "output_tokens": bill.output,
        "output_tokens_details": {"reasoning_tokens": bill.reasoning},
        "total_tokens": bill.input + bill.output,
    }


def _output(answer: Answer, name: str, secret: Secret | None, asked: Reasoning, exchange: Exchange) -> Iterator[Json]:
    done, mark = {"status": "completed"}, "r" * (secret is not None)
    if secret:
        shown = asked.summary and answer.reasoning and exchange.fault != "empty_summary"
        summary = [{"type": "summary_text", "text": answer.reasoning[:200]}] if shown else []
        yield {"type": "reasoning", "id": secret.id, "summary": summary, "encrypted_content": secret.seal()} | done
    if answer.text:
        part: Json = {"type": "output_text", "text": answer.text, "annotations": [], "logprobs": []}
        part = {"type": "refusal", "refusal": answer.text} if exchange.fault == "refusal" else part
        phase = "commentary" if answer.calls else "final_answer"
        message = {"type": "message", "id": f"msg_{mark}{name}", "role": "assistant", "phase": phase}
        yield message | {"content": [part]} | done
    for index, call in enumerate(answer.calls):
        ids = {"id": f"fc_{mark}{index}{name}", "call_id": f"call_{index}{name}"}
        yield {"type": "function_call", "name": call.name, "arguments": arguments(call.arguments)} | ids | done


def _replayable(part: Json) -> Json:
    return {key: value for key, value in part.items() if key != "status"}


def _reply(response: Json, stream: bool, exchange: Exchange) -> Reply:
    if exchange.fault == "failed":
        response |= {"status": "failed", "error": {"code": "server_error", "message": "The model failed."}}
    if not stream:
        return Reply(response, None, [])
    opening: Json = response | {"status": "in_progress", "output": [], "usage": None, "error": None}
    opening.pop("input_transformations", None)
    events: list[Json] = [{"type": "response.created", "response": opening}]
    for index, part in enumerate(response["output"]):
        events += (event | {"output_index": index} for event in _item_events(part))
    last = {"type": f"response.{response['status']}", "response": response}
    ending: list[Json] = [
        {"type": "error"} | common.error_event("overloaded") if exchange.fault == "stream_overloaded" else last
    ]
    if exchange.fault in EARLY_ERRORS:
        error = common.error_event(EARLY_ERRORS[exchange.fault])
        failed = {"type": "response.failed", "response": opening | error | {"status": "failed"}}
        ending = [{"type": "error"} | error, failed]
    for number, event in enumerate(events + ending):
        event["sequence_number"] = number
    return Reply(response, events, ending)


def _item_events(part: Json) -> Iterator[Json]:
    blank = {"content": [], "summary": [], "arguments": "", "status": "in_progress"}
    blank["encrypted_content"] = part.get("encrypted_content", "")[:8]  # only the finished item has the whole blob
    yield {"type": "response.output_item.added", "item": {key: blank.get(key, value) for key, value in part.items()}}
    where = {"item_id": part["id"]}
    if part["type"] == "compaction":
        yield {"type": "response.compaction.compacting"} | where
    elif part["type"] == "function_call":
        for half in halves(part["arguments"]):
            yield {"type": "response.function_call_arguments.delta", "delta": half} | where
        yield {"type": "response.function_call_arguments.done", "arguments": part["arguments"]} | where
    elif part["type"] == "message":
        content, where = part["content"][0], where | {"content_index": 0}
        field = "refusal" if "refusal" in content else "text"
        yield {"type": "response.content_part.added", "part": content | {field: ""}} | where
        for half in halves(content[field]):
            yield {"type": f"response.{content['type']}.delta", "delta": half, "logprobs": []} | where
        yield {"type": f"response.{content['type']}.done", field: content[field], "logprobs": []} | where
        yield {"type": "response.content_part.done", "part": content} | where
    yield {"type": "response.output_item.done", "item": part}
