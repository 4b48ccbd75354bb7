"""`arcbench check`: what it tries, what it says, and what it spends."""

import json
import re

import pytest

from arcbench.offline.responder import Call
from arcbench.offline.scripted import Pure, Replies
from arcbench.offline.server import StandIn, always
from arcbench.store.project import Project
from faults.rig import arcbench, wander
from kit import APIS, served, study, write_params
from models.wire import Wire, calls, chunk, piece, says

RESPONSES, MESSAGES, CHAT = APIS
PRESETS = ["official", "preserved", "vista-3", "vista", "schema-prose"]


def obliging(prompt):
    asked = prompt.turns[-1].text
    if "Call save_compact_checkpoint" in asked:
        return Call("save_compact_checkpoint", {"working_memory": "Plan."})
    if "commit_actions" in prompt.tools and "Summarise" not in asked:
        return Call("commit_actions", {"actions": [{"action": 1}]})
    return "So far, so good." if "Summarise" in asked else wander(prompt)


def project(folder, server, api=RESPONSES, harnesses=("preserved",), efforts=("max", "low"), **model):
    return write_params(folder, served(server, api, **model), studies={"s": study(harnesses, ["lamp"], efforts)})


def line(said, subject):
    return re.search(rf"(?m)^  (\w+) +{subject} +(.*)", said).groups()


@pytest.mark.parametrize("api", APIS)
def test_each_pair_goes_through_tools_pictures_and_a_full_context(api, tmp_path):
    with StandIn(Pure(obliging), record=True) as server:
        project(tmp_path, server, api, PRESETS)
        assert "Never checked: m under official, m under preserved" in arcbench(tmp_path, "plan")
        said = arcbench(tmp_path, "check", "--usd", "10")
        made = server.calls
        assert "passed before" in arcbench(tmp_path, "check") and server.calls == made < 45
    shrinking = "summary" if api == CHAT else "compaction"
    assert re.findall("went on after a forced (.*)", said) == [
        "truncation",
        shrinking,
        shrinking,
        "hand-off",
        shrinking,
    ]
    assert [len(re.findall(f"ok +{subject}", said)) for subject in ("tool calls", "pictures", "treatment")] == [3, 2, 5]
    assert (
        "5 of 5 pairs passed" in said
        and said.count("at effort low") == 5
        and "checked" not in arcbench(tmp_path, "plan")
    )
    assert f"for ${Project(tmp_path).ledger.usd:,.2f}." in said and not list(tmp_path.rglob("*.parquet"))


@pytest.mark.parametrize("usd", [0, 0.05, 0.25, 0.5])
def test_it_spends_no_more_than_it_is_given(usd, tmp_path):
    with StandIn(Pure(obliging)) as server:
        project(tmp_path, server, harnesses=PRESETS)
        said = arcbench(tmp_path, "check", "--usd", str(usd), code=1)
    assert "Raise --usd" in said and Project(tmp_path).ledger.usd <= usd and bool(server.calls) == bool(usd)


def test_it_stays_within_the_projects_total(tmp_path):
    with StandIn(Pure(obliging)) as server:
        limits = {"usd_per_episode": 100, "usd_total": 0.01}
        write_params(tmp_path, served(server), studies={"s": study()}, limits=limits)
        assert "leaves $0.01" in arcbench(tmp_path, "check", code=1) and server.calls == 0


@pytest.mark.parametrize(
    ("api", "fault", "subject", "result", "words"),
    [
        (RESPONSES, "bad_key", "stopped", "FAILED", "Check the API key"),
        (RESPONSES, "current_turn", "stopped", "FAILED", "current_turn"),
        (CHAT, "reasoning_removed", "stopped", "FAILED", "reasoning_fields"),
        (CHAT, "unknown_stop", "stopped", "FAILED", "finish_reasons: [all_said]"),
        (CHAT, "incomplete", "actions", "FAILED", "raise max_output_tokens"),
        (CHAT, "no_usage", "tokens", "note", "did not count"),
        (MESSAGES, "no_echo", "treatment", "note", "`unverified`"),
        (MESSAGES, "no_on_demand", "full context", "note", "compaction: summary"),
        (RESPONSES, "unverified_organisation", "retried", "note", "summary: null"),
    ],
)
def test_what_does_not_hold_is_named_with_its_fix(api, fault, subject, result, words, tmp_path):
    with StandIn(Pure(obliging), faults=always(fault)) as server:
        project(tmp_path, server, api)
        said = arcbench(tmp_path, "check", "--usd", "10", code=int(result == "FAILED"))
    assert line(said, subject)[0] == result and words in line(said, subject)[1] and "KEY`" not in said
    assert ("Did not pass their last check: m under preserved" in arcbench(tmp_path, "plan")) == (result == "FAILED")


def test_a_server_that_drops_pictures_or_parses_no_tool_calls_fails(tmp_path):
    def blind(request):
        return says("ACTION1", prompt_tokens=50 * len(request["messages"]))(request)

    with Wire(blind) as server:
        project(tmp_path, server, CHAT, ["vista"])
        said = arcbench(tmp_path, "check", code=1)
    assert (line(said, "pictures")[0], line(said, "tool calls")[0]) == ("FAILED", "FAILED")
    assert "ACTION1" in arcbench(tmp_path, "show", re.search(r"arcbench show (\S+)", said)[1], "--step", "all")


def test_a_missing_cache_a_wrong_price_and_a_change_of_model_are_named(tmp_path):
    def other(request):
        return [event | {"model": "another"} for event in calls(piece("play", '{"action": "ACTION1"}'))(request)]

    with Wire(lambda request: other(request) if "Complete" in str(request) else says(cost=0.00001)(request)) as server:
        project(tmp_path, server, CHAT, ["compaction-only", "vista"])
        said = arcbench(tmp_path, "check", code=1)
    assert (line(said, "cache reads")[0], line(said, "price")[0]) == ("note", "note")
    assert "FAILED" in said.partition("m under vista")[2] and "from my-model to another" in said


def test_the_traffic_is_saved_without_the_key(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-planted-7d1e0c55a9b3")
    with Wire(lambda request: [chunk(content=key), *says()(request)]) as server:
        project(tmp_path, server, CHAT, ["official"])
        assert "should end in .jsonl" in arcbench(tmp_path, "check", "--save", "params.yaml", code=1)
        arcbench(tmp_path, "check", "--save", "traffic.jsonl")
    saved = [json.loads(each) for each in (tmp_path / "traffic.jsonl").read_text().splitlines()]
    assert [each["request"] | {"stream": True} for each in saved][:1] == server.requests[:1] and len(saved) == 3
    assert "[key]" in saved[0]["events"][0]
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and key in path.read_text()]


def test_mistakes_are_named_before_any_call(tmp_path):
    with StandIn(Replies("ACTION1")) as server:
        project(tmp_path, server)
        assert "Did you mean 'preserved'?" in arcbench(tmp_path, "check", "--harness", "presrved", code=1)
        assert "no effort 'minimal'" in arcbench(tmp_path, "check", "--effort", "minimal", code=1)
        write_params(tmp_path, studies={"s": study()})
        assert "nothing to check" in arcbench(tmp_path, "check") and server.calls == 0


def test_a_model_with_no_output_limit_is_given_one_that_servers_take(tmp_path):
    with Wire(says("ACTION1")) as server:
        project(tmp_path, server, CHAT, ["official"])
        arcbench(tmp_path, "check", "--usd", "0.03")
    assert {request["max_tokens"] for request in server.requests} == {8_000}
