"""What is sent for a model's settings, and what is made of answers that only some servers give."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from arcbench.core.conversation import Conversation, Input, Output
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Failure, Reply, ToolCall
from arcbench.core.spec import ModelSpec
from arcbench.offline.server import exchange
from arcbench.providers.apis import provider
from arcbench.providers.connection import Connection
from arcbench.providers.failures import CallFailed, api_error
from kit import APIS
from models.bench import CHAT, MESSAGES, RESPONSES, Bench, played

ONE_ACTION = {"game_budget": 1}
TOO_MUCH = [
    "Exceeded maximum number of images (50) allowed in the request.",
    "At most 5 image(s) may be provided in one request.",
    "Too many images in request: 11 images provided, but the model supports a maximum of 10 images.",
    "Too much media: 0 document pages + 107 images > 100",
    "Request contains 52 images, exceeding the maximum of 50 allowed per request",
    "The input (70000 tokens) is longer than the model's context length (65536 tokens).",
    "Input is too long for requested model.",
    "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
    "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
    "Please reduce the length of the messages or completion.",
    "prompt token count of 140000 exceeds the limit of 128000",
    "invalid params, context window exceeds limit",
    "Your request exceeded model token limit: 262144",
    "Prompt exceeds max length",
    "The number of tokens to keep from the initial prompt is greater than the context length",
]


class Canned(Bench):
    """Streams these events or, given a dict, answers with it whole."""

    def __init__(self, folder, api, answer):
        super().__init__(folder, api, "official")
        self.answer = answer

    def exchange(self, path, headers, raw):
        self.requests.append(request := exchange.Exchange(0, path, headers, raw))
        streams = isinstance(self.answer, list)
        return request, exchange.Reply({} if streams else self.answer, self.answer if streams else None, [])


def reply_to(folder, api, events, **conversation):
    """The reply, and the body of the request that follows it."""
    turns = [Input(["Go."])]
    with Canned(folder, api, events) as server:
        url = server.url if api == MESSAGES else f"{server.url}/v1"
        with closing(provider(api)(ModelSpec(api=api, model="local", wire=api), "default", Connection(url))) as model:
            reply = model.reply(Conversation("Play.", turns, keep_reasoning=True, **conversation))
            model.reply(Conversation("Play.", [*turns, Output(reply), *turns], keep_reasoning=True))
    return reply, server.requests[-1].body


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def completed(*output, **more):
    return [{"type": "response.completed", "response": {"id": "r", "status": "completed", "output": output} | more}]


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (429, {"type": "insufficient_quota", "code": None}, "account"),
        (429, {"type": "tokens", "code": "project_spend_limit_exceeded"}, "account"),
        (429, {"type": "rate_limit_error", "details": {"error_code": "contract_spend_limit_reached"}}, "account"),
        (429, {"type": "rate_limit_error", "details": {"error_code": "ramp_limit_exceeded"}}, "transient"),
        (429, {"code": "slow_down"}, "transient"),
        (
            400,
            {"type": "invalid_request_error", "message": "You have reached your specified API usage limits."},
            "account",
        ),
        (400, {"type": "invalid_request_error", "message": "Your credit balance is too low"}, "account"),
        (402, "Payment required", "account"),
        (403, {"type": "permission_error"}, "account"),
        (403, {"code": "misalignment_policy_violation"}, "rejected"),
        (404, {"code": "model_not_found"}, "invalid"),
        (400, {"code": 400, "type": "exceed_context_size_error"}, "overflow"),
        (400, {"message": "This model's maximum context length is 8192 tokens."}, "overflow"),
        (413, {"type": "request_too_large"}, "overflow"),
        (413, {"code": "rate_limit_exceeded"}, "transient"),
        (
            500,
            {"type": "server_error", "message": "image input is not supported - hint: provide the mmproj"},
            "invalid",
        ),
        *((400, {"message": words}, "overflow") for words in TOO_MUCH),
        (400, {"message": "Provider returned error", "metadata": {"raw": TOO_MUCH[0]}}, "overflow"),
        (400, {"message": "max_tokens is too large: 128000. This model supports at most 16384."}, "invalid"),
        (400, {"message": "Image dimensions exceed max allowed size: 8000 pixels"}, "invalid"),
        (429, {"message": "Too many input tokens, please wait before trying again."}, "transient"),
        (400, {"code": "content_filter"}, "rejected"),
        (502, "<html>Bad gateway</html>", "transient"),
        (504, {"type": "timeout_error"}, "transient"),
        (None, {"type": "overloaded_error"}, "transient"),
        (None, {"type": "invalid_request_error", "code": "rate_limit_exceeded"}, "transient"),
        (None, {"type": "invalid_request_error", "code": "context_length_exceeded"}, "overflow"),
        (None, {"code": "bio_policy"}, "rejected"),
        (None, {"code": "image_content_policy_violation"}, "rejected"),
        (None, {"code": "invalid_prompt"}, "rejected"),
        (None, {"code": "image_too_large"}, "invalid"),
        (None, {"code": 402}, "account"),
        (None, {"code": 400}, "invalid"),
        (None, {"code": 502}, "transient"),
        (None, None, "transient"),
    ],
)
def test_what_an_error_means(status, error, kind):
    failure = api_error(status, {"error": error}, began=status is None).failure
    assert failure.failure == kind
    assert (failure.usage == ()) == (status is not None and status < 500)  # surely not billed


def test_retry_after_in_each_form():
    def wait(value, name="retry-after"):
        return api_error(429, {}, {name: value}).retry_after

    assert (wait("1.5"), wait("250", "retry-after-ms")) == (1.5, 0.25)
    assert 500 < wait(format_datetime(datetime.now(UTC) + timedelta(seconds=600))) <= 600
    assert wait("nan") == wait("-1") == wait("soon") == wait("Wed, 21 Oct 2015 07:28:00 GMT") == 0


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("Please try again in 11.054s. Visit", 11.054),
        ("Please try again in 1m26.4s.", 86.4),
        ("Try again in 820ms.", 0.82),
        ("Please retry after 20 seconds.", 20),
        ("Try again in a while.", 0),
    ],
)
def test_a_wait_that_is_asked_for_in_words(words, seconds):
    error = api_error(None, {"code": "rate_limit_exceeded", "message": f"Rate limit reached. {words}"})
    assert (error.retry_after, error.failure.usage) == (pytest.approx(seconds), ())


def test_a_flat_error_event_is_an_error(tmp_path):
    with pytest.raises(CallFailed) as raised:
        reply_to(tmp_path, RESPONSES, [{"type": "error", "code": "insufficient_quota", "message": "No money."}])
    assert raised.value.failure.failure == "account"


@pytest.mark.parametrize(
    ("api", "answer", "said"),
    [
        *((api, {"choices": []}, "not a stream of events") for api in APIS),
        (CHAT, {"error": {"code": 402, "message": "Out of credit"}}, "Out of credit.*quota"),
        (CHAT, [chunk("stop", content=[{"text": "ACTION1"}])], "not in this API's format"),
        (CHAT, [chunk("tool_calls", tool_calls=[{"index": 0}])], "API's format"),
        (RESPONSES, completed({"type": "message"}), "not in this API's format"),
    ],
)
def test_an_answer_in_another_format_is_bought_once_and_named(api, answer, said, tmp_path):
    with Canned(tmp_path, api, answer) as server, pytest.raises(ArcbenchError, match=said):
        server.play()
    assert len(server.requests) == len(server.journalled(Failure)) == 1


def test_a_response_that_met_its_limit_is_cut_though_it_says_completed(tmp_path):
    events = completed(usage={"input_tokens": 9, "output_tokens": 20})
    assert [reply_to(tmp_path, RESPONSES, events, max_output_tokens=most)[0].stop for most in (20, 21)] == [
        "cut",
        "done",
    ]


@pytest.mark.parametrize(("model", "kind"), [("gpt-5.6-sol", None), ("local", "message")])
def test_messages_name_their_type_for_other_servers_than_openais(model, kind, tmp_path):
    bench = played(tmp_path, RESPONSES, "official", model={"model": model, "free": True})
    assert {item.get("type") for item in bench.requests[-1].body["input"]} == {kind}


def test_zero_usage_is_unknown_not_free(tmp_path):
    assert reply_to(tmp_path, RESPONSES, completed(usage={"input_tokens": 0, "output_tokens": 0}))[0].usage is None


def test_a_chat_tool_call_with_no_id_and_broken_arguments_can_be_replayed(tmp_path):
    call = {"index": 0, "function": {"name": "play", "arguments": '{"action": '}}
    reply, body = reply_to(tmp_path, CHAT, [chunk("tool_calls", tool_calls=[call])])
    assert reply.tool_calls == (ToolCall("call_0", "play", '{"action": '),)
    assert body["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_openrouters_signed_and_encrypted_reasoning_returns_whole(tmp_path):
    text, blob = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "xyz"}
    pieces = [text | {"text": "a"}, text | {"text": "b"}, text | {"signature": "s"}, blob]
    _, body = reply_to(tmp_path, CHAT, [*(chunk(reasoning_details=[each]) for each in pieces), chunk("stop")])
    assert body["messages"][2]["reasoning_details"] == [text | {"text": "ab", "signature": "s"}, blob]


def test_empty_and_redacted_thinking_returns_in_order_and_never_last(tmp_path):
    thinking = {"type": "thinking", "thinking": "", "signature": "s"}
    blocks = [thinking, {"type": "redacted_thinking", "data": "xyz"}, {"type": "text", "text": "ACTION1"}, thinking]
    events = [{"type": "content_block_start", "index": at, "content_block": each} for at, each in enumerate(blocks)]
    _, body = reply_to(tmp_path, MESSAGES, [*events, {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}])
    assert body["messages"][1]["content"] == blocks[:3]


def test_options_are_merged_into_the_request(tmp_path):
    def sent(api, **model):
        bench = played(tmp_path, api, model=model, settings=ONE_ACTION)
        return bench.requests[0].body, bench.requests[0].headers, bench.events(Reply)[0].usage[0].tier

    options = {"text": {"verbosity": "low"}, "reasoning": {"summary": None, "mode": "pro"}}
    body, _, tier = sent(RESPONSES, options=options, service_tier="flex")
    assert (body["text"], tier) == ({"verbosity": "low"}, "flex")
    assert body["reasoning"] == {"effort": "low", "context": "all_turns", "mode": "pro"}

    body, headers, tier = sent(MESSAGES, options={"betas": "fast-mode-2026-02-01", "speed": "fast"}, cache_ttl="5m")
    assert headers["anthropic-beta"].endswith(",fast-mode-2026-02-01") and "betas" not in body
    assert (body["output_config"], body["cache_control"]["ttl"], tier) == ({"effort": "low"}, "5m", "fast")

    body, _, _ = sent(CHAT, options={"temperature": 0, "thinking": {"clear_thinking": False}}, max_output_tokens=500)
    assert (body["temperature"], body["max_tokens"], body["reasoning_effort"]) == (0, 500, "low")
    assert body["thinking"] == {"type": "enabled", "clear_thinking": False}


@pytest.mark.parametrize("api", APIS)
def test_the_named_key_is_the_one_sent(api, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "wrong")
    with Bench(tmp_path, api, api_key="right", model={"api_key_env": "MY_KEY"}, settings=ONE_ACTION) as bench:
        with pytest.raises(ArcbenchError, match="HTTP 401"):
            bench.play()
        monkeypatch.setenv("MY_KEY", "right")
        assert len(bench.play().actions) == 1
