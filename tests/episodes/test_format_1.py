"""Projects as the first release left them, each after one fault. They are never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Failure, Mark, Reply
from arcbench.offline.responder import Call
from arcbench.offline.scripted import Replies
from arcbench.offline.server import StandIn
from arcbench.store import log
from arcbench.store.project import Project
from faults.rig import arcbench
from kit import events, play, run, table
from models.wire import Wire, calls, piece, says

PROJECTS = Path(__file__).parent / "format-1" / "projects"
PLAY = Call("play", {"action": "ACTION4"})
OUTAGES = {
    "empty-replies": (lambda: Wire(says()), "empty replies"),
    "classifier": (lambda: StandIn(Replies("ACTION4"), record=True), "by its policy"),
    "no-nudge": (lambda: StandIn(Replies(PLAY), record=True), "no word to go on"),
    "joined-calls": (lambda: Wire(calls(piece("play", '{"action": "ACTION4"}'))), "joined into one"),
    "suspended": (lambda: Wire(says()), "suspended"),
}


def restored(name, folder, server=None):
    shutil.copytree(PROJECTS / name, folder, dirs_exist_ok=True)
    if (folder / "journals").exists():
        shutil.move(folder / "journals", folder / ".arcbench" / "journals")
    if server:
        text = (folder / "params.yaml").read_text()
        (folder / "params.yaml").write_text(text.replace("http://127.0.0.1:1", server.url))
    return next(folder.glob("results/episodes/m/low/h/*/*.parquet"), None)


@pytest.mark.parametrize("name", OUTAGES)
def test_a_log_that_an_outage_sealed_has_no_score_and_goes_on_from_its_last_good_turn(name, tmp_path):
    make_server, cause = OUTAGES[name]
    with make_server() as server:
        old = restored(name, tmp_path, server)
        old_bytes, [old_entry] = old.read_bytes(), Project(tmp_path).ledger.entries
        assert cause in arcbench(tmp_path, "audit", str(old), code=1) and cause in arcbench(tmp_path, "show", str(old))
        arcbench(tmp_path, "upgrade", "keep")
        assert "0 cached, 1 pending" in arcbench(tmp_path, "plan")
        assert arcbench(tmp_path, "sql", "SELECT count(*) FROM episodes").split()[-1] == "0"
        assert "have no log" in arcbench(tmp_path, "tables", code=1)
        assert "last good turn" in arcbench(tmp_path, "retry", old.stem)
        assert play(tmp_path, "h", "door") == old
    arcbench(tmp_path, "tables")
    [episode], project = table(tmp_path, "episodes"), Project(tmp_path)
    assert (episode["rhae"], len(server.requests)) == ("10.0", 2 if name == "suspended" else 3)
    assert int(episode["calls"]) == old_entry.calls + len(server.requests)
    [entry] = project.ledger.owed(old.stem)
    assert project.ledger.usd == entry.usd >= float(episode["usd"]) - 1e-8
    assert project.store.logs()[old.stem][old_entry.sha256].read_bytes() == old_bytes
    said = arcbench(tmp_path, "audit")
    assert "1 of 1 log rerun by the harness" in said and "logs, and" not in said


def test_a_continued_episode_counts_once_against_the_limits_while_it_is_unfinished(tmp_path):
    with StandIn(Replies("ACTION4"), faults={1: "quota"}) as server:
        restored("classifier", tmp_path, server)
        before = arcbench(tmp_path, "status").splitlines()[-1]
        with pytest.raises(ArcbenchError, match="quota"):
            play(tmp_path, "h", "door")
    assert arcbench(tmp_path, "status").splitlines()[-1] == before and before.startswith("$0.07")


def test_snakemake_plays_on_from_such_a_log(tmp_path):
    run(tmp_path, "arcbench", "init", ".")
    with Wire(says()) as server:
        restored("empty-replies", tmp_path, server)
        assert "last good turn" in run(tmp_path, "snakemake", "--cores", 1).output
        assert "Nothing to be done" in run(tmp_path, "snakemake", "--cores", 1).output
    assert (table(tmp_path, "scores")[0]["rhae"], len(server.requests)) == ("10.0", 3)
    assert "Confirmed" in arcbench(tmp_path, "audit")


def test_a_model_that_stopped_acting_keeps_its_score(tmp_path):
    restored("no-action", tmp_path)
    arcbench(tmp_path, "tables")
    assert table(tmp_path, "episodes")[0]["outcome"] == "no_action" and "Confirmed" in arcbench(tmp_path, "audit")


def test_reasoning_that_was_counted_beside_the_output_is_billed_as_a_lower_bound(tmp_path):
    restored("reasoning-beside", tmp_path)
    arcbench(tmp_path, "tables")
    [costs] = table(tmp_path, "costs")
    assert (costs["output_tokens"], costs["tokens_visible"], costs["usd_is_lower_bound"]) == ("10040", "40", "true")
    assert float(costs["usd"]) == pytest.approx(int(costs["input_tokens"]) / 1e6 + 0.1004)
    assert "counted them beside it" in arcbench(tmp_path, "audit")
    assert "$0.12 counts against" in arcbench(tmp_path, "status")


def test_arms_that_were_served_by_different_models_are_not_compared(tmp_path):
    restored("two-models", tmp_path)
    arcbench(tmp_path, "tables")
    arcbench(tmp_path, "report")
    [comparison] = table(tmp_path, "comparisons")
    assert (comparison["treatment"], comparison["difference"], comparison["wins"]) == ("other model", "", "")
    assert [score["served_model"] for score in table(tmp_path, "scores")] == ["june", "july"]
    assert "not served by the same model" in (tmp_path / "reports/report.md").read_text()
    assert "served by another model" in arcbench(tmp_path, "audit")


def test_a_new_arm_is_held_to_the_model_that_served_an_old_one(tmp_path):
    with Wire(says()) as server:
        restored("two-models", tmp_path, server)
        arcbench(tmp_path, "tables")
        params = json.loads((tmp_path / "params.yaml").read_text())
        params["harnesses"]["other"]["game_budget"] = 3
        (tmp_path / "params.yaml").write_text(json.dumps(params))
        with pytest.raises(ArcbenchError, match=r"served by my-model, but .* was served by june"):
            play(tmp_path, "other", "door")


def test_a_journal_that_overflows_had_stranded_resumes_with_its_whole_context(tmp_path):
    with Wire(says()) as server:
        restored("small-window", tmp_path, server)
        finished = play(tmp_path, "h", "door")
    assert [len(request["messages"]) for request in server.requests] == [6, 8] and not events(finished, Mark)


def test_an_episode_that_was_begun_with_threshold_compaction_can_be_kept(tmp_path):
    with StandIn(Replies("ACTION1")) as server:
        restored("threshold", tmp_path, server)
        with pytest.raises(ArcbenchError, match="arcbench upgrade keep"):
            play(tmp_path, "h", "door")
        arcbench(tmp_path, "upgrade", "keep")
        finished = play(tmp_path, "h", "door")
    assert (server.calls, log.read_header(finished).format) == (9, 2)
    arcbench(tmp_path, "tables")
    assert "2 moves followed a compaction" in arcbench(tmp_path, "audit")


def test_the_reply_that_stopped_a_tool_loop_at_its_first_compaction_is_used(tmp_path):
    with StandIn(Replies(PLAY)) as server:
        restored("not-compacting", tmp_path, server)
        arcbench(tmp_path, "upgrade", "keep")
        finished = play(tmp_path, "h", "door")
    assert [reply.purpose for reply in events(finished, Reply)].count("play") == 6
    assert [each.failure for each in events(finished, Failure)] == ["chain_lost"] and events(finished, Mark)


def test_an_episode_that_a_teammate_went_on_with_is_not_bought_again(tmp_path):
    with Wire(says()) as server:
        for name in ("theirs", "ours"):
            restored("empty-replies", tmp_path / name, server)
        play(tmp_path / "theirs", "h", "door")
        shutil.copy(tmp_path / "theirs/results/ledger.jsonl", tmp_path / "ours/results")
        with pytest.raises(ArcbenchError, match="dvc pull"):
            play(tmp_path / "ours", "h", "door")
    assert len(server.requests) == 3
