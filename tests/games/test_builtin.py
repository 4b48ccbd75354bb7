import json
import random
import shutil
from copy import deepcopy

import pytest
from arcengine import GameState

from arcbench.core.errors import ArcbenchError
from arcbench.core.game import RESET, Action
from arcbench.environments.arc import solver
from arcbench.environments.arc.catalog import BUILTIN, find_games
from arcbench.environments.arc.engine import EngineGame
from faults.rig import arcbench

GAMES = find_games()
every_game = pytest.mark.parametrize("info", GAMES.values(), ids=GAMES)


def metadata(info):
    return json.loads(info.source.with_name("metadata.json").read_text())


def test_there_are_five_games_of_four_levels_or_more():
    assert sorted(GAMES) == ["door", "gust", "lamp", "sled", "span"]
    assert all(len(info.baselines) >= 4 for info in GAMES.values())


@every_game
def test_metadata_agrees_with_the_solver(info, tmp_path):
    shutil.copytree(info.source.parent, tmp_path, dirs_exist_ok=True)
    solver.write_metadata(tmp_path / info.source.name)
    assert json.loads((tmp_path / "metadata.json").read_text()) == metadata(info)
    assert info.baseline_source == "solver x 2, not human"


def test_the_toolkit_loads_every_game_and_the_solutions_win(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    from arc_agi import Arcade, OperationMode

    arcade = Arcade(operation_mode=OperationMode.OFFLINE, environments_dir=str(BUILTIN))
    for info in GAMES.values():
        game = arcade.make(info.id)
        for level, solution in enumerate(solver.solve(info.source), 1):
            results = [game.step(action.id, action.data) for action in solution]
            assert [result.levels_completed for result in results[-2:]] == [level - 1, level]
        assert results[-1].state is GameState.WIN


def explore(game):
    """Every state that a level can reach, with the (frame count, state, "won" or "lost") that each action gives."""

    def name(game):
        return game.camera.render(game.current_level.get_sprites()).tobytes(), game._get_hidden_state().tobytes()

    graph, queue = {}, [game]
    for before in queue:
        if name(before) in graph:
            continue
        results = graph[name(before)] = []
        for action in before._get_valid_actions():
            after = deepcopy(before)
            result = after.perform_action(action, raw=True)
            end = "won" if result.levels_completed else "lost" if result.state is GameState.GAME_OVER else None
            results.append((len(result.frame), end or name(after)))
            queue += [] if end else [after]
    return graph


@every_game
def test_tags_are_true_and_no_state_is_a_dead_end(info):
    """Some harnesses offer no RESET before a game over, so a dead end would use up their whole budget."""
    game, found = solver.start(info.source), set()
    for level in range(game.win_score):
        game.set_level(level)
        graph, alive = explore(game), {"won"}
        for _ in graph:
            alive |= {state for state, results in graph.items() if any(after in alive for _, after in results)}
        assert alive > graph.keys()
        results = [result for results in graph.values() for result in results]
        found |= {"animation" for frames, after in results if frames > 1 and after != "won"}
        found |= {"game_over" for _, after in results if after == "lost"}
        found |= {"hidden_state"} if len({frame for frame, _ in graph}) < len(graph) else set()
    offered = {action.id.value for action in game._get_valid_actions()}
    found.add("click" if offered == {6} else "keyboard_click" if 6 in offered else "keyboard")
    assert set(metadata(info)["tags"]) == found


@every_game
def test_any_action_is_safe_and_reset_restores_the_level(info):
    rng, game = random.Random(0), EngineGame(info)
    seen = game.reset()
    openings = {0: seen.frames[-1]}
    for _ in range(400):
        action = Action(rng.randrange(8), rng.randrange(64), rng.randrange(64))
        action = RESET if seen.state == "GAME_OVER" else action
        seen = game.step(action)
        if seen.state == "WIN":
            break
        assert 0 <= seen.frames.min() <= seen.frames.max() <= 15
        opening = openings.setdefault(seen.levels_completed, seen.frames[-1])
        assert action.id != 0 or (seen.frames == opening).all()


def test_the_solver_says_why_it_gives_up(tmp_path):
    with pytest.raises(ArcbenchError, match="door: level 1 has over 2 states"):
        solver.solve_level(solver.start(GAMES["door"].source), limit=2)
    walled = tmp_path / "door.py"
    walled.write_text(GAMES["door"].source.read_text().replace("@kD.*", "@k#.*"))
    with pytest.raises(ArcbenchError, match="door: level 1 cannot be won"):
        solver.solve(walled)


@pytest.mark.parametrize("name", ["hall", "hallway"])
def test_a_new_game_gets_metadata_that_loads(tmp_path, name):
    source = tmp_path / name / "v1" / f"{name}.py"
    source.parent.mkdir(parents=True)
    source.write_text(GAMES["door"].source.read_text())
    assert "is not a game's source file" in arcbench(tmp_path, "games", "solve", str(source.parent), code=1)
    assert f"must define the class {name.title()}" in arcbench(tmp_path, "games", "solve", str(source), code=1)
    source.write_text(source.read_text().replace("class Door", f"class {name.title()}"))
    lamp = shutil.copy(GAMES["lamp"].source, tmp_path)
    said = arcbench(tmp_path, "games", "solve", str(source), lamp)
    assert "baselines [8, 12, 12, 18]" in said and "baselines [4, 4, 4, 6]" in said
    assert find_games(tmp_path)[name].baselines == (8, 12, 12, 18)
