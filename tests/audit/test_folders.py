"""Folders as people publish them: with strays, summaries, starts that were given up, and several models."""

import gzip
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arcbench.core.events import End, Step
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.engine import EngineGame
from arcbench.exchange.exporting import export
from arcbench.store.header import Header
from arcbench.store.log import write_log
from kit import study, table, write_params


def save(name, *values):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(json.dumps(value) + "\n" for value in values))
    return name


def run_folder(name, model, actions, game="sled"):
    save(f"{name}/run_meta.json", {"game_id": f"{game}-v1", "model": model})
    for number, action in enumerate(actions, 1):
        save(f"{name}/step_{number:03}.json", {"parsed_action": action, "assistant_response": "go"})


def card(**actions):
    """Each game's first level is cleared in this many actions, or it is not played."""
    runs = {game: {"levels_completed": bool(n) + 0, "actions": n, "level_actions": [n]} for game, n in actions.items()}
    return {"environments": [{"id": game, "runs": [run]} for game, run in runs.items()]}


def old_recording(actions, scores):
    steps = zip([[0], *actions], scores, strict=True)
    return [{"data": {"game_id": "sled-v1", "score": score, "action_input": {"id": a[0]}}} for a, score in steps]


@pytest.fixture
def first_level(solution):
    """Worth 10."""
    return solution("sled")[0]


def test_an_old_recordings_score_is_its_levels(audit, first_level):
    assert audit(save("r.jsonl", *old_recording(first_level, [0, 0, 1])))["rhae"] == pytest.approx(10)
    assert audit(save("r.jsonl", *old_recording(first_level, [0, 0, 2])), code=1).only("replay")["step"] == 2
    assert "`score` as the levels" in str(audit(save("r.jsonl", *old_recording(first_level, [0, 0, 2.5])), code=2))


def test_a_start_that_was_given_up_is_no_play(audit, first_level):
    run_folder("runs/a", "x", [])
    save("runs/b.jsonl", *old_recording([], [0]))
    save("runs/c.json", {"game_id": "door", "actions": []})
    assert audit("runs", code=3)["rhae"] is None
    run_folder("runs/d", "x", first_level)
    verdict = audit("runs")
    assert (verdict["rhae"], len(verdict.found("not-begun"))) == (pytest.approx(10), 3)
    assert audit(save("e.json", {"game_id": "door", "actions": [], "published_levels": 1}), code=1).found("replay")


def test_a_scorecards_unplayed_game_is_a_zero_but_an_empty_card_is_not(audit):
    save("cards/a.json", card(ls20=22, ft09=0))
    save("cards/b.json", card(ls20=0))
    assert audit("cards")["rhae"] == pytest.approx(100 / 28 / 2)


def test_a_gzipped_run_folder(audit, first_level):
    run_folder("run", "x", first_level)
    for path in list(Path("run").iterdir()):
        Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert audit(".")["rhae"] == pytest.approx(10)


def test_two_models_never_share_a_score(audit, arcbench, tmp_path, first_level):
    run_folder("runs/a", "good", first_level)
    run_folder("runs/b", "poor", first_level[:1])
    save("runs/c.json", card(ls20=22))
    verdict = audit("runs")
    assert verdict["rhae"] is None
    assert verdict["by_setup"] == pytest.approx({"model=good": 10, "model=poor": 0, "model=(not named)": 100 / 28})
    assert "--where" in audit("runs", "--claim", "5", code=3).only("several-setups")["text"]
    verdict = audit("runs", "--where", "model=good", "--claim", "10.0")
    assert "c.json does not name its model" in verdict.only("skipped")["text"]
    assert "has model = good" in audit("runs", "--where", "model=other", code=2).only("unreadable")["text"]

    write_params(tmp_path)
    assert "--where" in arcbench("import", "runs", "--model", "both", code=1).output
    for model in ("good", "poor"):
        arcbench("import", "runs", "--where", f"model={model}", "--model", "both")
    arcbench("tables")
    assert "several-models" in table(tmp_path, "scores")[0]["caveats"]


def test_logs_of_two_harnesses_never_share_a_score(project, audit):
    assert list(audit("results/episodes")["by_setup"].values()) == pytest.approx(
        [float(row["rhae"]) for row in table(project, "scores")]
    )


STRAYS = {
    "costs.json": [{"ls20": 2.5}],
    "loss.json": [{"loss": float("nan")}],
    "seeds.json": [[1, 2]],
    "none.json": [[]],
    "name.json": ["text"],
    "metadata.json": [{"environments": ["ls20"]}],
    "summary.json": [{"game_id": "ls20", "actions": 22}],
    "dataset.json": [{"data": [1]}],
    "steps.jsonl": [{"game_id": "ls20", "score": 0}] * 2,
    "usage.jsonl": [{"data": {"tokens": 3}}],
    "empty.jsonl": [],
    "notes.csv": ["a note"],
}


def test_strays_are_skipped_and_named_but_a_damaged_file_is_not(audit):
    for name, values in STRAYS.items():
        save(f"results/{name}", *values)
    pq.write_table(pa.table({"a": [1]}), "results/other.parquet")
    Path("results/README.md").write_text("Only prose.")
    assert "No play is in the 11 other files" in audit("results", code=2).only("unreadable")["text"]
    save("results/card.json", card(ls20=22))
    verdict = audit("results")
    assert verdict["rhae"] == pytest.approx(100 / 28)
    skipped = [finding["text"].split()[2].strip(",:") for finding in verdict.found("skipped")]
    assert skipped == sorted(f"results/{name}" for name in [*STRAYS, "other.parquet"])
    assert audit("results/card.json", "results/costs.json", code=2)["rhae"] is None
    Path("results/cut.json").write_text(json.dumps(card(ft09=9))[:-9])
    assert "cut.json is cut off" in audit("results", code=2).only("unreadable")["text"]


def test_a_summary_beside_its_plays_is_not_another_play(audit):
    save("card.json", card(ls20=22))
    Path("README.md").write_text("| game | rhae |\n|-|-|\n| ft09 | 80 |")
    for score, unmatched in (("3.57", 0), ("50", 1)):
        Path("summary.csv").write_text(f"game,rhae\nls20,{score}\n")
        verdict = audit(".")
        assert (verdict["rhae"], len(verdict.found("unmatched"))) == (pytest.approx(100 / 28), unmatched)
        assert "README.md" in verdict.only("skipped")["text"]


def test_a_low_score_is_never_skipped_from_among_others(audit):
    save("results/ls20.json", {"game_id": "ls20", "score": 40.5})
    save("results/ft09.json", {"game_id": "ft09", "score": 0.5})
    assert "--column game_score=score" in audit("results", code=2).only("unreadable")["text"]
    assert audit("results", "--column", "game_score=score")["rhae"] == 20.5


def test_an_exported_episode_with_no_action_still_counts_as_zero(audit, tmp_path):
    project = write_params(tmp_path, studies={"s": study(games=["lamp"])})
    [episode] = project.studies["s"]
    opening = Step.of(0, 1, None, EngineGame(find_games()["lamp"]).reset())
    (tmp_path / episode.path).parent.mkdir(parents=True)
    write_log(tmp_path / episode.path, Header.new(episode.spec), [opening, End(outcome="no_action")])
    export(tmp_path / episode.path, episode.name, tmp_path / "out")
    assert [audit(path)["rhae"] for path in ("out", episode.path)] == [0, 0]
