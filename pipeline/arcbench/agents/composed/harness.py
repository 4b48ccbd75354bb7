"""One episode's parts: views, controls, a memory and tools, chosen by the settings and joined in one chat."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, cast

from arcbench.agents.composed.controls import Controls
from arcbench.agents.composed.parts import CONTROLS, HANDOFF, TOOLS, WORKING
from arcbench.agents.composed.settings import Settings
from arcbench.agents.composed.views import Views
from arcbench.core import own_code
from arcbench.core.conversation import Part, Sender
from arcbench.runtime.chat import Chat
from arcbench.runtime.episode import Episode
from arcbench.runtime.tools import Arguments, Tool, tool_from


def built_in_tools(settings: Settings) -> list[Tool]:
    """These are given the harness, where a user's are given the episode."""
    return [
        *resolve_name(CONTROLS[settings.acts_by]).tools(settings),
        *(resolve_name(TOOLS[name])(settings) for name in settings.tools if name in TOOLS),
        *(resolve_name(HANDOFF).tools(settings) if settings.memory.context == "handoff" else ()),
    ]


class Harness(ExitStack):
    def __init__(self, episode: Episode, more_tools: Sequence[Tool] = ()) -> None:
        super().__init__()
        self.episode, self.settings = episode, cast(Settings, episode.settings)
        settings, described = self.settings, episode.spec.harness
        self._parts: dict[Any, Any] = {}
        self.views = Views(episode, settings.view)
        tools = [self._bound(tool, self) for tool in (*more_tools, *built_in_tools(settings))]
        tools += [self._bound(tool_from(own_code.find(name)), episode) for name in settings.tools if name not in TOOLS]
        self.chat = Chat(episode, described.instructions, tools, settings.memory, Sender(), described.tools)
        self.controls: Controls = resolve_name(CONTROLS[settings.acts_by])(self)
        self.chat.position, self.chat.nudge = self.controls.opening, self.controls.nudge
        if settings.memory.context == "handoff":
            self.chat.memory = resolve_name(HANDOFF)(self)

    def part[T](self, kind: Callable[["Harness"], T]) -> T:
        """This episode's one instance of some tools' state, made on first use and closed at the end."""
        if kind not in self._parts:
            self._parts[kind] = made = kind(self)
            if isinstance(made, AbstractContextManager):
                self.enter_context(made)
        return cast(T, self._parts[kind])

    def start_context(self, why: str | None = None, briefing: Sequence[Part] = ()) -> None:
        """Drop the conversation, reasoning included, and begin another."""
        self.chat.context.turns.clear()
        if why:
            self.chat.mark(why)
        if self.settings.acts_by == "text":  # the step says it all
            self.chat.show(self.controls.opening())
        else:
            self.chat.say([*briefing, *self.controls.opening()])

    def take_turn(self) -> None:
        if reply := self.chat.take_turn(self.controls.usable):
            self.controls.respond(reply)

    def _bound(self, tool: Tool, subject: object) -> Tool:
        def run(episode: Episode, given: Arguments) -> Sequence[Part]:
            cleared = episode.now.levels_completed
            result = tool.run(subject, given)
            if episode.now.levels_completed > cleared:
                episode.write(WORKING, None)
            return result

        return replace(tool, run=run)
