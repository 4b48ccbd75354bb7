"""The two notes that outlive a context, and the start of a new context from them."""

from typing import Annotated

from pydantic import Field

from arcbench.agents.composed.harness import Harness
from arcbench.agents.composed.parts import GUIDE, WORKING
from arcbench.agents.composed.visual.records import attempts, compact, event
from arcbench.runtime.tools import ToolError

GuideText = Annotated[str, Field(min_length=1, max_length=65_536)]
WorkingText = Annotated[str, Field(min_length=1, max_length=16_384)]

UNWRITTEN = {GUIDE: "Nothing is known about this game yet.", WORKING: f"There is no {WORKING} for this level yet."}
ADVICE = (
    "Keep a short theory of how the game works, and correct it when the evidence disagrees. Before each action, say "
    "what you expect. After it, list all that changed, above all what you did not expect. "
    f"Write what holds across levels in {GUIDE}, and your work on this level in {WORKING}."
)


class Notes:
    def __init__(self, harness: Harness) -> None:
        self.harness = harness
        self._saved_at: dict[str, int] = {}
        self._restarts: list[tuple[int, str]] = []

    def read(self, name: str) -> str:
        return self.harness.episode.files.get(name, UNWRITTEN[name])

    def save(self, texts: dict[str, str]) -> None:
        """All of them or none."""
        for name, text in texts.items():
            require_text(name, text)
        for name, text in texts.items():
            self.harness.episode.write(name, text)
            self._saved_at[name] = self.harness.episode.last_step.turn

    def briefing(self) -> list[str]:
        """What a context that starts in the middle of the game is told, besides the present observation."""
        harness = self.harness
        parts = [
            f"Last action: {compact(event(harness, harness.episode.last_step))}",
            f"Attempts at this level: {compact(attempts(harness))}",
        ]
        for name in (GUIDE, WORKING):
            stamp = (
                f" (saved at turn {self._saved_at[name]})"
                if name in harness.episode.files.keys() & self._saved_at
                else ""
            )
            parts.append(f"{name}{stamp}:\n{self.read(name)}")
        return parts

    def start_context(self, why: str, most: int) -> None:
        """More than `most` for one reason, with no action between them, end the episode."""
        self._restarts.append(occasion := (self.harness.episode.last_step.turn, why))
        if self._restarts.count(occasion) > most:
            self.harness.episode.stop()
        else:
            self.harness.start_context(why, ["This is a new context in a game that is under way.", *self.briefing()])


def require_text(name: str, text: str) -> None:
    if not text.strip():
        raise ToolError(f"{name} cannot be blank. Nothing was changed.")
