"""The settings of checked plans, and of the code that the model writes."""

from typing import Annotated, Literal

from pydantic import Field

from arcbench.core.settings import PartSettings

Seconds = Annotated[float, Field(gt=0, le=86_400)]


class PlanSettings(PartSettings):
    world_model: Literal["program", "prose"] = "program"
    abort: bool = True  # stop a plan at its first misprediction
    expected_cells: bool = False  # a planned action may name the cells that it expects


class ProgramSettings(PartSettings):
    unknown_cells: bool = False  # a program may predict -1
    search_seconds: Seconds = 600
    step_seconds: Seconds = 60  # for the program to load, or to predict one planned step
    memory_mb: Annotated[int, Field(ge=256, le=1_000_000)] = 2048
