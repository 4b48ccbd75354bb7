"""Whether earlier reasoning reaches the model, and what the logs and tables say of it."""

import pytest
from click.testing import CliRunner

from arcbench.cli import retry
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Failure, Reply, Request, Step
from arcbench.offline.responder import Answer
from arcbench.offline.scripted import Replies
from arcbench.offline.server import always
from kit import APIS, replay
from models.bench import CHAT, MESSAGES, RESPONSES, Bench, played, thoughts


def treatments(bench):
    return [reply.treatment for reply in bench.events(Reply) if reply.purpose == "play"]


def probes(requests):
    return sum(request.purpose == "probe" for request in requests)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("preset", ["reasoning-only", "preserved", "adapter", "vista"])
def test_kept_reasoning_reaches_the_model(api, preset, tmp_path):
    bench = played(tmp_path, api, preset)
    real = [request for request in bench.requests if request.body.get("max_tokens") != 16]
    assert thoughts(real[-1]) == [request.answer.reasoning for request in real[:-1]]
    assert treatments(bench) == ["none", *["kept"] * 5]
    assert ("previous_response_id" in real[-1].body) == (api == RESPONSES and preset in ("preserved", "vista"))
    assert replay(bench.log) == "budget"


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("preset", "settings"), [("official", {}), ("compaction-only", {}), ("vista", {"reasoning": "discarded"})]
)
def test_discarded_reasoning_does_not_even_where_the_server_would_keep_it(api, preset, settings, tmp_path):
    bench = played(tmp_path, api, preset, settings=settings, faults=always("all_turns"))
    assert all(request.answer.reasoning and not thoughts(request) for request in bench.requests)
    assert treatments(bench) == ["discarded"] * 6


@pytest.mark.parametrize(
    ("api", "options", "shown"),
    [
        *((api, {}, ("kept", "verified")) for api in APIS),
        (RESPONSES, {"faults": {3: "no_echo"}}, ("unverified", "unverified")),
        (MESSAGES, {"faults": {3: "no_echo"}}, ("unverified", "unverified")),
        (CHAT, {"faults": always("no_usage")}, ("unverified", "unverified")),
        (CHAT, {"brain": Replies("ACTION1", Answer("ACTION2")), "chat_replay": "render"}, ("kept", "verified")),
        (CHAT, {"brain": Replies(Answer("ACTION2"))}, ("none", "unverified")),  # a model that does not reason
    ],
)
def test_the_tables_say_verified_only_on_evidence(api, options, shown, tmp_path):
    with Bench(tmp_path, api, **options) as bench:
        bench.play().play("base")
    query = "SELECT e.harness, e.treatment, c.treatment FROM episodes e, comparisons c ORDER BY 1"
    assert bench.sql(query) == [("base", "discarded", shown[1]), ("h", *shown)]


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("fault", ["reject_kept_reasoning", "current_turn", "reasoning_removed"])
def test_reasoning_that_is_not_kept_stops_the_episode(api, fault, tmp_path):
    with Bench(tmp_path, api, faults=always(fault, 2)) as bench, pytest.raises(ArcbenchError):
        bench.play()
    assert len(bench.journalled(Step)) == 2  # no action came of it
    assert [each.failure for each in bench.journalled(Failure)] == ["invalid" if "reject" in fault else "rejected"]
    assert "kept" not in [reply.treatment for reply in bench.journalled(Reply)]
    assert not list(tmp_path.rglob("*.parquet"))


def test_a_server_that_links_requests_stops_a_harness_that_discards(tmp_path):
    with Bench(tmp_path, RESPONSES, "official", faults={2: "linked"}) as bench:  # noqa: SIM117
        with pytest.raises(ArcbenchError, match="linked this request"):
            bench.play()


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("reasoning", ["", "Hm."])
def test_reasoning_in_the_visible_text_is_rejected(api, reasoning, tmp_path):
    brain = Replies(Answer("<think>Hm.</think> ACTION1", reasoning))
    with Bench(tmp_path, api, "official", brain) as bench, pytest.raises(ArcbenchError, match="reasoning parser"):
        bench.play()
    assert bench.calls == 1


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning", "reasoning_details"])
def test_reasoning_goes_back_in_the_field_it_came_in(field, tmp_path):
    bench = played(tmp_path, CHAT, chat_field=field)
    assert len(thoughts(bench.requests[-1])) == 5
    assert probes(bench.events(Request)) == 2


def test_a_field_that_the_server_ignores_is_noticed_and_can_be_named(tmp_path):
    with Bench(tmp_path, CHAT, chat_field="reasoning", model={"reasoning_fields": ["reasoning_content"]}) as bench:  # noqa: SIM117
        with pytest.raises(ArcbenchError, match=r"did not grow.*reasoning_fields"):
            bench.play()
    both = {"reasoning_fields": ["reasoning_content", "reasoning"]}
    assert treatments(played(tmp_path, CHAT, chat_field="reasoning", model=both))[-1] == "kept"


def test_deepseek_keeps_reasoning_only_with_tools(tmp_path):
    model = {"model": "deepseek-v4", "free": True}
    assert treatments(played(tmp_path, CHAT, "vista", model=model))[-1] == "kept"
    with pytest.raises(ArcbenchError, match="did not grow"):
        played(tmp_path, CHAT, model=model)


def test_a_server_that_counts_no_tokens_is_probed_once(tmp_path):
    assert probes(played(tmp_path, CHAT, faults=always("no_usage")).events(Request)) == 2


@pytest.mark.parametrize("stop", [3, 4, 5])
def test_a_resume_does_not_buy_a_probe_again(stop, tmp_path):
    with Bench(tmp_path, CHAT, faults={stop: "quota"}) as bench:
        with pytest.raises(ArcbenchError):
            bench.play()
        bench.play()
    assert probes(bench.events(Reply)) == 2
    assert treatments(bench)[-1] == "kept"


@pytest.mark.parametrize(
    ("api", "fault", "said"),
    [
        (RESPONSES, "policy", "policy"),
        (MESSAGES, "policy", "policy"),
        (RESPONSES, "current_turn", "current_turn"),
        (CHAT, "reasoning_removed", "did not grow"),
        *((api, "other_model", "the served model changed") for api in APIS),
    ],
)
def test_a_rejection_is_not_tried_again_until_the_user_asks(api, fault, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Bench(tmp_path, api, faults=always(fault, 2)) as bench:
        with pytest.raises(ArcbenchError, match=f"{said}.*arcbench retry {bench.key}"):
            bench.play()
        calls, bench.faults = bench.calls, None
        with pytest.raises(ArcbenchError, match=said):
            bench.play()
        assert bench.calls == calls
        assert CliRunner().invoke(retry.command, [bench.key]).exit_code == 0
        bench.play()
    assert treatments(bench) == ["none", *["kept"] * 5]
    # A reply that could not be used was still paid for.
    billed = sum(bill.output for bill in bench.billed)
    assert bench.sql("SELECT output_tokens, unmetered_calls FROM episodes") == [(billed, 0)]


def test_a_change_of_model_is_noticed_across_a_resume(tmp_path):
    with Bench(tmp_path, RESPONSES, faults={3: "quota", 4: "other_model"}) as bench:
        for said in ("quota", r"from gpt-5.6-sol to gpt-5.6-sol-next"):
            with pytest.raises(ArcbenchError, match=said):
                bench.play()
