"""Acting by text, exactly as in ARC's Standard harness. Its prompts and wording are the ARC Prize Foundation's."""

from collections.abc import Sequence

from arcbench.agents.composed.controls import Controls
from arcbench.agents.composed.settings import Settings
from arcbench.agents.composed.views import subsample
from arcbench.core.conversation import Input, Part
from arcbench.core.events import Reply, Step
from arcbench.core.game import CLICK, RESET, Action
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
        return PROMPTS[settings.prompt]

    def opening(self) -> Sequence[Part]:
        step, view = self.play.now, self.harness.view
        grids = step.grids
        chosen = subsample(len(grids), self.settings.frames)
        parts: list[Part] = [f"State: {step.state}\nLevels completed: {step.levels_completed}"]
        for number, frame in enumerate(chosen):
            title = ("\nNew Level:\n\n" if step.cleared_level and frame == chosen[-1] else "") + f"Frame {number}:"
            shown = view.show(grids[frame])
            parts += [f"{title}\n{shown}"] if isinstance(shown, str) else [title, shown]
        click = f"ACTION6 x y  (where x and y are integers 0-{view.side - 1})"
        offers = "\n".join(f"- {click if action == CLICK else Action(action).name}" for action in self.offered(step))
        return [*parts, f"Available actions:\n{offers}"]

    def usable(self, reply: Reply) -> bool:
        return self._action(reply) is not None

    def respond(self, reply: Reply) -> None:
        action = self._action(reply)
        assert action is not None
        self.play.act(action)
        while self.play.outcome is None:
            self.harness.context.add(Input(self.opening()))
            if self.play.now.state == "NOT_FINISHED":
                return
            self.play.act(RESET, forced=True)

    def offered(self, step: Step) -> list[int]:
        if step.action in (None, RESET):
            return [action for action in step.available_actions if action != RESET.id]
        return [*([] if RESET.id in step.available_actions else [RESET.id]), *step.available_actions]

    def _action(self, reply: Reply) -> Action | None:
        return parse_action(
            reply.text,
            self.offered(self.play.now),
            lambda x, y: self.harness.view.cell_at(self.play.now.grid, x, y),
            read_json=self.settings.parser == "current",
        )
