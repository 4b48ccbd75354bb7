"""The agent behind every preset."""

import inspect
from pkgutil import resolve_name

from arcbench.agents.composed.controls import Controls
from arcbench.agents.composed.harness import Harness, built_in_tools
from arcbench.agents.composed.parts import CONTROLS
from arcbench.agents.composed.settings import Settings
from arcbench.core import own_code
from arcbench.core.spec import HarnessSpec
from arcbench.runtime.episode import Episode
from arcbench.runtime.tools import tool_from

__all__ = ["Settings", "check", "describe", "run"]


def describe(preset: str, settings: Settings) -> HarnessSpec:
    controls: type[Controls] = resolve_name(CONTROLS[settings.acts_by])
    return HarnessSpec(
        preset=preset,
        settings=settings.flat(exclude_defaults=True),
        revision=controls.revision,
        instructions=settings.instructions or controls.instructions(settings),
        tools=tuple(tool.spec for tool in built_in_tools(settings)),
    )


def check(settings: Settings) -> None:
    taken = [tool.name for tool in built_in_tools(settings)]
    for name in settings.own_code:
        function = own_code.find(name)
        try:
            if name in settings.tools:
                taken.append(tool_from(function).spec.name)
            else:
                inspect.signature(function).bind("the episode")
        except Exception as error:
            use = "a tool" if name in settings.tools else "a view, which is given just the episode"
            raise own_code.BadSetting(name, f"{name} cannot be {use}: {str(error).splitlines()[0]}") from None
        if len(set(taken)) < len(taken):
            raise own_code.BadSetting(name, f"the harness already has a tool named {taken[-1]}. Rename yours.")


def run(episode: Episode) -> None:
    with Harness(episode) as harness:
        harness.start_context()
        while harness.chat.begin_turn():
            harness.take_turn()
