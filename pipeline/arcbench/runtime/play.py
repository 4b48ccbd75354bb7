"""One play of a game: the only way to act, so every action is counted, budgeted and recorded."""

from collections import Counter
from collections.abc import Callable, Sequence

from arcbench.core.events import Outcome, Step
from arcbench.core.game import Action, Game


class Play:
    def __init__(
        self,
        game: Game,
        record: Callable[[Step], None],
        levels: int,
        level_budgets: Sequence[int] | None = None,
        game_budget: int | None = None,
    ) -> None:
        self.levels = levels
        self.outcome: Outcome | None = None
        self.timeline = [Step.of(0, 1, None, game.reset())]  # indexed by turn
        self._game, self._record = game, record
        self._level_budgets, self._game_budget = level_budgets, game_budget
        self._spent: Counter[int] = Counter()
        record(self.now)

    @property
    def now(self) -> Step:
        return self.timeline[-1]

    def act(self, action: Action, forced: bool = False) -> Step:
        assert self.outcome is None, "the play is over"
        level = self.now.levels_completed + 1
        step = Step.of(len(self.timeline), level, action, self._game.step(action), forced)
        self.timeline.append(step)
        self._spent[level] += 1
        self._record(step)
        if step.state == "WIN":
            self.stop("win")
        elif self._out_of_actions():
            self.stop("budget")
        return step

    def stop(self, outcome: Outcome) -> None:
        self.outcome = self.outcome or outcome

    def _out_of_actions(self) -> bool:
        if self._game_budget is not None and self.now.turn >= self._game_budget:
            return True
        cleared = self.now.levels_completed
        return self._level_budgets is not None and self._spent[cleared + 1] >= self._level_budgets[cleared]
