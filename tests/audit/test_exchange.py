"""Import, export and submit. The server is the toolkit's own, on loopback."""

import json
import logging
import shutil
import threading
from collections import Counter
from contextlib import chdir
from pathlib import Path

import pytest
from werkzeug.serving import make_server

from arcbench.environments.arc.catalog import BUILTIN, public_games
from kit import table, write_params

SCORED = ("game", "levels_completed", "actions", "rhae")
LS20 = "game,level,actions,completed\nls20,1,44,1\nls20,2,246,1\nls20,3,146,1\nls20,4,9,0\n"


def scored(project, model, harness):
    rows = table(project, "episodes")
    return [[row[name] for name in SCORED] for row in rows if (row["model"], row["harness"]) == (model, harness)]


def test_what_is_exported_imports_to_the_same_scores(project, arcbench, audit):
    assert "2 recordings" in arcbench("export", "out", "--harness", "preserved").output
    assert audit("out")["rhae"] == pytest.approx(float(table(project, "scores")[1]["rhae"]))
    assert "--model" in arcbench("import", "out", code=1).output
    arcbench("import", "out", "--model", "theirs")
    assert "not in the tables yet" in audit(code=3).only("outdated")["text"]
    assert "2 already there" in arcbench("import", "out", "--model", "theirs").output
    arcbench("report")

    assert scored(project, "theirs", "imported") == scored(project, "m", "preserved")
    rows = [row for row in table(project, "episodes") if row["model"] == "theirs"]
    assert {(row["origin"], row["output_tokens"], row["usd"]) for row in rows} == {("imported", "", "")}
    assert {row["offline"] for row in rows} == {"true"}, "the offline player cannot pass for a model"
    assert audit("out").only("offline")
    verdict = audit()
    assert verdict["checks"]["frames"].startswith("6 of 6")
    assert "2 not (imported)" in verdict["checks"]["requests"]


def test_counts_are_imported_but_cannot_pass_for_the_whole_set(project, arcbench, audit):
    Path("t.csv").write_text(LS20)
    assert "1 with counts only" in arcbench("import", "t.csv", "--model", "whole").output
    arcbench("import", "t.csv", "--model", "part", "--study", "few", "--own-set")
    arcbench("report")
    scores = {row["model"]: row for row in table(project, "scores")}
    assert (scores["whole"]["rhae"], scores["whole"]["games"]) == ("", str(len(public_games())))
    assert float(scores["part"]["rhae"]) == pytest.approx(150 / 28)
    assert scored(project, "part", "imported")[0][:3] == ["ls20", "3", "445"]
    assert "2 not (imported from counts" in audit()["checks"]["frames"]
    assert "Left out 1" in arcbench("export", "--model", "part").output


def test_plays_with_equal_counts_are_told_apart_by_their_actions(arcbench, audit, tmp_path):
    write_params(tmp_path)
    for action in (1, 2):
        Path(f"{action}.json").write_text(json.dumps({"game_id": "door", "actions": [action]}))
        assert "Imported 1 play" in arcbench("import", f"{action}.json", "--model", "x").output
    Path("t.csv").write_text("game,level,actions,completed\ndoor,1,1,0\n")
    assert "1 already there" in arcbench("import", "t.csv", "--model", "x").output
    assert len(audit("t.csv", "1.json", "2.json")["scores"]) == 2


@pytest.mark.parametrize(
    ("text", "options", "code", "cause"),
    [
        ("game,level,actions,rhae\nls20,1,22,50\n", (), 1, "verdict is: contradicted"),
        ("game,rhae\nls20,50\n", (), 1, "actions spent on each level"),
        ("game,level,actions\ntu93-2b534c15,1,22\n", (), 1, "Other versions"),
        (LS20, ("--harness", "=SUM(A1)"), 1, "cannot be a name"),
        (LS20, ("--effort", "../x"), 1, "cannot be a name"),
        ("", (), 2, "is empty"),
    ],
)
def test_a_refused_import_leaves_nothing(arcbench, tmp_path, text, options, code, cause):
    write_params(tmp_path)
    (tmp_path / "t.csv").write_text(text)
    with chdir(tmp_path):
        assert cause in arcbench("import", "t.csv", "--model", "x", *options, code=code).output
    assert not (tmp_path / "results").exists()


def test_a_log_can_be_audited_away_from_its_project(project, audit):
    verdict = audit("results/episodes/m/low/preserved")
    assert verdict["rhae"] == pytest.approx(float(table(project, "scores")[1]["rhae"]))
    assert verdict.found("offline")


@pytest.fixture
def toolkit(project, monkeypatch):
    """Serves a copy of the built-in games, and records what is played."""
    from arc_agi import Arcade, OperationMode
    from arc_agi.server import create_app

    monkeypatch.delenv("OPERATION_MODE", raising=False)
    monkeypatch.setenv("ARC_API_KEY", "not-a-real-key")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    servers = []

    def start(change=lambda games: None, before_request=lambda: None):
        change(shutil.copytree(BUILTIN, project / "served"))
        arcade = Arcade(
            operation_mode=OperationMode.OFFLINE,
            environments_dir=str(project / "served"),
            recordings_dir=str(project / "theirs"),
            logger=logging.getLogger("toolkit"),
        )
        app, _ = create_app(arcade, competition_mode=True, save_all_recordings=True)
        app.before_request(before_request)
        servers.append(server := make_server("127.0.0.1", 0, app))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.port}"

    yield start
    for server in servers:
        server.shutdown()


def test_the_toolkits_server_confirms_a_submission(project, arcbench, audit, toolkit):
    requests = Counter()

    def sometimes_too_many():
        requests["all"] += 1
        return ({"error": "RATE_LIMIT_EXCEEDED"}, 429) if requests["all"] % 20 == 0 else None

    url = toolkit(before_request=sometimes_too_many)
    assert "Choose one" in arcbench("submit", "--url", url, code=1).output
    assert "2 games" in arcbench("submit", "--url", url, "--harness", "preserved", "--dry-run").output
    assert not requests

    arcbench("submit", "--url", url, "--harness", "preserved", "--tag", "mine")
    [path] = (project / "scorecards").iterdir()
    card = json.loads(path.read_text())
    assert {"replay", "offline-player", "mine"} <= set(card["tags"])
    assert card["competition_mode"]
    ours = sum(float(row[-1]) for row in scored(project, "m", "preserved")) / len(card["environments"])
    assert 0 < card["score"] == pytest.approx(ours) == audit(path)["rhae"]
    assert "not-a-real-key" not in path.read_text()

    arcbench("export", "ours", "--harness", "preserved", "--game", "door")
    exported, recorded = (next((project / folder).rglob("door-v1-*.jsonl")) for folder in ("ours", "theirs"))
    assert comparable(exported) == comparable(recorded)
    assert audit(recorded)["rhae"] == audit(exported)["rhae"]


def comparable(recording):
    lines = [json.loads(line) for line in recording.read_text().splitlines()]
    return [
        (list(line), line["data"] | {"guid": "", "action_input": line["data"]["action_input"]["id"]}) for line in lines
    ]


def test_a_server_that_scores_otherwise(project, arcbench, toolkit):
    def lower_baselines(games):
        for path in games.glob("*/v1/metadata.json"):
            path.write_text(json.dumps(json.loads(path.read_text()) | {"baseline_actions": [1] * 4}))

    result = arcbench("submit", "--url", toolkit(lower_baselines), "--harness", "preserved", code=1)
    assert "does not confirm" in result.output


def test_a_failure_stops_that_game_and_the_card_is_still_closed(project, arcbench, toolkit):
    requests = Counter()

    def fail_once():
        requests["all"] += 1
        return ("bad key not-a-real-key", 500) if requests["all"] == 6 else None

    output = arcbench("submit", "--url", toolkit(before_request=fail_once), "--harness", "official", code=1).output
    assert "step 3" in output
    assert "500 bad key [key]" in output
    assert len(list((project / "scorecards").iterdir())) == 1


def test_no_card_is_opened_without_a_key_or_a_game(project, arcbench, toolkit, monkeypatch):
    url = toolkit(lambda games: shutil.rmtree(games / "door"))
    assert "does not serve door-v1" in arcbench("submit", "--url", url, "--harness", "official", code=1).output
    monkeypatch.delenv("ARC_API_KEY")
    assert "Set ARC_API_KEY" in arcbench("submit", "--url", url, "--harness", "official", code=1).output
