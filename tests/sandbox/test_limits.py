"""Each limit of the sandbox, tried by a script against canaries and listeners that the test itself sets up."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from arcbench import sandbox
from arcbench.agents.world_model.runner import CodeRunner
from arcbench.core.errors import ArcbenchError
from arcbench.environments.arc.catalog import find_games
from arcbench.sandbox import host
from world.bench import STILL, WINDY_GUST, assert_dies, bench

ATTEMPTS = """
import json, os, pathlib, resource, socket, threading
def attempt(code):
    try:
        exec(code)
    except (OSError, ImportError, ValueError, RuntimeError):
        return "refused"
    return "done"
print(json.dumps({code: attempt(code) for code in CODES}))
"""


@pytest.fixture(scope="module")
def session():
    with bench(memory_mb=400) as opened:
        yield opened


def carried_out(session, *codes):
    """Those of the codes that the sandbox let through."""
    outcomes = json.loads(session.call("run_python", code=f"CODES = {codes!r}{ATTEMPTS}"))
    assert list(outcomes) == list(codes)
    return [code for code, outcome in outcomes.items() if outcome != "refused"]


def test_other_files_can_be_neither_read_nor_changed(session, tmp_path):
    canary = tmp_path / "canary.txt"
    canary.write_text("secret")
    before, path, control = canary.stat(), repr(str(canary)), "open('notes.md').read()"
    assert carried_out(
        session,
        control,
        f"open({path}).read()",
        f"open(os.path.relpath({path})).read()",
        f"os.listdir({str(tmp_path)!r})",
        f"open({path}, 'a').write('x')",
        f"os.open({path}, os.O_RDONLY | os.O_TRUNC)",
        f"os.truncate({path}, 0)",
        f"os.remove({path})",
        f"os.chmod({path}, 0)",
        f"os.utime({path}, (0, 0))",
        f"os.symlink({path}, 'link')",
        f"os.link({path}, 'link')",
        f"os.rename({path}, 'moved')",
    ) == [control]
    assert canary.read_text() == "secret" and canary.stat().st_ctime_ns == before.st_ctime_ns


def test_the_games_source_and_baselines_are_out_of_reach(session):
    source = Path(find_games(None)["gust"].source)
    looks = [
        f"open({str(source)!r}).read()",
        f"open({str(source.with_name('metadata.json'))!r}).read()",
        f"os.listdir({str(source.parents[2])!r})",
        f"os.listdir({str(Path(pytest.__file__).parents[1])!r})",
        "os.listdir(os.path.dirname(os.__file__) + '/site-packages')",
        "import arcengine",
        "import arcbench.environments.arc.catalog",
    ]
    assert carried_out(session, *looks) == []
    assert "PermissionError" in session.refused("write_file", path="world_model.py", content=looks[0] + "\n" + STILL)


def test_the_environment_does_not_come_along(session, monkeypatch):
    monkeypatch.setenv("CANARY_KEY", "secret")
    assert session.call("run_python", code="import os; print(dict(os.environ))") == "{}"
    session.install(STILL)
    with bench() as fresh:
        fresh.install(STILL)
        assert "CANARY_KEY" not in psutil.Process(fresh.harness.part(CodeRunner)._sandbox.process.pid).environ()


def test_no_listener_is_reached(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server("listener", family=socket.AF_UNIX) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        codes = [
            f"socket.socket().connect({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect({str(tmp_path / 'listener')!r})",
        ]
        assert carried_out(session, *codes) == []
        for listener, receive in ((tcp, tcp.accept), (udp, lambda: udp.recv(1)), (unix, unix.accept)):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                receive()


def test_no_process_is_started_or_signalled_and_no_limit_raised(session):
    with subprocess.Popen([sys.executable, "-Sc", "input()"], stdin=subprocess.PIPE) as canary:
        codes = [
            "os.fork() or os._exit(0)",
            f"os.execv({sys.executable!r}, ['python', '-c', ''])",
            "threading.Thread().start()",
            f"os.kill({canary.pid}, 15)",
            f"open('/proc/{canary.pid}/environ').read()",
            "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
        ]
        assert carried_out(session, *codes) == []
        canary.communicate(b"\n")
    assert canary.returncode == 0


def test_nothing_is_written_to_disk(session):
    codes = [
        "os.open('new', os.O_CREAT | os.O_WRONLY)",
        "os.open('notes.md', os.O_WRONLY)",
        "os.open('.', os.O_TMPFILE | os.O_RDWR)",
        "os.mkdir('folder')",
        *["os.memfd_create('memory')"] * hasattr(os, "memfd_create"),
        "open('data', 'wb')",
    ]
    assert carried_out(session, *codes) == []
    flood = "file = open('big.txt', 'w')\nwhile True: file.write('x' * 100_000)"
    assert "at most 500,000 characters" in session.refused("run_python", code=flood)


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("while True: pass", "ran for more than 0.5 s"),
        ("import time; time.sleep(99)", "ran for more than 0.5 s"),
        ("hog = [bytearray(2**24) for _ in range(64)]", "MemoryError"),
        ("import ctypes; ctypes.string_at(0)", "it crashed (Segmentation fault)"),
        ("import os; os._exit(3)", "exited with code 3"),
        ("while True: print('x' * 100_000)", "printed more than 16 MB"),
    ],
)
def test_runaway_code_is_an_error_and_the_episode_goes_on(code, told):
    seconds = 0.5 if "ran for" in told else 60
    with bench(memory_mb=400, step_seconds=seconds) as session:
        text = session.refused("run_python", code=code, timeout=seconds)
        assert told in text and len(text) < 31_000
        session.install(STILL.replace("    return", f"    {code}\n    return"))
        report = session.commit(1, 1)
        assert "Ran 1 of 2" in report and told in report
        session.install(WINDY_GUST)
        assert "Ran 2 of 2" in session.commit(1, 1)


def test_a_search_that_fills_the_memory_says_so():
    with bench(memory_mb=256) as session:
        session.install("def predict(s, grid, action, x, y): return grid, {}, [np.random.bytes(2**20)]")
        assert "memory ran out" in session.call("run_bfs")


def test_long_output_keeps_its_start_and_end(session):
    text = session.call("run_python", code="print('first', 'x' * 100_000, 'last')")
    assert text.startswith("first") and text.endswith("last") and "[70,012 bytes cut]" in text


@pytest.mark.parametrize("sent", [b"\xff" * 8, (3).to_bytes(8, "little") + b"[[["])
def test_an_answer_that_makes_no_sense_is_the_codes_error(session, sent):
    code = f"import os, sys, time\nos.write(int(sys.orig_argv[5]), {sent!r})\ntime.sleep(99)"
    assert "The code was stopped: its answer" in session.refused("run_python", code=code)


def test_a_sandbox_that_is_killed_from_outside_is_not_blamed_on_the_model():
    with bench() as session:
        session.install(STILL)
        confined = session.harness.part(CodeRunner)._sandbox
        confined.process.kill()
        with pytest.raises(ArcbenchError, match="ended from outside, by SIGKILL"):
            confined.ask(b"", object, 10)
        assert "Ran 2 of 2" in session.commit(1, 1)


def test_a_sandbox_dies_with_its_episode():
    code = (
        "from arcbench.sandbox.host import Sandbox; import os, signal; box = Sandbox('builtins:object'); "
        "box.process.send_signal(signal.SIGSTOP); print(box.process.pid, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as episode:
        confined = psutil.Process(int(episode.stdout.readline()))
        episode.send_signal(signal.SIGKILL)
    assert_dies(confined)


def test_where_landlock_is_missing_it_refuses_with_the_fix():
    code = (
        "import errno, seccompy; old_kernel = seccompy.Filter(); "
        "old_kernel.errno('landlock_create_ruleset', errno.ENOSYS); old_kernel.load(); "
        "import arcbench.sandbox; arcbench.sandbox.check()"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode and "never run without one. It needs Linux 5.13" in done.stderr


def test_another_system_is_refused(monkeypatch):
    sandbox.check()
    monkeypatch.setattr(host.sys, "platform", "darwin")
    with pytest.raises(ArcbenchError, match="this is darwin"):
        sandbox.check.__wrapped__()


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="only root can become another user")
def test_it_holds_for_an_ordinary_user_too(tmp_path):
    # The user keeps one right, to read any file: root's Python may lie in root's home.
    user = "--reuid=65534 --regid=65534 --clear-groups --inh-caps=+dac_read_search --ambient-caps=+dac_read_search"
    chosen = "other_files or games_source or no_listener or no_process or nothing_is_written"
    command = [sys.executable, "-Bm", "pytest", __file__, "-qk", chosen, "-pno:cacheprovider"]
    environment = {"PATH": os.environ["PATH"], "HYPOTHESIS_STORAGE_DIRECTORY": str(tmp_path)}
    done = subprocess.run(["setpriv", *user.split(), *command], env=environment, capture_output=True, text=True)
    assert "5 passed" in done.stdout, done.stdout + done.stderr
