"""The settings of the world model and of checked plans."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

PROGRAM_TOOLS = ("backtest", "run_bfs", "model_predict")
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class WorldSettings(BaseModel):
    world_model: Literal["program", "prose"] = "program"
    abort: bool = True  # stop a plan at its first misprediction
    unknown_cells: bool = False  # a program may predict -1
    expected_cells: bool = False  # a planned action may name the cells that it expects
    search_seconds: Seconds = 600
    step_seconds: Seconds = 60  # for the program to load, or to predict one planned step
    memory_mb: Annotated[int, Field(ge=256, le=1_000_000)] = 2048

    @property
    def has_program(self) -> bool:
        whole: Any = self  # the rest of the settings come from the class that inherits these
        return bool(whole.acts_by == "commit" and self.world_model == "program")

    @property
    def runs_code(self) -> bool:
        """Whether an episode needs the sandbox."""
        whole: Any = self
        return self.has_program or "run_python" in whole.tools

    @model_validator(mode="after")
    def _each_has_an_effect(self) -> Self:
        whole: Any = self
        commits = whole.acts_by == "commit"
        program = "`acts_by: commit` with `world_model: program`"
        for names, applies, need in (
            (("world_model", "abort", "expected_cells"), commits, "`acts_by: commit`"),
            (("unknown_cells", "step_seconds"), self.has_program, program),
            (("search_seconds",), "run_bfs" in whole.tools, "the tool run_bfs"),
            (("memory_mb",), self.runs_code, "a harness that runs code"),
        ):
            for name in names:
                if not applies and getattr(self, name) != WorldSettings.model_fields[name].default:
                    raise ValueError(f"{name} has no effect here: it needs {need}")
        for tool in PROGRAM_TOOLS:
            if tool in whole.tools and not self.has_program:
                raise ValueError(f"the tool {tool} needs {program}; for no program, start from `preset: schema-prose`")
        if self.has_program and "write_file" not in whole.tools:
            raise ValueError("a program needs the tool write_file; add it, or set `world_model: prose`")
        if commits and whole.observation == "scene":
            raise ValueError("plans name cells, which a scene does not show squarely; use `observation: picture`")
        return self
