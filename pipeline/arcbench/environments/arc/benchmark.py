"""ARC-AGI-3 as a Benchmark, by the rules of ARC's own harness."""

import math
from fractions import Fraction
from functools import cached_property
from pathlib import Path

from arcbench.core.conversation import Picture
from arcbench.core.events import Step
from arcbench.core.game import CLICK, RESET, Action, Grid
from arcbench.core.protocols import Benchmark, Environment
from arcbench.core.spec import GameSpec
from arcbench.environments.arc.catalog import GameInfo, find_games
from arcbench.environments.arc.drawing import Flat
from arcbench.environments.arc.parser import parse_action
from arcbench.environments.arc.views import Numbers, View


class Arc(Benchmark):
    metric = Path(__file__).parent / "score.sql"

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder

    @cached_property
    def games(self) -> dict[str, GameInfo]:
        return find_games(self.folder)

    def task(self, name: str, level_budget: float | None) -> GameSpec:
        return game_spec(self.games[name], level_budget)

    def environment(self, name: str) -> Environment:
        from arcbench.environments.arc.engine import EngineGame

        return EngineGame(self.games[name])

    def offered(self, step: Step) -> list[Action]:
        return list(map(Action, offered_by_text(step)))

    def action_in(self, text: str, step: Step) -> Action | None:
        return parse_action(text, offered_by_text(step), lambda x, y: (x, y) if View().holds(x, y) else None)

    def forced_action(self, step: Step) -> Action | None:
        return None if step.state == "NOT_FINISHED" else RESET

    def text(self, step: Step) -> str:
        return "\n\n".join([heading(step), f"Frame 0:\n{Numbers().show(step.grid)}", offers(step, View())])

    def picture(self, grid: Grid) -> Picture:
        return Flat().show(grid)


def game_spec(game: GameInfo, level_budget: float | None = None) -> GameSpec:
    factor = None if level_budget is None else Fraction(str(level_budget))  # 1.1 x 50 is 55, not 55.00000000000001
    return GameSpec(
        id=game.id,
        version=game.version,
        source_sha256=game.source_sha256,
        baselines=game.baselines,
        baseline_source=game.baseline_source,
        level_budgets=None if factor is None else tuple(math.ceil(factor * baseline) for baseline in game.baselines),
    )


def offered_by_text(step: Step) -> list[int]:
    if step.action in (None, RESET):
        return [action for action in step.available_actions if action != RESET.id]
    return [*([] if RESET.id in step.available_actions else [RESET.id]), *step.available_actions]


def heading(step: Step) -> str:
    return f"State: {step.state}\nLevels completed: {step.levels_completed}"


def offers(step: Step, view: View) -> str:
    click = f"ACTION6 x y  (where x and y are integers 0-{view.side - 1})"
    lines = (f"- {click if action == CLICK else Action(action).name}" for action in offered_by_text(step))
    return "Available actions:\n" + "\n".join(lines)
