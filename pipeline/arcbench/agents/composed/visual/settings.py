"""The settings of pictures, notes and the `play` tool."""

from typing import TYPE_CHECKING, Annotated, Literal, Self, cast

from pydantic import BaseModel, Field, PositiveInt, model_validator

if TYPE_CHECKING:
    from arcbench.agents.composed.settings import Settings


class VisualSettings(BaseModel):
    scale: Annotated[int, Field(ge=2, le=16)] = 8  # a picture's side is 64 times this
    grid_lines: bool = True
    checkpoint: Literal["tool", "notes"] = "tool"  # at a hand-off: by save_compact_checkpoint, or by write_working
    retry_state: bool = False  # RESET takes a note and starts a new context
    voluntary_reset: bool = False  # RESET is offered before the game is lost, too
    invalid_plays: PositiveInt | None = None  # tolerated in a row; one more starts a new context
    recoveries: PositiveInt = 8  # new contexts at one turn, after which the episode ends

    @property
    def has_pictures(self) -> bool:
        return cast("Settings", self).observation in ("picture", "scene")

    @property
    def keeps_notes(self) -> bool:
        """Whether a new context would have anything to start from."""
        settings = cast("Settings", self)
        return (
            settings.context == "handoff"
            or self.retry_state
            or bool({"write_guide", "write_working"} & {*settings.tools})
        )

    @model_validator(mode="after")
    def _visual_settings_have_effect(self) -> Self:
        settings = cast("Settings", self)
        plays = settings.acts_by == "play"
        needs = (
            ("scale grid_lines", self.has_pictures, "`observation: picture` or `observation: scene`"),
            ("checkpoint", settings.context == "handoff", "`context: handoff`"),
            ("checkpoint", "write_working" in settings.tools, "the tool write_working"),
            ("retry_state voluntary_reset", plays, "`acts_by: play`"),
            ("invalid_plays recoveries", plays and self.keeps_notes, "`acts_by: play` and notes"),
        )
        for names, met, need in needs:
            for name in () if met else names.split():
                if getattr(self, name) != (default := VisualSettings.model_fields[name].default):
                    usual = "null" if default is None else str(default).lower()
                    raise ValueError(f"{name} has no effect without {need}; remove it, or set it to {usual}")
        return self
