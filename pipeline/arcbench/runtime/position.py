"""The game at one turn, as a user's code sees it."""

from functools import cached_property

from arcbench.core.conversation import Picture
from arcbench.core.events import Step
from arcbench.core.game import Grid, State
from arcbench.core.protocols import Benchmark


class Position:
    turn: int
    """The number of actions so far."""
    state: State
    levels_completed: int
    action: str | None
    """The action that led here, such as `ACTION6 3 7`. None at the start."""

    def __init__(self, step: Step, benchmark: Benchmark) -> None:
        self._step, self._benchmark = step, benchmark
        self.turn, self.state, self.levels_completed = step.turn, step.state, step.levels_completed
        self.action = None if step.action is None else str(step.action)

    @property
    def actions(self) -> list[str]:
        """The names of the actions on offer."""
        return [action.name for action in self._benchmark.offered(self._step)]

    @property
    def grid(self) -> Grid:
        """The settled frame, as [y, x]. It is a copy, so it may be changed."""
        return self._step.grid

    @property
    def frames(self) -> Grid:
        """Every frame of the action's animation, as [frame, y, x]."""
        return self._step.grids

    @cached_property
    def picture(self) -> Picture:
        """The settled frame, 8 pixels to a cell."""
        return self._benchmark.picture(self.grid)

    @property
    def text(self) -> str:
        """The state, the settled frame and the actions on offer, in the official harness's words."""
        return self._benchmark.text(self._step)
