"""Acting by text, exactly as in ARC's Standard harness. Its prompts and wording are the ARC Prize Foundation's."""

from collections.abc import Sequence

from arcbench.agents.composed.controls import Controls
from arcbench.agents.composed.settings import Settings
from arcbench.core.conversation import Part
from arcbench.core.events import Reply, Step
from arcbench.core.game import RESET, Action
from arcbench.environments.arc.benchmark import heading, offered_by_text, offers
from arcbench.environments.arc.parser import parse_action

PROMPTS = {
    "A": "You are playing a game. Your goal is to win. Reply with the exact action you want to take. The final action "
    "in your reply will be executed next turn. Your entire reply will be carried to the next turn.\n",
    "B": "You are playing a game. Your goal is to win. Include any context you want to carry forward in your reply, "
    "along with the action you want to take. The final action mentioned in your reply will be executed next turn.\n",
    "C": "You are playing a game. Your goal is to win. The final action mentioned in your reply will be executed "
    "next turn.\n",
}


class TextControls(Controls):
    @staticmethod
    def instructions(settings: Settings) -> str:
        return PROMPTS[settings.text.prompt]

    def opening(self) -> Sequence[Part]:
        step, views = self.episode.last_step, self.harness.views
        grids = step.grids
        chosen = views.chosen(len(grids))
        parts: list[Part] = [heading(step)]
        for number, frame in enumerate(chosen):
            title = ("\nNew Level:\n\n" if step.cleared_level and frame == chosen[-1] else "") + f"Frame {number}:"
            parts += views.titled(title, grids[frame])
        return [*parts, *views.own(), offers(step, views.main)]

    def usable(self, reply: Reply) -> bool:
        return bool(reply.tool_calls and self.harness.chat.tools) or self._action(reply) is not None

    def respond(self, reply: Reply) -> None:
        episode, chat, before = self.episode, self.harness.chat, self.episode.last_step
        if reply.tool_calls and chat.tools:
            chat.serve(reply)
        elif action := self._action(reply):
            episode.step(action)
        while not episode.over and episode.last_step is not before:
            chat.show(self.opening())
            if episode.last_step.state == "NOT_FINISHED":
                return
            episode.step(RESET, forced=True)

    def offered(self, step: Step) -> list[int]:
        return offered_by_text(step)

    def _action(self, reply: Reply) -> Action | None:
        return parse_action(
            reply.text,
            self.offered(self.episode.last_step),
            lambda x, y: self.harness.views.main.cell_at(self.episode.last_step.grid, x, y),
            read_json=self.settings.text.parser == "current",
        )
