"""Gzipped files, Markdown and JSON tables, and home-made headings."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from arcbench.exchange.formats.text import MAX_DOCUMENT, MAX_LINES

ROWS = [{"game_id": "sb26", "score": 30.25}, {"game_id": "tu93", "score": 4.75}]
README = """# My agent

It scores well | mostly.

| Flag | Meaning |
|---|---|
| `--game` | which one |

```
| Game | Score |
|---|---|
| ls20 | 99.0 |
```

## Results

| Game | Levels | **Score (%)** |
|:--|:-:|--:|
| [`sb26`](https://example.org/a) | 4/8 | **30.25** |
| <b>tu93</b> | 2/9 | _4.75_ |
| **Mean** | | **17.5** |
"""
TABLES = {
    "README.md": README,
    "list.json": json.dumps(ROWS),
    "lines.jsonl": "\n".join(map(json.dumps, ROWS)),
    "wrapped.json": json.dumps({"model": "x", "seeds": [1], "actions": 9, "results": ROWS}),
    "games.csv": "game_id,state,final_score,actions\nsb26,gave_up,30.25,9\ntu93,gave_up,4.75,9\nTotal,,35.0,18\n",
}


def write(name, text):
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return name


def refusal(audit, *arguments):
    return audit(*arguments, code=2).only("unreadable")["text"]


@pytest.mark.parametrize("packing", ["", ".gz"])
@pytest.mark.parametrize("name", TABLES)
def test_a_table_of_games_in_any_format(audit, name, packing):
    verdict = audit(write(name + packing, TABLES[name]))
    assert verdict["rhae"] == 17.5
    assert verdict.found("re-aggregated")
    assert audit(".")["rhae"] == 17.5


def test_rows_of_levels_and_lists_of_levels_are_rescored(audit):
    levels = [{"game": "ls20", "level": 1, "actions": 44, "completed": True}, {"game": "ls20", "level": 2}]
    listed = {"game": "ls20", "actions_per_level": [44, 3], "levels_completed": 1, "score": 0.89}
    page = "| game | level | actions | cleared |\n|-|-|-|-|\n| ls20 | 1 | 44 | \u2705 |\n| ls20 | 2 | 3 | \u274c |"
    for name in (write("a.json", json.dumps(levels)), write("b.json", json.dumps(listed)), write("c.md", page)):
        assert audit(name)["rhae"] == pytest.approx(25 / 28)
    assert "is 0.8928571" in audit(write("b.json", json.dumps(listed | {"score": 3.5})), code=1).only("score")["text"]


def test_a_total_row_is_checked_to_its_rounding(audit):
    assert audit(write("t.md", README.replace("17.5", "19.5")), code=1).found("total")
    assert audit(write("t.csv", "game,rhae\nsb26,30\ntu93,5\nAverage,17.9\n"))["rhae"] == 17.5
    assert audit(write("t.csv", "game,rhae\nsb26,30\ntu93,5\nMean of the wins,30\nMedian,9\n"))["rhae"] == 17.5


def test_one_of_several_tables_must_be_chosen(audit):
    write("t.md", README + "\n## Before\n\n| game | rhae |\n|-|-|\n| sb26 | 12.5 |\n")
    assert "1 (line 17, under 'Results'), 2 (line 25, under 'Before')" in refusal(audit, "t.md")
    assert [audit("t.md", "--table", number)["rhae"] for number in (1, 2)] == [17.5, 12.5]
    assert "--table 1" in refusal(audit, "t.md", "--table", 3)


def test_headings_of_ones_own(audit, arcbench):
    write("t.csv", "My results\nTask;Theirs;Ours %;Level;Who\nsb26;1,5;30,25;5;a\nsb26;1,5;8;2;b\n")
    text = refusal(audit, "t.csv")
    assert "'Task', 'Theirs', 'Ours %'" in text and "game and game_score" in text and "--column game=NAME" in text
    names = ["--column=game=task", "--column=game_score=Ours %", "--column=level=", "--column=model=Who"]
    assert "--where model=a" in refusal(audit, "t.csv", *names)
    assert [audit("t.csv", *names, "--where", each)["rhae"] for each in ("model=a", "Who=b")] == [30.25, 8]
    assert "None is 'Puzzle'" in refusal(audit, "t.csv", "--column=game=Puzzle")
    assert "not one of arcbench's columns" in arcbench("audit", "t.csv", "--column=Task=game", code=2).output


def test_a_chosen_heading_wins_over_the_usual_one(audit):
    write("t.csv", "game,rhae,score,rerun\nsb26,10,20,30\n")
    assert [audit("t.csv")["rhae"], audit("t.csv", "--column=game_score=rerun")["rhae"]] == [10, 30]


@pytest.mark.parametrize("scores", [("0.25", "0.75"), ("1", "0"), ("3", "7")])
def test_a_score_that_could_be_a_fraction_or_a_count_of_levels_is_refused(audit, scores):
    write("t.csv", "game,score\nsb26,{}\ntu93,{}\n".format(*scores))
    assert "--column game_fraction=score" in refusal(audit, "t.csv")
    assert audit("t.csv", "--column=game_score=score")["rhae"] == sum(map(float, scores)) / 2


def test_fractions(audit):
    assert audit(write("t.csv", "game,score\nsb26,0.25\ntu93,1\n"), "--column=game_fraction=score")["rhae"] == 62.5
    assert "from 0 to 1" in refusal(audit, write("t.csv", "game,game_fraction\nsb26,25\n"))


@pytest.mark.parametrize("cell", ["4.7<sup>5</sup>", "~~4.75~~ 9", "4 \u2192 5", "\u2014", "", "4.7\u00b9", "4\u00b2"])
def test_a_cell_that_is_not_one_number_is_refused(audit, cell):
    assert "line 20" in refusal(audit, write("t.md", README.replace("_4.75_", cell)))


def test_a_gzipped_log_reads_as_the_plain_one(project, audit):
    log = next(Path("results/episodes/m/low/preserved/lamp").iterdir())
    Path("log.parquet.gz").write_bytes(gzip.compress(log.read_bytes()))
    assert audit("log.parquet.gz")["rhae"] == audit(log)["rhae"] > 0


@pytest.mark.parametrize("name", ["t.csv.gz", "t.md.gz", "t.json.gz", "t.jsonl.gz", "t.parquet.gz"])
def test_a_bomb_is_refused_at_the_limit(audit, name):
    """Its end is damaged, so a reader that went on to there would say so."""
    Path(name).write_bytes(gzip.compress(b"x" * (MAX_DOCUMENT // 16)) * 2_000 + b"damaged")
    assert "limit" in refusal(audit, name)


def test_a_bomb_of_short_lines(audit):
    assert "1,000,000 lines" in refusal(audit, write("t.jsonl.gz", "\n" * 10 * MAX_LINES))


def test_a_damaged_archive_is_never_read_in_part(audit):
    whole = gzip.compress(TABLES["lines.jsonl"].encode())
    for content in (whole[:-6], whole[:12] + bytes(20) + whole[32:], b"plain text"):
        Path("t.jsonl.gz").write_bytes(content)
        assert "cut off or is not gzipped" in refusal(audit, ".")


def test_a_packed_copy_is_not_a_second_play(audit):
    shutil.copy(write("a.csv.gz", TABLES["games.csv"]), "b.csv.gz")
    write("a.csv", TABLES["games.csv"])
    assert audit(".")["checks"]["files"] == "2 tables"


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(sorted(TABLES)), st.integers(0, 400), st.integers(0, 6), st.text('|[]{}",:\n *0-x', max_size=4))
def test_no_edit_crashes(audit, name, at, length, text):
    at %= len(TABLES[name])
    verdict = audit(write(name, TABLES[name][:at] + text + TABLES[name][at + length :]), code=None)
    assert verdict["verdict"] != "confirmed" or 0 <= verdict["rhae"] <= 100
