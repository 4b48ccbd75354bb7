"""examples/, as a user runs them: through snakemake, from an installed wheel."""

import os
import shutil
import signal

import pytest

from agents.own import EXAMPLES, course
from arcbench.core.events import Message, ToolResult
from arcbench.offline.responder import Call
from arcbench.offline.scripted import Pure
from arcbench.offline.server import StandIn
from faults.rig import Gate, in_background, journalled, wander
from kit import events, run, served, study, table, write_params

HARNESSES = {
    "changes": {"preset": "official", "observation": ["numbers", "changes:changes"], "game_budget": 2},
    "objects": {"preset": "vista", "add_tools": ["objects:list_objects"], "game_budget": 2},
    "duo": {"agent": "duo:duo", "plan_every": 2, "game_budget": 5},
}


def copied(programs, folder, server, harnesses):
    run(folder.parent, programs / "arcbench", "init", folder)
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    return write_params(folder, served(server), harnesses=HARNESSES, studies={"s": study(harnesses, ["door"])})


def curious(prompt):
    return (
        Call("list_objects", {"colour": 4})
        if "list_objects" in prompt.tools and len(prompt.turns) == 1
        else wander(prompt)
    )


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_each_is_under_forty_lines(path):
    assert len(path.read_text().splitlines()) < 40


def test_they_run_and_a_killed_agent_resumes_and_buys_nothing_twice(installed, tmp_path):
    clean, killed = tmp_path / "clean", tmp_path / "killed"
    with StandIn(Pure(curious)) as server:
        logs = {each.name.harness: each.path for each in copied(installed, clean, server, HARNESSES).studies["s"]}
        run(clean, installed / "snakemake", "--cores", 2, PATH=os.defpath)
    assert [row["harness"] for row in table(clean, "comparisons")] == ["duo", "objects"]
    assert any("changed" in message.text for message in events(clean / logs["changes"], Message))
    assert events(clean / logs["objects"], ToolResult)[0].text.startswith("2 patches of colour 4\nx 28-35, y 20-27")
    assert "Confirmed" in run(clean, installed / "arcbench", "audit").output

    gate = Gate(at=5)
    with StandIn(gate) as server:
        [episode] = copied(installed, killed, server, ["duo"]).studies["s"]
        with in_background(killed, installed / "snakemake", "--cores", "1", "episodes") as process:
            gate.reached()
            os.killpg(process.pid, signal.SIGKILL)
        gate.is_open = True
        assert len(journalled(killed)) == 4
        run(killed, installed / "snakemake", "--cores", 1, "episodes", PATH=os.defpath)
    assert server.calls == 8 + 1  # three plans and five moves, and the call that the kill cut off
    assert course(killed / episode.path) == course(clean / logs["duo"])
