"""Other people's real files, read in place."""

import json

import pytest

from kit import table, write_params


@pytest.mark.parametrize(
    ("path", "options", "claim", "caveat"),
    [
        ("published/official_gpt-5.6-sol-max_per_level.csv", (), "13.33", "re-aggregated"),
        ("published/official_gpt-6.1-sol-max_per_level.csv", (), "64.26683", None),
        ("published/vista_blog_per_level.csv", ("--where", "model=claude-opus-5"), "100.00", "assumed-cleared"),
        ("published/vista_blog_per_level.csv", ("--where", "Model = gpt-5.6-sol"), "98.27", "assumed-cleared"),
        ("published/schema_blog_per_level.csv", (), "98.98", "best-of"),
        ("scorecards/pro-long", (), "94.71149", None),
    ],
)
def test_published_totals(audit, shared_data, path, options, claim, caveat):
    verdict = audit(shared_data / path, *options, "--claim", claim)
    assert verdict["rhae"] == pytest.approx(float(claim), abs=0.005)
    assert verdict.found(caveat) if caveat else not verdict["findings"]


def test_schemas_best_of_two_is_imported_as_one(arcbench, audit, shared_data, tmp_path):
    write_params(tmp_path)
    arcbench("import", shared_data / "published/schema_blog_per_level.csv", "--model", "claude")
    arcbench("tables")
    [row] = table(tmp_path, "scores")
    assert float(row["rhae"]) == pytest.approx(98.98, abs=0.005)
    assert (row["best_of"], row["rhae_low"], row["source"]) == ("2", "", "schema_blog_per_level.csv")


def test_april_scorecards(audit, shared_data):
    for path in (shared_data / "scorecards" / "arc-sage").glob("*.json"):
        verdict = audit(path)
        assert verdict["rhae"] == pytest.approx(json.loads(path.read_text())["score"], abs=1e-9)
        assert bool(verdict.found("former-cap")) == ("68fce414" in path.name)


def test_official_runs_are_counted_with_no_games(audit, shared_data):
    verdict = audit(shared_data / "official-runs")
    assert {(row["game"], row["actions"], row["replayed"]) for row in verdict["scores"]} == {("ls20", 3, False)}
    assert verdict.found("actions-lost")


def test_official_runs_replay(audit, shared_data, real_games):
    verdict = audit(shared_data / "official-runs", "--games", real_games)
    assert "2 of 3 plays replayed; 6 actions, 3 boards compared" in verdict["checks"]["replay"]


def test_peoples_recordings(audit, shared_data, real_games):
    verdict = audit(shared_data / "plays" / "human", "--games", real_games, code=3)
    assert {row["game"]: row["levels_completed"] for row in verdict["scores"]} == {
        "bp35": 9,
        "cn04": None,
        "ls20": 7,
        "tu93": 9,
    }
    assert "bp35" in verdict.only("after-win")["where"]
    assert "cn04" in verdict.only("not-replayed")["where"]


def test_plays_and_their_scorecards_count_once(audit, shared_data, real_games):
    paths = shared_data / "plays" / "pro-long.jsonl", shared_data / "scorecards" / "pro-long"
    verdict = audit(*paths, "--games", real_games, "--claim", "94.71149")
    assert (len(verdict["scores"]), sum(row["replayed"] for row in verdict["scores"])) == (25, 15)
    assert not verdict["findings"]


def test_every_board_of_six_plays(audit, shared_data, real_games):
    verdict = audit(shared_data / "plays" / "arc-code.jsonl", "--games", real_games)
    assert "3,680 boards compared" in verdict["checks"]["replay"]


@pytest.mark.slow
def test_the_25_wins(audit, shared_data, real_games):
    scores = audit(shared_data / "plays" / "openworld.jsonl", "--games", real_games)["scores"]
    assert [sum(row[name] for row in scores) for name in ("replayed", "levels_completed", "actions")] == [25, 183, 7483]
