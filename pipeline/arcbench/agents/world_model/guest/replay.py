"""Run a program along the recorded steps, carrying its hidden state, and judge each prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from arcbench.agents.world_model.grids import UNKNOWN, changes
from arcbench.agents.world_model.guest.board import UNKNOWN_CELL, Board, as_grid
from arcbench.agents.world_model.guest.program import MISTAKES, Program, explain
from arcbench.agents.world_model.guest.states import save
from arcbench.agents.world_model.history import Flags, entry_step
from arcbench.agents.world_model.jobs import Source
from arcbench.core.events import Step
from arcbench.core.game import RESET

LISTED_CELLS = 12


class Record:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.cells: list[bytes] = []  # of each step's settled frame

    def extend(self, steps: Sequence[Step]) -> None:
        self.steps += steps
        self.cells += [step.grid.tobytes() for step in steps]

    def entry(self, level: int) -> Board:
        return Board(self.cells[entry_step(self.steps, level).turn])

    def attempt_start(self, index: int) -> int:
        """The step, at or before this one, after which the hidden state was last new."""
        while index and self.steps[index].action != RESET and not self.steps[index].cleared_level:
            index -= 1
        return index


@dataclass
class Verdict:
    index: int
    problems: dict[str, str] = field(default_factory=dict)  # by kind
    predicted: bytes | None = None


class Replay:
    def __init__(self, source: Source, record: Record, start: int = 0) -> None:
        """`start` is a step after which the hidden state is new."""
        self.record, self.position = record, start
        level = record.steps[-1].levels_completed
        self.program = Program(source, level, record.entry(level))
        self.state: Any = None
        self._new = True

    @classmethod
    def up_to(cls, source: Source, record: Record, index: int) -> "Replay":
        replay = cls(source, record, record.attempt_start(index))
        while replay.program.stateful and replay.position < index:
            replay.next()
        replay.position = index
        return replay

    @property
    def board(self) -> Board:
        return Board(self.record.cells[self.position])

    def current_state(self) -> Any:
        """Also loads the program for the level that the replay has reached."""
        if self._new:
            if (level := self.record.steps[self.position].levels_completed) != self.program.level:
                self.program = Program(self.program.source, level, self.record.entry(level))
            self.state, self._new = self.program.initial_state(), False
        return self.state

    def next(self, judge_wins: bool = False) -> Verdict | None:
        """The verdict on the next recorded step; none for a RESET."""
        step, verdict = self.record.steps[self.position + 1], None
        if step.action and step.action != RESET:
            verdict = Verdict(step.turn)
            try:
                state = self.current_state()
                verdict.predicted, flags, self.state = self.program.advance(state, self.board, step.action)
                self._compare(verdict, flags, judge_wins)
            except MISTAKES as error:
                verdict.problems["error"] = explain(error)
        self.position += 1
        self._new |= step.action == RESET or step.cleared_level
        return verdict

    def _compare(self, verdict: Verdict, flags: Flags, judge_wins: bool) -> None:
        assert verdict.predicted is not None
        real, actual = Flags.of(self.record.steps[verdict.index]), self.record.cells[verdict.index]
        for name, predicted, happened in zip(Flags._fields, flags, real, strict=True):
            if predicted != happened:
                verdict.problems[name] = f"predicted {predicted}, but it was {happened}"
        if not any(real) and (wrong := difference(verdict.predicted, actual)):
            verdict.problems["grid"] = wrong
        if not judge_wins or (is_won := self.program.is_won) is None:
            return
        if not any(real) and is_won(save(self.state), Board(actual)):
            verdict.problems["win_cond"] = "is_win_condition is true of a real grid that cleared nothing"
        foresaw_clearing = (real.level_up or real.win) and not verdict.problems
        if foresaw_clearing and not is_won(save(self.state), Board(self.board.fill(verdict.predicted))):
            verdict.problems["win_cond"] = "is_win_condition is false of your grid for a step that cleared"


def difference(predicted: bytes, actual: bytes) -> str:
    if predicted == actual:
        return ""
    guess, truth = as_grid(predicted), as_grid(actual)
    wrong = (guess != truth) & (guess != UNKNOWN) if UNKNOWN_CELL in predicted else guess != truth
    if not wrong.any():
        return ""
    return f"{wrong.sum():,} cell(s) differ, as (x,y) predicted>actual: {changes(guess, truth, wrong, LISTED_CELLS)}"
