"""CSV tables, however they were saved, and files that cannot be read."""

import codecs
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from arcbench.exchange.formats.text import MAX_DOCUMENT
from arcbench.exchange.scoring import Sheet, score

# ls20's first three baselines are 22, 123 and 73: twice as many actions score 25 each, 5.357 in all.
CLEAN = "game,level,actions,completed\nls20,1,44,true\nls20,2,246,true\nls20,3,146,true\nls20,4,1234,false\n"
SAVED = {
    "clean": CLEAN.encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte-order mark": codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").encode(),
    "capitals": CLEAN.upper().encode(),
    "blank rows": CLEAN.replace("\n", "\n,,,\n\n").encode(),
    "title in a code page": ("Résultats, été;;;\nsep=;\n" + CLEAN.replace(",", ";")).encode("cp1252"),
    "padded and quoted": CLEAN.replace(",", " , ").replace("ls20", '"ls20"').encode(),
    "thousands": CLEAN.replace("1234", '"1,234"').encode(),
    "spaced thousands": CLEAN.replace("1234", "1\u202f234").encode(),
    "decimals": CLEAN.replace("44", "44.0").replace("246", "2.46E+02").encode(),
    "total row": (CLEAN + "Total,,1670,\n").encode(),
    "reordered": "\n".join(["Game ID,Level,Actions,Completed", *reversed(CLEAN.splitlines()[1:])]).encode(),
    "version in the id": CLEAN.replace("ls20", "ls20-9607627b").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_gives_the_same_however_it_was_saved(audit, tmp_path, form):
    (tmp_path / "t.CSV").write_bytes(SAVED[form])
    verdict = audit("t.CSV", "--claim", "5,357 %")
    assert verdict["rhae"] == pytest.approx(150 / 28)
    assert verdict["scores"][0]["level_actions"] == [44, 246, 146, 1234]


DEEP = "[" * 200_000 + "]" * 200_000
REFUSED = [
    ("t.csv", "", "is empty"),
    ("t.json", " \n", "is empty"),
    ("t.csv", CLEAN.splitlines()[0], "holds no play"),
    ("t.csv", CLEAN[:-9], "line 5 has 3 cell(s)"),
    ("t.csv", CLEAN.replace("actions", "moves"), "game, level and actions"),
    ("t.csv", CLEAN.replace("1234", "1.234"), "thousands or a fraction"),
    ("t.csv", CLEAN.replace("44", "4.4"), "line 2: actions is '4.4'"),
    ("t.csv", CLEAN.replace("44", "-44"), "line 2: actions is '-44'"),
    ("t.csv", CLEAN.replace("44", "=1+1"), "line 2: actions is '=1+1'"),
    ("t.csv", CLEAN.replace("1234", "9" * 12), "past the limit"),
    ("t.csv", CLEAN.replace("44,true", "44,maybe"), "true or false"),
    ("t.csv", CLEAN.replace("44,true", "44,false"), "a later one"),
    ("t.csv", CLEAN.replace("ls20,1", "ls20,0"), "count from 1"),
    ("t.csv", CLEAN.replace("ls20,2", "ls20,1"), "line 3 repeats line 2"),
    ("t.csv", CLEAN.replace("ls20,2", "ls20,5"), "no row for level 2"),
    ("t.csv", CLEAN.replace("ls20,3", "=cmd|x,3"), "not a game's id"),
    ("t.csv", "model,game,level,actions\na,ls20,1,9\nb,ls20,1,8\n", "--where model=a"),
    ("t.csv", "x" * 200_000, "not a table"),
    ("t.xlsx", "PK", "Save a spreadsheet as CSV"),
    ("t.parquet", "PAR1", "not a log"),
    ("t.json", '{"environments": [{"id": "ls20", "ru', "cut off"),
    ("t.jsonl", '{"game_id": "lamp", "actions": [1]}\n{"game_id": "la', "line 2 is cut off"),
    ("t.json", DEEP, "nested too deeply"),
    ("t.jsonl", f'{{"game_id": "lamp", "actions": {DEEP}}}', "nested too deeply"),
    ("t.json", '{"game_id": "lamp", "actions": [1, [6, 64, 0]]}', "action 2: [6, 64, 0] is not an action"),
    ("t.json", '{"game_id": "lamp", "actions": [[null, 3]]}', "is not an action"),
    ("t.json", '{"game_id": "../lamp", "actions": []}', "not a game's id"),
    ("t.json", '{"name": "other"}', "is not a scorecard"),
]


@pytest.mark.parametrize(("name", "content", "cause"), REFUSED, ids=[cause for *_, cause in REFUSED])
def test_what_cannot_be_read_is_refused_with_its_cause(audit, tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    verdict = audit(name, code=2)
    assert (verdict["verdict"], verdict["rhae"]) == ("unreadable", None)
    assert cause in verdict.only("unreadable")["text"]


@pytest.mark.parametrize("name", ["big.csv", "big.json", "big.jsonl"])
def test_an_oversized_file_is_refused(audit, tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.write(b'{"a"')
        file.truncate(MAX_DOCUMENT + 1)
    assert "limit" in audit(name, code=2).only("unreadable")["text"]


def test_a_missing_path_and_an_empty_folder(audit, tmp_path):
    assert "is not there" in audit("nowhere.csv", code=2).only("unreadable")["text"]
    assert "nothing in" in audit(tmp_path, code=2).only("unreadable")["text"]
    assert "no params.yaml" in audit(code=2).only("unreadable")["text"]


def test_text_from_a_file_cannot_drive_the_terminal(arcbench, tmp_path):
    (tmp_path / "t.csv").write_text("model,game,level,actions\n\x1b]0;a\x07,ls20,1,9\nb,ft09,1,8\n")
    output = arcbench("audit", tmp_path / "t.csv").output
    assert r"\u001b]0;a\u0007" in output
    assert "\x1b" not in output


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(CLEAN)), st.integers(0, 6), st.text(max_size=4))
def test_no_edit_of_a_table_crashes(arcbench, tmp_path, at, length, text):
    (tmp_path / "t.csv").write_text(CLEAN[:at] + text + CLEAN[at + length :], encoding="utf-8")
    verdict = json.loads(arcbench("audit", tmp_path / "t.csv", "--json", code=None).stdout)
    assert verdict["rhae"] is None or 0 <= verdict["rhae"] <= 100


def test_the_former_cap_and_the_official_budget():
    sheet = Sheet((10, 10, 10), (5, 51, 10), 3)
    today, former, within = score([sheet, sheet._replace(cap=100), sheet._replace(actions=(50, 50, 50))])
    assert (today.levels[0], former.levels[0]) == (115, 100)
    assert (today.first_over_budget, today.within_budget) == (2, pytest.approx(100 / 6))
    assert (within.first_over_budget, within.within_budget) == (None, within.game)


def test_a_rank_is_no_comment(audit, tmp_path):
    rows = ["Rank | Game | Score", "-|-|-", "#1 | ls20 | 80.5", "#2 | ft09 | 60.5", "- | vc33 | 0.0"]
    (tmp_path / "t.md").write_text("".join(f"| {row} |\n" for row in rows))
    assert audit("t.md")["rhae"] == pytest.approx(47)


def test_scores_that_could_be_fractions_are_named(arcbench, tmp_path):
    (table := tmp_path / "t.csv").write_text("game,rhae\nls20,0.805\nft09,0.605\n")
    assert "game_fraction=rhae" in arcbench("audit", str(table)).stdout
