"""Shortest solutions by breadth-first search over the real engine, and the baselines that come from them."""

import json
import runpy
from collections import deque
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from arcengine import ActionInput, ARCBaseGame, GameState

from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.environments.arc.failure import running_game

FACTOR = 2  # the solver knows the rules; a first-time player is allowed as many actions again to find them
STATE_LIMIT = 20_000


def solve_level(start: ARCBaseGame, limit: int = STATE_LIMIT) -> list[ActionInput]:
    """A shortest way through the current level. Two states are one if their frames and hidden states are equal."""
    seen = set()
    source = Path(type(start).step.__code__.co_filename)
    queue: deque[tuple[ARCBaseGame, list[ActionInput]]] = deque([(start, [])])
    while queue:
        game, path = queue.popleft()
        for action in game._get_valid_actions():
            after = deepcopy(game)
            with running_game(source, "during the search"):
                result = after.perform_action(action, raw=True)
            if result.state is GameState.WIN or after.level_index > start.level_index:
                return [*path, action]
            state = np.asarray(result.frame[-1]).tobytes(), after._get_hidden_state().tobytes()
            if result.state is not GameState.GAME_OVER and state not in seen:
                seen.add(state)
                queue.append((after, [*path, action]))
        if len(seen) > limit:
            raise ArcbenchError(f"{start.game_id}: level {start.level_index + 1} has over {limit:,} states to search")
    raise ArcbenchError(f"{start.game_id}: level {start.level_index + 1} cannot be won")


def written_metadata(source: Path) -> dict[str, Any]:
    path = source.resolve().with_name("metadata.json")
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise ArcbenchError(f"{path}: {error}") from None


def class_name(source: Path) -> str:
    return written_metadata(source).get("class_name") or source.stem.capitalize()


def start(source: Path) -> ARCBaseGame:
    """The game in a source file, after its opening RESET."""
    if source.suffix != ".py" or not source.is_file():
        raise ArcbenchError(f"{source} is not a game's source file, such as my_games/hall/v1/hall.py.")
    with running_game(source, "as it was loaded"):
        defined = runpy.run_path(str(source))
    if (name := class_name(source)) not in defined:
        raise ArcbenchError(f"{source} must define the class {name}.")
    with running_game(source, "as it started"):
        game: ARCBaseGame = defined[name]()
        game.perform_action(ActionInput(), raw=True)
    return game


def solve(source: Path) -> list[list[ActionInput]]:
    """A shortest solution for each level of the game in a source file."""
    game = start(source)
    solutions = []
    for _ in range(game.win_score):
        solutions.append(solve_level(game))
        for action in solutions[-1]:
            game.perform_action(action, raw=True)
    return solutions


def write_metadata(source: Path) -> list[int]:
    """Put the baselines into the metadata.json beside a source file, keeping what else it says. Gives the baselines."""
    path = source.resolve().with_name("metadata.json")
    optimal = [len(solution) for solution in solve(source)]
    baselines = [FACTOR * actions for actions in optimal]
    metadata = {"game_id": f"{source.stem}-{path.parent.name}", "title": source.stem.capitalize(), "tags": []}
    if len(source.stem) > 4:  # the toolkit's layout takes the class's name from the id's first four characters
        metadata["class_name"] = class_name(source)
    found = {
        "baseline_actions": baselines,
        "baseline_source": f"solver x {FACTOR}, not human",
        "optimal_actions": optimal,
    }
    files.write(path, json.dumps(metadata | written_metadata(source) | found, indent=2) + "\n")
    return baselines
