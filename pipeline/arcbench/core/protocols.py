"""Three of the four protocols that meet in an Episode. The fourth is providers.provider.Provider."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

from arcbench.core.conversation import Picture
from arcbench.core.events import Step
from arcbench.core.game import Action, Grid, Observation
from arcbench.core.settings import HarnessSettings
from arcbench.core.spec import GameSpec, HarnessSpec

AGENTS = {
    "composed": "arcbench.agents.composed.agent",
    "function": "arcbench.agents.function",
    "mcp": "arcbench.agents.mcp.agent",
}


class Environment(Protocol):
    def reset(self) -> Observation:
        """Start the whole game."""
        ...

    def step(self, action: Action) -> Observation:
        """Take one action. RESET restarts the level, never the game."""
        ...


class Benchmark(Protocol):
    metric: Path  # SQL

    def task(self, name: str, level_budget: float | None) -> GameSpec:
        """With its content hash and its budgets."""
        ...

    def environment(self, name: str) -> Environment: ...

    def offered(self, step: Step) -> Sequence[Action]: ...

    def action_in(self, text: str, step: Step) -> Action | None:
        """The action on offer that a model's words name."""
        ...

    def forced_action(self, step: Step) -> Action | None:
        """What the benchmark's own harness does for the model after this step."""
        ...

    def text(self, step: Step) -> str: ...

    def picture(self, grid: Grid) -> Picture: ...


class Agent(Protocol):
    """A module. The layers below find it by name, so an episode loads only what it uses."""

    @property
    def Settings(self) -> type[HarnessSettings]: ...

    def describe(self, preset: str, settings: Any) -> HarnessSpec:
        """Runs none of the user's code."""
        ...

    def check(self, settings: Any) -> None:
        """Import the user's code, if there is any, and refuse what does not fit it."""
        ...

    def run(self, episode: Any) -> object:
        """Play through the runtime's Episode."""
        ...


def agent_for(settings: dict[str, Any], origin: str = "played") -> Agent:
    kind = "mcp" if origin == "external" else "function" if "agent" in settings else "composed"
    agent: Agent = resolve_name(AGENTS[kind])
    return agent


def settings_of(harness: HarnessSpec) -> HarnessSettings:
    return agent_for(harness.settings).Settings.model_validate(harness.settings)
