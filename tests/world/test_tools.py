"""The program's contract, the backtest, the history tools and the workspace."""

import pytest

from arcbench.agents.world_model.jobs import LONGEST_FILE, MOST_FILES
from world.bench import GUST, STILL, WINDY_GUST, bench, plan_in

STEP = "def step(grid, action, x=None, y=None):\n    "


@pytest.fixture(scope="module")
def walked():
    """Gust after two bumps, a gust, a reset and a cleared level."""
    with bench() as session:
        session.explore(1, 1, 1, 0, 4, 4, 4, 1)
        yield session


def tried(session, program, **scope):
    session.call("write_file", path="candidate.py", content=program)
    return session.result("backtest", path="candidate.py", **scope).text


def test_the_first_step_feeds_the_hidden_state(walked):
    assert tried(walked, WINDY_GUST).startswith("7 of 7 steps correct; 1 skipped")


def test_constants_are_those_of_the_level_and_a_reset_forgets_a_global_state(walked):
    constant = f"LEVEL = CURRENT_LEVEL\n{STEP}print(LEVEL, end=''); return grid"
    assert tried(walked, constant).endswith("The program printed:\n0000001")
    shared = "START = {'presses': 0}" + GUST.replace('return {"presses": 0}', "return START")
    assert tried(
        walked, shared.replace("    grid = np", "    print(state['presses'], end='')\n    grid = np")
    ).endswith("\n0120120")


def test_a_scope_narrows_the_report_and_not_the_replay(walked):
    assert tried(walked, WINDY_GUST, indices=[3]).startswith("1 of 1")
    assert tried(walked, GUST, start=2, end=-5).startswith("1 of 2 steps correct; 1 skipped")
    assert tried(walked, GUST, level="current").startswith("1 of 1")
    assert "Level 2 has not been seen" in tried(walked, GUST, level=2)


def test_failures_are_all_listed_and_the_latest_shown(walked):
    report = tried(walked, STILL, max_details=2)
    assert "Wrong in grid: steps 3, 5, 6.\nWrong in level_up: steps 7." in report
    assert [report.count(part) for part in ("Step 5", "Step 6", "Step 7", "Predicted:")] == [0, 1, 1, 1]
    assert "Step" not in tried(walked, STILL, max_details=0)


@pytest.mark.parametrize(
    "body",
    [
        "return grid, None",
        "return np.array(grid, float), {}",
        "return list(np.array(grid))",
        "return tuple(map(tuple, grid))",
        "return [[np.int8(cell) for cell in row] for row in grid]",
        "import copy; copy.deepcopy(grid)[0][0] = 9; np.asarray(grid)[0, 0] = 9; return np.array(grid)",
        "grid[0][0] = 9; assert np.array(grid)[0, 0] == 9; grid[0][0] = 4; assert grid[1][0] == 4; return grid",
    ],
)
def test_a_grid_may_come_back_in_any_usual_form(walked, body):
    assert tried(walked, STEP + body, end=2).startswith("2 of 2")


@pytest.mark.parametrize(
    ("program", "told"),
    [
        (STEP + "return grid[1:]", "must be 64x64 numbers, not shape (63, 64)"),
        (STEP + "grid[3].pop(); return grid", "rows of the predicted grid differ"),
        (STEP + "pass", "not NoneType"),
        (STEP + "grid[0][0] = 16; return grid", "must be 0 to 15"),
        (STEP + "grid[0][0] = 260; return grid", "must be 0 to 15"),
        (STEP + "grid[0][0] = -1; return grid", "must be 0 to 15"),
        (STEP + "return grid, True", "info must be a dict"),
        (STEP + "return grid[99]", "candidate.py, line 2, in step: return grid[99]\nIndexError"),
        (STEP + "raise SystemExit", "SystemExit"),
        (STEP + "raise ValueError('\\ud800')", "ValueError"),
        (STEP + "return step(grid, action)", "RecursionError"),
        ("def step(state, action): pass", "step must take 4"),
        ("x = 1", "define step("),
        ("def step(:", "SyntaxError"),
    ],
)
def test_a_mistake_is_named(walked, program, told):
    assert told in tried(walked, program)


def test_the_win_condition_and_the_heuristic_are_judged(walked):
    def judged(more):
        return tried(walked, WINDY_GUST + more)

    assert "Wrong in win_cond: steps 7." in judged("def is_win_condition(grid): return False")
    assert "win_cond: steps 1, 5, 7, 8." in judged("def is_goal(state, grid): return state['presses'] == 1")
    assert "it gave 7 (1 is exact)" in judged("def bfs_heuristic(grid): return 7")
    assert "bfs_heuristic is -1 after step 0" in judged("def bfs_heuristic(grid): return -1")
    assert judged("def bfs_heuristic(state, grid): state.clear(); return 0").startswith("7 of 7")


def test_unknown_cells_are_not_compared_and_never_handed_back():
    partial = WINDY_GUST.replace(
        "    return grid, {}", "    assert grid.min() >= 0\n    grid[:16] = -1\n    return grid, {}"
    )
    with bench("hybrid") as session:
        session.install(partial)
        assert "Ran 2 of 2" in session.commit(1, 1)
        assert "2 of 2 steps correct; 0 skipped (RESET).\n25.0% of the cells" in session.call("backtest")
        assert "00 ????" in session.call("model_predict", action=4)
        assert len(plan_in(session.call("run_bfs"))) == 3
        assert "a tool of its own" in session.refused("write_file", path="GUIDE.md", content="x")
        assert "every cell is unknown" in tried(session, STEP + "return np.full((64, 64), -1)")
        assert tried(session, STEP + "return [[-1] * 63 + [0]] * 64").startswith("0 of 2")


def test_a_program_that_does_not_load_leaves_the_last_one_installed():
    with bench() as session:
        assert "No program is installed" in session.refused("run_bfs")
        session.install(WINDY_GUST)
        assert "still installed" in session.refused("write_file", path="./world_model.py", content="1 / 0")
        assert session.files["world_model.py"] == "1 / 0"
        session.commit(1, 1)
        assert "State: {'presses': 0}" in session.call("model_predict", action=1, show_state=True)
        assert "State: {'presses': 0}" in session.call("model_predict", action=1, show_state=True)


def test_history(walked):
    brief = walked.call("read_history", detail="brief", action=4, limit=2).splitlines()
    assert brief[0] == "8 actions, 1 resets, 0 deaths, 1 levels cleared. 3 steps match; the latest 2 follow."
    assert brief[1] == "Step 6 (action 4, level 0): 56 cells changed, 1 frame(s), NOT_FINISHED, flags: none"
    assert brief[2].endswith("flags: level_up")
    animation = walked.call("read_history", detail="animation", indices=[3])
    assert "Frame 0" not in animation and "Frame 1:" in animation
    assert "There is no step 9" in walked.refused("read_history", indices=[9])


def test_inspection(walked):
    assert walked.call("inspect_grid", source="entry", level=0, region=[12, 29, 15, 30]).splitlines()[1:] == [
        "   1111",
        "   2345",
        "29 ee00",
        "30 e000",
    ]
    where = {"source": "history", "index": 3, "region": [12, 29, 15, 29]}
    assert walked.call("inspect_grid", mode="counts", which="before", **where).endswith("\n0: 2, e: 2")
    assert walked.call("inspect_grid", mode="diff", **where).endswith(": (14,29) 0>e, (15,29) 0>e")
    assert "x0 <= x1" in walked.refused("inspect_grid", region=[5, 0, 4, 0])


def test_a_script_sees_the_history_and_the_workspace(walked):
    walked.call("write_file", path="helper.py", content="LEVEL = CURRENT_LEVEL")
    script = """
import sys, json, random, statistics, pathlib, helper
step = history[3]
print(step.action, len(step.frames), (step.before != step.after).sum(), helper.LEVEL, sys.argv[1:], input())
with open("found.json", "w") as file:
    json.dump([1], file)
pathlib.Path("found.json").open("a").write("é")
print(open("found.json").read(), np.random.default_rng(0).integers(1))
"""
    walked.call("write_file", path="script.py", content=script)
    told = walked.call("run_python", path="script.py", args=["a"], stdin="b")
    assert told == "1 2 56 1 ['a'] b\n[1]é 0\nSaved found.json."
    assert walked.files["found.json"] == "[1]é"


def test_reading_and_editing(walked):
    walked.call("write_file", path="a.txt", content="one\ntwo\ntwo\n")
    assert walked.call("read_file", path="a.txt", offset=2, limit=1) == "2\ttwo\n[Cut at line 2 of 3.]"
    assert "occurs 2 times" in walked.refused("edit_file", path="a.txt", old_string="two", new_string="2")
    assert "not in the file" in walked.refused("edit_file", path="a.txt", old_string="six", new_string="6")
    walked.call("edit_file", path="a.txt", old_string="two", new_string="2", replace_all=True)
    assert walked.call("read_file", path="a.txt") == "1\tone\n2\t2\n3\t2"
    assert "notes.md" in walked.refused("read_file", path="b.txt")


def test_file_tools_never_reach_the_disk(tmp_path, monkeypatch):
    (tmp_path / "canary.txt").write_text("secret")
    (tmp_path / "link").symlink_to(tmp_path / "canary.txt")
    monkeypatch.chdir(tmp_path)
    with bench() as session:
        for path in (str(tmp_path / "canary.txt"), f"../{tmp_path.name}/canary.txt", "..", "", "a\0", "link"):
            assert "secret" not in session.refused("read_file", path=path)
            assert session.result("write_file", path=path, content="changed").is_error == (path != "link")
    assert (tmp_path / "canary.txt").read_text() == "secret"


def test_the_workspace_is_bounded():
    with bench() as session:
        assert "at most" in session.refused("write_file", path="big", content="x" * (LONGEST_FILE + 1))
        saved = [not session.result("write_file", path=f"{n}", content="x" * LONGEST_FILE).is_error for n in range(9)]
        assert saved == [True] * 7 + [False] * 2
        for number in range(MOST_FILES + 5):
            session.result("write_file", path=f"small{number}", content="")
        assert len(session.files) == MOST_FILES
