"""Each test spoils one thing in a finished project. An edit leaves the hash chain broken; a forgery makes it anew."""

import json
import re
import shutil
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from arcbench.agents.composed.text import TextControls
from arcbench.agents.mcp.hosting import Host, episode_for
from arcbench.config.plan import Name
from arcbench.core import files
from arcbench.core.events import Message, Reply, Step, pack_frames
from arcbench.environments.arc.catalog import BUILTIN
from arcbench.offline.player.explorer import Player
from arcbench.offline.server import StandIn
from arcbench.store import log
from arcbench.store.project import Project
from kit import commit, events, new_project, play, run, served, study, write_params

CELL = "m/low/preserved/door"


def log_of(project, cell=CELL):
    [path] = (project / "results" / "episodes" / cell).glob("*.parquet")
    return path


def edit(path, kind, turn, column, change):
    table, metadata = pq.read_table(path), pq.read_metadata(path).metadata
    rows = table.to_pylist()
    row = next(row for row in rows if (row["kind"], row["turn"]) == (kind, turn))
    row[column] = change(row[column])
    pq.write_table(pa.Table.from_pylist(rows, table.schema.with_metadata(metadata)), path)


def forge(path, kind, at, change):
    header, recorded = log.read_header(path), events(path)
    index = [index for index, event in enumerate(recorded) if isinstance(event, kind)][at]
    recorded[index] = change(recorded[index])
    log.write_log(path, header, recorded)


def other_pixel(pixels):
    return pixels[:-100] + bytes([pixels[-100] ^ 1]) + pixels[-99:]


def other_action(step):
    return replace(step, action_id=step.action_id % 4 + 1)


def other_frame(step):
    return replace(step, frames=pack_frames(other_pixel(step.pixels)))


def one_more_token(reply):
    return replace(reply, usage=(replace(reply.usage[0], output_tokens=reply.usage[0].output_tokens + 1),))


def rewrite(path, pattern, replacement):
    text, changes = re.subn(pattern, replacement, path.read_text(), count=1)
    assert changes
    path.write_text(text)


def snapshot(folder):
    return {path: path.is_file() and files.sha256(path) for path in folder.rglob("*")}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_whole_project_is_confirmed_and_left_as_it_was(project, audit):
    before, verdict = snapshot(project), audit("--cores=2")
    assert snapshot(project) == before
    assert verdict["checks"]["frames"].startswith("4 of 4")
    assert verdict["checks"]["requests"].startswith("4 of 4")
    assert int(verdict["checks"]["report"].split()[0].replace(",", "")) > 0
    assert [finding["code"] for finding in verdict["findings"]] == ["not-recorded", "offline"]
    assert any("who or what wrote the replies" in text for text in verdict["cannot_prove"])


def test_a_claim_about_a_project(project, audit):
    score = audit(project)["scores"][1]["rhae"]
    assert audit("--claim", f"{score:.2f}")["rhae"] == score
    assert audit("--claim", f"{score + 1:.2f}", code=1).found("claim")


@pytest.mark.parametrize(
    ("kind", "column", "change"),
    [
        ("step", "action_id", lambda action: action % 4 + 1),
        ("step", "frames", other_pixel),
        ("reply", "usage", lambda usage: [usage[0] | {"output_tokens": usage[0]["output_tokens"] + 1}]),
    ],
)
def test_an_edit_is_located(project, audit, kind, column, change):
    edit(path := log_of(project), kind, 5, column, change)
    [finding] = audit(code=1).contradictions
    assert (finding["code"], finding["where"], finding["step"]) == ("chain", str(path.relative_to(project)), 5)


@pytest.mark.parametrize(("change", "field"), [(other_action, "action_id"), (other_frame, "frames")])
def test_a_forged_step_is_located_by_the_replay(project, audit, change, field):
    forge(log_of(project), Step, 5, change)
    finding = audit(code=1).only("replay")
    assert (CELL in finding["where"], finding["step"], finding["text"]) == (True, 5, f"the step differs in {field}")


def test_a_forged_token_count_shows_in_the_tables(project, audit):
    forge(log_of(project), Reply, 5, one_more_token)
    assert any(f"{CELL}/1 has output_tokens" in finding["text"] for finding in audit(code=1).found("table"))


def test_a_reply_that_later_requests_did_not_hold(project, audit):
    forge(log_of(project), Reply, 5, lambda reply: replace(reply, text=f"Easy. {reply.text}"))
    finding = audit(code=1).only("replay")
    assert (finding["step"], finding["text"]) == (6, "the request differs from the one that was sent")


def test_events_after_the_end(project, audit):
    path = log_of(project)
    recorded = events(path)
    log.write_log(path, log.read_header(path), [*recorded, Message(text="more"), recorded[-1]])
    assert "after the episode's end" in audit(code=1).only("replay")["text"]


def test_a_log_passed_off_as_another_harnesses(project, audit):
    shutil.copyfile(log_of(project), log_of(project, "m/low/official/door"))
    verdict = audit(code=1)
    assert verdict.found("key")
    assert "reasoning: kept" in verdict.only("label")["text"]


def test_one_table_cell(project, audit):
    rewrite(project / "results/tables/levels.csv", r"(m,low,preserved,door,1,\w+,1,8),\d+", r"\1,999")
    finding = audit(code=1).only("table")
    assert finding["where"] == "results/tables/levels.csv, line 10"
    assert f"{CELL}/1/1 has actions 999" in finding["text"]


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "text"),
    [
        ("metrics.json", r'"rhae": [\d.]+', '"rhae": 77', "s/m/low/official has rhae 77"),
        ("tables/published.csv", "38.3", "83.3", "openai-preserved-max has claimed 83.3"),
        ("tables/games.csv", r"s,m,low,official,door.*\n", "", "s/m/low/official/door is missing"),
        ("tables/costs.csv", r"(s,m,low,official.*\n)", r"\1\1", "no log gives s/m/low/official (row 2)"),
    ],
)
def test_other_files_and_whole_rows(project, audit, name, pattern, replacement, text):
    rewrite(project / "results" / name, pattern, replacement)
    assert text in audit(code=1).only("table")["text"]


def test_one_report_figure(project, audit):
    rewrite(page := project / "reports/report.html", r'(<data value="scores:3:rhae">)[\d.]+', r"\g<1>97.1")
    line = 1 + page.read_text().partition(">97.1<")[0].count("\n")
    [finding] = audit(code=1).contradictions
    assert finding["where"] == f"reports/report.html, line {line}"
    assert "97.1" in finding["text"]


@pytest.mark.parametrize("with_its_row", [False, True])
def test_one_episode_removed(project, audit, with_its_row):
    log_of(project).unlink()
    if with_its_row:
        rewrite(project / "results/tables/episodes.csv", r"m,low,preserved,door.*\n", "")
    [finding] = audit(code=1).contradictions
    assert (finding["code"], CELL in finding["where"]) == ("missing-log", True)


def test_a_log_cut_short(project, audit):
    log_of(project).write_bytes(log_of(project).read_bytes()[:-99])
    assert "cut short" in audit(code=1).only("chain")["text"]


def test_results_that_are_not_here_or_out_of_date(project, audit):
    write_params(project, studies={"s": study(["official", "preserved"], ["lamp"])})
    verdict = audit(code=3)
    assert "params.yaml has changed" in verdict.only("outdated")["text"]
    assert "2 logs in no table" in verdict.only("unreported")["text"]
    shutil.rmtree(project / "results")
    assert "dvc pull" in audit(code=3).only("no-logs")["text"]


def test_a_later_revision_of_the_harness_still_checks_frames_and_tables(project, audit, monkeypatch):
    monkeypatch.setattr(TextControls, "revision", TextControls.revision + 1)
    rewrite(project / "results/tables/manifest.json", r'"code_hash": "\w+"', '"code_hash": "older"')
    assert audit()["checks"]["requests"].startswith("4 of 4")  # so long as it would play these logs the same
    monkeypatch.setattr(TextControls, "opening", lambda self: ["Something else"])
    verdict = audit()
    assert "4 not (another revision of the harness)" in verdict["checks"]["requests"]
    assert verdict["checks"]["frames"].startswith("4 of 4")
    assert verdict.found("other-release")
    forge(log_of(project), Step, 5, other_frame)
    assert audit(code=1).only("replay")["step"] == 5


def test_with_no_games_requests_are_rebuilt_from_the_logged_frames(arcbench, audit, tmp_path):
    games = tmp_path / "games"
    shutil.copytree(BUILTIN / "lamp", games / "lamp")
    with (games / "lamp/v1/lamp.py").open("a") as source:
        source.write("# another game\n")
    write_params(tmp_path, games={"dir": "games"}, studies={"s": study(games=["all"])})
    path = play(tmp_path)
    arcbench("tables")
    assert audit("--games", games)["checks"]["frames"].startswith("1 of 1")
    assert audit().found("not-replayed"), "a game inside the audited project is not run unasked"

    shutil.rmtree(games)
    verdict = audit()
    assert "1 not (no trusted copy of its game)" in verdict["checks"]["frames"]
    assert verdict["checks"]["requests"].startswith("1 of 1")
    forge(path, Step, 3, other_frame)
    assert audit(code=1).only("replay")["step"] == 3


def test_fallback_runs_are_checked_too(arcbench, audit, tmp_path):
    write_params(tmp_path, studies={"s": study(fallback={"effort": "high", "below": 100})})
    play(tmp_path)
    second = play(tmp_path, effort="high")
    arcbench("tables")
    assert audit()["checks"]["frames"].startswith("2 of 2")
    second.unlink()
    assert "m/high/official/lamp" in audit(code=1).only("missing-log")["where"]


def test_tool_harnesses_and_outside_agents_replay_with_no_other_process(arcbench, audit, tmp_path, monkeypatch):
    write_params(tmp_path, studies={"s": study(["vista", "schema"], efforts=["high"])})
    for harness in ("vista", "schema"):
        play(tmp_path, harness, effort="high")
    project = Project(tmp_path)
    episode = episode_for(project, Name("agent", "default", "vista", "door"), "outside")
    with Host(project, episode, "outside", ("door",)) as host:
        assert not host.call("play", '{"action": "ACTION1"}').is_error
        host.give_up()
    arcbench("tables")
    monkeypatch.setattr(subprocess, "Popen", None)
    assert audit()["checks"]["requests"].startswith("3 of 3")


def test_paid_logs_are_held_to_the_ledger(arcbench, audit, tmp_path, monkeypatch):
    with StandIn(Player()) as server:
        write_params(tmp_path, served(server), studies={"s": study()})
        path = play(tmp_path)
        unreported = play(tmp_path, repeat=2)
    arcbench("tables")
    verdict = audit()
    assert verdict["checks"]["ledger"] == "1 of 1 paid log listed"
    assert unreported.stem in verdict.only("unreported")["text"]

    first = path.read_bytes()
    forge(path, Reply, 0, lambda reply: replace(reply, milliseconds=reply.milliseconds + 1))
    assert "not the log that the ledger lists" in audit(code=1).only("ledger")["text"]
    path.rename(path.with_suffix(".second.parquet"))
    path.write_bytes(first)
    assert audit().only("several-logs")["text"] == "its key has 2 logs, and the first counts"


def test_from_a_clone_through_dvc_pull_to_a_verdict(audit, tmp_path):
    author, clone = tmp_path / "author", tmp_path / "clone"
    new_project(author, studies={"s": study()})
    run(author, "dvc", "remote", "add", "--default", "shared", tmp_path / "remote")
    run(author, "dvc", "repro")
    commit(author)
    run(author, "dvc", "push")
    run(tmp_path, "git", "clone", author, clone)
    assert "dvc pull" in json.loads(run(clone, "arcbench", "audit", "--json", ok=False).stdout)["findings"][0]["text"]
    run(clone, "dvc", "pull")
    assert [finding["code"] for finding in audit(clone)["findings"]] == ["offline"]

    replay = next(path for path in sorted((clone / "reports/replays").rglob("*")) if path.is_file())
    replay.write_bytes((original := replay.read_bytes()) + b" ")
    assert audit(clone, code=1).only("lock")["where"].endswith(replay.name)
    replay.write_bytes(original)

    # No table shows how long a call took, so only dvc.lock can tell.
    forge(log_of(clone, "m/low/official/lamp"), Reply, 0, lambda reply: replace(reply, milliseconds=12_345))
    assert "m/low/official/lamp" in audit(clone, code=1).only("lock")["where"]

    play(author, repeat=2)
    assert audit(author).only("not-recorded")["text"] == "not yet recorded: run `dvc repro`"
