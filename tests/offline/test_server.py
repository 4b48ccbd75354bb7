"""The stand-in through the SDKs' own typed methods: it refuses what the services refuse, and answers in their types."""

import base64
import io

import anthropic
import openai
import pytest
from PIL import Image

from arcbench.offline.responder import Answer, Call
from arcbench.offline.scripted import Replies
from arcbench.offline.server import StandIn

USER = {"role": "user", "content": "Go."}
LONG = {"role": "user", "content": "1, " * 40_000}
SCHEMA = {"type": "object", "properties": {"x": {"type": "integer"}}}
ANSWER = Answer("I look.", "Some thought.", [Call("look", {"x": 1})])
BINDING, COMPACTION = "thinking-binding-controls-2026-08-01", "compact-2026-01-12"


def compact(tokens=50_000):
    return {"edits": [{"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": tokens}}]}


def without(item, name):
    return {field: value for field, value in item.items() if field != name}


def picture(side):
    Image.new("1", (side, side)).save(file := io.BytesIO(), "PNG")
    data = base64.b64encode(file.getvalue()).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


@pytest.fixture(scope="module")
def server():
    with StandIn(Replies(ANSWER), record=True) as server:
        yield server


@pytest.fixture(scope="module")
def gpt(server):
    # With strict validation the SDK checks every event against its own types.
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="k", _strict_response_validation=True) as client:
        yield client


@pytest.fixture(scope="module")
def claude(server):
    with anthropic.Anthropic(base_url=server.url, api_key="k", _strict_response_validation=True, timeout=60) as client:
        yield client


def respond(gpt, **body):
    return gpt.responses.create(model="gpt-5.6-sol", input=[USER], store=False, extra_body=body)


def message(claude, betas=(), **body):
    usual = {"model": "claude-opus-5-5", "max_tokens": 1000, "messages": [USER]}
    return claude.beta.messages.create(**usual, betas=list(betas), extra_body=body)


@pytest.fixture(params=[None, "incomplete", "refusal", "empty_summary", "late_compaction", "null_compaction"])
def fault(request, server):
    server.faults = lambda number: request.param
    yield request.param
    server.faults = None


def test_responses_events_have_the_sdks_types(gpt, fault):
    body = {"model": "gpt-5.6-sol", "input": [LONG], "reasoning": {"summary": "auto"}}
    body["context_management"] = [{"type": "compaction", "compact_threshold": 1000}]
    *_, last = gpt.responses.create(**body, stream=True)
    assert last.response.output == gpt.responses.create(**body).output
    kinds = [item.type for item in last.response.output]
    assert (kinds[0], kinds[-1]) == ("reasoning", "reasoning" if fault == "incomplete" else "compaction")


def test_messages_events_have_the_sdks_types_and_add_up(claude, fault):
    body = {"model": "claude-opus-5-5", "max_tokens": 1000, "messages": [LONG], "betas": [BINDING, COMPACTION]}
    body |= {"context_management": compact(), "thinking": {"type": "adaptive", "display": "summarized"}}
    with claude.beta.messages.stream(**body) as stream:
        streamed = stream.get_final_message()
    whole = claude.beta.messages.create(**body)
    assert [block.to_dict(exclude_none=True) for block in streamed.content] == [
        block.to_dict(exclude_none=True) for block in whole.content
    ]
    assert [each.type for each in streamed.usage.iterations] == ["compaction", "message"]


def test_chat_chunks_have_the_sdks_types(gpt, fault):
    body = {"model": "glm", "messages": [USER]}
    *_, finish, last = gpt.chat.completions.create(**body, stream=True, stream_options={"include_usage": True})
    whole = gpt.chat.completions.create(**body)
    assert (finish.choices[0].finish_reason, last.usage) == (whole.choices[0].finish_reason, whole.usage)


REPLAYS = {
    "status": lambda thought, rest: [thought | {"status": "completed"}, *rest],
    "summary": lambda thought, rest: [without(thought, "summary"), *rest],
    "length >= 1": lambda thought, rest: [thought | {"id": ""}, *rest],
    "length <= 0": lambda thought, rest: [thought | {"content": [{"type": "reasoning_text", "text": "a"}]}, *rest],
    "Duplicate": lambda thought, rest: [thought, rest[0], *rest],
    "following item": lambda thought, rest: [thought, USER],
    "required 'reasoning' item": lambda thought, rest: rest,
    "could not be verified": lambda thought, rest: [thought | {"encrypted_content": "AAAA"}, *rest],
    "404": lambda thought, rest: [without(thought, "encrypted_content"), *rest],
    "No tool output": lambda thought, rest: [thought, *rest[:2], USER],
    "No tool call": lambda thought, rest: [thought, rest[0], rest[2]],
}


def replayed(gpt, **body):
    thought, *rest = (item.to_dict() for item in respond(gpt, **body).output)
    output = {"type": "function_call_output", "call_id": rest[1]["call_id"], "output": "Seen."}
    return without(thought, "status"), [*rest, output]


@pytest.mark.parametrize("said", REPLAYS)
def test_responses_refuses_a_wrong_replay(gpt, said):
    thought, rest = replayed(gpt)
    assert respond(gpt, input=[USER, thought, *rest]).input_transformations == []
    with pytest.raises(openai.APIStatusError, match=said):
        respond(gpt, input=[USER, *REPLAYS[said](thought, rest)])


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"previous_response_id": "resp_gone"}, "resp_gone. not found"),
        ({"model": "gpt-5.2", "reasoning": {"context": "all_turns"}}, "all_turns"),
        ({"model": "gpt-5.5", "reasoning": {"effort": "max"}}, "'max'"),
        ({"top_p": 1}, "top_p"),
        ({"context_management": [{"type": "compaction", "compact_threshold": 999}]}, ">= 1000"),
        ({"max_tokens": 100}, "unknown field"),
        ({"tools": [{"type": "function", "name": "a", "parameters": SCHEMA, "strict": True}]}, "strict"),
    ],
)
def test_responses_refuses_a_wrong_setting(gpt, body, said):
    with pytest.raises(openai.BadRequestError, match=said):
        respond(gpt, **body)


@pytest.mark.parametrize(
    ("first", "second", "opening", "reason"),
    [
        ("gpt-5.5", "gpt-5.5", USER, "turn_boundary"),
        ("gpt-5.5", "gpt-5.6-sol", USER, "model_mismatch"),
        ("gpt-6.2-sol", "gpt-6.2-sol", USER | {"content": "Edited."}, "prefix_mismatch"),
    ],
)
def test_responses_withholds_reasoning_with_no_error(gpt, server, first, second, opening, reason):
    thought, rest = replayed(gpt, model=first)
    response = respond(gpt, model=second, input=[opening, thought, *rest, USER])
    assert [change.reason for change in response.input_transformations] == [reason]
    assert not any(turn.reasoning for turn in server.requests[-1].prompt.turns)


def history(blocks, opening=USER, before=()):
    result = {"type": "tool_result", "tool_use_id": blocks[-1].get("id", "none"), "content": "Seen."}
    return [opening, {"role": "assistant", "content": blocks}, {"role": "user", "content": [*before, result]}]


HISTORIES = {
    "cannot be modified": lambda blocks: history([blocks[0] | {"thinking": "Other."}, *blocks[1:]]),
    "Invalid `signature`": lambda blocks: history([blocks[0] | {"signature": "AAAA"}, *blocks[1:]]),
    "different conversation": lambda blocks: history(blocks, USER | {"content": "Edited."}),
    "must come first": lambda blocks: history(blocks, before=[{"type": "text", "text": "First."}]),
    "without `tool_result`": lambda blocks: [*history(blocks)[:2], USER],
    "unexpected `tool_use_id`": lambda blocks: history(blocks[:2]),
    "final block": lambda blocks: [*history(blocks[:1])[:2], USER],
    "prefill": lambda blocks: history(blocks[:2])[:2],
    "matching regex": lambda blocks: history([blocks[0], {"type": "text", "text": "\n"}, blocks[2]]),
}


@pytest.mark.parametrize("said", HISTORIES)
def test_messages_refuses_a_wrong_history(claude, said):
    blocks = [block.to_dict() for block in message(claude).content]
    assert message(claude, [BINDING], messages=history(blocks)).input_transformations == []
    with pytest.raises(anthropic.BadRequestError, match=said):
        message(claude, messages=HISTORIES[said](blocks))


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"temperature": 1}, "temperature"),
        ({"thinking": {"type": "disabled"}}, "cannot be disabled"),
        ({"thinking": {"type": "adaptive", "block_binding": {}}}, "block_binding"),
        ({"output_config": {"effort": "minimal"}}, "minimal"),
        ({"context_management": compact()}, "requires the beta"),
        ({"context_management": compact(49_999), "betas": [COMPACTION]}, ">= 50000"),
        ({"context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": {"value": 1}}]}}, "keep"),
        ({"betas": ["no-such-beta"]}, "no-such-beta"),
        ({"tool_choice": {"type": "any"}}, "forced tool use"),
        ({"system": [{"type": "text", "text": "a", "cache_control": {"type": "ephemeral"}}] * 5}, "maximum of 4"),
        ({"messages": [USER | {"content": [picture(8)] * 601}]}, "Too much media"),
        ({"messages": [USER | {"content": [picture(2001), *[picture(8)] * 20]}]}, "2000 pixels"),
    ],
)
def test_messages_refuses_a_wrong_setting(claude, body, said):
    with pytest.raises(anthropic.BadRequestError, match=said):
        message(claude, **body)


def test_messages_caches_only_when_asked(claude):
    def reads(**body):
        return [message(claude, messages=[LONG], **body).usage.cache_read_input_tokens for _ in range(2)]

    assert (reads(), reads(cache_control={"type": "ephemeral"})) == ([0, 0], [0, 70_000])


TOOLS = [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}]
SAID = {"role": "assistant", "content": "Hello."}


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"model": "gpt-5.6-sol", "tools": TOOLS}, "/v1/responses"),
        ({"model": "gpt-5.6-sol", "messages": [USER, SAID | {"reasoning_content": "Hm."}, USER]}, "unsupported"),
        ({"model": "deepseek-v4", "tools": TOOLS, "messages": [USER, SAID, USER]}, "must be passed back"),
        ({"messages": [USER, {"role": "tool", "tool_call_id": "a", "content": "Seen."}]}, "No tool call"),
        ({"messages": [USER, {"role": "tool", "tool_call_id": "a", "content": [{"type": "image_url"}]}]}, "image_url"),
        ({"stream_options": {"include_usage": True}}, "only allowed"),
    ],
)
def test_chat_refuses(gpt, body, said):
    with pytest.raises(openai.BadRequestError, match=said):
        gpt.chat.completions.create(model="glm", messages=[USER], extra_body=body)
