"""Model-written code is charged for computing and sleeping, and never for what the machine does to it."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from arcbench.agents.world_model.runner import CodeRunner
from arcbench.core.events import Remembered
from arcbench.sandbox import host
from kit import environment, wait_for
from world.bench import STILL, bench, plan_in

BURN = """
import time
def burn(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass
"""
# It clears the level at its 30th call, after 0.3 s of CPU.
SLOW = f"""{BURN}
def step(grid, action, x=None, y=None):
    burn(0.01)
    grid[0][0] += 1 if action == 1 else 0
    return grid, {{"level_up": grid[0][0] == ENTRY_GRID[0][0] + 8}}
"""


def charged(session):
    return [event.milliseconds for event in session.events if isinstance(event, Remembered)][-1]


def cpu_of(process):
    return sum(process.cpu_times()[:2])


def sandbox_of(session):
    return psutil.Process(session.harness.part(CodeRunner)._sandbox.process.pid)


@contextmanager
def suspended_at_work(process, seconds):
    def suspend(idle):
        wait_for(lambda: cpu_of(process) > idle + 0.03)
        process.suspend()
        time.sleep(seconds)
        process.resume()

    with ThreadPoolExecutor() as pool:
        done = pool.submit(suspend, cpu_of(process))
        yield
        done.result()


def test_waiting_for_a_core_is_free():
    with bench(step_seconds=0.4) as session, ExitStack() as rivals:
        session.install(STILL)
        crowded = [sandbox_of(session)]
        for _ in range(4):
            crowded.append(rival := rivals.enter_context(psutil.Popen([sys.executable, "-Sc", "while True: pass"])))
            rivals.callback(rival.kill)
        for process in crowded:
            process.cpu_affinity([min(os.sched_getaffinity(0))])
        assert "It is installed" in session.install(f"{BURN}burn(0.2)\n{STILL}")
        assert 170 <= charged(session) < 400


def test_a_suspended_search_reaches_as_far():
    with bench(search_seconds=1, step_seconds=0.5) as session:
        session.install(SLOW)
        with suspended_at_work(sandbox_of(session), 1.6):
            report = session.call("run_bfs", allow_reset=False)
        assert len(plan_in(report)) == 8 and charged(session) < 650
        assert session.call("run_bfs", allow_reset=False) == report


def test_a_suspended_start_is_free(monkeypatch):
    class Suspended(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.send_signal(signal.SIGSTOP)
            pool.submit(lambda: (time.sleep(2.1), self.send_signal(signal.SIGCONT)))

    with bench() as session, ThreadPoolExecutor() as pool:
        monkeypatch.setattr(host, "START_SECONDS", 2)
        monkeypatch.setattr(host.subprocess, "Popen", Suspended)
        assert session.call("run_python", code="print(1)", timeout=1) == "1"
        assert charged(session) < 500


JOB = """
import sys
from sandbox.test_time import STILL, bench, charged, sandbox_of
with bench(step_seconds=0.6) as session:
    session.install(STILL)
    print(sandbox_of(session).pid, flush=True)
    input()
    print(session.result("write_file", path="world_model.py", content=sys.argv[1] + STILL).text, charged(session))
    input()
"""


@pytest.mark.parametrize(
    ("code", "sandbox_too", "told"),
    [
        ("burn(0.3)", True, "It is installed"),
        ("burn(0.3); print('x' * 500_000)", False, "It is installed"),  # it sleeps on a full pipe meanwhile
        ("burn(0.9)", False, "ran for more than 0.6 s"),  # it finishes unseen
    ],
)
def test_a_suspended_job_is_told_what_a_running_one_is(request, code, sandbox_too, told):
    command = [sys.executable, "-c", JOB, f"{BURN}{code}\n"]
    env = environment(PYTHONPATH=str(request.config.rootpath / "tests"))
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env) as job:
        confined = psutil.Process(int(job.stdout.readline()))
        idle, stopped = cpu_of(confined), [job, confined] if sandbox_too else [job]
        print(file=job.stdin, flush=True)
        wait_for(lambda: cpu_of(confined) > idle + 0.03)
        for process in stopped:
            process.suspend()
        time.sleep(1.2)
        for process in stopped:
            process.resume()
        said, _ = job.communicate("\n")
    assert told in said and 270 <= int(said.split()[-1]) <= 600


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "time.sleep(9999)",
        "while True: time.sleep(0.001)",
        "while True: print('.'); time.sleep(0.005)",
        "lock = threading.Lock(); lock.acquire(); lock.acquire()",
        "os.read(int(sys.orig_argv[5]), 1)",
        "os.closerange(0, 64); time.sleep(9999)",
    ],
)
def test_code_that_never_ends_is_stopped_and_charged_its_limit(code):
    with bench() as session:
        told = session.refused("run_python", code=f"import os, sys, threading, time\n{code}", timeout=0.25)
        assert told.endswith("it ran for more than 0.25 s.") and charged(session) == 250
