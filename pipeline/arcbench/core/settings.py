"""The settings that every harness has. Keys hold only what differs from a default, so none changes once released."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator


def one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(one_or_more)]


class PartSettings(BaseModel):
    """Of one part of a harness."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Budgets(PartSettings):
    level_budget: PositiveFloat | None = 5  # times the level's baseline
    game_budget: PositiveInt | None = None
    hours: PositiveFloat = 12
    tries: Annotated[int, Field(ge=1, le=100)] = 4
    idle_turns: PositiveInt = 200  # in a row with no action, after which the episode ends

    @model_validator(mode="after")
    def _comes_to_an_end(self) -> Self:
        if self.level_budget is None and self.game_budget is None:
            raise ValueError("set level_budget or game_budget, or the episode may never end")
        return self


class MemorySettings(PartSettings):
    reasoning: Literal["discarded", "kept"] = "discarded"
    chain: bool = False  # leave the history on the server, where the API can
    context: Literal["truncate", "compact", "handoff"] = "truncate"
    context_limit: Annotated[int, Field(ge=1_000)] = 175_000  # characters when truncating, otherwise tokens

    @property
    def chained(self) -> bool:
        """A chain holds all reasoning and can only grow."""
        return self.chain and self.reasoning == "kept" and self.context != "truncate"


class HarnessSettings(PartSettings):
    """A field that is itself PartSettings is written flat, in params.yaml and in keys: `hours`, not `budgets.hours`."""

    budgets: Budgets = Budgets()
    memory: MemorySettings = MemorySettings()
    models: Names = ()  # other models that own code may call
    reads: Names = ()  # files of the project that own code reads

    @property
    def own_code(self) -> tuple[str, ...]:
        """The user's functions, each as `module:name`."""
        return ()

    @property
    def pictures_per_action(self) -> int:
        return 0

    @property
    def ways_to_show_less(self) -> list[str]:
        return []

    @property
    def runs_code(self) -> bool:
        """Whether an episode needs the sandbox."""
        return False

    @classmethod
    def parts(cls) -> dict[str, type[PartSettings]]:
        kinds = {name: field.annotation for name, field in cls.model_fields.items()}
        return {name: kind for name, kind in kinds.items() if isinstance(kind, type) and issubclass(kind, PartSettings)}

    @classmethod
    def names(cls) -> list[str]:
        own = [name for name in cls.model_fields if name not in cls.parts()]
        return own + [name for kind in cls.parts().values() for name in kind.model_fields]

    @model_validator(mode="before")
    @classmethod
    def _from_flat(cls, written: dict[str, Any]) -> dict[str, Any]:
        rest, nested = dict(written), {}
        for part, kind in cls.parts().items():
            if part in rest:
                raise ValueError(f"`{part}` is no setting. Write one of {', '.join(kind.model_fields)}, or rename it")
            nested[part] = {name: rest.pop(name) for name in kind.model_fields if name in rest}
        return nested | rest

    def flat(self, exclude_defaults: bool = False) -> dict[str, Any]:
        written = self.model_dump(mode="json", exclude_defaults=exclude_defaults)
        for part in self.parts():
            written |= written.pop(part, {})
        return written
