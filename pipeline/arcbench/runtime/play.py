"""The steps of one game, each counted against its budgets."""

from collections import Counter
from collections.abc import Callable

from arcbench.core.events import Outcome, Step
from arcbench.core.game import Action
from arcbench.core.protocols import Environment
from arcbench.core.spec import EpisodeSpec


class Play:
    def __init__(self, spec: EpisodeSpec, environment: Environment, record: Callable[[Step], None]) -> None:
        self.outcome: Outcome | None = None
        self.steps = [Step.of(0, 1, None, environment.reset())]  # by turn
        self._environment, self._record = environment, record
        self._level_budgets, self._game_budget = spec.game.level_budgets, spec.harness.settings.get("game_budget")
        self._spent: Counter[int] = Counter()
        record(self.steps[0])

    def step(self, action: Action, forced: bool = False) -> Step:
        assert self.outcome is None, "the play is over"
        level = self.steps[-1].levels_completed + 1
        step = Step.of(len(self.steps), level, action, self._environment.step(action), forced)
        self.steps.append(step)
        self._spent[level] += 1
        self._record(step)
        if step.state == "WIN":
            self.stop("win")
        elif self._out_of_actions(step):
            self.stop("budget")
        return step

    def stop(self, outcome: Outcome) -> None:
        self.outcome = self.outcome or outcome

    def _out_of_actions(self, step: Step) -> bool:
        if self._game_budget is not None and step.turn >= self._game_budget:
            return True
        cleared = step.levels_completed
        return self._level_budgets is not None and self._spent[cleared + 1] >= self._level_budgets[cleared]
