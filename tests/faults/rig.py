"""Episodes to break: their harnesses, their model, and real processes that start fast."""

import itertools
import multiprocessing
import os
import signal
import subprocess
from contextlib import chdir, contextmanager, suppress
from functools import partial

from click.testing import CliRunner

from arcbench.cli import main
from arcbench.core.events import End, File, Mark, Reply, Step
from arcbench.offline.responder import Call
from arcbench.offline.scripted import Pure, fingerprint
from arcbench.store import journal
from arcbench.store.project import Project
from kit import environment, events, served, study, wait_for, write_params

GAME = "door"
PLAY = ["play", "--model", "m", "--effort", "low", "--harness", "h", "--game", GAME]
PROGRAM = Call(
    "write_file", {"path": "world_model.py", "content": "def step(grid, action, x=None, y=None): return grid"}
)

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "pytest",
        "genai_prices.data",
        *(
            f"arcbench.{name}"
            for name in ("cli.play", "store.log", "offline.server", "agents.composed.agent", "environments.arc.engine")
        ),
        *("openai", "anthropic", "arcbench.providers.transport"),
    ]
)


def wander(prompt):
    """Plays under any harness by a hash of all that it sees, so that any change to the history changes its play."""
    number = (fingerprint(prompt) >> 8) % 4 + 1
    if "commit_actions" in prompt.tools:
        return PROGRAM if len(prompt.turns) == 1 else Call("commit_actions", {"actions": [{"action": number}]})
    return Call("play", {"action": f"ACTION{number}"}) if "play" in prompt.tools else f"ACTION{number}"


BRAIN = Pure(wander)


def configure(folder, server, api="openai-responses", preset="preserved", actions=4, repeats=1, model=(), **sections):
    """One study of the harness `h`."""
    harness = {"preset": preset, "game_budget": actions, "level_budget": None}
    studies = {"s": study(["h"], [GAME], repeats=repeats)}
    return write_params(
        folder, served(server, api, **dict(model)), harnesses={"h": harness}, studies=studies, **sections
    )


def arcbench(folder, *arguments, code=0):
    with chdir(folder):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def story(path):
    """A log without its clock times, ids and failed calls."""
    return [
        (event.text, event.reasoning, [(call.name, call.arguments) for call in event.tool_calls])
        if isinstance(event, Reply)
        else event
        for event in events(path, Step | Reply | Mark | File | End)
        if getattr(event, "purpose", None) != "probe"
    ]


def journalled(folder, kind=Reply):
    return [
        event
        for path in Project(folder).store.journals()
        for event in journal.read_events(path)
        if isinstance(event, kind)
    ]


def start(folder, repeat=1, before=None):
    """A job, as Snakemake runs it. `before` runs first in its process; its output goes to `folder`/said."""
    key = Project(folder).studies["s"][repeat - 1].key
    arguments = [*PLAY, "--repeat", str(repeat), "--key", key]
    process = FORKS.Process(target=_job, args=(folder, arguments, dict(os.environ), before), daemon=False)
    process.start()
    return process


def _job(folder, arguments, variables, before):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    os.dup2(os.open("said", os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    if before:
        before()
    main(arguments)


def die_in(names, count, share):
    """Kills this process inside its `count`th such system call; a write gets `share` of its bytes out first."""
    calls = itertools.count(1)

    def fused(name, real, *arguments, **options):
        if next(calls) == count:
            if name == "pwrite":
                descriptor, data, offset = arguments
                real(descriptor, data[: int(len(data) * share)], offset)
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*arguments, **options)

    for name in names:
        setattr(os, name, partial(fused, name, getattr(os, name)))


def lose_the_terminal():
    reader, writer = os.pipe()
    os.close(reader)
    os.dup2(writer, 2)


def finish(process):
    process.join(60)
    process.kill()
    assert process.exitcode is not None, "the job hangs"
    return process.exitcode


@contextmanager
def in_background(folder, *command):
    """In a process group of its own, as a shell starts it."""
    with (folder / "said").open("a") as said:
        process = subprocess.Popen(
            ["env", "--default-signal=INT", *command] if signal.getsignal(signal.SIGINT) == signal.SIG_IGN else command,
            cwd=folder,
            env=environment(),
            stdout=said,
            stderr=said,
            process_group=0,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Gate(Pure):
    """Keeps calls in flight, from the `at`th on, until it is opened."""

    def __init__(self, at):
        self.at, self.seen, self.is_open = at, 0, False
        super().__init__(self._hold)

    def _hold(self, prompt):
        self.seen += 1
        wait_for(lambda: self.seen < self.at or self.is_open)
        return wander(prompt)

    def reached(self):
        wait_for(lambda: self.seen >= self.at)
