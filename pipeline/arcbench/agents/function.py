"""An agent that is a user's function. Its keyword arguments are its settings."""

import inspect
from collections.abc import Callable
from typing import Any, Self

from pydantic import ConfigDict, JsonValue, ValidationError, model_validator

from arcbench.core import own_code
from arcbench.core.errors import suggest
from arcbench.core.own_code import FunctionName
from arcbench.core.settings import HarnessSettings
from arcbench.core.spec import HarnessSpec
from arcbench.runtime.episode import Episode
from arcbench.runtime.tools import arguments_of


class Settings(HarnessSettings):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue]

    agent: FunctionName

    @property
    def own_code(self) -> tuple[str, ...]:
        return (self.agent,)

    @model_validator(mode="after")
    def _can_remember_so(self) -> Self:
        if self.memory.context == "handoff":
            raise ValueError("an agent's chats cannot hand off to notes: use `context: compact`")
        return self


def describe(preset: str, settings: Settings) -> HarnessSpec:
    return HarnessSpec(preset=settings.agent, settings=settings.flat(exclude_defaults=True))


def check(settings: Settings) -> None:
    keywords(own_code.find(settings.agent), settings)


def run(episode: Episode) -> None:
    settings = episode.settings
    assert isinstance(settings, Settings)
    function = own_code.find(settings.agent)
    given = keywords(function, settings)
    with own_code.running(settings.agent):
        function(episode, **given)


def keywords(function: Callable[..., Any], settings: Settings) -> dict[str, Any]:
    """It is also given those of arcbench's own settings that it asks for."""
    parameters, own = list(inspect.signature(function).parameters.values()), settings.model_extra or {}
    if not parameters or parameters[0].kind is inspect.Parameter.KEYWORD_ONLY:
        raise own_code.BadSetting("agent", f"{settings.agent} must take the episode as its first argument.")
    names = [each.name for each in parameters[1:] if each.kind is not each.VAR_KEYWORD]
    takes_any = parameters[-1].kind is inspect.Parameter.VAR_KEYWORD
    for name in () if takes_any else [name for name in own if name not in names]:
        raise own_code.BadSetting(
            name, f"{settings.agent} has no such setting. {suggest(name, names + Settings.names())}"
        )
    written, usual = settings.flat(), Settings.model_validate({"agent": settings.agent}).flat()
    for each in parameters[1:]:
        if each.name in usual and each.default not in (each.empty, usual[each.name]):
            problem = f"`{each.name}` is one of arcbench's own settings, with the default {usual[each.name]}"
            raise own_code.BadSetting("agent", f"{problem}. Rename that argument of {settings.agent}.")
    given = {name: written[name] for name in names if name in written}
    with own_code.running(settings.agent):
        shape = arguments_of(function, parameters[1:])
    try:
        return own | shape.model_validate(given).as_keywords()
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{settings.agent} needs it" if first["type"] == "missing" else first["msg"]
        raise own_code.BadSetting(str(first["loc"][0]), f"{problem.replace('Input should', 'must')}.") from None
