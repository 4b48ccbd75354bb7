"""What each kind of failed call costs: a wait, one of the model's tries, or a stop."""

import anthropic._base_client
import pytest

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import End, Failure, Reply, Step
from arcbench.core.game import Action
from arcbench.offline.responder import Answer
from arcbench.offline.scripted import Replies
from arcbench.offline.server import TRANSIENT, StandIn, always
from arcbench.runtime import caller
from kit import APIS, replay
from models.bench import CHAT, MESSAGES, PLAYS, RESPONSES, Bench, played, thoughts

ONE_ACTION = {"game_budget": 1}


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("fault", ["stream_overloaded", "cut", "closed", "stall", "failed"])
def test_an_action_in_a_broken_stream_does_not_run(api, fault, tmp_path):
    bench = played(tmp_path, api, "official", Replies("ACTION1", "ACTION2"), faults={1: fault}, settings=ONE_ACTION)
    assert bench.actions == [Action(2)]
    [failure] = bench.events(Failure)
    assert failure.failure == "transient"
    assert failure.usage != ()  # which would say that it was surely not billed


@pytest.mark.parametrize("api", APIS)
def test_a_connection_that_breaks_after_the_whole_reply_loses_nothing(api, tmp_path):
    bench = played(tmp_path, api, "official", faults=always("cut_after_end"))
    assert bench.calls == len(bench.actions) == 6
    assert all(reply.usage for reply in bench.events(Reply))


@pytest.mark.parametrize("api", APIS)
def test_passing_faults_do_not_use_the_models_tries(api, tmp_path):
    faults = [fault for fault in TRANSIENT if fault != "forget_chain"]
    bench = played(tmp_path, api, "official", faults=dict(enumerate(faults, 1)), settings=ONE_ACTION | {"tries": 1})
    assert [each.failure for each in bench.events(Failure)] == ["transient"] * len(faults)
    assert len(bench.actions) == 1


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(("fault", "stop"), [("refusal", "refusal"), ("incomplete", "cut"), ("reasoning_only", "done")])
def test_refusals_and_cut_replies_do(api, fault, stop, tmp_path):
    stop = "done" if (api, fault) == (MESSAGES, "refusal") else stop  # Claude declines in plain text
    bench = played(tmp_path, api, "official", faults=always(fault, 2))
    assert [reply.stop for reply in bench.events(Reply)] == ["done", *[stop] * 4]
    assert (len(bench.actions), bench.events(End)) == (1, [End(outcome="no_action")])


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("fault", ["quota", "bad_key", "forbidden"])
def test_a_key_or_quota_error_stops_at_once_and_resumes(api, fault, tmp_path):
    with Bench(tmp_path, api, "official", faults={3: fault}) as bench:
        with pytest.raises(ArcbenchError, match="Check the API key and the account's quota"):
            bench.play()
        assert bench.calls == 3
        bench.play()
    assert (bench.calls, len(bench.actions)) == (7, 6)


def test_an_outage_that_outlasts_the_retries_is_not_an_outcome(tmp_path):
    with Bench(tmp_path, RESPONSES, faults=always("overloaded"), model={"retries": 2}) as bench:  # noqa: SIM117
        with pytest.raises(ArcbenchError, match=r"HTTP 503.*Run again later"):
            bench.play()
    assert (bench.calls, bench.journalled(End)) == (3, [])


@pytest.mark.parametrize("api", APIS)
def test_waits_double_and_obey_retry_after(api, tmp_path, monkeypatch):
    waits, retrying = [], caller.Retrying
    monkeypatch.setattr(caller, "Retrying", lambda **rules: retrying(**rules | {"sleep": waits.append}))
    faults = {1: "rate_limit", 2: "overloaded", 3: "overloaded"}
    played(tmp_path, api, faults=faults, retry_after=777, model={"retry_wait": 10}, settings=ONE_ACTION)
    assert waits[0] == 777 and 10 <= waits[1] <= 20 <= waits[2] <= 40


@pytest.mark.parametrize("api", APIS)
def test_a_silent_stream_is_given_up_after_the_models_timeout_and_no_sooner(api, tmp_path, monkeypatch):
    monkeypatch.setattr(anthropic._base_client, "DEFAULT_STREAM_IDLE_TIMEOUT", 0.01)
    for timeout, stall, timed_out in ((0.2, 60, True), (60, 0.2, False)):
        options = {"faults": {1: "stall"}, "stall": stall, "model": {"timeout": timeout}, "settings": ONE_ACTION}
        assert ("Timeout" in played(tmp_path / str(stall), api, **options).events(Failure)[0].text) == timed_out


@pytest.mark.parametrize("model", ["gpt-5.6-sol", "gpt-6.2-sol"])
@pytest.mark.parametrize("preset", ["preserved", "vista"])
def test_a_forgotten_chain_is_rebuilt_with_its_reasoning(model, preset, tmp_path):
    clean = played(tmp_path / "clean", RESPONSES, preset, model={"model": model})
    bench = played(tmp_path, RESPONSES, preset, model={"model": model}, faults={5: "forget_chain"})
    lost, rebuilt, after = bench.requests[4:]
    assert lost.status == 400 and "previous_response_id" not in rebuilt.body and "previous_response_id" in after.body
    assert rebuilt.prompt == clean.requests[4].prompt and len(thoughts(rebuilt)) == 4
    assert bench.actions == clean.actions
    assert replay(bench.log) == "budget"


@pytest.mark.parametrize(
    ("api", "model"),
    [
        (RESPONSES, {}),
        (RESPONSES, {"chain": False}),
        (RESPONSES, {"model": "gpt-6.2-sol"}),
        (MESSAGES, {}),
        (MESSAGES, {"model": "claude-opus-5-5"}),
        (CHAT, {}),
    ],
)
@pytest.mark.parametrize("preset", ["preserved", "vista"])
def test_awkward_reasoning_and_a_resume_leave_every_request_valid(api, model, preset, tmp_path):
    faults = {1: "empty_summary", 4: "reasoning_only", 5: "incomplete", 7: "quota"}
    with Bench(tmp_path, api, preset, faults=faults, model=model) as bench:
        with pytest.raises(ArcbenchError, match=r"quota"):
            bench.play()
        bench.forget()
        bench.play()
    assert [error for error in bench.refused if "Previous response" not in error] == []
    assert len(bench.actions) == 6 and len(thoughts(bench.requests[-1])) == 5


@pytest.mark.parametrize("api", APIS)
def test_blank_text_beside_a_tool_call_is_not_sent_back_as_a_block(api, tmp_path):
    bench = played(tmp_path, api, "vista", Replies(Answer("\n\n", "Hm.", PLAYS[:1])))
    assert (bench.refused, len(bench.events(Step))) == ([], 7)


@pytest.mark.parametrize("api", APIS)
def test_a_proxy_is_not_asked_to_reach_this_machine(api, tmp_path, monkeypatch):
    with StandIn(Replies("")) as proxy:
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        played(tmp_path, api, settings=ONE_ACTION)
    assert proxy.calls == 0
