"""Run a committed plan, checking each step against what was expected of it."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from arcbench.agents.composed.harness import Harness
from arcbench.agents.world_model.grids import listing
from arcbench.agents.world_model.history import spell
from arcbench.agents.world_model.jobs import Check
from arcbench.agents.world_model.program_tools import Coordinate, Move
from arcbench.agents.world_model.runner import CodeRunner
from arcbench.core.events import Step
from arcbench.core.game import RESET
from arcbench.runtime.tools import Arguments, ToolError

LONGEST_REASON, LISTED_ACTIONS, LISTED_CELLS = 220, 100, 12


class Cell(Arguments):
    x: Coordinate
    y: Coordinate
    color: Annotated[int, Field(ge=0, le=15)]


class CheckedMove(Move):
    expect: Annotated[list[Cell] | None, Field(description="Cells as they should be after this action.")] = None


class Plan(Arguments):
    actions: Annotated[Sequence[Move], Field(min_length=1)]
    reason: str | None = None


class CheckedPlan(Plan):
    actions: Annotated[Sequence[CheckedMove], Field(min_length=1)]


class Run:
    def __init__(self, harness: Harness, plan: Plan) -> None:
        self.harness, self.episode, self.settings, self.plan = harness, harness.episode, harness.settings, plan
        self.program = harness.part(CodeRunner).program
        self.actions = [move.resolved() for move in plan.actions]
        self.start, self.mismatch = self.episode.last_step, ""

    def execute(self) -> str:
        """Act, and report on it."""
        if not self._legal(self.actions[0].id):
            raise ToolError(f"Action {self.actions[0].id} is not legal now. Nothing was run.")
        why = "the plan was complete"
        for move, action in zip(self.plan.actions, self.actions, strict=True):
            if not self._legal(action.id):
                why = f"action {action.id} was no longer legal"
                break
            if stop := self._after(self.episode.step(action), move.expect if isinstance(move, CheckedMove) else None):
                why = stop
                break
        return self._report(why)

    def _legal(self, action: int) -> bool:
        return action in self.harness.controls.offered(self.episode.last_step)

    def _after(self, step: Step, expected: Sequence[Cell] | None) -> str | None:
        """Why the plan must stop here, if it must."""
        if step.state != "NOT_FINISHED":
            return "the game was won" if step.state == "WIN" else "the level was lost"
        if step.cleared_level:
            return "the level was cleared"
        if self.episode.outcome:
            return "no actions are left"
        if not expected and not self.program:
            could_check = self.settings.has_program or self.settings.plans.expected_cells
            more = step.turn - self.start.turn < len(self.actions)
            return (
                "there was nothing to check it against" if more and (self.settings.plans.abort or could_check) else None
            )
        if not self.mismatch and (problem := missed(step, expected) if expected else self._mispredicted(step)):
            assert step.action is not None
            self.mismatch = f"Misprediction at step {step.turn} ({spell(step.action)}):\n{problem}"
        return "of a misprediction" if self.mismatch and self.settings.plans.abort else None

    def _mispredicted(self, step: Step) -> str:
        if step.action == RESET or self.program is None:
            return ""
        result = self.harness.part(CodeRunner).run(Check(self.program), self.settings.program.step_seconds)
        advice = "\nThe backtest shows more." * ("backtest" in self.settings.tools)
        return result.text + advice if result.failed else ""

    def _report(self, why: str) -> str:
        steps, now = self.episode.steps[self.start.turn + 1 :], self.episode.last_step
        names = [f"{a.id}({a.x},{a.y})" if a.x is not None else str(a.id) for a in self.actions[:LISTED_ACTIONS]]
        lines = [f"Committed: {listing(names, len(self.actions))}"]
        if self.plan.reason:
            lines.append(f"Your reason: {self.plan.reason[:LONGEST_REASON]}")
        lines.append(f"Ran {len(steps)} of {len(self.actions)} actions, and stopped because {why}.")
        if now.cleared_level:
            lines.append(f"Level {self.start.levels_completed} is cleared.")
        if animated := [f"step {step.turn}: {step.frame_count}" for step in steps if step.frame_count > 1]:
            lines.append(f"Animation frames: {listing(animated[:LISTED_ACTIONS], len(animated))}")
        return "\n".join([*lines, self.mismatch] if self.mismatch else lines)


def missed(step: Step, expected: Sequence[Cell]) -> str:
    grid = step.grid
    wrong = [f"({c.x},{c.y}) is {grid[c.y, c.x]}, not {c.color}" for c in expected if grid[c.y, c.x] != c.color]
    return listing(wrong[:LISTED_CELLS], len(wrong))
