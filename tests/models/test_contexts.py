"""Full contexts, pictures and tools on each API."""

import io

import pytest
from PIL import Image

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Failure, Mark, Reply, ToolResult
from arcbench.offline.responder import Answer, Call
from arcbench.offline.scripted import Pure, Replies
from arcbench.offline.server import always
from kit import APIS, replay, resolve, write_params
from models.bench import MESSAGES, PLAYS, RESPONSES, Bench, played, thoughts

# A frame is about 7,000 tokens, so the eighth call passes this limit.
FILLS = {"context_limit": 50_000, "game_budget": 10}


def marks(bench):
    return [mark.name for mark in bench.events(Mark)]


def roles(request):
    return [turn.role for turn in request.prompt.turns]


def compacting(bench):
    return [at for at, request in enumerate(bench.requests) if any(bill.compaction for bill in request.bills)]


def assert_all_is_billed(bench):
    billed = sum(bill.input for bill in bench.billed), sum(bill.output for bill in bench.billed)
    assert bench.sql("SELECT input_tokens, output_tokens, compactions FROM episodes") == [(*billed, 1)]


@pytest.mark.parametrize(
    ("preset", "model"),
    [("preserved", {}), ("adapter", {}), ("adapter", {"model": "gpt-6.2-sol"}), ("compaction-only", {})],
)
def test_a_compaction_in_several_events_counts_once_and_is_replayed_whole(preset, model, tmp_path):
    brain = Replies("Let me compact this compaction. ACTION1")
    bench = played(tmp_path, RESPONSES, preset, brain, settings=FILLS, model=model, faults=always("late_compaction"))
    [at] = compacting(bench)
    summary = bench.requests[at + 1].prompt.turns[0]
    assert (summary.role, summary.text) == ("summary", brain.summarise(bench.requests[at].prompt))
    assert roles(bench.requests[at + 1]) == ["summary", "assistant", "user"]
    assert bench.requests[at + 1].prompt.system == bench.requests[0].prompt.system
    assert bool(thoughts(bench.requests[-1])) == (preset != "compaction-only")
    assert_all_is_billed(bench)


@pytest.mark.parametrize(("preset", "model"), [("preserved", {"model": "claude-opus-5-5"}), ("compaction-only", {})])
def test_claude_sees_the_newest_frame_after_a_compaction(preset, model, tmp_path):
    brain = Replies("ACTION1", "ACTION2")
    whole = played(tmp_path / "whole", MESSAGES, preset, brain, settings={"game_budget": 10}, model=model)
    bench = played(tmp_path, MESSAGES, preset, Replies("ACTION1", "ACTION2"), settings=FILLS, model=model)
    [at] = compacting(bench)
    assert (
        bench.requests[at].body["compaction"] == {"type": "summarize"} and roles(bench.requests[at])[-1] == "assistant"
    )
    assert roles(bench.requests[at + 1]) == ["summary", "user"]
    frames = [request.prompt.turns[-1] for number, request in enumerate(bench.requests) if number != at]
    assert frames == [request.prompt.turns[-1] for request in whole.requests]
    assert bool(thoughts(bench.requests[-1])) == (preset == "preserved")
    assert bench.sql("SELECT treatment FROM scores WHERE harness = 'h'") == [("verified",)]
    assert bench.sql("SELECT tokens_compaction FROM costs") == [(bench.billed[at].input + bench.billed[at].output,)]
    assert_all_is_billed(bench)
    assert replay(bench.log) == "budget"


@pytest.mark.parametrize(
    ("api", "model"),
    [
        (RESPONSES, {}),
        (RESPONSES, {"chain": False}),
        (RESPONSES, {"model": "gpt-6.2-sol", "max_output_tokens": 500}),
        (MESSAGES, {"model": "claude-opus-5-5"}),
    ],
)
def test_a_tool_loop_is_compacted_on_request_and_its_last_result_is_shown_again(api, model, tmp_path):
    settings = {"context_limit": 2_000, "game_budget": 16, "frames": 1}
    bench = played(tmp_path, api, "vista-3", Replies(PLAYS[0]), settings=settings, model=model)
    assert len(bench.actions) == 16 and not bench.refused and marks(bench) == ["compaction"] * len(compacting(bench))
    assert len(compacting(bench)) > 1
    for at in compacting(bench):
        result, (summary, shown) = bench.requests[at].prompt.turns[-1], bench.requests[at + 1].prompt.turns
        assert (result.role, summary.role, shown.pictures) == ("tool", "summary", result.pictures)
        assert result.text in shown.text
    assert replay(bench.log) == "budget"


def test_a_compaction_that_stays_null_is_billed_and_the_model_summarises_this_once(tmp_path):
    def first_fails(number):
        return "null_compaction" if not compacting(bench) else None

    with Bench(tmp_path, MESSAGES, settings={"context_limit": 20_000}, faults=first_fails) as bench:
        bench.play()
    assert marks(bench)[:2] == ["summary", "compaction"]
    assert bench.sql("SELECT output_tokens FROM episodes") == [(sum(bill.output for bill in bench.billed),)]


def test_a_compaction_with_no_answer_does_not_use_a_try(tmp_path):
    def first_is_bare(number):
        return "compaction_only" if not compacting(bench) else None

    with Bench(tmp_path, RESPONSES, settings=FILLS | {"tries": 1}, faults=first_is_bare) as bench:
        bench.play()
    assert (len(bench.actions), len(bench.events(Failure))) == (10, 1)
    assert_all_is_billed(bench)


def test_a_chain_lost_after_a_compaction_is_rebuilt_from_it(tmp_path):
    clean = played(tmp_path / "clean", RESPONSES, settings=FILLS)
    bench = played(tmp_path, RESPONSES, settings=FILLS, faults={10: "forget_chain"})
    assert [item["type"] for item in bench.requests[-1].body["input"][:3]] == ["reasoning", "message", "compaction"]
    assert bench.requests[-1].prompt == clean.requests[-1].prompt


@pytest.mark.parametrize(
    ("api", "fault"), [(RESPONSES, "no_on_demand"), (MESSAGES, "no_on_demand"), (MESSAGES, "no_compaction")]
)
def test_a_server_that_cannot_compact_on_request_is_asked_once_and_the_model_summarises(api, fault, tmp_path):
    brain = Pure(lambda prompt: "So far, north." if "Summarise" in prompt.turns[-1].text else PLAYS[0])
    settings = {"context_limit": 2_000, "game_budget": 16, "frames": 1}
    bench = played(tmp_path, api, "vista-3", brain, settings=settings, faults=always(fault))
    assert len(bench.actions) == 16 and set(marks(bench)) == {"summary"} and len(marks(bench)) > 1
    assert [reply.purpose for reply in bench.events(Reply)].count("compaction") == 1
    assert replay(bench.log) == "budget"


@pytest.mark.parametrize("api", APIS)
def test_the_model_summarises_where_the_server_cannot(api, tmp_path):
    bench = played(tmp_path, api, settings={"context_limit": 30_000}, model={"compaction": "summary"})
    assert set(marks(bench)) == {"summary"} and len(bench.actions) == 6
    assert all(bill.input < 30_000 for bill in bench.billed)
    assert bench.requests[-1].prompt.turns[0].text.startswith("Your summary")


def saving(prompt):
    asked = "Call save_compact_checkpoint" in prompt.turns[-1].text
    return Call("save_compact_checkpoint", {"guide": "Rules.", "working_memory": "Plan."}) if asked else PLAYS[0]


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("preset", "mark"), [("official", "truncation"), ("preserved", "summary"), ("vista", "handoff")]
)
def test_an_overflow_shrinks_the_context_and_uses_no_try(api, preset, mark, tmp_path):
    brain = Pure(saving) if preset == "vista" else None
    bench = played(tmp_path, api, preset, brain, faults={6: "overflow"}, settings={"tries": 1})
    assert [reply.usage for reply in bench.events(Reply) if reply.stop == "overflow"] == [()]
    assert marks(bench)[0] == mark and len(bench.actions) == 6 and not bench.refused
    assert bench.requests[6].raw != bench.requests[5].raw
    assert replay(bench.log) == "budget"


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("preset", ["official", "preserved"])
def test_a_small_window_is_played_in_and_one_too_small_is_no_outcome(api, preset, tmp_path):
    assert len(played(tmp_path, api, preset, context_window=20_000).actions) == 6
    with pytest.raises(ArcbenchError, match="too small for even one turn"):
        played(tmp_path / "tiny", api, preset, context_window=1_000)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("preset", ["official", "preserved", "vista"])
def test_a_server_that_is_mended_after_overflows_gets_the_whole_context(api, preset, tmp_path):
    clean = played(tmp_path / "clean", api, preset)
    with Bench(tmp_path, api, preset, faults=always("overflow", 6)) as bench:
        for _ in range(2):
            calls = bench.calls
            with pytest.raises(ArcbenchError, match="too small for even one turn"):
                bench.play()
            assert bench.calls > calls
        bench.faults = None
        bench.play()
    assert (bench.actions, marks(bench), len(bench.billed)) == (clean.actions, [], len(clean.billed))
    assert replay(bench.log) == "budget"


def test_the_advice_for_a_small_window_names_only_what_is_not_set_already(tmp_path):
    with pytest.raises(ArcbenchError, match=r"larger window and run again\.$"):
        played(tmp_path, MESSAGES, settings={"frames": 1, "observation": "hex"}, context_window=100)
    with pytest.raises(ArcbenchError, match=r"less with `observation: hex`\.$"):
        played(tmp_path, MESSAGES, settings={"frames": 1}, context_window=100)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("preset", ["vista-1", "vista"])
def test_no_request_has_more_than_max_pictures(api, preset, tmp_path):
    brain = Pure(saving) if preset == "vista" else None
    bench = played(tmp_path, api, preset, brain, model={"max_pictures": 5}, settings={"game_budget": 12, "frames": 1})
    assert len(bench.actions) == 12
    assert 4 <= max(sum(len(turn.pictures) for turn in request.prompt.turns) for request in bench.requests) <= 5


def test_azure_takes_50_pictures_and_only_keys_with_pictures_hold_that(tmp_path):
    model = {"api": RESPONSES, "model": "gpt-5.6-sol", "base_url": "https://lab.openai.azure.com/openai/v1"}
    choice = write_params(tmp_path, model).plan.models["m"]
    assert [choice.spec(resolve(preset)).max_pictures for preset in ("vista", "official")] == [50, None]


@pytest.mark.parametrize(("model", "writes"), [("gpt-5.6-sol", True), ("gpt-5.5", False)])
def test_a_rolling_window_stops_paying_for_cache_writes_once_it_rolls(model, writes, tmp_path):
    bench = played(tmp_path, RESPONSES, "official", model={"model": model}, settings={"context_limit": 40_000})
    assert marks(bench) == ["truncation"] * 3 and bench.billed[2].cache_read
    assert [bool(bill.cache_write) for bill in bench.billed] == [writes] * 3 + [False] * 3
    assert ["prompt_cache_options" in request.body for request in bench.requests] == [False] * 3 + [writes] * 3


@pytest.mark.parametrize("api", APIS)
def test_pictures_and_several_tool_calls_in_one_reply(api, tmp_path):
    calls = [Call("write_guide", {"content": 'Keys "move" → ✓'}), Call("no_such_tool", {}), PLAYS[0]]
    bench = played(tmp_path, api, "vista", Replies(Answer("Three calls.", "Hm.", calls)), settings={"game_budget": 2})
    assert [(tool.name, tool.is_error) for tool in bench.events(ToolResult)][:3] == [
        (call.name, call.name == "no_such_tool") for call in calls
    ]
    prompt = bench.requests[-1].prompt
    assert {"play", "inspect", "write_guide"} <= prompt.tools.keys()
    assert list(prompt.turns[1].calls) == calls
    assert roles(bench.requests[-1])[:5] == ["user", "assistant", "tool", "tool", "tool"]
    assert [Image.open(io.BytesIO(png)).size for turn in prompt.turns for png in turn.pictures] == [(512, 512)] * 2


@pytest.mark.parametrize("api", APIS)
def test_a_growing_history_is_read_from_the_cache(api, tmp_path):
    *_, before, last = played(tmp_path, api).billed
    assert last.cache_read == before.input
