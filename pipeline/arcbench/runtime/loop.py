"""The one loop. A first run, a resume and an audit differ only in how much of the tape is already there."""

from arcbench.agents.composed.harness import Harness
from arcbench.core.conversation import Model
from arcbench.core.events import End, Outcome
from arcbench.core.game import Game
from arcbench.core.spec import EpisodeSpec
from arcbench.runtime.memory import Overflow
from arcbench.runtime.play import Play
from arcbench.runtime.tape import Tape


def run_episode(spec: EpisodeSpec, game: Game, model: Model, tape: Tape) -> Outcome:
    play = start_play(spec, game, tape)
    with Harness(spec, play, tape, model) as harness:
        harness.start_context()
        idle = 0
        while play.outcome is None:
            before = play.now
            take_turn(harness)
            idle = idle + 1 if play.now is before else 0
            if idle >= harness.settings.idle_turns:
                play.stop("no_action")
            if tape.milliseconds >= harness.settings.hours * 3_600_000:
                play.stop("time_limit")
    tape.record(End(outcome=play.outcome))
    return play.outcome


def take_turn(harness: Harness) -> None:
    try:
        harness.memory.make_room()
        if harness.play.outcome is None and (reply := harness.ask(harness.controls.usable)):
            harness.controls.respond(reply)
    except Overflow:
        harness.memory.shrink()


def start_play(spec: EpisodeSpec, game: Game, tape: Tape) -> Play:
    budgets = spec.game.level_budgets, spec.harness.settings.get("game_budget")
    return Play(game, tape.record, len(spec.game.baselines), *budgets)
