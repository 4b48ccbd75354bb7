"""Committed plans, the ablations, and the settings."""

import pytest
from pydantic import ValidationError

from arcbench.agents.composed.agent import describe
from arcbench.config.harnesses import presets
from arcbench.core.events import Remembered
from kit import resolve
from world.bench import GUST, WINDY_GUST, bench, moves

TO_THE_POND_LEVEL = ((4, 4, 4), (1, 1, 4, 2, 2, 4))
WALKER_AT_START, WALKER_ONE_EAST = {"x": 14, "y": 30, "color": 0}, {"x": 22, "y": 30, "color": 0}


def test_without_a_program_one_action_runs():
    with bench() as session:
        assert "Ran 1 of 3 actions, and stopped because there was nothing to check" in session.commit(4, 4, 4)
        assert "the plan was complete" in session.commit(4)
        assert not any(isinstance(event, Remembered) for event in session.events)


def test_a_wrong_program_stops_its_plan_at_the_first_wrong_step():
    with bench() as session:
        session.install(GUST)
        report = session.commit(1, 1, 1, 1, 1)
        assert session.episode.last_step.turn == 3
        assert "Misprediction at step 3 (action 1):\ngrid: 56 cell(s) differ" in report
        assert "Animation frames: step 3: 2" in report


def test_without_the_abort_it_is_told_and_goes_on():
    with bench("schema-no-abort") as session:
        session.install(GUST)
        report = session.commit(1, 1, 1, 1, 1)
        assert "Ran 5 of 5" in report and "Misprediction at step 3" in report


def test_a_level_up_ends_the_plan_and_a_death_is_followed_by_a_counted_reset():
    with bench() as session:
        session.install(WINDY_GUST)
        assert "Ran 3 of 5 actions, and stopped because the level was cleared" in session.commit(4, 4, 4, 1, 1)
        session.commit(*TO_THE_POND_LEVEL[1])
        report = session.commit(4, 2, 4, 1)
        assert "Ran 3 of 4" in report and "step 13 was a RESET" in report and "State: NOT_FINISHED" in report
        assert session.episode.last_step.forced
        assert "Ran 6 of 6" in session.commit(4, 2, 2, 2, 3, 3)
        assert session.call("backtest").startswith("18 of 18 steps correct; 1 skipped")
        assert "1 steps match" in session.call("read_history", flags=["dead"])


def test_a_reset_inside_a_plan_renews_the_hidden_state_and_the_budget_is_exact():
    with bench(game_budget=7) as session:
        session.install(WINDY_GUST)
        assert "Ran 7 of 9 actions, and stopped because no actions are left" in session.commit(*[1, 1, 0], *[1] * 6)
        assert session.episode.outcome == "budget"


@pytest.mark.parametrize(
    ("actions", "why"),
    [
        ([], "too_short"),
        (moves(5), "Action 5 is not legal"),
        (moves(1, 6), "needs x and y"),
        ([{"action": 6, "x": 64, "y": 0}], "actions.0.x"),
        ([{"action": 1, "expect": []}], "extra_forbidden"),
    ],
)
def test_a_bad_plan_spends_nothing(actions, why):
    with bench() as session:
        assert why in session.refused("commit_actions", actions=actions)
        assert session.episode.last_step.turn == 0


def test_expected_cells_check_a_plan_with_no_program():
    with bench("hybrid") as session:
        expects = [WALKER_AT_START, WALKER_AT_START, WALKER_AT_START, WALKER_ONE_EAST]
        result = session.result("commit_actions", actions=[{"action": 1, "expect": [cell]} for cell in expects])
        assert "Ran 3 of 4" in result.text and "(14,30) is 14, not 0" in result.text
        assert [picture.width for picture in result.pictures] == [512]
        checked = {"action": 1, "expect": [WALKER_ONE_EAST]}
        assert "Ran 2 of 3" in session.call("commit_actions", actions=[checked, {"action": 1}, checked])
        assert not any(isinstance(event, Remembered) for event in session.events)


def test_a_click_on_a_picture_is_a_cell():
    with bench("hybrid", "lamp") as session:
        session.call("commit_actions", actions=[{"action": 6, "x": 40, "y": 9}])
        assert session.episode.last_step.action == (6, 40, 9)
        assert '"x":40,"y":9' in session.call("history", view="events")


def test_prose_installs_nothing():
    with bench("schema-prose") as session:
        assert session.install(WINDY_GUST) == "Saved world_model.py."
        assert "Ran 1 of 2" in session.commit(4, 4)
    with bench("schema-prose", abort=False) as session:
        assert "Ran 2 of 2" in session.commit(4, 4)


@pytest.mark.parametrize(
    ("preset", "gone"),
    [("schema-no-backtest", ["backtest"]), ("schema-no-planner", ["bfs", "search"]), ("schema-prose", ["world_model"])],
)
def test_an_ablation_never_mentions_what_it_lacks(preset, gone):
    whole, ablated = (describe(name, resolve(name)) for name in ("schema", preset))
    for word in gone:
        assert word in f"{whole.instructions}{whole.tools}".lower()
        assert word not in f"{ablated.instructions}{ablated.tools}".lower()


@pytest.mark.parametrize(
    ("preset", "changes", "why"),
    [
        ("official", {"abort": False}, "abort has no effect"),
        ("vista", {"expected_cells": True}, "expected_cells has no effect"),
        ("vista", {"memory_mb": 512}, "memory_mb has no effect"),
        ("vista", {"tools": ["backtest"]}, "the tool backtest needs"),
        ("schema", {"world_model": "prose"}, "preset: schema-prose"),
        ("schema", {"tools": ["backtest"]}, "needs the tool write_file"),
        ("schema-prose", {"unknown_cells": True}, "unknown_cells has no effect"),
        ("schema-no-planner", {"search_seconds": 5}, "search_seconds has no effect"),
        ("hybrid", {"observation": "scene"}, "observation: picture"),
    ],
)
def test_a_setting_with_no_effect_is_refused(preset, changes, why):
    with pytest.raises(ValidationError, match=why):
        resolve(preset, **changes)


def test_which_harnesses_need_the_sandbox():
    assert {name for name in presets() if resolve(name).runs_code} == {
        name for name in presets() if name.startswith(("schema", "hybrid"))
    }
    assert not resolve("schema-prose", tools=["read_history"]).runs_code
    assert resolve("vista", tools=["run_python"]).runs_code
