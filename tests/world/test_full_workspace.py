"""However the model fills its workspace, it can still save its program and its notes."""

import pytest

import kit
from arcbench.agents.world_model import workspace
from arcbench.agents.world_model.jobs import LONGEST_FILE, LONGEST_WORKSPACE, MOST_FILES
from arcbench.agents.world_model.prompts import FIRST_NOTES
from arcbench.core.events import ToolResult
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.engine import EngineGame
from arcbench.runtime.tape import Tape
from kit import run_on
from world.bench import STILL, Scripted, bench

MANY = f"for n in range({MOST_FILES}): open(f'{{n}}.txt', 'w')"
LARGE = f"""
room = {LONGEST_WORKSPACE - len(FIRST_NOTES)}
while room:
    room -= open(f'{{room}}.txt', 'w').write('x' * min(room, {LONGEST_FILE}))
"""
LONG_NOTES = "#" * LONGEST_FILE


@pytest.mark.parametrize("filling", [MANY, LARGE], ids=["many", "large"])
def test_each_way_of_saving_works_in_a_full_workspace(filling):
    with bench() as session:
        session.result("run_python", code=filling)
        assert "was not saved: the workspace" in session.refused("write_file", path="more.txt", content="x")
        assert "It is installed" in session.install(STILL)
        assert "It is installed" in session.call(
            "edit_file", path="world_model.py", old_string="n grid", new_string="n (grid)"
        )
        session.call("write_file", path="notes.md", content="a")
        session.call("run_python", code=f"open('notes.md', 'w').write('#' * {LONGEST_FILE})")
        assert session.files["notes.md"] == LONG_NOTES
        assert "a file may hold at most" in session.refused("write_file", path="notes.md", content=LONG_NOTES + "#")


def test_the_script_that_fills_it_may_go_on_to_write_them():
    with bench() as session:
        told = session.refused(
            "run_python", code=f"{MANY}\nopen('world_model.py', 'w').write({STILL!r})\nopen('notes.md', 'w')"
        )
        assert told.endswith("It is installed, and predicts with step().\nSaved notes.md.")


def test_the_hybrids_notes_need_no_room():
    with bench("hybrid") as session:
        session.call("run_python", code=MANY)
        assert session.call("write_guide", content="Rules.") == "Saved GUIDE.md."
        assert "It is installed" in session.install(STILL)


@pytest.mark.parametrize(("always_saved", "told"), [((), "was not saved"), (workspace.ALWAYS_SAVED, "It is installed")])
def test_a_record_replays_whether_or_not_its_program_found_room(monkeypatch, always_saved, told):
    def filler():
        yield "run_python", {"code": MANY}
        yield "write_file", {"path": "world_model.py", "content": STILL}
        while True:
            yield "Done."

    with monkeypatch.context() as patch:
        patch.setattr(workspace, "ALWAYS_SAVED", always_saved)  # version 0.1.0 had none
        events = kit.run_bare(Scripted(filler()), "schema", "gust")
    assert told in [event.text for event in events if isinstance(event, ToolResult)][1]
    tape, game = Tape(events), EngineGame(find_games(None)["gust"])
    assert run_on(kit.bare_spec("schema", "gust"), game, tape) == "no_action"
