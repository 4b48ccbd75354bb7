"""Recordings: the toolkit's, which open with a RESET and name their actions, and the agents', which number them."""

from array import array
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import msgspec

from arcbench.core.game import RESET, SIDE, State
from arcbench.exchange.findings import Finding
from arcbench.exchange.formats.text import Levels, Value, decode
from arcbench.exchange.runs import Evidence, Move, Run, action_of, board_of, game_of, plays_of

Frame = list[list[Annotated[int, msgspec.Meta(ge=-128, le=127)]]]
# What `arcbench export` says in the reasoning of the opening RESET.
OFFLINE_MARK, NO_ACTION_MARK = {"offline_player": True}, {"ended_with_no_action": True}


class ActionInput(msgspec.Struct):
    id: int | str
    data: dict[str, Any] = {}
    reasoning: Any = None


class Data(msgspec.Struct):
    action_input: ActionInput | None = None
    game_id: str | None = None
    guid: str | None = None
    state: State | None = None
    levels_completed: Levels | None = None
    score: msgspec.Raw = msgspec.Raw(b"null")  # what levels_completed was called at first
    full_reset: bool = False
    frame: list[msgspec.Raw] | None = None  # only the last is decoded


class RecordedStep(msgspec.Struct):
    data: Data


def read(path: Path, entries: Iterable[Value]) -> Evidence:
    sessions: dict[tuple[str, str | None], list[Move]] = {}
    session: tuple[str, str | None] = (path.name.partition(".")[0], None)
    offline = finished = False
    for where, text in entries:
        data = decode(where, text, RecordedStep).data
        if data.action_input is None or data.frame == []:  # a token count, or an action that the game refused
            continue
        if isinstance(marks := data.action_input.reasoning, dict):
            offline |= OFFLINE_MARK.items() <= marks.items()
            finished |= NO_ACTION_MARK.items() <= marks.items()
        session = (str(data.game_id or data.action_input.data.get("game_id") or session[0]), data.guid or session[1])
        moves = sessions.setdefault(session, [])
        action = action_of(msgspec.structs.asdict(data.action_input), where)
        if data.frame is None and action != RESET and moves and moves[-1].state in ("GAME_OVER", "WIN"):
            continue  # refused too, in a recording without frames
        board = settled_board(decode(where, data.frame[-1], Frame)) if data.frame else None
        moves.append(Move(action, data.state, levels_of(data, where), board, data.full_reset))

    evidence = Evidence(str(path), "recording")
    for (name, _), moves in sessions.items():
        if actions_are_lost(moves):
            moves = [move._replace(action=None) for move in moves]
            problem = "every action is written as RESET though the board moves, as ARC's harness once did; the "
            problem += "actions are counted but cannot be replayed. The run's folder of steps has them"
            evidence.findings.append(Finding("caveat", "actions-lost", problem, str(path)))
        evidence.runs += plays_of(Run(str(path), *game_of(name, str(path)), offline=offline, finished=finished), moves)
    return evidence


def levels_of(data: Data, where: str) -> int | None:
    if data.levels_completed is not None or bytes(data.score) == b"null":
        return data.levels_completed
    return decode(f"{where}, `score` as the levels cleared", data.score, Levels)


def settled_board(frame: Frame) -> str | None:
    pixels = array("b", chain.from_iterable(frame)).tobytes()
    return board_of(pixels) if len(pixels) == SIDE * SIDE else None


def actions_are_lost(moves: list[Move]) -> bool:
    return all(move.action == RESET for move in moves) and len({move.board for move in moves}) > 1
