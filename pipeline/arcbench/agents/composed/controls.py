"""How the model acts: the part of a harness that speaks for the game."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from arcbench.agents.composed.settings import Settings
from arcbench.core.conversation import Part
from arcbench.core.events import Reply, Step
from arcbench.runtime.tools import Tool

if TYPE_CHECKING:
    from arcbench.agents.composed.harness import Harness


class Controls:
    # Raised whenever the same replies would lead to other requests; it is in every key.
    revision = 1
    nudge = "The game is not over. Go on playing."  # after a reply that ends the model's turn with no action

    def __init__(self, harness: "Harness") -> None:
        self.harness, self.episode, self.settings = harness, harness.episode, harness.settings

    @staticmethod
    def instructions(settings: Settings) -> str:
        raise NotImplementedError

    @staticmethod
    def tools(settings: Settings) -> Sequence[Tool]:
        """The tools that come with this way of acting."""
        return ()

    def opening(self) -> Sequence[Part]:
        """The first message of a context, at the start of the game or later."""
        raise NotImplementedError

    def offered(self, step: Step) -> Sequence[int]:
        """The actions that the model may take after this step."""
        return step.available_actions

    def clicked(self, step: Step) -> tuple[int | None, int | None]:
        """Where this step's click was, as the model gave it."""
        return step.x, step.y

    def usable(self, reply: Reply) -> bool:
        """A reply that is not stays out of the history and costs one of the model's tries."""
        return bool(reply.tool_calls or reply.text.strip())

    def respond(self, reply: Reply) -> None:
        """Act on a reply and, unless the play is over, leave the context ready for the next."""
        raise NotImplementedError
