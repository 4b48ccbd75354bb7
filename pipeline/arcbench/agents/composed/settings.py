"""The axes of a harness, and the presets that choose a point on each."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt, field_validator, model_validator
from ruamel.yaml import YAML

from arcbench.agents.composed.parts import TOOLS
from arcbench.agents.composed.visual.settings import VisualSettings
from arcbench.agents.world_model.settings import WorldSettings
from arcbench.core.errors import suggest


class Settings(VisualSettings, WorldSettings):
    """Keys hold only what differs from these defaults, so a default never changes once released."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    observation: Literal["numbers", "hex", "picture", "scene"] = "numbers"
    frames: Annotated[int, Field(ge=1, le=16)] = 7  # of one action, shown unasked
    reasoning: Literal["discarded", "kept"] = "discarded"
    chain: bool = False  # leave the history on the server, where the API can
    context: Literal["truncate", "compact", "handoff"] = "truncate"
    context_limit: Annotated[int, Field(ge=1_000)] = 175_000  # characters when truncating, otherwise tokens
    acts_by: Literal["text", "play", "commit"] = "text"
    tools: tuple[str, ...] = ()  # besides the one that acts
    prompt: Literal["A", "B", "C"] = "B"
    parser: Literal["current", "july"] = "current"
    instructions: str | None = None  # in place of the system prompt
    level_budget: PositiveFloat | None = 5  # times the level's baseline
    game_budget: PositiveInt | None = None
    hours: PositiveFloat = 12
    tries: Annotated[int, Field(ge=1, le=100)] = 4
    idle_turns: PositiveInt = 200  # in a row with no action, after which the episode ends

    @field_validator("tools")
    @classmethod
    def _known_tools(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in TOOLS:
                raise ValueError(f"there is no tool '{name}'. {suggest(name, TOOLS)}")
        return tuple(sorted(set(names)))

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.level_budget is None and self.game_budget is None:
            raise ValueError("set level_budget or game_budget, or the episode may never end")
        if self.acts_by == "text" and (self.tools or self.context == "handoff"):
            raise ValueError("tools and hand-offs need `acts_by: play` or `acts_by: commit`")
        if self.acts_by != "text" and (self.prompt, self.parser) != ("B", "current"):
            raise ValueError("prompt and parser apply only to `acts_by: text`")
        return self

    @property
    def chained(self) -> bool:
        """A chain holds all reasoning and can only grow."""
        return self.chain and self.reasoning == "kept" and self.context != "truncate"


@cache
def presets() -> dict[str, dict[str, Any]]:
    yaml = YAML(typ="safe")
    files = sorted((Path(__file__).parent / "presets").glob("*.yaml"))
    return {name: choices for file in files for name, choices in yaml.load(file).items()}


def resolve(preset: str, **changes: Any) -> Settings:
    return Settings.model_validate(presets()[preset] | changes)
