"""The model's program, behind one calling convention."""

import inspect
import linecache
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from arcbench.agents.world_model.guest.board import COLOURS, UNKNOWN_CELL, BadAnswer, Board
from arcbench.agents.world_model.guest.states import Saved, restore, save
from arcbench.agents.world_model.history import Flags
from arcbench.agents.world_model.jobs import Source
from arcbench.core.game import SIDE, Action

Judge = Callable[[Saved, Board], Any]
Prediction = tuple[bytes, Flags, Any]  # the cells, the flags and the next state
NO_FLAGS, NOTHING_KNOWN = Flags(), UNKNOWN_CELL * SIDE**2
MISTAKES = (Exception, SystemExit)
MODULE = "world_model"


def execute(source: Source, module: ModuleType) -> None:
    sys.modules[module.__name__] = module  # where pickle and dataclasses look for its classes
    linecache.cache[source.name] = (len(source.text), None, source.text.splitlines(keepends=True), source.name)
    exec(compile(source.text.removeprefix("\ufeff"), source.name, "exec"), vars(module))


def explain(error: BaseException) -> str:
    """The traceback's last lines in the model's own files."""
    if isinstance(error, BadAnswer):
        return str(error)
    frames = [each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith("<frozen")]
    own = [frame for frame in frames if Path(frame.filename).parent in (Path(), Path.cwd())][-4:]
    lines = [f"{Path(each.filename).name}, line {each.lineno}, in {each.name}: {each.line}\n" for each in own]
    return "".join([*lines, *traceback.format_exception_only(error)]).strip()[-2000:]


class Program:
    def __init__(self, source: Source, level: int, entry: Board) -> None:
        """Loaded for one level, so that constants derived from its globals are always that level's."""
        self.source, self.level, self.entry = source, level, entry
        module = ModuleType(MODULE)
        self.names = names = vars(module)
        names.update(np=np, CURRENT_LEVEL=level, ENTRY_GRID=entry.lists())
        execute(source, module)
        self.stateful = callable(names.get("predict"))
        self._advance: Any = self._function("predict", 5) or self._function("step", 4)
        if not self._advance:
            raise BadAnswer("define step(grid, action, x=None, y=None) or predict(state, grid, action, x=None, y=None)")
        self._initial = self._function("init_state", 1)
        # Plain lists are quicker to index, so only a program that may gain from the others gets them.
        self._lists = Board.quick_lists if re.search(r"\b(np|numpy|deepcopy)\b", source.text) else Board.lists
        self._allowed = COLOURS + UNKNOWN_CELL * source.unknown_cells
        self.is_won = self._judge("is_win_condition") or self._judge("is_goal")
        self.is_goal = self._judge("is_bfs_goal") or self.is_won
        self.heuristic = self._judge("bfs_heuristic")

    def initial_state(self) -> Any:
        # A copy, in case the state is or holds one of the program's globals.
        return restore(save(self._initial(self.entry.lists()))) if self._initial else {}

    def advance(self, state: Any, board: Board, action: Action) -> Prediction:
        grid = self._lists(board)
        answer = self._advance(state, grid, *action) if self.stateful else self._advance(grid, *action)
        flags = NO_FLAGS
        if isinstance(answer, tuple) and len(answer) in (2, 3):
            if len(answer) == 3 and answer[2] is not None:
                state = answer[2]
            answer, info = answer[:2]
            if info is not None and not isinstance(info, dict):
                raise BadAnswer(f"info must be a dict of the flags level_up, dead and win, not {type(info).__name__}")
            if info and (info.get("level_up") or info.get("dead") or info.get("win")):
                flags = Flags(*(bool(info.get(name)) for name in Flags._fields))
        if answer is None and any(flags):
            return board.cells, flags, state
        cells = board.pack(answer, self._allowed)
        if cells == NOTHING_KNOWN and not any(flags):
            raise BadAnswer("every cell is unknown: a prediction must commit to something")
        return cells, flags, state

    def _function(self, name: str, arguments: int) -> Any:
        function = self.names.get(name)
        if callable(function) and not accepts(function, arguments):
            raise BadAnswer(f"{name} must take {arguments} positional argument(s), not {inspect.signature(function)}")
        return function if callable(function) else None

    def _judge(self, name: str) -> Judge | None:
        function, lists = self.names.get(name), self._lists
        if not callable(function):
            return None
        takes_state = not accepts(function, 1) or next(iter(inspect.signature(function).parameters)) == "state"
        if takes_state and accepts(function, 2):
            return lambda state, board: function(restore(state), lists(board))
        of_grid = self._function(name, 1)
        return lambda state, board: of_grid(lists(board))


def accepts(function: Callable[..., Any], arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError:
        return False
    return True
