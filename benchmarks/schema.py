"""The world model's tools, called as a model calls them, beside a plain search."""

import json
import re
import resource
import statistics
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from arcbench import sandbox
from arcbench.agents.composed.agent import Settings, describe
from arcbench.agents.composed.harness import Harness
from arcbench.config.harnesses import presets
from arcbench.core.events import ToolCall
from arcbench.core.game import SIDE, Action, Observation
from arcbench.core.spec import EpisodeSpec, GameSpec, ModelSpec
from arcbench.environments.arc.benchmark import Arc
from arcbench.runtime.episode import Episode
from arcbench.runtime.tape import Tape
from figures import Figure

# A walker (2) crosses a field with walls (5) to a corner; after every third action the wind pushes it east.
RULES = """
KEYS = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}
def walk(grid, x, y, action, presses):
    grid[y][x] = 0
    for dx, dy in [KEYS[action]] + [(1, 0)] * (presses == 2):
        if grid[y + dy][x + dx] != 5:
            x, y = x + dx, y + dy
    grid[y][x] = 2
    return grid, {"level_up": (x, y) == (GOAL, GOAL)}, {"presses": (presses + 1) % 3, "x": x, "y": y}
def init_state(grid):
    return {"presses": 0, "x": 1, "y": 1}
def predict(state, grid, action, x=None, y=None):
"""
PROGRAMS = {
    "lists, position in the state": """
    return walk([row[:] for row in grid], state["x"], state["y"], action, state["presses"])""",
    "lists, searched row by row": """
    y = next(y for y, row in enumerate(grid) if 2 in row)
    return walk([row[:] for row in grid], grid[y].index(2), y, action, state["presses"])""",
    "numpy": """
    grid = np.array(grid)
    y, x = np.argwhere(grid == 2)[0].tolist()
    return walk(grid, x, y, action, state["presses"])""",
    "deepcopy": """
    import copy
    return walk(copy.deepcopy(grid), state["x"], state["y"], action, state["presses"])""",
    "lists, all 4,096 cells scanned in Python": """
    [(x, y)] = [(x, y) for y in range(64) for x in range(64) if grid[y][x] == 2]
    return walk([row[:] for row in grid], x, y, action, state["presses"])""",
    "the floor's grid kept in the state": """
    floor = state.get("floor") or [[cell * (cell == 5) for cell in row] for row in grid]
    grid, info, after = walk([row[:] for row in floor], state["x"], state["y"], action, state["presses"])
    return grid, info, after | {"floor": floor}""",
    "a map of 8,192 cells kept in the state, and redrawn": """
    cells = dict(state.get("map") or {(x, y): 5 for y in range(-64, 64) for x in range(64)})
    for y in range(64):
        for x in range(64):
            cells[x, y] = grid[y][x] * (grid[y][x] == 5)
    drawn = [[cells[x, y] for x in range(64)] for y in range(64)]
    grid, info, after = walk(drawn, state["x"], state["y"], action, state["presses"])
    return grid, info, after | {"map": cells}""",
}
CHEAPEST, DEAREST = "lists, position in the state", "a map of 8,192 cells kept in the state, and redrawn"
KEYS = (1, 2, 3, 4)


def source(name: str, goal: int) -> str:
    return f"GOAL = {goal}{RULES.rstrip()}{PROGRAMS[name]}\n"


def load(text: str) -> dict[str, Any]:
    names: dict[str, Any] = {"np": np}
    exec(text, names)
    return names


def field() -> Any:
    grid = np.full((SIDE, SIDE), 5, np.int8)
    grid[1:-1, 1:-1] = 0
    grid[4:-4:4, 4:-4:4] = 5
    grid[1, 1] = 2
    return grid


class Field:
    """The game that these programs describe, with no end."""

    def reset(self) -> Observation:
        self.rules, self.grid = load(source(CHEAPEST, 0)), field().tolist()
        self.state = self.rules["init_state"](self.grid)
        return Observation("NOT_FINISHED", 0, KEYS, field()[None])

    def step(self, action: Action) -> Observation:
        self.grid, _, self.state = self.rules["predict"](self.state, self.grid, action.id)
        return Observation("NOT_FINISHED", 0, KEYS, np.array([self.grid], np.int8))


def new_harness() -> Harness:
    spec = EpisodeSpec(
        model=ModelSpec(api="openai-responses", model="none"),
        effort="low",
        harness=describe("schema", Settings.model_validate(presets()["schema"])),
        game=GameSpec(id="field", version="v1", source_sha256="", baselines=(1,), baseline_source=""),
    )
    tape = Tape(append=lambda event: None)
    return Harness(Episode(spec, Arc(), Field(), None, tape))


def call(harness: Harness, name: str, **arguments: Any) -> str:
    result = harness.chat.call(ToolCall("call", name, json.dumps(arguments)))
    assert not result.is_error, result.text
    return result.text


def processor_seconds() -> float:
    """Used by this process and its children, living or not. The kernel's own count is finer than psutil's."""
    living = (Path(f"/proc/{child.pid}/schedstat").read_text().split()[0] for child in psutil.Process().children())
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(map(int, living)) / 1e9 + ended.ru_utime + ended.ru_stime + time.process_time()


def timed[T](work: Callable[[], T], repeats: int = 5) -> tuple[float, T]:
    times = []
    for _ in range(repeats):
        started = processor_seconds()
        result = work()
        times.append(processor_seconds() - started)
    return min(times), result


def plain_search(text: str) -> tuple[int, int]:
    """Calls and plan length: lists in, an array out, and nodes told apart by bytes and printed state."""
    program, start = load(text), field()
    state = program["init_state"](start.tolist())
    queue, seen, calls = deque([(start, state, 0)]), {(start.tobytes(), repr(state))}, 0
    while True:
        grid, state, depth = queue.popleft()
        for action in KEYS:
            calls += 1
            predicted, info, after = program["predict"](state, grid.tolist(), action)
            if info["level_up"]:
                return calls, depth + 1
            array = np.asarray(predicted, np.int8)
            if (key := (array.tobytes(), repr(after))) not in seen:
                seen.add(key)
                queue.append((array, after, depth + 1))


def run_bfs(text: str) -> tuple[float, int]:
    """Nodes a CPU second and plan length, in a new sandbox: a second search would find its caches warm."""
    with new_harness() as harness:
        call(harness, "write_file", path="world_model.py", content=text)
        seconds, report = timed(lambda: call(harness, "run_bfs", max_depth=200, max_nodes=10**6), 1)
    calls, length = (int(re.findall(rf"([\d,]+) {noun}", report)[0].replace(",", "")) for noun in ("nodes", "action"))
    return calls / seconds, length


def search_figure(name: str, goal: int) -> Figure:
    text, rounds = source(name, goal), []
    for _ in range(5):
        rate, length = run_bfs(text)
        plain_seconds, (calls, plain_length) = timed(lambda: plain_search(text), 1)
        plain_rate = calls / plain_seconds
        assert length == plain_length, (name, length, plain_length)
        rounds.append((rate, plain_rate, rate / plain_rate))
    rate, plain_rate, ratio = map(statistics.median, zip(*rounds, strict=True))
    return Figure(
        f"run_bfs, {calls:,} nodes, a plan of {length}: {name}",
        f"{rate:,.0f} nodes/s, {ratio:.1f}x",
        f"plain search: {plain_rate:,.0f} nodes/s",
        "2x",
        ratio >= 2,
    )


def backtest_figures(steps: int) -> Iterator[Figure]:
    text, actions = source(CHEAPEST, 0), np.random.default_rng(0).choice(KEYS, steps).tolist()
    with new_harness() as harness:
        call(harness, "write_file", path="world_model.py", content=text)
        plan = [{"action": action} for action in actions]
        plan_seconds, _ = timed(lambda: call(harness, "commit_actions", actions=plan), 1)
        seconds, report = timed(lambda: call(harness, "backtest"))
    assert report.startswith(f"{steps} of {steps} steps correct"), report
    game, alone = Field(), load(text)
    game.reset()
    floor, _ = timed(lambda: all(alone["predict"](game.state, game.grid, action) for action in actions))
    game_floor, _ = timed(lambda: all(game.step(Action(action)) for action in actions), 1)
    target = ("under 0.2 s", seconds - floor < 0.2) if steps == 2000 else ("", None)
    yield Figure(
        f"backtest, {steps:,} steps", f"{seconds - floor:.3f} s of overhead", f"the program: {floor:.3f} s", *target
    )
    yield Figure(f"a checked plan of {steps:,} actions", f"{plan_seconds:.3f} s", f"the game: {game_floor:.3f} s")


def measure() -> Iterator[Figure]:
    floor, _ = timed(lambda: subprocess.run([sys.executable, "-c", "import numpy"], check=True))
    seconds, _ = timed(sandbox.check.__wrapped__)
    yield Figure("start a sandbox", f"{seconds:.2f} s", f"Python with numpy: {floor:.2f} s")
    yield search_figure(CHEAPEST, 62)
    for name in PROGRAMS:
        yield search_figure(name, 10 if name == DEAREST else 22)
    for steps in (50, 2000):
        yield from backtest_figures(steps)


if __name__ == "__main__":
    for figure in measure():
        print(*figure, sep=" | ")
