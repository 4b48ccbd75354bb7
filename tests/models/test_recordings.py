"""Replies of real services, and the cases that were shaped after reports of theirs. Both lie beside the checkout."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest

from arcbench.core.conversation import Conversation, Input
from arcbench.core.events import Reply, ToolResult
from arcbench.core.spec import ModelSpec
from arcbench.providers.apis import provider
from arcbench.providers.connection import Connection
from arcbench.providers.failures import CallFailed
from faults.rig import arcbench
from kit import APIS, events, play, study, table, write_params
from models.wire import Raw, Wire

SHARED = Path(__file__).parents[3] / "shared"
pytestmark = pytest.mark.skipif(
    not (SHARED / "recordings").is_dir(), reason="the recordings (../shared/recordings) are not beside this checkout"
)

# Every other recording with status 200 must give a reply.
FAILURES = {
    "openai-error.1": "account",
    "test_text_response": "invalid",
    "test_tool_use_failed": "malformed",
    "conversation_id": "rejected",  # the server holds earlier turns, where the request says that it must not
}
STOPS = {"anthropic-refusal": "blocked", "test_pause_turn": "unknown", "deepseek-text": "cut", "stream_error": "cut"}


def events_of(recording):
    lines = (line.removeprefix("data:") for line in recording["body"].splitlines() if line.startswith("data:"))
    return [json.loads(line) for line in lines if "[DONE]" not in line]


def servers_total(recording):
    parts = [part for event in events_of(recording) for part in (event, *event.values()) if isinstance(part, dict)]
    usage = {name: n for part in parts for name, n in (part.get("usage") or {}).items() if n is not None}
    if recording["api"] != "anthropic-messages":
        return usage["total_tokens"] if usage.get("prompt_tokens") or usage.get("input_tokens") else 0
    return sum(n for each in usage.get("iterations") or [usage] for name, n in each.items() if name.endswith("_tokens"))


@pytest.fixture(scope="module", params=APIS)
def answers(request):
    """What the adapter makes of each recording of one API."""
    api, found = request.param, []
    with gzip.open(SHARED / "recordings" / "responses.jsonl.gz") as file:
        recordings = [each for each in map(json.loads, file) if each["api"] == api]
    with (
        Wire(*(Raw(each["body"], each["status"], each["content_type"]) for each in recordings)) as server,
        closing(
            provider(api)(ModelSpec(api=api, model="recorded", wire=api), "default", Connection(server.url))
        ) as model,
    ):
        for recording in recordings:
            try:
                found.append((recording, model.reply(Conversation("Play.", [Input(["Go."])]))))
            except CallFailed as error:
                found.append((recording, error.failure))
    assert len(found) > 40
    return found


def named(recording, table):
    return next((value for name, value in table.items() if name in recording["path"]), None)


def test_each_reply_has_the_servers_own_total(answers):
    for recording, reply in answers:
        if isinstance(reply, Reply):
            passes = reply.usage or ()
            total = sum(each.input_tokens + each.output_tokens for each in passes)
            assert (total, reply.odd_counts) == (servers_total(recording), None), recording["path"]
            assert all(each.whole() is each for each in passes), recording["path"]
            assert reply.stop in ("done", named(recording, STOPS)), recording["path"]


def test_each_failure_is_of_the_right_kind_and_an_error_before_any_output_is_free(answers):
    for recording, failure in answers:
        if not isinstance(failure, Reply) or recording["status"] != 200:
            kind = named(recording, FAILURES) or {429: "transient", 400: "invalid", 404: "invalid"}.get(
                recording["status"]
            )
            assert failure.failure == kind, (recording["path"], failure.text)
            assert failure.usage == () or kind in ("malformed", "rejected") or "text_response" in recording["path"]


def test_a_stated_bill_and_a_refusals_details_are_kept(answers):
    for recording, reply in answers:
        if ticks := [
            event["usage"] for event in events_of(recording) if "cost_in_usd_ticks" in (event.get("usage") or ())
        ]:
            assert reply.stated_usd == pytest.approx(ticks[-1]["cost_in_usd_ticks"] * 1e-10)
        if "anthropic-refusal" in recording["path"]:
            assert json.loads(reply.stop_details)["category"] == "cyber"


def answer_from(reply, server):
    def answer(request):
        if "status" in reply:
            return Raw(json.dumps(reply["body"]), reply["status"], "application/json")
        sent = json.loads(json.dumps(reply["events"]).replace("@N@", str(len(server.requests))))
        for usage in (event["usage"] for event in sent if event.get("usage", {}).get("prompt_tokens") == 1000):
            prompt = len(json.dumps(request)) // 3
            usage |= {"prompt_tokens": prompt, "total_tokens": usage["total_tokens"] - 1000 + prompt}
        return sent

    return answer


def played(name, folder):
    case = json.loads((SHARED / "cases" / "services" / f"{name}.json").read_text())
    with Wire() as server:
        server.answers = [answer_from(reply, server) for reply in case["replies"]]
        write_params(
            folder,
            case["model"] | {"base_url": server.url, "retry_wait": 0},
            harnesses={"h": case["harness"]},
            studies={"s": study(["h"], [case["game"]])},
            prices={"as_of": "2027-01-02", "overrides": {"m": {"input": 1, "output": 10}}},
        )
        log = play(folder, "h", case["game"])
    arcbench(folder, "tables")
    arcbench(folder, "audit")
    return table(folder, "episodes")[0], log, server.requests


@pytest.mark.parametrize("name", ["empty-stop-outage", "tool-calls-share-index", "overflow-wording"])
def test_a_case_that_scores_10(name, tmp_path):
    episode, log, _ = played(name, tmp_path)
    assert float(episode["rhae"]) == 10
    assert not any(result.is_error for result in events(log, ToolResult))


def test_the_case_of_reasoning_on_top(tmp_path):
    episode, *_ = played("reasoning-tokens-on-top", tmp_path)
    assert (episode["output_tokens"], episode["usd"], episode["unmetered_calls"]) == ("10040", "0.1274", "0")


def test_the_case_of_a_thought_signature(tmp_path):
    *_, requests = played("thought-signature-dropped", tmp_path)
    sent = [call for message in requests[-1]["messages"] for call in message.get("tool_calls", ())]
    assert [call["extra_content"]["google"]["thought_signature"] for call in sent] == ["sig1", "sig2"]


def test_the_case_of_chunked_content(tmp_path):
    _, log, requests = played("chunked-content", tmp_path)
    assert [(reply.reasoning, reply.text) for reply in events(log, Reply)] == [("hm", "ACTION4")] and len(requests) == 1
