"""The settings of the `play` tool and of the hand-off."""

from typing import Literal

from pydantic import PositiveInt

from arcbench.core.settings import PartSettings


class PlaySettings(PartSettings):
    retry_state: bool = False  # RESET takes a note and starts a new context
    voluntary_reset: bool = False  # RESET is offered before the game is lost, too
    invalid_plays: PositiveInt | None = None  # tolerated in a row; one more starts a new context
    recoveries: PositiveInt = 8  # new contexts at one turn, after which the episode ends


class HandoffSettings(PartSettings):
    checkpoint: Literal["tool", "notes"] = "tool"  # by save_compact_checkpoint, or by write_working
