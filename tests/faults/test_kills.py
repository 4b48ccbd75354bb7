"""kill -9, interrupts and cut journals: no recorded reply is asked for again, and the episode comes out the same."""

import itertools
import os
import random
import shutil
import signal
import time
from collections import Counter
from functools import partial

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Reply, Request
from arcbench.offline.scripted import fingerprint
from arcbench.offline.server import StandIn
from arcbench.runtime import runner
from arcbench.store.project import Project
from faults.rig import (
    BRAIN,
    GAME,
    Gate,
    arcbench,
    configure,
    die_in,
    finish,
    in_background,
    journalled,
    lose_the_terminal,
    start,
    story,
)
from kit import APIS, events, new_project, play, run, table, wait_for


def prompts(exchanges):
    """What was asked, leaving out the probes of a chat server."""
    limits = ("max_tokens", "max_completion_tokens")
    return [fingerprint(each.prompt) for each in exchanges if each.prompt and 16 not in map(each.body.get, limits)]


def play_through_kills(folder, api, preset, dice):
    """Returns how many kills of each kind the episode met."""
    kills = Counter()
    with StandIn(BRAIN, record=True) as server:
        configure(folder / "whole", server, api, preset, 8)
        whole = story(play(folder / "whole", "h", GAME))
        order = prompts(server.requests)
        assert len(set(order)) == len(order)
        project = configure(folder, server, api, preset, 8)
        log, sent = folder / project.studies["s"][0].path, len(server.requests)
        while True:
            seen = len(server.requests)
            recorded = sum(reply.purpose != "probe" for reply in journalled(folder))
            recorded = len(order) if project.store.logs() else recorded
            kind = dice.choice(["any moment", "any moment", "mid-write", "between files"])
            names = {"mid-write": ["pwrite"], "between files": ["fsync", "fdatasync", "replace", "unlink"]}.get(
                kind, []
            )
            job = start(folder, before=partial(die_in, names, dice.randint(1, 12), dice.random()))
            if not names:
                calls = seen + dice.randint(0, 2)
                wait_for(lambda: len(server.requests) >= calls or not job.is_alive())  # noqa: B023
                time.sleep(dice.uniform(0, 0.03))
                job.kill()
            code = finish(job)
            assert not set(prompts(server.requests[seen:])) & set(order[:recorded])
            if code != -signal.SIGKILL:
                break
            kills[kind] += 1
    assert code == 0, (folder / "said").read_text()
    assert story(log) == whole
    arcbench(folder, "tables")
    [row], [entry] = table(folder, "episodes"), Project(folder).ledger.entries
    assert int(row["calls"]) >= len(server.requests) - sent  # no call went unnoted
    assert int(row["unmetered_calls"]) == int(row["calls"]) - len(events(log, Reply)) <= kills.total()
    assert f"${entry.usd:,.2f} counts against" in arcbench(folder, "status")
    return kills


@pytest.mark.parametrize("wanted", [10, pytest.param(100, marks=pytest.mark.slow)])
def test_kills_at_random_moments(tmp_path, wanted):
    dice, kills = random.Random(wanted), Counter()
    cells = [(api, preset) for preset in ("preserved", "vista", "schema", "official") for api in APIS]
    for number, (api, preset) in enumerate(itertools.cycle(cells)):
        kills += play_through_kills(tmp_path / str(number), api, preset, dice)
        if kills.total() >= wanted and (wanted < 100 or number >= len(cells) - 1):
            break
    print(kills)
    assert len(kills) == 3


@pytest.mark.slow
def test_a_kill_between_any_two_file_operations(tmp_path):
    with StandIn(BRAIN) as server:
        for count in itertools.count(1):
            folder, before = tmp_path / str(count), server.calls
            configure(folder, server, actions=1)
            if (
                finish(start(folder, before=partial(die_in, ["fsync", "fdatasync", "replace", "unlink"], count, 0)))
                == 0
            ):
                break
            assert len(events(play(folder, "h", GAME), Reply)) == server.calls - before == 1
            [entry] = Project(folder).ledger.entries
            assert f"0 begun.\n${entry.usd:,.2f} counts against" in arcbench(folder, "status")
    assert count > 20


@pytest.fixture(scope="module")
def finished_journal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    with StandIn(BRAIN) as server:
        project = configure(folder, server, preset="vista", actions=3)
        runner.play(project, project.studies["s"][0], lambda event, tally: None)
        [path] = project.store.journals()
        yield server, path.name, path.read_bytes(), story(play(folder, "h", GAME))


def plant(folder, server, name, data):
    path = configure(folder, server, preset="vista", actions=3).store.root / "journals" / name
    path.parent.mkdir(parents=True)
    path.write_bytes(data)
    return path


@settings(max_examples=40)
@given(line=st.integers(0, 30), byte=st.integers(-2, 2) | st.integers(0, 10_000), zeros=st.booleans())
@example(line=0, byte=0, zeros=False)
@example(line=0, byte=-1, zeros=False)
def test_a_journal_cut_at_any_byte_resumes(tmp_path_factory, finished_journal, line, byte, zeros):
    (server, name, data, whole), folder = finished_journal, tmp_path_factory.mktemp("cut")
    lines = data.splitlines(keepends=True)
    line %= len(lines)
    left = lines[line][: byte % len(lines[line])]
    plant(folder, server, name, b"".join(lines[:line]) + left + bytes(1000 * zeros))
    before, kept = server.calls, sum(each.startswith(b'{"kind":"reply"') for each in lines[:line])
    assert story(play(folder, "h", GAME)) == whole
    assert server.calls - before == 3 - kept
    shutil.rmtree(folder)


@pytest.mark.parametrize("filler", [b"\0", b"?"])
def test_damage_before_a_paid_reply_is_named_and_left_alone(tmp_path, finished_journal, filler):
    server, name, data, _ = finished_journal
    at = data.rindex(b'{"kind":"reply"')
    path, before = plant(tmp_path, server, name, harmed := data[: at - 9] + filler * 9 + data[at:]), server.calls
    with pytest.raises(ArcbenchError, match=r"is damaged at line \d+"):
        play(tmp_path, "h", GAME)
    assert (path.read_bytes(), server.calls) == (harmed, before)
    assert "0 of 1 episodes finished" in arcbench(tmp_path, "status")


def test_a_damaged_header_stops_no_other_episode(tmp_path, finished_journal):
    server, name, data, _ = finished_journal
    plant(tmp_path, server, name, b"?" + data)
    assert play(tmp_path, "h", GAME, repeat=2).exists()
    with pytest.raises(ArcbenchError, match="is damaged at line 1"):
        play(tmp_path, "h", GAME)


@pytest.mark.parametrize(
    ("name", "before"),
    [("SIGINT", None), ("SIGTERM", None), ("SIGINT", lose_the_terminal), ("SIGHUP", lose_the_terminal)],
)
def test_an_interrupt_keeps_the_call_in_flight(tmp_path, name, before):
    with StandIn(gate := Gate(at=2)) as server:
        configure(tmp_path, server)
        job = start(tmp_path, before=before)
        gate.reached()
        for _ in range(2):  # as `timeout` sends it: to the job, then to its group
            os.kill(job.pid, getattr(signal, name))
            time.sleep(0.05)
        gate.is_open = True
        assert finish(job) != 0
        assert len(journalled(tmp_path)) == server.calls == 2
        assert before or "Run the same command again" in (tmp_path / "said").read_text()
        assert len(events(play(tmp_path, "h", GAME), Request)) == server.calls == 4


def test_a_later_interrupt_abandons_the_call_and_marks_the_dollars(tmp_path):
    with StandIn(gate := Gate(at=2)) as server:
        configure(tmp_path, server)
        job = start(tmp_path)
        gate.reached()
        os.kill(job.pid, signal.SIGINT)
        wait_for(lambda: "Waiting for the call" in (tmp_path / "said").read_text())
        time.sleep(1.1)
        os.kill(job.pid, signal.SIGINT)
        assert finish(job) == 128 + signal.SIGINT
        gate.is_open = True
        assert "at least $" in arcbench(tmp_path, "status")
        play(tmp_path, "h", GAME)
    arcbench(tmp_path, "tables")
    assert [(row["calls"], row["unmetered_calls"]) for row in table(tmp_path, "episodes")] == [("5", "1")]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("name", "whom"),
    [("SIGKILL", "group"), slow("SIGKILL", "snakemake"), slow("SIGINT", "group"), slow("SIGTERM", "group")],
)
def test_the_same_command_resumes_a_stopped_workflow(tmp_path, name, whom):
    with StandIn(gate := Gate(at=3), latency=1.5 if whom == "snakemake" else 0) as server:
        new_project(tmp_path)
        project = configure(tmp_path, server, actions=10, repeats=2)
        with in_background(tmp_path, "snakemake", "--cores", "2") as workflow:
            gate.reached()
            wait_for(lambda: len(journalled(tmp_path, Request)) == 4)  # both jobs have a call out
            time.sleep(0.3)
            (os.killpg if whom == "group" else os.kill)(workflow.pid, getattr(signal, name))
            time.sleep(0.3)
            gate.is_open = True
            workflow.wait(120)
            if whom == "group":
                wait_for(lambda: not any(project.store.is_playing(each.key) for each in project.studies["s"]))
                assert len(journalled(tmp_path)) == (2 if name == "SIGKILL" else 4)
            said = run(tmp_path, "snakemake", "--cores", 2).output
    assert ("being played by another process" in said) == (whom == "snakemake")
    lost = int((name, whom) == ("SIGKILL", "group"))
    assert server.calls == 2 * (10 + lost)
    assert [(row["actions"], row["unmetered_calls"]) for row in table(tmp_path, "episodes")] == [("10", str(lost))] * 2
    first, second = (story(tmp_path / each.path) for each in project.studies["s"])
    assert first == second
    assert (tmp_path / "reports/report.html").exists()
