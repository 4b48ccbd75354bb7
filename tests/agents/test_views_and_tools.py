"""A user's views and tools inside a preset."""

import pytest

from agents.own import played
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Message, Step, ToolResult
from arcbench.offline.responder import Call
from arcbench.offline.scripted import Replies
from arcbench.offline.server import StandIn
from faults.rig import BRAIN
from kit import events, play, write_params

MINE = '''
from arcbench import Episode, ToolError

def turn(episode):
    return f"It is turn {episode.now.turn}."

def corner(episode: Episode):
    return ["The corner:", episode.draw(episode.now.grid[:8, :8])]

def count(episode: Episode, colour: int) -> str:
    """Count the cells of one colour."""
    if colour > 15:
        raise ToolError("No such colour.")
    return 1 // colour and (episode.now.grid == 4).sum()
'''
EAST = {"official": "ACTION4", "vista": Call("play", {"action": "ACTION4"})}


@pytest.mark.parametrize("preset", ["official", "vista", "schema-prose"])
@pytest.mark.parametrize("views", ["mine:turn", ["hex", "mine:turn", "picture", "mine:corner"]])
def test_views_take_the_place_of_the_frames_or_stand_beside_them(preset, views, tmp_path):
    with StandIn(
        BRAIN if preset in EAST else Replies(Call("commit_actions", {"actions": [{"action": 4}]})), record=True
    ) as server:
        path = played(tmp_path, server, MINE, {"preset": preset, "observation": views})
    newest = server.requests[-1].prompt.turns[-1]
    is_list = isinstance(views, list)
    assert "It is turn 2." in newest.text and len(newest.pictures) == 2 * is_list
    assert ("64x64\n" in newest.text, "4, 4, 4" in newest.text) == (is_list, False)
    assert newest.text.split() in [event.text.split() for event in events(path, Message | ToolResult)]


@pytest.mark.parametrize("preset", EAST)
def test_a_tool_is_described_by_its_signature_and_its_docstring(preset, tmp_path):
    calls = [Call("count", {"colour": colour}) for colour in (1, 16, "red")]
    with StandIn(Replies(*calls, EAST[preset]), record=True) as server:
        path = played(tmp_path, server, MINE, {"preset": preset, "add_tools": "mine:count"})
    [described] = [tool for tool in server.requests[0].body["tools"] if tool["name"] == "count"]
    assert described["description"] == "Count the cells of one colour."
    assert described["parameters"]["properties"] == {"colour": {"type": "integer"}}
    assert (len(server.requests[0].prompt.tools) > 1) == (preset == "vista")
    results = [(result.text, result.is_error) for result in events(path, ToolResult)[:3]]
    steps = events(path, Step)
    assert results[:2] == [(str((steps[0].grid == 4).sum()), False), ("No such colour.", True)] and results[2][1]
    assert len(steps) == 4


@pytest.mark.parametrize(
    ("harness", "said"),
    [
        ({"add_tools": ["mine:count"]}, r"(?s)the tool count failed.*mine.py\", line 14.*ZeroDivisionError"),
        ({"observation": "mine:print"}, r"(?s)the view mine:print failed.*Is a `return` missing"),
    ],
)
def test_a_bug_in_either_is_not_told_to_the_model_and_is_no_score(harness, said, tmp_path):
    with StandIn(Replies(Call("count", {"colour": 0}))) as server, pytest.raises(ArcbenchError, match=said):
        played(tmp_path, server, MINE + "def print(episode): pass", {"preset": "vista"} | harness)
    assert server.calls <= 1 and not list(tmp_path.rglob("*.parquet"))


@pytest.mark.parametrize("preset", ["official", "schema-prose"])
def test_the_offline_player_reads_past_a_view(preset, tmp_path):
    (tmp_path / "mine.py").write_text("def note(episode): return 'Cells: [1, 2]'")
    plain = {"preset": preset, "observation": "hex", "game_budget": 12}
    write_params(tmp_path, harnesses={"plain": plain, "noted": plain | {"observation": ["hex", "mine:note"]}})
    one, other = ([step.action for step in events(play(tmp_path, name, "door"), Step)] for name in ("plain", "noted"))
    assert one == other and len(one) == 13
