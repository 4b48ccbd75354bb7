import csv

import pytest

from arcbench.environments.arc.catalog import public_games
from arcbench.exchange import published


@pytest.fixture(scope="module")
def table(arcbench, tmp_path_factory):
    path = tmp_path_factory.mktemp("published") / "published.csv"
    arcbench("published", "--out", path)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert len({row["id"] for row in rows}) == len(rows)
    return {row["id"]: row for row in rows}


@pytest.mark.parametrize(
    ("claim", "value", "status", "caveat"),
    [
        ("arc-sol", "13.33", "reproduced under a caveat", "re-aggregated from published level scores"),
        ("arc-sol-6.1", "64.26683", "reproduced", ""),
        ("vista-blog-opus", "100.00", "reproduced", ""),
        ("vista-blog-sol", "98.27", "reproduced", ""),
        ("schema-blog-claude", "98.98", "reproduced under a caveat", "best of two"),
        ("pro-long", "94.71149", "reproduced", ""),
        ("schema-rule-claude", "96.80", "not reproduced", "best-of-two rule"),
    ],
)
def test_headline_figures(table, claim, value, status, caveat):
    row = table[claim]
    assert f"{float(row['recomputed']):.{len(value.partition('.')[2])}f}" == value
    assert row["status"] == status
    assert caveat in row["caveat"]


def test_a_total_alone_is_not_checkable(table):
    row = table["openai-preserved-max"]
    assert (row["claimed"], row["recomputed"], row["status"]) == ("38.3", "", "not checkable")


def test_only_single_runs_on_the_public_set_can_be_matched_to_a_study(table):
    matchable = [row for row in table.values() if row["preset"] or row["model_id"]]
    assert {(row["game_set"], row["best_of_two"]) for row in matchable} == {("public", "false")}
    assert all(row["source"] for row in table.values())


def test_no_cell_can_become_a_formula(table):
    assert not [cell for row in table.values() for cell in row.values() if cell.startswith(tuple("=+-@\t\r"))]


def test_figures_cover_every_level_of_every_public_game():
    levels = {game: len(pinned.baselines) for game, pinned in public_games().items()}
    for claim in (claim for study in published.studies() for claim in study.claims):
        if by_level := claim.level_actions or claim.level_scores:
            assert {game: len(figures) for game, figures in by_level.items()} == levels, claim.id
        assert not claim.game_scores or claim.game_scores.keys() == levels.keys(), claim.id


def test_a_changed_figure_is_no_longer_reproduced():
    [claim] = [claim for study in published.studies() for claim in study.claims if claim.id == "vista-blog-opus"]
    claim.level_actions["ls20"] = (*claim.level_actions["ls20"][:-1], 2000)
    row = published.row("VISTA", claim, published.rescore(claim, {}))
    assert row["status"] == "not reproduced"
    assert row["within_official_budget"] == pytest.approx(99)  # ls20 loses 7 of its 28 weights


@pytest.mark.parametrize(
    ("figures", "problem"),
    [
        ("game_scores = {ar25 = 50}", "must list the 25 public games"),
        ("same_as = 'later'", "not an earlier claim"),
        ("score = 1", "unknown field `score`"),
        ("= 1", "example.toml"),
    ],
)
def test_a_mistake_in_a_new_claim_is_named(arcbench, tmp_path, monkeypatch, figures, problem):
    fields = "".join(f"{name} = '1'\n" for name in ("id", "model", "harness", "claimed", "source"))
    (tmp_path / "example.toml").write_text(f"study = 'E'\n[[claims]]\n{fields}second_hand = false\n{figures}")
    monkeypatch.setattr(published, "RECORD", tmp_path)
    assert problem in arcbench("published", "--out", tmp_path / "table.csv", code=1).output
