"""Whole episodes of the plan harnesses, through the one loop."""

import itertools
import subprocess
import sys

import pytest

import kit
from arcbench.agents.world_model import runner as lab
from arcbench.agents.world_model.controls import CommitControls
from arcbench.core.conversation import digest_of
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import End, File, Mark, Remembered, Reply, Request, Step, ToolResult
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.engine import EngineGame
from arcbench.offline.responder import Call
from arcbench.offline.scripted import Pure
from arcbench.offline.server import StandIn
from arcbench.runtime.tape import Tape
from kit import run_on
from world.bench import GUST, STILL, WINDY_GUST, Scripted, bench, moves, plan_in, scientist


def of(kind, events):
    return [event for event in events if isinstance(event, kind)]


def no_sandbox(*arguments, **options):
    raise ArcbenchError("no sandbox here")


def idler():
    while True:
        yield "Let me think."


@pytest.fixture(scope="module")
def won():
    return kit.run_bare(Scripted(scientist()), "schema", "gust")


def test_a_repaired_program_wins_in_the_fewest_actions(won):
    assert won[-1] == End(outcome="win")
    spent = [sum(step.level == level for step in of(Step, won)[1:]) for level in (1, 2, 3, 4)]
    # Three actions explore, and leave the walker three tiles from the flower with the wind two presses away.
    assert spent == [3 + 3, 6, 6, 7]


def test_every_version_of_the_program_is_logged(won):
    versions = [(file.name, file.text) for file in of(File, won) if file.name.endswith(".py")]
    copies = [(f"world_model_level_{level}.py", WINDY_GUST) for level in range(4)]
    assert versions == [("world_model.py", GUST), ("world_model.py", WINDY_GUST), *copies]


@pytest.mark.parametrize(("api", "harness"), [*((api, "schema") for api in kit.APIS), (kit.APIS[1], "hybrid")])
def test_each_api_plays_it_and_the_replay_runs_no_code(tmp_path, monkeypatch, api, harness):
    script, answers = scientist(), {}

    def answer(prompt):  # a probe asks the same question twice
        asked = sum(turn.role == "assistant" for turn in prompt.turns)
        if asked not in answers:
            last = [turn.text for turn in prompt.turns if turn.role == "tool"][-1:]
            answers[asked] = Call(*script.send(last[0] if last else None))
        return answers[asked]

    with StandIn(Pure(answer)) as server:
        kit.write_params(tmp_path, kit.served(server, api))
        log = kit.play(tmp_path, harness, "gust")
    assert kit.events(log, Step)[-1].turn == 25
    monkeypatch.setattr(lab, "Sandbox", no_sandbox)
    assert kit.replay(log) == "win"


def resumed(past, model):
    """The outcome, and the events that were added."""
    added = []
    tape, game = Tape(past, added.append), EngineGame(find_games(None)["gust"])
    return run_on(kit.bare_spec("schema", "gust"), game, tape, model), added


def test_a_resume_in_the_middle_of_a_plan_catches_up(won):
    checks = [at for at, event in enumerate(won) if isinstance(event, Remembered) and event.name == "check"]
    past = won[: checks[6]]
    assert isinstance(past[-1], Step)
    replies = iter(of(Reply, won[len(past) :]))
    model = type("Rest", (), {"reply": lambda self, conversation: next(replies)})()
    outcome, added = resumed(past, model)
    assert outcome == "win"
    for kind in (Step, ToolResult, Request, File):
        assert of(kind, past + added) == of(kind, won)


def test_a_journal_that_ends_at_a_search_with_a_huge_max_nodes_resumes():
    def searcher():
        yield "write_file", {"path": "world_model.py", "content": WINDY_GUST}
        yield "run_bfs", {"max_nodes": 10**30}
        yield from idler()

    events = kit.run_bare(Scripted(searcher()), "schema", "gust")
    _, added = resumed(events[: events.index(of(Reply, events)[1]) + 1], Scripted(idler()))
    assert plan_in(of(ToolResult, added)[0].text) == moves(4, 4, 4)


def test_a_sandbox_that_cannot_start_stops_the_job_and_is_no_outcome(monkeypatch):
    monkeypatch.setattr(lab, "Sandbox", no_sandbox)
    with pytest.raises(ArcbenchError, match="no sandbox here"):
        kit.run_bare(Scripted(scientist()), "schema", "gust")


def test_ten_turns_without_a_commit_end_it_and_every_third_drops_the_conversation():
    def note_taker():
        yield "write_file", {"path": "notes.md", "content": "kept " * 1000}
        yield from idler()

    model = Scripted(note_taker())
    events = kit.run_bare(model, "schema", "gust")
    assert events[-1] == End(outcome="no_action")
    assert [len(each.turns) for each in model.conversations] == [1, 3, 5, 7, 1, 3, 5, 1, 3, 5, 1]
    assert f"notes.md:\n{'kept ' * 800}\n[Cut" in model.conversations[-1].turns[0].text


def test_a_reply_commits_once():
    twice = [("commit_actions", {"actions": moves(action)}) for action in (5, 1, 2)]
    events = kit.run_bare(Scripted(each for each in [twice, twice]), "schema", "gust", game_budget=2)
    assert [tool.is_error for tool in of(ToolResult, events)] == [True, False, True] * 2
    assert [step.action_id for step in of(Step, events)] == [None, 1, 1]


def test_the_hybrid_hands_off_through_its_notes_and_keeps_its_program():
    def player():
        yield "write_file", {"path": "world_model.py", "content": STILL}
        message = ""
        while "The context is full" not in message:
            message = yield "commit_actions", {"actions": moves(1)}
        message = yield "save_compact_checkpoint", {"guide": "Up is a wall.", "working_memory": "Go east."}
        assert "Up is a wall." in message and "Program: installed" in message and "world_model.py" in message
        while True:
            yield "Done."

    limit = kit.run_bare(Scripted("x" for _ in itertools.count()), "hybrid", "gust")
    first = of(Request, limit)[0].estimated_tokens
    events = kit.run_bare(Scripted(player()), "hybrid", "gust", context_limit=first + 1500)
    assert of(Mark, events)[0] == Mark(name="handoff")


def tour():
    """Meets every message whose wording does not come from Python itself."""
    yield "commit_actions", {"actions": moves(1, 1), "reason": "look"}
    yield "write_file", {"path": "world_model.py", "content": GUST}
    yield "commit_actions", {"actions": moves(3, 3, 3)}
    yield "backtest", {}
    yield "edit_file", {"path": "world_model.py", "old_string": "1000", "new_string": "3"}
    yield "model_predict", {"action": 4, "show_state": True}
    yield "run_bfs", {"max_nodes": 2}
    yield "run_bfs", {}
    yield "read_history", {}
    yield "read_history", {"detail": "animation"}
    yield "inspect_grid", {"mode": "diff"}
    yield "inspect_grid", {"source": "entry", "mode": "counts"}
    yield "read_file", {"path": "world_model.py", "limit": 3}
    yield "run_python", {"code": "print(history)"}
    yield "commit_actions", {"actions": [{"action": 4, "expect": [{"x": 0, "y": 0, "color": 1}]}]}
    yield "commit_actions", {"actions": moves(4, 4, 4, 4)}
    while True:
        yield "Done."


# If one of these changes, episodes would play differently: raise CommitControls.revision as well.
GOLDEN = {
    "schema": "3857c03539f2c73e",
    "schema-no-backtest": "787a19367269913f",
    "schema-no-planner": "233d2ec09281f87b",
    "schema-prose": "49ae71d8588d5099",
    "schema-no-abort": "7871af6594d387a2",
    "hybrid": "1e83bd6cecc7b149",
}


@pytest.mark.parametrize("preset", GOLDEN)
def test_requests_are_those_of_this_revision(preset):
    requests = of(Request, kit.run_bare(Scripted(tour()), preset, "gust"))
    assert (CommitControls.revision, digest_of([request.digest for request in requests])) == (2, GOLDEN[preset])


def test_describing_a_preset_loads_nothing_of_the_sandboxs_inside():
    code = (
        "import sys; from arcbench.agents.composed import agent; from arcbench.config.harnesses import presets; "
        "agent.describe('hybrid', agent.Settings.model_validate(presets()['hybrid'])); "
        "print([name for name in sys.modules if name.startswith(('landlockpy', 'seccompy')) or '.guest' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


LS20 = """
KEYS = {1: (0, -5), 2: (0, 5), 3: (-5, 0), 4: (5, 0)}
TICKS = False

def step(grid, action, x=None, y=None):
    grid, floor = np.array(grid), np.array(ENTRY_GRID)
    top, left = np.argwhere(floor == 12)[0]
    floor[top : top + 5, left : left + 5] = 3
    top, left = np.argwhere(grid == 12)[0]
    dx, dy = KEYS[action]
    here, there = np.s_[top : top + 5, left : left + 5], np.s_[top + dy : top + dy + 5, left + dx : left + dx + 5]
    if (floor[there] == 9).any():
        return grid, {"level_up": (grid[55:61:2, 3:9:2] == floor[11:14, 35:38]).all()}
    if not (floor[there] == 4).any():
        grid[there], grid[here] = grid[here].copy(), floor[here]
        if (floor[there] == 0).any():
            grid[55:61, 3:9] = np.rot90(grid[55:61, 3:9], -1).copy()
            return grid
    if TICKS:
        grid[61:63, list(grid[61]).index(11)] = 3
    return grid
"""


def test_the_first_level_of_a_real_game(real_games):
    with bench(game="ls20", games_dir=real_games) as session:
        session.explore(2)
        session.install(LS20)
        assert "Ran 1 of 3 actions" in session.commit(3, 3, 3)
        assert session.call("backtest").startswith("0 of 2 steps correct")
        session.call("edit_file", path="world_model.py", old_string="TICKS = False", new_string="TICKS = True")
        assert session.call("backtest").startswith("2 of 2 steps correct")
        plan = plan_in(session.call("run_bfs"))
        assert "Level 0 is cleared" in session.call("commit_actions", actions=plan)
        # Two tiles left and three up to the switch; three right and four up to the lock.
        assert len(plan) == session.episode.last_step.turn - 2 == 12
