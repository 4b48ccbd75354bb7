"""The timeline as transitions, numbered as the log numbers its steps: 0 is the opening grid."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from arcbench.core.events import Step
from arcbench.core.game import CLICK, Action, Grid


class Flags(NamedTuple):
    level_up: bool = False
    dead: bool = False
    win: bool = False

    @classmethod
    def of(cls, step: Step) -> "Flags":
        return cls(step.cleared_level, step.state == "GAME_OVER", step.state == "WIN")

    def __str__(self) -> str:
        return ", ".join(name for name, raised in self._asdict().items() if raised) or "none"


class Transition:
    """Also what `run_python` shows the model, so its attributes are part of the instructions."""

    def __init__(self, step: Step, previous: Step) -> None:
        self.step, self._previous = step, previous
        self.index, self.action, self.x, self.y = step.turn, step.action_id, step.x, step.y
        self.level, self.state, self.flags = step.level - 1, step.state, Flags.of(step)
        self.level_up, self.dead, self.win = self.flags

    @classmethod
    def at(cls, timeline: Sequence[Step], index: int) -> "Transition":
        return cls(timeline[index], timeline[max(index - 1, 0)])

    @cached_property
    def before(self) -> Grid:
        return self._previous.grid

    @cached_property
    def after(self) -> Grid:
        return self.step.grid

    @property
    def frames(self) -> Grid:
        return self.step.grids

    def __repr__(self) -> str:
        action = self.step.action
        return f"Step {self.index} ({spell(action) if action else 'the opening grid'}, level {self.level})"


def spell(action: Action) -> str:
    return f"action 6 at x={action.x} y={action.y}" if action.id == CLICK else f"action {action.id}"


def entry_step(timeline: Sequence[Step], level: int) -> Step:
    """The step whose settled frame was the first seen of a level, counted from 0."""
    return next(step for step in timeline if step.levels_completed >= level)
