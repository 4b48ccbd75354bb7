"""The planner, run in this process on programs written here."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from arcbench.agents.world_model.guest.replay import Record
from arcbench.agents.world_model.guest.search import search
from arcbench.agents.world_model.jobs import Search, Source
from arcbench.core.events import Step
from arcbench.core.game import Action, Observation
from world.bench import bench, moves, plan_in

KEYS = (Action(1), Action(2), Action(3))
# A walk on a graph whose node is kept in the state, which the program changes in place.
GRAPH = """
def init_state(grid):
    return {"path": [0]}
def predict(state, grid, action, x=None, y=None):
    state["path"][0] = node = EDGES[state["path"][0]][action - 1]
    grid[0][0] = node % 2
    return grid, {"level_up": node == 1, "dead": node == 2}, state
"""
# Each action raises a cell of its own, so there are thousands of states and few that show something new.
DIALS = """
def step(grid, action, x=None, y=None):
    grid[0][action] = min(grid[0][action] + 1, 15)
    return grid, {"level_up": grid[0][3] == 12}
"""


def searched(program, actions=(), **options):
    record, blank = Record(), Observation("NOT_FINISHED", 0, (1, 2, 3), np.zeros((1, 64, 64), np.int8))
    record.extend([Step.of(turn, 1, action, blank) for turn, action in enumerate([None, *actions])])
    return search(Search(Source("world_model.py", program), KEYS, **options), record).text


@given(st.lists(st.tuples(*[st.integers(0, 13)] * 3), min_size=14, max_size=14), st.none() | st.randoms())
def test_plans_are_valid_and_shortest_though_the_program_mutates_its_state(edges, dice):
    matrix = np.zeros((14, 14))
    for node, targets in enumerate(edges):
        matrix[node, list(targets)] = node != 2
    distances = shortest_path(matrix)[:, 1]
    program = f"EDGES = {edges}{GRAPH}"
    if dice:  # never too high, but not consistent
        estimates = [dice.randint(0, int(min(distance, 20))) for distance in distances]
        program += f"def bfs_heuristic(state, grid): return {estimates}[state['path'][0]]"
    report = searched(program)
    if np.isinf(distances[0]):
        assert "no state is left" in report
        return
    path = [0]
    for move in plan_in(report):
        path.append(edges[path[-1]][move["action"] - 1])
    assert path[-1] == 1 and 2 not in path and len(path) - 1 == distances[0]


def test_reset_is_a_first_move():
    trapped = f"EDGES = {[(3, 1, 0), (), (), (3, 3, 3)]}{GRAPH}"
    assert plan_in(searched(trapped, [Action(1)])) == moves(0, 2)
    assert "no state is left" in searched(trapped, [Action(1)], allow_reset=False)


def test_targets():
    waypoint = DIALS + "def is_bfs_goal(grid): return grid[0][2] == 2"
    assert plan_in(searched(waypoint, target="is_goal")) == moves(2, 2)
    assert len(plan_in(searched(waypoint))) == 12
    assert "no state is left" in searched(DIALS, target="win")
    assert plan_in(searched(DIALS + "def is_win_condition(grid): return True")) == []
    assert len(plan_in(searched(DIALS + "def is_win_condition(grid): return True", target="level_up"))) == 12


@pytest.mark.parametrize(
    ("heuristic", "methods"),
    [("", ("breadth-first", "novelty")), ("def bfs_heuristic(grid): return -grid[0][3] / 99 + 1", ("A*", "greedy"))],
)
def test_a_rougher_phase_follows_when_nodes_run_out(heuristic, methods):
    report = searched(DIALS + heuristic, max_nodes=150)
    assert f"({methods[0]}): 150 nodes" in report and f"({methods[1]})" in report
    assert "possibly not the shortest" in report and plan_in(report) == moves(3) * 12


def test_a_failure_says_which_limit_applied():
    assert "within max_depth" in searched(DIALS, max_depth=11)
    assert len(plan_in(searched(DIALS, max_depth=12))) == 12
    assert "time ran out" in searched(DIALS, seconds=1e-6)
    report = searched(DIALS + "def bfs_heuristic(grid): return 12 - grid[0][3]", max_nodes=6)
    assert "max_nodes was reached" in report and 'bfs_heuristic 10, after [{"action":3},{"action":3}]' in report


def test_errors_drop_a_move_or_the_heuristic_and_are_reported():
    report = searched(DIALS.replace("min(", "1 // (action - 1) * 0 + min(") + "def bfs_heuristic(grid): return grid.x")
    assert "ZeroDivisionError" in report and "bfs_heuristic failed" in report and len(plan_in(report)) == 12


def test_only_the_listed_cells_are_clicked():
    with bench(game="lamp") as session:
        session.install("def step(grid, action, x=None, y=None): return grid, {'level_up': (x, y) == (3, 4)}")
        assert "no move to try" in session.refused("run_bfs")
        assert "Action 2 is not legal" in session.refused("run_bfs", actions=[2])
        report = session.call("run_bfs", clicks=[{"x": 4, "y": 3}, {"x": 3, "y": 4}])
        assert plan_in(report) == [{"action": 6, "x": 3, "y": 4}]


def test_a_state_may_refer_to_itself():
    circular = DIALS.replace("step(", "predict(state, ").replace("    return", "    state['me'] = state\n    return")
    assert plan_in(searched(circular + "def is_bfs_goal(grid): return grid[0][2] == 2", target="is_goal")) == moves(
        2, 2
    )
