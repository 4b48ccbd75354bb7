"""The processes that speed a search up: confined like the first, and never a cause of another result."""

import re
import resource
from pathlib import Path

import psutil
import pytest

from arcbench.harnesses.world import lab
from kit import wait_for
from world.bench import STILL, assert_dies, bench, plan_in

# Each action raises a count. The pause gives helpers time on a busy machine.
COUNTS = """
import os, time
def predict(state, grid, action, x=None, y=None):
    time.sleep(0.0002)
    helping, info = os.getpid() != MAIN, {{}}
    counts = list(state.get("counts", [0] * 5))
    counts[action] += 1
    info["level_up"] = counts == [0, 2, 1, 2, 2]
    {line}
    return grid, info, {{"counts": counts}}
{rest}
"""
ONLY_A_HELPER_WINS = "info['level_up'] = helping"
LONG = {"max_nodes": 100_000, "max_depth": 100}


def filters_on(process):
    """Loading one is the last step of confinement."""
    return re.search(r"Seccomp_filters:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]


@pytest.fixture
def session(monkeypatch):
    monkeypatch.setattr(lab, "spare_cores", lambda: 2)
    with bench(memory_mb=1000) as opened:
        opened.install(STILL)
        opened.main = psutil.Process(opened.harness.part(lab.Lab)._sandbox.process.pid)
        confined = filters_on(opened.main)
        # Nothing else waits for a helper to start, which a busy machine delays.
        wait_for(lambda: all(filters_on(each) == confined for each in opened.main.children()))
        yield opened


def searched(session, line="pass", rest="", **options):
    session.install(f"MAIN = {session.main.pid}" + COUNTS.format(line=line, rest=rest))
    return session.call("run_bfs", **options)


@pytest.fixture(scope="module")
def unaided():
    with pytest.MonkeyPatch.context() as patch, bench() as alone:
        patch.setattr(lab, "spare_cores", lambda: 0)
        alone.install("MAIN = 0" + COUNTS.format(line="pass", rest=""))
        report = alone.call("run_bfs")
    assert len(plan_in(report)) == 7
    return report


def test_helpers_take_part_and_the_report_is_the_same(session, unaided):
    assert plan_in(searched(session, ONLY_A_HELPER_WINS, **LONG))
    assert searched(session) == unaided


def test_ordinary_globals_do_not_keep_helpers_out(session):
    rest = """
import abc, dataclasses, enum, functools, typing
from collections import deque, namedtuple
from math import floor
Cell, Facing, RULES = namedtuple("Cell", "x y"), enum.Enum("Facing", "LEFT RIGHT"), {1: lambda x: x + 1}
WALLS, SPRITE, PARSED = {(x, y) for x in range(64) for y in range(64)}, np.ones((5, 5)), {}
@dataclasses.dataclass
class Box(abc.ABC):
    size: int = 3
    area = property(lambda self: self.size**2)
@functools.cache
def doubled(number): return 2 * number
"""
    line = f"PARSED.setdefault(CURRENT_LEVEL, doubled(1)); {ONLY_A_HELPER_WINS}"
    assert plan_in(searched(session, line, rest, **LONG))


@pytest.mark.parametrize(
    "trouble",
    [
        "os._exit(1)",
        "time.sleep(99)",
        "bytearray(2**30)",
        "1 / 0",
        "print('noise')",
        "counts.append(lambda: 0)",
        "counts.append(os.urandom(2**23))",
    ],
)
def test_a_helper_in_trouble_costs_only_speed(session, unaided, trouble):
    assert searched(session, f"if helping: {trouble}") == unaided


def test_what_the_program_prints_is_whole_and_in_order(session):
    line = "if sum(counts) == 6: print(*counts[1:], sep='', end=' ')"
    report = searched(session, line)
    for helper in session.main.children():
        helper.kill()
    assert "The program printed" in report and searched(session, line) == report


@pytest.mark.parametrize(
    ("table", "rest"),
    [
        ("TABLE", "TABLE = []"),
        ("Registry.table", "class Registry: table = []"),
        ("predict.table", "predict.table = []"),
        ("table()", "def table(kept=[]): return kept"),
        ("table()", "table = (lambda kept: lambda: kept)([])"),
        ("ENTRY_GRID", ""),
    ],
)
def test_a_program_that_remembers_its_first_call_gets_the_right_plan(session, unaided, table, rest):
    # A helper's first call is deeper than 1, so its forecasts would clear the level at once.
    line = f"len({table}) % 64 or {table}.append(sum(counts)); info['level_up'] |= {table}[-1] > 1"
    assert searched(session, line, rest) == unaided


def test_a_helper_is_confined(session, tmp_path):
    canary = tmp_path / "canary.txt"
    canary.write_text("secret")
    rest = f"""
import socket, sys
def refused(code):
    try:
        exec(code)
    except (OSError, KeyError, MemoryError):
        return True
CODES = [
    "open('{canary}').read()", "open('{canary}', 'w')", "socket.socket()", "os.fork() or os._exit(0)",
    "os.kill(MAIN, 0)", "os.environ['PYTHONPATH']", "bytearray(2**29)",
]
"""
    line = "info['level_up'] = helping and all(map(refused, CODES))"
    assert plan_in(searched(session, line, rest, **LONG)) and canary.read_text() == "secret"
    assert {helper.rlimit(resource.RLIMIT_AS) for helper in session.main.children()} == {(320 * 2**20,) * 2}


def test_a_helper_that_is_stuck_dies_with_its_sandbox(session):
    searched(session, "if helping: time.sleep(99)")
    helpers = session.main.children()
    assert len(helpers) == 2
    session.harness.part(lab.Lab)._sandbox.close()
    for helper in helpers:
        assert_dies(helper)


def test_a_harness_with_no_search_starts_none(monkeypatch):
    monkeypatch.setattr(lab, "spare_cores", lambda: 2)
    with bench("schema-no-planner") as opened:
        opened.install(STILL)
        assert psutil.Process(opened.harness.part(lab.Lab)._sandbox.process.pid).children() == []
