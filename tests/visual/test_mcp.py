"""`arcbench serve-mcp`, through the official client."""

import base64
import json
import os
import signal
import sys

import anyio
import pytest
from click.testing import CliRunner
from mcp import Client, MCPError, StdioServerParameters

from arcbench.agents.mcp.hosting import Host, episode_for
from arcbench.agents.mcp.server import server_for
from arcbench.analysis.compute import compute
from arcbench.audit.episodes import replay_harness
from arcbench.cli import main
from arcbench.config.plan import Name
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import End, Remembered, Step
from arcbench.runtime.tape import Diverged, Tape
from arcbench.store import journal, log
from arcbench.store.project import Project
from kit import events, run, run_on, table, write_params
from visual.scripts import as_call, engine, rgb, solution

NAME = Name("agent", "default", "vista", "lamp")
ACTIONS = solution("lamp")


def client(folder, **options):
    command = [sys.executable, "-m", "arcbench", "serve-mcp", "--game=lamp", "--games=lamp", f"--project={folder}"]
    noting_pid = ["-c", 'echo $$ > "$0"; exec "$@"', str(folder / "pid"), *command]
    return Client(StdioServerParameters(command="sh", args=noting_pid), **options)


def host(folder, name=NAME):
    project = Project(folder)
    return Host(project, episode_for(project, name, "outside"), "outside", ("lamp",))


def act(hosted, action):
    return hosted.call("play", json.dumps(as_call(action).arguments))


def test_a_client_plays_to_the_end_though_its_server_is_killed(tmp_path):
    write_params(tmp_path)
    said = []

    async def call(agent, name, arguments=None):
        said.append(result := await agent.call_tool(name, arguments))
        return result

    async def first_half():
        async with client(tmp_path, mode="legacy") as agent:
            said.extend([agent.instructions, tools := await agent.list_tools()])
            assert {tool.name for tool in tools.tools} == {
                *("observe", "play", "inspect", "read_pixels", "history"),
                *("read_guide", "write_guide", "read_working", "write_working"),
            }
            assert rgb(base64.b64decode((await call(agent, "observe")).content[-1].data)).shape == (512, 512, 3)
            assert (await call(agent, "play", {"action": "ACTION6"})).is_error
            await call(agent, "write_guide", {"content": "Clicks flip tiles. é\n"})
            for action in ACTIONS[:3]:
                await call(agent, "play", as_call(action).arguments)
            os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
            with pytest.raises(MCPError):
                await call(agent, "observe")

    async def second_half():
        async with client(tmp_path) as agent:
            seen = "\n".join(part.text for part in (await call(agent, "observe")).content[:-1])
            assert "Clicks flip tiles. é" in seen and '{"turn":3,' in seen
            for action in ACTIONS[3:]:
                last = await call(agent, "play", as_call(action).arguments)
            assert json.loads(last.content[0].text)["state"] == "WIN"
            assert (await call(agent, "observe")).is_error

    anyio.run(first_half)
    anyio.run(second_half)
    assert not any(word in str(said).lower() for word in ("'lamp", " lamp", "baseline", "rhae ", "score"))
    run(tmp_path, "arcbench", "tables")
    [row] = table(tmp_path, "episodes")
    assert (row["origin"], row["outcome"], float(row["rhae"])) == ("external", "win", 100)
    assert (row["actions"], row["input_tokens"], row["usd"]) == (str(len(ACTIONS)), "", "")
    run(tmp_path, "arcbench", "audit")


def test_a_log_replays_from_its_calls_and_a_changed_call_is_noticed(tmp_path):
    write_params(tmp_path)
    with host(tmp_path) as hosted:
        for action in ACTIONS:
            act(hosted, action)
    path = tmp_path / hosted.episode.path
    spec, recorded = log.read_header(path).spec, events(path)
    assert run_on(spec, engine("lamp"), Tape(recorded)) == "win"
    other = Remembered(name="call", native=json.dumps(["play", '{"action":"ACTION6","x":0,"y":0}'], separators=",:"))
    for changed in (
        [recorded[0], other, *recorded[2:]],
        recorded[:4],
        [*recorded, other],
        [recorded[0], *recorded[2:]],
    ):
        with pytest.raises(Diverged):
            replay_harness(spec, engine("lamp"), changed)
    with host(tmp_path) as again:  # clients restart their servers: that must not start another try
        assert act(again, ACTIONS[0]).is_error and events(path) == recorded


def test_a_call_that_was_journalled_but_never_answered_runs_once(tmp_path):
    project = write_params(tmp_path)
    with host(tmp_path) as hosted:
        act(hosted, ACTIONS[0])
    [path] = project.store.journals()
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:3]))
    with host(tmp_path):
        assert [step.action for step in journal.read_events(path) if isinstance(step, Step)] == [None, ACTIONS[0]]


def test_giving_up_counts_what_was_played(tmp_path):
    write_params(tmp_path)
    command = ["serve-mcp", "--game=lamp", f"--project={tmp_path}", "--give-up"]
    assert "not under way" in CliRunner().invoke(main, command).output
    with host(tmp_path) as hosted:
        for action in ACTIONS[:-1]:
            act(hosted, action)
    assert CliRunner().invoke(main, command).exit_code == 0
    tables = compute(Project(tmp_path), lambda episode: True)
    assert tables.sql("SELECT outcome, levels_completed, rhae FROM episodes").fetchall() == [("no_action", 3, 60)]
    path = tmp_path / hosted.episode.path
    assert run_on(log.read_header(path).spec, engine("lamp"), Tape(events(path))) == "no_action"


@pytest.mark.parametrize(("changes", "outcome"), [({"idle_turns": 3}, "no_action"), ({"hours": 1e-9}, "time_limit")])
def test_the_harnesss_limits_hold(changes, outcome, tmp_path):
    write_params(tmp_path, harnesses={"v": {"preset": "vista"} | changes})
    with host(tmp_path, NAME._replace(harness="v")) as hosted:
        for _ in range(3):
            anyio.run(anyio.sleep, 0.002)
            result = hosted.call("read_guide", "{}")
    assert "over" in result.text and events(tmp_path / hosted.episode.path)[-1] == End(outcome=outcome)


@pytest.mark.parametrize(
    ("option", "told"),
    [
        ("--harness=official", "no tools"),
        ("--harness=vsta", "vista"),
        ("--study=s", "plays"),
        ("--agent=../x", "cannot be a name"),
        ("--games=lamp,dor", "door"),
    ],
)
def test_what_could_not_be_listed_is_refused_before_any_play(option, told, tmp_path):
    project = write_params(tmp_path, studies={"s": {"models": "m", "harnesses": "vista"}})
    result = CliRunner().invoke(main, ["serve-mcp", "--game=lamp", f"--project={tmp_path}", option])
    assert result.exit_code and told in result.stderr and not result.stdout and not project.store.journals()


def test_changed_settings_do_not_quietly_start_the_episode_again(tmp_path):
    write_params(tmp_path, harnesses={"v": {"preset": "vista"}})
    with host(tmp_path, NAME._replace(harness="v")) as hosted:
        act(hosted, ACTIONS[0])
    write_params(tmp_path, harnesses={"v": {"preset": "vista", "scale": 4}})
    with pytest.raises(ArcbenchError, match="other settings"):
        host(tmp_path, NAME._replace(harness="v"))


def test_a_second_server_for_the_episode_is_refused(tmp_path):
    write_params(tmp_path)
    with host(tmp_path), pytest.raises(ArcbenchError, match="Another process"), host(tmp_path):
        pass


def test_after_a_failure_nothing_is_played_or_revealed_until_a_restart(tmp_path, monkeypatch):
    write_params(tmp_path)

    def full(*_):
        raise OSError("no room in the journal of lamp")

    async def agent(hosted):
        async with Client(server_for(hosted)) as connection:
            with monkeypatch.context() as patch:
                patch.setattr(os, "pwrite", full)
                first = await connection.call_tool("play", as_call(ACTIONS[0]).arguments)
            return first, await connection.call_tool("play", as_call(ACTIONS[0]).arguments)

    with host(tmp_path) as hosted:
        assert all(result.is_error and "lamp" not in str(result) for result in anyio.run(agent, hosted))
    with host(tmp_path) as hosted:
        assert json.loads(act(hosted, ACTIONS[0]).parts[0])["turn"] == 1


def test_a_harness_that_commits_plans_can_be_served_and_resumed(tmp_path):
    write_params(tmp_path)
    name = NAME._replace(harness="hybrid")
    for action in (*ACTIONS[:1], None):
        with host(tmp_path, name) as hosted:
            assert hosted.call("run_python", '{"code": "print(6 * 7)"}').text.strip() == "42"
            for each in [action] if action else ACTIONS[1:]:
                hosted.call("commit_actions", json.dumps({"actions": [{"action": 6, "x": each.x, "y": each.y}]}))
    path = tmp_path / hosted.episode.path
    assert run_on(log.read_header(path).spec, engine("lamp"), Tape(events(path))) == "win"
