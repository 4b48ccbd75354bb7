"""What the model is shown of a step: its frames in the built-in views, and whatever the user's views give."""

from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Annotated

from pydantic import Field, field_validator

from arcbench.agents.composed.parts import VIEWS, known_or_own
from arcbench.core import own_code
from arcbench.core.conversation import Part
from arcbench.core.game import SIDE, Grid
from arcbench.core.settings import PartSettings
from arcbench.environments.arc.views import View, subsample
from arcbench.runtime.content import parts_of
from arcbench.runtime.episode import Episode

DRAWN = ("picture", "scene")


class ViewSettings(PartSettings):
    observation: str | tuple[str, ...] = "numbers"
    frames: Annotated[int, Field(ge=1, le=16)] = 7  # of one action, shown unasked
    scale: Annotated[int, Field(ge=2, le=16)] = 8  # a picture's side is 64 times this
    grid_lines: bool = True

    @field_validator("observation", mode="before")
    @classmethod
    def _known(cls, given: object) -> str | tuple[str, ...]:
        listed = given if isinstance(given, list | tuple) and given else [given]
        names = tuple(dict.fromkeys(known_or_own(str(name), VIEWS, "view") for name in listed))
        return names[0] if len(names) == 1 else names

    @property
    def names(self) -> tuple[str, ...]:
        return (self.observation,) if isinstance(self.observation, str) else self.observation

    @property
    def main(self) -> str:
        """The first built-in view. Clicks and the archive go by its coordinates."""
        return next((name for name in self.names if name in VIEWS), "numbers")

    @property
    def is_drawn(self) -> bool:
        return self.main in DRAWN

    @property
    def side(self) -> int:
        return SIDE * self.scale if self.is_drawn else SIDE


class Views:
    def __init__(self, episode: Episode, settings: ViewSettings) -> None:
        self.episode, self.settings = episode, settings
        self.main = built_in(settings.main, settings)
        self.of_frames = [built_in(name, settings) for name in settings.names if name in VIEWS]
        self._own = {name: own_code.find(name) for name in settings.names if name not in VIEWS}

    def chosen(self, frame_count: int) -> list[int]:
        """The frames that are shown unasked."""
        return subsample(frame_count, self.settings.frames)

    def titled(self, title: str, grid: Grid) -> Iterable[Part]:
        for view in self.of_frames:
            shown = view.show(grid)
            yield from (f"{title}\n{shown}",) if isinstance(shown, str) else (title, shown)

    def own(self) -> Iterable[Part]:
        for name, view in self._own.items():
            with own_code.running(f"the view {name}"):
                parts = parts_of(view(self.episode))
            yield from parts


def built_in(name: str, settings: ViewSettings) -> View:
    kind = resolve_name(VIEWS[name])
    view: View = kind(settings.scale, settings.grid_lines) if name in DRAWN else kind()
    return view
