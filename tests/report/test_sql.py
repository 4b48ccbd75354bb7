import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from arcbench.analysis.output import write_tables
from arcbench.analysis.views import VIEWS, open_views
from arcbench.cli import main
from arcbench.core.escapes import no_formula, printable
from arcbench.core.events import Step
from arcbench.store.project import Project
from kit import events, play, study, write_params
from replay_kit import HOSTILE, eventful, outside_agent, save

MANUAL = (Path(__file__).parents[2] / "docs" / "sql.md").read_text()


def sql(*arguments, ok=True, **options):
    done = CliRunner().invoke(main, ["sql", *arguments], color=True, catch_exceptions=False, **options)
    assert (done.exit_code == 0) == ok, done.output
    return done


def rows(database, query):
    return database.execute(query).fetchall()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("it's [a] project")
    project = write_params(root, studies={"s": study(["official", "preserved"])})
    for harness, effort in (("official", "low"), ("preserved", "low"), ("preserved", "high")):  # the last is unlisted
        play(root, harness, effort=effort)
    write_tables(project, project.results)
    return root


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    """A project whose one log has every kind of event."""
    project = write_params(tmp_path, studies={"s": study()})
    path = tmp_path / project.studies["s"][0].path
    path.parent.mkdir(parents=True)
    save(path, eventful())
    monkeypatch.chdir(tmp_path)
    return project


def test_the_views_add_up_to_the_tables(finished):
    database = open_views(Project(finished))
    tokens = "sum(COLUMNS('^(input|cached|cache_write|output|reasoning)_tokens$'))"
    totals = rows(database, f"SELECT key, calls, {tokens} FROM episodes GROUP BY ALL ORDER BY key")
    assert len(totals) == 2
    assert rows(database, f"SELECT key, count(*), {tokens} FROM calls GROUP BY key ORDER BY key") == totals
    assert rows(database, "SELECT key, level, count(action) FROM steps GROUP BY ALL ORDER BY ALL") == rows(
        database, "SELECT key, level, actions FROM levels WHERE actions > 0 ORDER BY ALL"
    )
    steps = events(next(finished.glob("results/episodes/m/low/official/*/*")), Step)
    boards = [("".join(f"{cell:x}" for cell in step.grid.flat),) for step in steps]
    assert rows(database, "SELECT board FROM steps WHERE harness = 'official' ORDER BY step") == boards


def test_saved_and_freshly_scored_tables_agree(finished, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    saved = open_views(Project(tmp_path))
    shutil.rmtree(tmp_path / "results" / "tables")
    fresh = open_views(Project(tmp_path))
    for name in ("episodes", "scores", "costs", "comparisons"):
        assert saved.table(name).types == fresh.table(name).types
        for one, other in zip(rows(saved, f"FROM {name}"), rows(fresh, f"FROM {name}"), strict=True):
            assert one == pytest.approx(other)


def test_outdated_tables_are_not_shown_and_missing_logs_are_counted(finished, tmp_path, caplog):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    project = write_params(tmp_path, studies={"s": study(["official", "preserved"], efforts=["high"])})
    assert rows(open_views(project), "SELECT DISTINCT effort, harness FROM steps") == [("high", "preserved")]
    assert "1 listed episode(s) have no log" in caplog.text
    shutil.rmtree(tmp_path / "results")
    empty = open_views(project)
    assert [rows(empty, f"FROM {view}") for view in VIEWS] == [[]] * len(VIEWS)


def test_calls_tools_files_and_marks_are_put_at_their_steps(scripted):
    database = open_views(scripted)
    assert rows(database, "SELECT step, stop, input_tokens FROM calls ORDER BY event") == [
        (1, "done", 1000),
        (1, "done", 2000),
        (4, "failed", None),
        (4, "done", 500),
        (6, "cut", 600),
        (6, "unanswered", None),
    ]
    assert rows(database, "SELECT step, name, result, is_error FROM tool_calls ORDER BY event, position") == [
        (1, HOSTILE, HOSTILE, True),
        (1, "write", "written", False),
        (1, "commit", "three ran", False),
        (6, "commit", None, None),
    ]
    assert rows(database, "SELECT step, text FROM files WHERE name = 'model.py' ORDER BY event") == [
        (1, "one\ntwo"),
        (4, "one\nthree"),
    ]
    assert rows(database, "SELECT step, name FROM marks") == [(4, "handoff")]


def test_an_outside_agents_calls_are_tool_calls_too(scripted):
    save(scripted.root / scripted.studies["s"][0].path, outside_agent())
    query = """SELECT step, name, arguments ->> 'x', result LIKE '{"turn":1,%' FROM tool_calls ORDER BY event"""
    assert rows(open_views(scripted), query) == [(1, "observe", None, False), (1, "play", "4", True)]


def test_the_manual_names_every_column_and_its_examples_run(finished):
    database = open_views(Project(finished))
    named = set(re.findall(r"`(\w+)`", MANUAL))
    assert {name for view in VIEWS[:-1] for name in (view, *database.table(view).columns)} - named == set()
    examples = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)
    assert examples
    for example in examples:
        rows(database, example)


def test_each_format_keeps_text_as_text(scripted):
    query = """SELECT text, '=1+1' AS "@x", ' -2' AS a, -2 AS a, NULL AS b, 'nan'::DOUBLE AS c
        FROM calls WHERE reasoning <> ''"""
    printed = sql(query).stdout
    assert all(line.isprintable() for line in printed.splitlines())
    assert "[red]\\u001b]0;title" in printed

    printed = sql(query, "--format", "json").stdout
    assert printed.replace("\n", "").isprintable()
    assert json.loads(printed) == [{"text": HOSTILE, "@x": "=1+1", "a": " -2", "a_1": -2, "b": None, "c": None}]

    printed = sql("-", "--format", "csv", input=f"\ufeff-- saved by an editor\r\n{query};\r\n".encode()).stdout
    assert list(csv.reader(io.StringIO(printed, newline=""))) == [
        ["text", "'@x", "a", "a_1", "b", "c"],
        [HOSTILE, "'=1+1", "' -2", "-2", "", "nan"],
    ]


def test_only_the_table_is_cut_short_and_it_says_so(scripted):
    assert "Only the first 200 rows" in sql("FROM range(2500)").stderr
    assert len(json.loads(sql("FROM range(2500)", "--format", "json").stdout)) == 2500
    assert json.loads(sql("FROM range(0)", "--format", "json").stdout) == []


def test_mistakes_are_named_and_the_views_are_listed(scripted):
    assert "lists the views" in sql("SELECT nothing FROM calls", ok=False).stderr
    assert "syntax error" in sql("SELEC 1", ok=False).stderr
    assert "empty" in sql(" ", ok=False).stderr
    assert "context_tokens" in sql().stdout


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("=+-@ \t\r\n\x1b")))
def test_no_text_becomes_a_formula_or_a_terminal_code(text):
    assert not no_formula(text).lstrip().startswith(tuple("=+-@"))
    assert no_formula(text) in (text, f"'{text}")
    assert not set(printable(text)) & set("\x1b\x07\x08\r\x7f\x9b\u202e")
    assert json.loads(printable(json.dumps(text, ensure_ascii=False))) == text
