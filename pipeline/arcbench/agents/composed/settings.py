"""The axes of the presets' harness: each part's settings, and what they need of one another."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from arcbench.agents.composed.parts import TOOLS, VIEWS, known_or_own
from arcbench.agents.composed.views import DRAWN, ViewSettings
from arcbench.agents.composed.visual.settings import HandoffSettings, PlaySettings
from arcbench.agents.world_model.settings import PlanSettings, ProgramSettings
from arcbench.core.settings import HarnessSettings, Names, PartSettings

PROGRAM_TOOLS = ("backtest", "run_bfs", "model_predict")
PROGRAM = "`acts_by: commit` with `world_model: program`"


class TextSettings(PartSettings):
    prompt: Literal["A", "B", "C"] = "B"
    parser: Literal["current", "july"] = "current"


class Settings(HarnessSettings):
    acts_by: Literal["text", "play", "commit"] = "text"
    add_tools: Names = Field((), exclude=True)  # they join `tools`
    tools: Names = Field((), validate_default=True)  # besides the one that acts
    instructions: str | None = None  # in place of the system prompt
    view: ViewSettings = ViewSettings()
    text: TextSettings = TextSettings()
    play: PlaySettings = PlaySettings()
    handoff: HandoffSettings = HandoffSettings()
    plans: PlanSettings = PlanSettings()
    program: ProgramSettings = ProgramSettings()

    @field_validator("add_tools", "tools")
    @classmethod
    def _known_tools(cls, names: tuple[str, ...], info: Any) -> tuple[str, ...]:
        return tuple(sorted({known_or_own(name, TOOLS, "tool") for name in names} | {*info.data.get("add_tools", ())}))

    @property
    def own_code(self) -> tuple[str, ...]:
        return tuple(name for name in (*self.view.names, *self.tools) if name not in VIEWS | TOOLS)

    @property
    def pictures_per_action(self) -> int:
        return self.view.frames * sum(name in DRAWN for name in self.view.names)

    @property
    def ways_to_show_less(self) -> list[str]:
        ways = {
            "frames: 1": self.view.frames > 1,
            "observation: hex": "numbers" in self.view.names,
            "scale: 4": self.pictures_per_action and self.view.scale > 4,
        }
        return [setting for setting, helps in ways.items() if helps]

    @property
    def keeps_notes(self) -> bool:
        """Whether a new context would have anything to start from."""
        writes_notes = "write_guide" in self.tools or "write_working" in self.tools
        return self.memory.context == "handoff" or self.play.retry_state or writes_notes

    @property
    def has_program(self) -> bool:
        return self.acts_by == "commit" and self.plans.world_model == "program"

    @property
    def runs_code(self) -> bool:
        return self.has_program or "run_python" in self.tools

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if problem := next(self._problems(), None):
            raise ValueError(problem)
        return self

    def _problems(self) -> Iterator[str]:
        if self.acts_by == "text" and (TOOLS.keys() & self.tools or self.memory.context == "handoff"):
            yield "built-in tools and hand-offs need `acts_by: play` or `acts_by: commit`"
        for tool in PROGRAM_TOOLS:
            if tool in self.tools and not self.has_program:
                yield f"the tool {tool} needs {PROGRAM}; for no program, start from `preset: schema-prose`"
        if self.has_program and "write_file" not in self.tools:
            yield "a program needs the tool write_file; add it, or set `world_model: prose`"
        if self.acts_by == "commit" and self.view.main == "scene":
            yield "plans name cells, which a scene does not show squarely; use `observation: picture`"
        changed = self.flat(exclude_defaults=True)
        for names, is_met, need in self._needs():
            for name in () if is_met else changed.keys() & names.split():
                yield f"{name} has no effect without {need}; remove it, or set it back to its default"

    def _needs(self) -> list[tuple[str, object, str]]:
        plays = self.acts_by == "play"
        return [
            ("prompt parser", self.acts_by == "text", "`acts_by: text`"),
            ("scale grid_lines", self.pictures_per_action, "`observation: picture` or `observation: scene`"),
            ("checkpoint", self.memory.context == "handoff", "`context: handoff`"),
            ("checkpoint", "write_working" in self.tools, "the tool write_working"),
            ("retry_state voluntary_reset", plays, "`acts_by: play`"),
            ("invalid_plays recoveries", plays and self.keeps_notes, "`acts_by: play` and notes"),
            ("world_model abort expected_cells", self.acts_by == "commit", "`acts_by: commit`"),
            ("unknown_cells step_seconds", self.has_program, PROGRAM),
            ("search_seconds", "run_bfs" in self.tools, "the tool run_bfs"),
            ("memory_mb", self.runs_code, "a harness that runs code"),
            ("models reads", self.own_code, "a view or a tool of your own"),
        ]
