"""Programs, and two ways to drive the plan harnesses: tool by tool, or through the loop."""

import json
import re
import time
from contextlib import contextmanager

import psutil
import pytest

import kit
from arcbench.core.events import Reply, ToolCall
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.engine import EngineGame
from arcbench.runtime.tape import Tape
from kit import harness_on

STILL = "def step(grid, action, x=None, y=None):\n    return grid\n"
# It does not know about the wind until NO_WIND is replaced by WIND.
GUST = """
KEYS = {1: (0, -8), 2: (0, 8), 3: (-8, 0), 4: (8, 0)}
PERIOD = 1000

def init_state(entry_grid):
    return {"presses": 0}

def predict(state, grid, action, x=None, y=None):
    grid = np.array(grid)
    top, left = np.argwhere(grid == 0).min(axis=0) - 1
    walker = grid[top : top + 8, left : left + 8].copy()
    grid[top : top + 8, left : left + 8] = 14
    state["presses"] = (state["presses"] + 1) % PERIOD
    for dx, dy in [KEYS[action]] + [KEYS[4]] * (state["presses"] == 0):
        ahead = grid[top + dy : top + dy + 8, left + dx : left + dx + 8]
        if ahead[0, 0] != 4:
            top, left = top + dy, left + dx
            if (ahead == 6).any():
                return None, {"level_up": True, "win": CURRENT_LEVEL == 3}, state
            if (ahead == 9).any():
                return None, {"dead": True}, state
    grid[top : top + 8, left : left + 8] = walker
    return grid, {}, state
"""
NO_WIND, WIND = "PERIOD = 1000", "PERIOD = 3"
WINDY_GUST = GUST.replace(NO_WIND, WIND)


def moves(*actions):
    return [{"action": action} for action in actions]


def plan_in(report):
    return json.loads(re.search(r"^Plan: (.*)$", report, re.MULTILINE)[1])


def assert_dies(process):
    deadline = time.monotonic() + 10
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if process.status() == psutil.STATUS_ZOMBIE:
                raise psutil.ZombieProcess(process.pid)


class Bench:
    def __init__(self, harness, events):
        self.harness, self.episode, self.files, self.events = harness, harness.episode, harness.episode.files, events

    def result(self, tool, **arguments):
        return self.harness.chat.call(ToolCall("call", tool, json.dumps(arguments)))

    def call(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.text
        return result.text

    def refused(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error, result.text
        return result.text

    def install(self, program):
        return self.call("write_file", path="world_model.py", content=program)

    def commit(self, *actions):
        return self.call("commit_actions", actions=moves(*actions))

    def explore(self, *actions):
        for action in actions:
            self.commit(action)


@contextmanager
def bench(preset="schema", game="gust", games_dir=None, **changes):
    spec, events = kit.bare_spec(preset, game, games_dir, **changes), []
    tape = Tape(append=events.append)
    with harness_on(spec, EngineGame(find_games(games_dir)[game]), tape) as harness:
        yield Bench(harness, events)


class Scripted:
    """A model that follows a generator, which yields (tool, arguments) or text and is sent the last message."""

    def __init__(self, script):
        self.script, self.conversations = script, []

    def reply(self, conversation):
        said = self.script.send(conversation.turns[-1].text if self.conversations else None)
        self.conversations.append(conversation)
        if isinstance(said, str):
            return Reply(text=said)
        calls = said if isinstance(said, list) else [said]
        number = len(self.conversations)
        return Reply(
            tool_calls=tuple(
                ToolCall(f"{number}.{n}", name, json.dumps(given)) for n, (name, given) in enumerate(calls)
            )
        )


def scientist():
    """Explores gust, writes a program that lacks the wind, is proved wrong, repairs it, and wins by search."""
    yield "commit_actions", {"actions": moves(1)}
    yield "write_file", {"path": "world_model.py", "content": GUST}
    report = yield "commit_actions", {"actions": moves(3, 3, 3, 3)}
    assert "Ran 2 of 4 actions" in report and "Misprediction at step 3" in report
    report = yield "backtest", {}
    assert report.startswith("2 of 3 steps correct") and "Wrong in grid: steps 3." in report
    yield "edit_file", {"path": "world_model.py", "old_string": NO_WIND, "new_string": WIND}
    yield "run_python", {"code": "open('notes.md', 'a').write(f'The wind blew at step {history[-1].index}.')"}
    while True:
        report = yield "backtest", {}
        assert re.match(r"(\d+) of \1 steps correct", report), report
        report = yield "run_bfs", {}
        yield "commit_actions", {"actions": plan_in(report)}
