"""Settings that differ, whatever their names and values."""

import json

import pytest

from arcbench.analysis import contrasts
from arcbench.analysis.contrasts import as_prose, differences
from arcbench.config.harnesses import all_settings
from kit import study, table, write_params
from report_kit import arcbench, fill, markdown


@pytest.mark.parametrize(
    ("before", "after", "prose"),
    [
        (5.0, None, "5 -> none"),
        ([], ["read", "write"], "none -> read write"),
        ("numbers", ["picture", "mine:changes"], "numbers -> picture mine:changes"),
        ("numbers", ["numbers"], '"numbers" -> ["numbers"]'),
        (True, 1, "true -> 1"),
        (None, "none", 'none -> "none"'),
        (5, "5", '5 -> "5"'),
        ([1, None], {"B": ["x"]}, '[1, null] -> {"B": ["x"]}'),
        ("", "Go; A -> B\n", '"" -> "Go; A -> B\\n"'),
    ],
)
def test_any_value_travels_exactly_and_reads_unambiguously(before, after, prose):
    changes = differences({"x": before, "same": 5}, {"x": after, "same": 5.0})
    assert changes == {"x": {"baseline": before, "harness": after}}
    assert as_prose(changes) == f"x: {prose}"


def test_a_missing_setting_is_not_a_null_one():
    assert as_prose(differences({"a": None}, {"b": None})) == "a: none -> unset; b: unset -> none"


def test_the_report_shows_an_agents_own_settings(tmp_path, monkeypatch):
    own = {
        "agent": "mine:duo",
        "code": "0a1b",
        "hint": "think_budget: a; b -> c",
        "level_budget": 5,
        "game_budget": None,
        "long": "x" * 10**6,
    }
    monkeypatch.setattr(
        contrasts, "all_settings", lambda spec: own if spec.preset == "preserved" else all_settings(spec)
    )
    fill(write_params(tmp_path, studies={"s": study(["official", "preserved"])}))
    arcbench(tmp_path, "report")
    (row,), text = table(tmp_path, "comparisons"), markdown(tmp_path)
    assert json.loads(row["changes"])["hint"] == {"harness": own["hint"]}
    assert "| `agent` | unset | **mine:duo** |" in text
    assert '| `hint` | unset | **"think\\_budget: a; b -&gt; c"** |' in text
    assert "| `frames` | 7 | **unset** |" in text
    assert "At the official budget" not in text
