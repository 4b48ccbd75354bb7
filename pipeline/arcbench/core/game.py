"""Actions, and what a game answers."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

SIDE = 64
CLICK = 6

Grid = NDArray[np.int8]
State = Literal["NOT_PLAYED", "NOT_FINISHED", "GAME_OVER", "WIN"]


class Action(NamedTuple):
    id: int
    x: int | None = None
    y: int | None = None

    @property
    def name(self) -> str:
        return f"ACTION{self.id}" if self.id else "RESET"

    def __str__(self) -> str:
        return f"{self.name} {self.x} {self.y}" if self.id == CLICK else self.name


RESET = Action(0)


class Observation(NamedTuple):
    state: State
    levels_completed: int
    available_actions: tuple[int, ...]
    frames: Grid  # [frame, y, x]; the last is the settled one
