"""Act in whichever way the request offers: in words, a tool call a move, or a checked plan."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any
from zlib import crc32

import numpy as np

from arcbench.core.game import CLICK, RESET, Action
from arcbench.offline.player import notes
from arcbench.offline.player.learning import result
from arcbench.offline.player.memory import Memory
from arcbench.offline.player.shapes import cells
from arcbench.offline.responder import Call, Prompt

EXPECTED_CELLS = 8
WORTH_A_PROGRAM = 3  # moves in a plan
PROGRAM = """from zlib import crc32

# (checksum of the grid, action, x, y): the (x, y, colour) of each cell that changes
TABLE = {table}


def step(grid, action, x=None, y=None):
    for column, row, colour in TABLE.get((crc32(b"".join(map(bytes, grid))), action, x, y), ()):
        grid[row][column] = colour
    return grid
"""


def act(prompt: Prompt, memory: Memory, moves: Sequence[str]) -> tuple[list[Action], list[Call]]:
    """As many of the moves as can be taken in one reply, and the calls that take them."""
    facts = memory.facts
    actions = [_action(move, int(facts.get("scale", 1))) for move in moves]
    if "commit_actions" in prompt.tools:
        return _commit(prompt, memory, moves, actions)
    facts["move"], first = moves[0], actions[0]
    if "play" not in prompt.tools:
        return [first], []
    arguments = {"action": first.name} | _point(first)
    if first == RESET and "retry_state" in prompt.tools["play"]["properties"]:
        arguments["retry_state"] = notes.condense(facts)
    return [first], [Call("play", arguments)]


def _commit(
    prompt: Prompt, memory: Memory, moves: Sequence[str], actions: list[Action]
) -> tuple[list[Action], list[Call]]:
    """The known part of the route runs in one go, if there is a way to say what each of its moves should do."""
    facts, calls = memory.facts, []
    by_cells = "expect" in prompt.tools["commit_actions"]["properties"]["actions"]["items"]["properties"]
    by_program = "write_file" in prompt.tools and "world_model.py" in prompt.system and len(moves) >= WORTH_A_PROGRAM
    frames: list[bytes] = []
    if len(moves) > 1 and (by_cells or by_program):
        states = accumulate(moves[:-1], lambda state, move: result(facts, state, move)[0], initial=facts["here"])
        frames = [frame for state in states if (frame := memory.frame_of(state))]
    if len(frames) < len(moves):
        actions, frames = actions[:1], []
    steps = [{"action": action.id} | _point(action) for action in actions]
    changes = [_changes(before, after) for before, after in pairwise(frames)]
    if by_cells:
        for step, changed in zip(steps, changes, strict=False):
            sample = changed[:: len(changed) // EXPECTED_CELLS + 1]
            step["expect"] = [{"x": x, "y": y, "color": colour} for x, y, colour in sample]
    elif changes:
        table = {(crc32(frames[at]), *actions[at]): changed for at, changed in enumerate(changes)}
        calls.append(Call("write_file", {"path": "world_model.py", "content": PROGRAM.format(table=table)}))
    facts["move"] = " ".join(moves[: len(actions)])
    return actions, [*calls, Call("commit_actions", {"actions": steps})]


def _changes(before: bytes, after: bytes) -> list[tuple[int, int, int]]:
    new = cells(after)
    return [(x, y, int(new[y, x])) for y, x in np.argwhere(cells(before) != new).tolist()]


def _action(move: str, scale: int) -> Action:
    number, *point = map(int, move.split(","))
    return Action(number, *(scale * part + scale // 2 for part in point))


def _point(action: Action) -> dict[str, Any]:
    return {"x": action.x, "y": action.y} if action.id == CLICK else {}
