"""POST /v1/messages."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby

import msgspec

from arcbench.offline.responder import Answer, Prompt, Turn
from arcbench.offline.server import pictures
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
from arcbench.offline.server.faults import EARLY_ERRORS, Fault
from arcbench.offline.server.messages_request import (
    ClearThinking,
    Compact,
    MessagesRequest,
    Summarize,
    Text,
    ThinkingConfig,
    content,
    parse_message,
)
from arcbench.offline.server.traits import Claude, claude

COMPACTION, CLEARING = "compact-2026-01-12", "context-management-2025-06-27"
BINDING, ON_DEMAND = "thinking-binding-controls-2026-08-01", "compact-2026-09-04"
BETAS = {
    COMPACTION,
    CLEARING,
    BINDING,
    ON_DEMAND,
    "fast-mode-2026-02-01",
    "interleaved-thinking-2025-05-14",
    "context-1m-2025-08-07",
}

REFUSALS: dict[Fault, tuple[str, str | None, int]] = {
    "rate_limit": ("This request would exceed your rate limit.", None, 429),
    "no_capacity": ("Compaction is unavailable at present.", "compaction_unavailable", 529),
    "quota": ("You have reached your spend limit.", "enforced_spend_limit_reached", 429),
    "bad_key": ("invalid x-api-key: {key}", None, 401),
    "server_error": ("Internal server error", None, 500),
    "overloaded": ("Overloaded", None, 529),
    "forbidden": ("Your API key does not have permission to use the specified resource.", None, 403),
    "policy": ("This request is not allowed.", "workspace_policy_violation", 400),
    "overflow": ("prompt is too long: more tokens than the maximum", None, 400),
}
STOP_FIELDS = ("stop_reason", "stop_sequence", "stop_details")
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}


def error_body(error: Rejected) -> Json:
    kind = _ERROR_TYPES.get(error.status, "invalid_request_error")
    details = {"details": {"error_code": error.code}} if error.code and not error.param else {}
    return {"type": "error", "error": {"type": kind, "message": error.message} | details}


def respond(backend: Backend, exchange: Exchange) -> Reply:
    if len(exchange.raw) > 32_000_000:
        raise Rejected("Request exceeds the maximum allowed number of bytes.", status=413)
    request = msgspec.json.decode(exchange.raw, type=MessagesRequest)
    traits, fault = claude(request.model), exchange.fault
    betas = {beta.strip() for beta in exchange.headers.get("anthropic-beta", "").split(",")} - {""}
    thinking = request.thinking or ThinkingConfig("adaptive" if traits.thinks_by_default else "disabled")
    effort = request.output_config.get("effort") or traits.default_effort
    edits = request.context_management.edits if request.context_management else []
    _check_settings(request, thinking, effort, edits, betas, traits, exchange)

    blocks = [Text(request.system)] if isinstance(request.system, str) else request.system
    system = [content("system", [block]) for block in blocks if block.text]
    history, paths = _history(backend, request, betas, traits)
    described = [(tool.name, tool.description, tool.input_schema) for tool in request.tools]
    settings = reduce(extend, system, digest(described))
    bound, dropped = _check_binding(history, paths, settings, traits, fault == "reasoning_removed")
    rendered, cleared = _clear_thinking(bound, edits, traits, fault)
    rendered = system + rendered
    fixed = count_tokens(msgspec.json.encode(described).decode()) if described else 0
    tokens, window = fixed + sum(each.tokens for each in rendered), backend.context_window or traits.window
    require(tokens <= window, f"prompt is too long: {tokens} tokens > {window} maximum")

    name = f"{digest(request.model, effort, reduce(extend, history, settings)):016x}"
    prompt = to_prompt(rendered, {tool.name: tool.input_schema for tool in request.tools}, effort)
    cache_key = digest(request.model, described, effort, thinking.type)
    bill = _bill(backend, request, traits, cache_key, fixed, rendered)
    output: list[Json] = []
    compact = next((edit for edit in edits if isinstance(edit, Compact)), None)
    due = compact and tokens >= (compact.trigger.value if compact.trigger else 150_000)
    paused = False
    if (asked := request.compaction or (compact if due else None)) and fault != "no_compaction":
        block, summary = _compact(backend, exchange, prompt, bill, bool(request.tools), asked)
        output.append(block)
        if summary:  # of the newest message too, so the answer is written without it
            history, rendered = [summary], [*system, summary]
            prompt = to_prompt(rendered, prompt.tools, effort)
        paused = not isinstance(asked, Compact) or fault == "compaction_only"
        bill = Bill() if paused else _bill(backend, request, traits, cache_key, fixed, rendered)
    stop = "compaction"
    if not paused:
        thinks = thinking.type != "disabled"
        answer = backend.think(exchange, prompt, bill, request.max_tokens, thinks)
        shown = answer.reasoning[:200] if thinking.display == "summarized" and fault != "empty_summary" else ""
        prefix = reduce(extend, (each for each in history if each.secret is None), settings)
        previous = next((each.id for each in reversed(history) if each.secret), "")
        secret = Secret(answer.reasoning, traits.family, prefix, previous, name, shown)
        output += _output(answer, name, secret if thinks else None, exchange)
        stops = {"incomplete": "max_tokens", "blocked": "refusal", "unknown_stop": "all_said"}
        stop = stops.get(exchange.fault or "", "tool_use" if answer.calls else "end_turn")

    usage = _usage(bill) | {"output_tokens_details": {"thinking_tokens": bill.reasoning}, "service_tier": "standard"}
    if request.speed:
        usage["speed"] = request.speed
    if betas & {COMPACTION, ON_DEMAND}:
        usage["iterations"] = [
            _usage(each) | {"type": "compaction" if each.compaction else "message"} for each in exchange.bills
        ]
    message: Json = {
        "id": f"msg_{name}",
        "type": "message",
        "role": "assistant",
        "model": backend.model_name(request.model, exchange),
        "content": output,
        "stop_reason": stop,
        "stop_sequence": None,
        "stop_details": {"type": "refusal", "category": "cyber"} if stop == "refusal" else None,
        "usage": dict.fromkeys(("input_tokens", "output_tokens"), 0) if fault == "empty" else usage,
    }
    if edits and fault != "no_echo":
        message["context_management"] = {"applied_edits": cleared}
    if BINDING in betas and fault != "no_echo":
        message["input_transformations"] = dropped
    return _reply(message, request.stream, fault)


def _compact(
    backend: Backend, exchange: Exchange, prompt: Prompt, bill: Bill, has_tools: bool, asked: Compact | Summarize
) -> tuple[Json, Item | None]:
    summary = backend.responder.summarise(prompt) or "Nothing to keep."
    bill.output, bill.compaction = count_tokens(summary), True
    exchange.bills.append(bill)
    exchange.prompt = prompt
    seal = "encrypted_content" if isinstance(asked, Compact) else "signature"
    # With tools at hand and no word against it, the model calls one instead of summarising.
    if exchange.fault == "null_compaction" or (has_tools and not asked.instructions):
        return {"type": "compaction", "content": None, seal: None}, None
    block = {"type": "compaction", "content": summary, seal: Secret(summary).seal()}
    return block, item("summary", Turn("summary", summary))


def _check_settings(
    request: MessagesRequest,
    thinking: ThinkingConfig,
    effort: str,
    edits: Sequence[Compact | ClearThinking],
    betas: set[str],
    traits: Claude,
    exchange: Exchange,
) -> None:
    require("anthropic-version" in exchange.headers, "anthropic-version: header is required")
    require(betas <= BETAS, f"Unexpected value(s) {sorted(betas - BETAS)} for the `anthropic-beta` header.")
    known = traits.efforts is None or effort in traits.efforts or not request.output_config.get("effort")
    require(known, f"output_config.effort: this model does not support '{effort}'.")
    require(thinking.type != "adaptive" or traits.adaptive, "adaptive thinking is not supported on this model")
    require(bool(thinking.budget_tokens) == (thinking.type == "enabled"), "thinking.budget_tokens goes with `enabled`")
    must_think = traits.always_thinks or (traits.thinks_by_default and effort in ("xhigh", "max"))
    require(thinking.type != "disabled" or not must_think, "thinking cannot be disabled for this model and effort")
    forced = request.tool_choice.get("type") in ("any", "tool")
    require(not (forced and traits.always_thinks), "tool_choice: this model does not support forced tool use")
    require(
        thinking.block_binding is None or BINDING in betas, "thinking.block_binding: Extra inputs are not permitted"
    )
    if request.compaction:
        require(ON_DEMAND in betas and exchange.fault != "no_on_demand", "compaction: Extra inputs are not permitted")
        require(not request.context_management, "`compaction` cannot be combined with `context_management`")
    for tool in request.tools:
        require(tool.input_schema.get("type") == "object", f"tools.{tool.name}.input_schema.type must be 'object'")
    for index, edit in enumerate(edits):
        beta = COMPACTION if isinstance(edit, Compact) else CLEARING
        require(beta in betas, f"context_management.edits.{index}: requires the beta {beta}")
        if isinstance(edit, ClearThinking):
            require(index == 0, "context_management: `clear_thinking_20251015` must be the first edit")
            require(thinking.type != "disabled", "`clear_thinking_20251015` requires `thinking` to be enabled")
            require(exchange.fault != "reject_kept_reasoning", "`clear_thinking_20251015` is not supported")


def _history(
    backend: Backend, request: MessagesRequest, betas: set[str], traits: Claude
) -> tuple[list[Item], dict[str, str]]:
    """The items since the last compaction, and where in the request each thinking block stands."""
    messages = [backend.parse(raw, parse_message, f"messages.{index}") for index, raw in enumerate(request.messages)]
    require(messages[-1].role == "user" or request.compaction, "This model does not support prefill.")
    compacted = [index for index, each in enumerate(messages) if each.has_compaction]
    require(not compacted or betas & {COMPACTION, ON_DEMAND}, "A compaction block needs one of the compaction betas.")
    misplaced = ON_DEMAND in betas and compacted not in ([], [0])
    require(not misplaced, "The compaction block must come first.", "compaction_block_misplaced")
    items = [each for message in messages for each in message.items]
    history = since_summary(items)
    require(history[0].kind in ("user", "result", "summary"), "messages: the first message must use the `user` role")
    waiting: set[str] = set()
    for each in history:
        if each.kind == "result":
            require(each.call_id in waiting, f"unexpected `tool_use_id` found in `tool_result` blocks: {each.call_id}")
            waiting.remove(each.call_id)
        elif each.kind == "call":
            waiting.add(each.call_id)
        elif waiting and each.kind != "text":
            break
    require(not waiting, f"`tool_use` ids were found without `tool_result` blocks immediately after: {sorted(waiting)}")
    calls = [each.call_id for each in items if each.kind == "call"]
    require(len(set(calls)) == len(calls), "`tool_use` ids must be unique")
    images = [png for each in items for png in each.turn.pictures]
    require(len(images) <= traits.max_pictures, f"Too much media: {len(images)} images > {traits.max_pictures}")
    too_large = len(images) > 20 and any(max(pictures.size(png)) > 2000 for png in images)
    require(not too_large, "An image dimension exceeds max allowed size for many-image requests: 2000 pixels")
    paths = {
        each.id: f"messages.{index}.content.{block}"
        for index, message in enumerate(messages)
        for block, each in zip(message.blocks, message.items, strict=True)
        if each.secret
    }
    return history, paths


def _check_binding(
    history: Sequence[Item], paths: dict[str, str], prefix: int, traits: Claude, drop: bool
) -> tuple[list[Item], list[Json]]:
    """Thinking may be removed from the start or the end; any other edit breaks every block after it."""
    kept: list[Item] = []
    dropped: list[Json] = []
    previous = ""
    for each in history:
        if each.secret is None:
            prefix = extend(prefix, each) if traits.binds else prefix
            kept.append(each)
        elif each.secret.family != traits.family or drop:
            dropped.append({"type": "thinking_dropped", "path": paths[each.id], "reason": "model_binding_mismatch"})
        else:
            fits = not traits.binds or (each.secret.prefix == prefix and previous in ("", each.secret.previous))
            require(fits, f"{paths[each.id]}: this `thinking` block is bound to a different conversation.")
            kept.append(each)
        previous = each.id or previous
    return kept, dropped


def _clear_thinking(
    items: list[Item], edits: Sequence[Compact | ClearThinking], traits: Claude, fault: Fault | None
) -> tuple[list[Item], list[Json]]:
    if fault == "current_turn":
        turns = sum(any(each.secret for each in group) for _, group in groupby(items, lambda each: each.kind == "user"))
        tokens = sum(each.tokens for each in items if each.secret)
        edit = {"type": "clear_thinking_20251015", "cleared_thinking_turns": turns, "cleared_input_tokens": tokens}
        return [each for each in items if not each.secret], [edit] if turns else []
    if traits.keeps_thinking or any(isinstance(edit, ClearThinking) for edit in edits):
        return items, []
    start = turn_start(items)  # older models strip it, and do not say so
    return [each for index, each in enumerate(items) if index >= start or not each.secret], []


def _bill(
    backend: Backend, request: MessagesRequest, traits: Claude, key: int, fixed: int, items: Sequence[Item]
) -> Bill:
    marks: list[tuple[int, str]] = [(0, tool.cache_control.ttl) for tool in request.tools if tool.cache_control]
    marks += [(index + 1, each.breakpoint) for index, each in enumerate(items) if each.breakpoint]
    marks += [(len(items), request.cache_control.ttl)] if request.cache_control else []
    ends, ttls = [end for end, _ in marks], [ttl for _, ttl in marks]
    require(len(set(ends)) <= 4, f"A maximum of 4 blocks with cache_control may be provided. Found {len(ends)}.")
    require(ttls == sorted(ttls), "a ttl='1h' cache_control block must not come after a ttl='5m' one")
    read, written = use_cache(backend.cache, key, fixed, items, ends, traits.min_cache, 20)
    tokens = fixed + sum(each.tokens for each in items)
    return Bill(tokens - read - written, read, written, long_ttl=ttls[-1:] == ["1h"])


def _usage(bill: Bill) -> Json:
    long = bill.cache_write * bill.long_ttl
    return {
        "input_tokens": bill.uncached,
        "cache_read_input_tokens": bill.cache_read,
        "cache_creation_input_tokens": bill.cache_write,
        "cache_creation": {"ephemeral_1h_input_tokens": long, "ephemeral_5m_input_tokens": bill.cache_write - long},
        "output_tokens": bill.output,
    }


def _output(answer: Answer, name: str, secret: Secret | None, exchange: Exchange) -> Iterator[Json]:
    if exchange.fault in ("blocked", "empty"):
        return
    if secret:
        yield {"type": "thinking", "thinking": secret.shown, "signature": secret.seal()}
    if answer.text:
        yield {"type": "text", "text": answer.text}
    for index, call in enumerate(answer.calls):
        yield {"type": "tool_use", "id": f"toolu_{index}{name}", "name": call.name, "input": dict(call.arguments)}


def _reply(message: Json, stream: bool, fault: Fault | None) -> Reply:
    if not stream:
        return Reply(message, None, [])
    late = {key: message[key] for key in ("context_management",) if key in message}
    usage = message["usage"]
    early_usage = {key: value for key, value in usage.items() if key not in ("iterations", "output_tokens_details")}
    opening = {key: value for key, value in message.items() if key not in late}
    opening |= dict.fromkeys(STOP_FIELDS) | {"content": [], "usage": early_usage | {"output_tokens": 1}}
    events: list[Json] = [{"type": "message_start", "message": opening}, {"type": "ping"}]
    for index, block in enumerate(message["content"]):
        start, deltas = _block_events(block, fault)
        events.append({"type": "content_block_start", "index": index, "content_block": block | start})
        events += ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        events.append({"type": "content_block_stop", "index": index})
    if fault in EARLY_ERRORS:
        return Reply(message, events[:2], [error_body(Rejected(*REFUSALS[EARLY_ERRORS[fault]]))])
    if fault in ("stream_overloaded", "failed"):
        refusal = REFUSALS["server_error" if fault == "failed" else "overloaded"]
        return Reply(message, events, [error_body(Rejected(*refusal))])
    late["usage"] = {
        key: value for key, value in usage.items() if key not in ("cache_creation", "service_tier", "speed")
    }
    delta = {"type": "message_delta", "delta": {name: message[name] for name in STOP_FIELDS}}
    return Reply(message, events, [delta | late, {"type": "message_stop"}])


def _block_events(block: Json, fault: Fault | None) -> tuple[Json, list[Json]]:
    """What a block's opening event leaves blank, and the deltas that fill it in."""
    match block["type"]:
        case "text":
            return {"text": ""}, [{"type": "text_delta", "text": half} for half in halves(block["text"])]
        case "tool_use":
            parts = halves(arguments(block["input"]))
            return {"input": {}}, [{"type": "input_json_delta", "partial_json": half} for half in parts]
        case "thinking":
            deltas = [{"type": "thinking_delta", "thinking": half} for half in halves(block["thinking"])]
            signature = {"type": "signature_delta", "signature": block["signature"]}
            return {"thinking": "", "signature": ""}, [*deltas, signature]
    if "signature" in block:  # asked for, it comes whole
        return {}, []
    blank: Json = {"content": None, "encrypted_content": None}
    delta = block | {"type": "compaction_delta"}
    return blank, [delta | blank, delta] if fault == "late_compaction" else [delta]
