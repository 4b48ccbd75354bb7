"""Saving, copying and telling apart the hidden states of a program."""

import copy
import enum
from collections import OrderedDict, defaultdict
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcbench.agents.world_model.guest.identity import identity
from arcbench.agents.world_model.guest.states import restore, save

MAP = {(x, y): 5 for x in range(-10, 10) for y in range(20)}
Facing = enum.Enum("Facing", "LEFT RIGHT")


@dataclass
class Thing:
    value: object


class Piece:
    moved = False


class Level:
    def __init__(self, cells):
        self.cells, self.size = cells, len(cells)

    def __reduce__(self):
        return Level, (self.cells,)


def adder(amount):
    return lambda number: number + amount


def keyword_adder(amount):
    return lambda number, *, amount=amount: number + amount


def changed_at(place):
    cells = np.zeros(5000)
    cells[place] = 1
    return cells


def identities(*parts):
    return {identity(save({"part": part})) for part in parts}, {identity(save([(part,)])) for part in parts}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (changed_at(2500), changed_at(2501)),  # these print alike
        (np.zeros((2, 3)), np.zeros((3, 2))),
        (Thing(1), Thing(2)),
        (Level(MAP), Level(MAP | {(0, 0): 6})),
        (Thing(MAP), Thing(MAP | {(0, 0): 6})),
        ([-1], [-2]),  # Python hashes these alike
        ({-1}, {-2}),
        ({1 << 61}, {1}),
        ({"a": 1, "b": 2}, {"a": 2, "b": 1}),
        (OrderedDict(a=1, b=2), OrderedDict(b=2, a=1)),
        (MAP, MAP | {(-1, 0): 6}),
        (MAP | {(-1, 0): 6}, MAP | {(-2, 0): 6}),
        (Facing.LEFT, Facing.RIGHT),
        (adder(1), adder(2)),
        (keyword_adder(1), keyword_adder(2)),
        (min, max),
    ],
)
def test_different_states_are_told_apart(first, second):
    assert [len(found) for found in identities(first, second)] == [2, 2]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (Thing([1]), Thing([1])),
        ({0, 8}, {8, 0}),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        (MAP, dict(reversed(MAP.items()))),
        ([(np.int64(3), 4)], [(3, 4)]),
        (["left", "left"], ["left", "LEFT".lower()]),  # one string twice, or two
        (defaultdict(lambda: 0, a=1), defaultdict(lambda: 0, a=1)),
    ],
)
def test_equal_states_are_one_however_they_were_built(first, second):
    assert [len(found) for found in identities(first, second)] == [1, 1]


def test_a_list_may_hold_itself_twice():
    knot = []
    knot += [knot, knot]
    assert identity(save(knot)) != identity(save([knot, 1]))
    assert identity(save([knot, adder(1)])) != identity(save([knot, adder(2)]))


def test_a_state_that_cannot_be_pickled_is_still_copied():
    saved = save(state := {"rule": lambda: 1, "seen": []})
    state["seen"].append(1)
    restore(saved)["seen"].append(2)
    assert restore(saved)["seen"] == []


def test_states_share_a_table_until_it_changes():
    first = save({"map": MAP, "walls": set(MAP), "x": 0})
    second = save(state := restore(first) | {"x": 1}, first)
    state["map"][0, 0] = 6
    third = save(state, second)
    assert second[1] is first[1] and third[1] != first[1] and third[2] is first[2]


@pytest.mark.parametrize("state", [MAP, (0, MAP), Thing(MAP), {"levels": [MAP]}])
def test_a_table_is_found_in_any_kind_of_state(state):
    saved = save(state)
    assert restore(saved) == state and save(restore(saved), saved)[1] is saved[1]


def test_a_table_that_is_held_twice_is_still_one():
    state = restore(save({"map": MAP, "layers": [MAP], "twin": MAP.copy()}))
    assert state["layers"][0] is state["map"] is not state["twin"]


def test_no_changeable_thing_is_shared_through_a_table():
    saved = save({"lists": {n: ([],) for n in range(300)}, "pieces": {(Piece(), n): n for n in range(300)}})
    state = restore(saved)
    state["lists"][0][0].append(1)
    next(iter(state["pieces"]))[0].moved = True
    state = restore(saved)
    assert state["lists"][0] == ([],) and not any(piece.moved for piece, _ in state["pieces"])


EDITS = [
    lambda state, key: None,
    lambda state, key: state["map"].pop(key, None),
    lambda state, key: state["map"].update({key: state["map"].pop(key, 5)}),  # only the order changes
    lambda state, key: state["map"].update({key: 5.0}),
    lambda state, key: state["map"].update({key: []}),
    lambda state, key: [each.append(1) for each in state["map"].values() if isinstance(each, list)],
    lambda state, key: state["walls"].symmetric_difference_update({key}),
]


@given(st.lists(st.tuples(st.integers(0, 99), st.sampled_from(EDITS), st.sampled_from([(0, 0), (99, 0)])), max_size=12))
def test_every_branch_keeps_its_own_state_whatever_the_others_change(steps):
    start = {"map": MAP.copy(), "walls": set(MAP)}
    branches = [(save(start), start)]
    for parent, edit, key in steps:
        saved, expected = branches[parent % len(branches)]
        state, expected = restore(saved), copy.deepcopy(expected)
        edit(state, key)
        edit(expected, key)
        branches.append((save(state, saved), expected))
    for saved, expected in branches:
        state = restore(saved)
        assert repr(state["map"]) == repr(expected["map"]) and state["walls"] == expected["walls"]
        assert identity(saved) == identity(save(expected))
