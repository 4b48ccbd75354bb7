"""The offline player's own time per call, as the context grows."""

import time
from collections.abc import Iterator

from arcbench.core.game import RESET, Action
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.drawing import Flat
from arcbench.environments.arc.engine import EngineGame
from arcbench.environments.arc.views import Numbers
from arcbench.offline.player.explorer import Player
from arcbench.offline.responder import Prompt, Turn
from figures import Figure
from timing import real_games

GAMES = real_games()
GAME = "ls20" if GAMES else "door"


def measure() -> Iterator[Figure]:
    for form, calls in (("number lists", 25), ("number lists", 500), ("pictures", 500)):
        milliseconds = 1000 * seconds_per_call(form, calls)
        work = f"the offline player on {GAME}, {form}, the last 20 of {calls} calls in one context"
        yield Figure(work, f"{milliseconds:.2f} ms of CPU a call", target="2 ms", met=milliseconds <= 2)


def seconds_per_call(form: str, calls: int) -> float:
    game, turns, spent = EngineGame(find_games(GAMES)[GAME]), [], []
    numbers, flat = Numbers(), Flat()
    seen = game.reset()
    for _ in range(calls):
        grid = seen.frames[-1]
        text, pictures = ("", [flat.show(grid).encode()]) if form == "pictures" else (numbers.show(grid), [])
        head = f"State: {seen.state}\nLevels completed: {seen.levels_completed}\n\nFrame 0:\n"
        turns.append(Turn("user", f"{head}{text}\n\nAvailable actions:\nACTION1 ACTION2 ACTION3 ACTION4", pictures))
        started = time.process_time()
        answer = Player().answer(Prompt("", turns, effort="max"))
        spent.append(time.process_time() - started)
        turns.append(Turn("assistant", answer.text, reasoning=answer.reasoning))
        action = Action(int(answer.text[-1])) if seen.state == "NOT_FINISHED" else RESET
        seen = game.reset() if seen.state == "WIN" else game.step(action)
    return sum(spent[-20:]) / 20
