import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from arcbench.environments.arc.drawing import Flat
from arcbench.environments.arc.views import Hex, Numbers
from arcbench.offline.player import notes, shapes
from arcbench.offline.player.explorer import EFFORTS, Player
from arcbench.offline.player.reading import Sight, sights
from arcbench.offline.player.search import plan
from arcbench.offline.responder import Prompt, Turn


def noise(seed, colours=16):
    return np.random.default_rng(seed).integers(0, colours, (64, 64), dtype=np.int8)


def observation(grid, actions=(1, 2, 3, 4), view=Numbers):
    offer = "\n".join(f"- ACTION{action}" for action in actions)
    shown = view().show(grid)
    return Turn("user", f"State: NOT_FINISHED\nLevels completed: 0\n\nFrame 0:\n{shown}\n\nAvailable actions:\n{offer}")


def stuck(turns, calls, effort, keep_reasoning):
    """Plays on in a game where nothing ever happens, and gives the answers."""
    answers = []
    for _ in range(calls):
        turns.append(observation(noise(0), actions=(1, 2, 3, 4, 5, 7)))
        answers.append(answer := Player().answer(Prompt("", turns, effort=effort)))
        turns.append(Turn("assistant", answer.text, reasoning=answer.reasoning if keep_reasoning else ""))
    return answers


@pytest.mark.parametrize("view", [Numbers, Hex])
def test_it_reads_any_grid_from_text(view):
    assert sights([observation(noise(1), view=view)]) == [Sight(noise(1).tobytes(), 0, False, (1, 2, 3, 4))]


@pytest.mark.parametrize("scale", range(2, 17))
def test_it_reads_any_grid_from_a_picture(scale):
    png = Flat(scale).show(noise(scale)).encode()
    text = "State: NOT_FINISHED\nLevels completed: 2\n\nFrame 0:\n\nAvailable actions:\n- RESET\n- ACTION6 x y"
    assert sights([Turn("user", text, [png])]) == [Sight(noise(scale).tobytes(), 2, False, (0, 6), scale)]


@pytest.mark.parametrize("colours", [1, 2, 3, 16])
def test_patches_are_the_connected_regions(colours):
    grid = noise(colours, colours)
    labels = {colour: ndimage.label(grid == colour)[0] for colour in range(colours)}
    found = shapes.patches(grid.tobytes())
    assert sorted((colour, labels[colour][y, x], size) for colour, size, x, y in found) == [
        (colour, label, size)
        for colour, labelled in labels.items()
        for label, size in enumerate(np.bincount(labelled.ravel())[1:], 1)
    ]


def test_with_its_reasoning_it_repeats_nothing_and_without_it_effort_bounds_what_it_recalls():
    def distinct(effort, keep_reasoning):
        return len({answer.text for answer in stuck([], 6, effort, keep_reasoning)})

    assert distinct("none", True) == distinct("max", False) == 6
    assert distinct("none", False) < 6


def test_notes_hold_only_what_is_new():
    sizes = [len(answer.reasoning) for answer in stuck([], 200, "max", True)]
    assert max(sizes[100:]) < 1.2 * max(sizes[:10])


@pytest.mark.parametrize("role", ["summary", "user"])
def test_a_summary_stands_for_the_turns_it_replaces(role):
    turns = []
    stuck(turns, 3, "low", True)
    summary = Player().answer(Prompt("", [*turns, Turn("user", "Summarise this.")])).text
    assert summary == Player().summarise(Prompt("", turns))
    assert stuck([Turn(role, f"So far: {summary}")], 9, "low", True) == stuck(turns, 9, "low", True)


def test_a_full_summary_keeps_the_present_the_rules_and_the_newest_of_the_map():
    facts = {"1.0": "1/key1/0", "here": "1.0", "mover": "9", "0.5 1": "0.6 x1"}
    facts |= {f"1.{state} 1": f"1.{state + 1} x1" for state in range(5_000)}
    summary = notes.condense(facts)
    kept = notes.read(summary).keys()
    assert len(summary) <= notes.SUMMARY_LIMIT + len("{{}}")
    assert kept >= {"1.0", "here", "mover", "1.4999 1"}
    assert not kept & {"0.5 1", "1.0 1"}


@pytest.mark.parametrize("effort", EFFORTS)
def test_effort_bounds_the_search(effort):
    def route(length):
        """Along a ring of known moves, whose last state has an untried one."""
        facts = {"here": "0.0"} | {f"0.{state}": "1/key1/0" for state in range(length)}
        facts |= {f"0.{state} 1": f"0.{(state + 1) % length} x3" for state in range(length)}
        facts[f"0.{length - 1}"] += " 2/key2/0"
        return plan(facts, EFFORTS[effort].states, seed=0)

    reach = EFFORTS[effort].states
    assert route(reach) == ["1"] * (reach - 1) + ["2"]
    assert route(reach + 1) == ["1"]


def test_a_refused_move_is_not_tried_again_at_once():
    turns = [observation(noise(0))]
    first = Player().answer(Prompt("", turns))
    turns += [Turn("assistant", first.text, reasoning=first.reasoning), Turn("tool", "That cannot be played.")]
    assert Player().answer(Prompt("", turns)).text != first.text


@given(st.lists(st.builds(Turn, st.sampled_from(["user", "assistant", "tool", "summary"]), st.text()), max_size=4))
def test_a_request_with_no_game_in_it_still_gets_an_answer(turns):
    assert Player().answer(Prompt("", turns)).text == "RESET"


def test_reading_the_revision_imports_nothing_heavy():
    code = "import sys; from arcbench.offline.player import REVISION; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
