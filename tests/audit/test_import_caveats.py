"""What an import's audit warned of stays with its score."""

import json
from pathlib import Path

import pytest

from arcbench.environments.arc.catalog import public_games
from kit import table, write_params

KEPT = "Kept model,Task,level,actions\na,ls20,1,22\n=<i>b</i>,ft09,1,60\na,vc33,1,14\n"
OPTIONS = ("--model", "x", "--own-set", "--column", "game=Task")


@pytest.fixture
def imported(arcbench, audit, tmp_path):
    write_params(tmp_path)
    Path("=kept.csv").write_text(KEPT)
    assert "marked as a best of two" in arcbench("import", tmp_path / "=kept.csv", *OPTIONS, "--harness=kept").output
    return tmp_path


def test_a_best_of_two_is_marked_wherever_it_shows(imported, arcbench, audit):
    Path("one.csv").write_text("Task,level,actions,completed\nls20,1,30,1\nft09,1,90,1\nvc33,1,9,1\n")
    arcbench("import", "one.csv", *OPTIONS, "--harness=single")
    arcbench("report")
    kept, single = table(imported, "scores")
    assert (kept["best_of"], kept["caveats"], kept["source"]) == (
        "2",
        "assumed-cleared best-of blank-levels",
        "'=kept.csv",
    )
    assert (single["best_of"], single["caveats"], single["source"]) == ("", "blank-levels", "one.csv")
    assert single["rhae_low"] and not kept["rhae_low"]
    [comparison] = table(imported, "comparisons")
    assert (comparison["baseline_best_of"], comparison["difference_low"]) == ("2", "")
    metrics = json.loads(Path("results/metrics.json").read_text())["imported"]["x"]["default"]
    assert (list(metrics["kept"]), list(metrics["single"])) == (["best_of_two_rhae"], ["rhae"])

    lines = [
        line for line in Path("reports/report.md").read_text().splitlines() if "against" in line or "| kept" in line
    ]
    assert all("best of two" in line for line in lines[:2]) and len(lines) >= 2
    charts = list(Path("reports/charts").glob("imported~*"))
    assert charts and all("not a single run" in path.read_text() for path in charts)
    page = Path("reports/report.html").read_text()
    assert "=kept.csv" in page and "&lt;i&gt;b" in page and "<i>b" not in page
    verdict = audit()
    assert [row["note"] for row in verdict["scores"]] == ["best of two", None]
    assert "different runs" in verdict.only("best-of")["text"]


def test_importing_again_takes_no_caveat_away(imported, arcbench):
    before = Path("results/external.jsonl").read_bytes()
    Path("plain.csv").write_text("Task,level,actions,completed\nls20,1,22,1\nft09,1,60,1\nvc33,1,14,1\n")
    for name in ("=kept.csv", "plain.csv"):
        assert "3 already there" in arcbench("import", name, *OPTIONS, "--harness=kept").output
    assert Path("results/external.jsonl").read_bytes() == before


def test_an_import_from_before_caveats_were_kept_gains_them(imported, arcbench, audit):
    path = Path("results/external.jsonl")
    complete = path.read_text()
    lines = [json.loads(line) for line in complete.splitlines()]
    path.write_text("".join(json.dumps({k: v for k, v in line.items() if k != "imported"}) + "\n" for line in lines))
    arcbench("report")
    assert table(imported, "scores")[0]["caveats"] == "unrecorded"
    assert "import the same files again" in audit().only("unrecorded")["text"]
    assert "3 already there" in arcbench("import", "=kept.csv", *OPTIONS, "--harness=kept").output
    assert path.read_text() == complete
    assert audit(code=3).found("outdated")


def test_plays_that_are_averaged_are_not_a_best_of(arcbench, audit, tmp_path):
    write_params(tmp_path)
    Path("t.csv").write_text("Task,run,level,actions,completed\nls20,1,1,22,1\nls20,2,1,44,1\n")
    arcbench("import", "t.csv", *OPTIONS)
    arcbench("tables")
    [row] = table(tmp_path, "scores")
    assert (row["best_of"], row["caveats"]) == ("", "blank-levels several-plays")


def test_a_score_under_the_former_cap_is_imported_under_todays(arcbench, audit, tmp_path):
    write_params(tmp_path)
    actions = [1, 2 * public_games()["ls20"].baselines[1]]
    row = {"Task": "ls20", "level_actions": actions, "levels_completed": 2, "rhae": 150 / 28}
    Path("t.json").write_text(json.dumps(row))
    arcbench("import", "t.json", *OPTIONS)
    arcbench("tables")
    assert float(table(tmp_path, "scores")[0]["rhae"]) == pytest.approx(165 / 28)
    assert [(row["code"], row["episodes"]) for row in table(tmp_path, "caveats")] == [
        ("blank-levels", "1"),
        ("former-cap", "1"),
    ]
