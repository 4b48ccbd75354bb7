"""Step a game on arcengine itself: the toolkit's wrapper reads dotenv files and hides exceptions."""

import hashlib
import inspect
import os
import random
import sys
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
from arcengine import ActionInput, ARCBaseGame, GameAction

from arcbench.core.errors import ArcbenchError
from arcbench.core.game import CLICK, RESET, SIDE, Action, Observation
from arcbench.core.words import count
from arcbench.environments.arc.catalog import GameInfo, public_games
from arcbench.environments.arc.failure import GameFailed, running_game

ENGINE_ACTIONS = {action.value: action for action in GameAction}
LEVEL_RESETS = "ONLY_RESET_LEVELS"


class EngineGame:
    def __init__(self, info: GameInfo) -> None:
        self.info = info

    def reset(self) -> Observation:
        self.turn = self.levels_completed = 0
        self._seed()
        self.engine = new_engine(self.info)
        check_baselines(self.info, self.engine.win_score)
        with running_game(self.info.source, "at the opening RESET"):
            return self._perform(RESET, level_only=False)

    def step(self, action: Action) -> Observation:
        self.turn += 1
        with running_game(self.info.source, f"at step {self.turn}, {action}"):
            return self._perform(action, level_only=True)

    def _seed(self) -> None:
        # Some games draw on the global generators, which anything else in the process may have advanced.
        random.seed(self.turn)
        np.random.seed(self.turn)

    def _perform(self, action: Action, level_only: bool) -> Observation:
        self._seed()
        data = {"x": action.x, "y": action.y} if action.id == CLICK else {}
        request = ActionInput(id=ENGINE_ACTIONS[action.id], data=data)
        # The engine has no other switch for this, and reads it on every reset.
        users_own = os.environ.get(LEVEL_RESETS)
        os.environ[LEVEL_RESETS] = "true" if level_only else "false"
        try:
            result = self.engine.perform_action(request, raw=True)
        finally:
            del os.environ[LEVEL_RESETS]
            if users_own is not None:
                os.environ[LEVEL_RESETS] = users_own
        if result.frame:  # an action after the end gets no frames and a level count of 0
            self.levels_completed = result.levels_completed
        frames = np.asarray(result.frame, np.int8).reshape(-1, SIDE, SIDE)
        return Observation(result.state.value, self.levels_completed, tuple(result.available_actions), frames)


def levels_of(info: GameInfo) -> int:
    """Runs the game's code, unless that is the pinned source of a public game."""
    pinned = public_games().get(info.id)
    if pinned and pinned.source_sha256 == info.source_sha256:
        return len(pinned.baselines)
    return int(new_engine(info).win_score)


def check_baselines(info: GameInfo, levels: int) -> None:
    if levels != len(info.baselines):
        raise ArcbenchError(
            f"{info.id} has {count(levels, 'level')}, but {info.source.with_name('metadata.json')} lists "
            f"{count(len(info.baselines), 'baseline')}. Give one for each level in `baseline_actions`."
        )


def new_engine(info: GameInfo) -> ARCBaseGame:
    game_class = load_class(info)
    with running_game(info.source, "as it started"):
        engine = game_class(seed=0) if "seed" in inspect.signature(game_class).parameters else game_class()
    if not isinstance(engine, ARCBaseGame) or not hasattr(engine, "win_score"):
        raise GameFailed(f"{info.source}: {info.class_name} must extend arcengine.ARCBaseGame, and call its __init__.")
    return engine


@cache
def load_class(info: GameInfo) -> Any:
    source = info.source.read_bytes()
    if hashlib.sha256(source).hexdigest() != info.source_sha256:
        raise ArcbenchError(f"{info.source} changed while arcbench was running. Run the command again.")
    module = sys.modules[f"arcbench_game_{info.source_sha256}"] = ModuleType(f"arcbench_game_{info.source_sha256}")
    with running_game(info.source, "as it was loaded"):
        exec(compile(source, info.source, "exec"), module.__dict__)
    if not hasattr(module, info.class_name):
        raise GameFailed(f"{info.source} must define the class {info.class_name}.")
    return getattr(module, info.class_name)
