"""Games whose code fails or leaves, and games whose baselines do not fit them."""

import json
import shutil
import subprocess
import sys

import pytest

from arcbench.core.game import Action
from arcbench.environments.arc.catalog import BUILTIN, find_games
from arcbench.environments.arc.engine import EngineGame, levels_of, load_class
from arcbench.environments.arc.failure import GameFailed
from kit import run, study, write_params

SOURCE = """import os, sys
from arcengine import ARCBaseGame, Camera, Level
{load}
class Hall(ARCBaseGame):
    def __init__(self):
        {start}
        super().__init__("hall", [Level(sprites=[]), Level(sprites=[])], Camera(), available_actions=[1])

    def step(self):
        if self.action.id.value:
            {step}
        else:
            {reset}
        self.complete_action()
"""
LINES = {"load": 3, "start": 6, "step": 11, "reset": 13}


def hall(folder, baselines=(2, 2), **code):
    """A project whose one game has two levels, and runs this code at these moments."""
    (game := folder / "games/hall/v1").mkdir(parents=True)
    (game / "hall.py").write_text(SOURCE.format_map(dict.fromkeys(LINES, "pass") | code))
    (game / "metadata.json").write_text(json.dumps({"game_id": "hall-v1", "baseline_actions": baselines}))
    write_params(folder, games={"dir": "games"}, studies={"s": study(games=["hall"])})
    return find_games(folder / "games")["hall"]


def play(folder):
    return run(folder, "arcbench", "play", "--model=m", "--effort=low", "--harness=official", "--game=hall", ok=False)


@pytest.mark.parametrize("moment", LINES)
@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("sys.exit(0)", "exited with 0"),
        ("os._exit(3)", "exited with 3"),
        ("raise GeneratorExit", "raised GeneratorExit"),
        ("raise BrokenPipeError", "raised BrokenPipeError"),
        ("1 / 0", "raised ZeroDivisionError"),
    ],
)
def test_whatever_a_game_does_is_one_error_with_its_line(tmp_path, moment, code, said):
    game = EngineGame(hall(tmp_path, **{moment: code}))
    with pytest.raises(GameFailed, match=rf"{said}.*hall\.py, line {LINES[moment]}\)"):
        game.reset()
        game.step(Action(1))


def test_a_game_that_exits_fails_the_play_and_leaves_no_log(tmp_path):
    hall(tmp_path, step="sys.exit(0)")
    output = play(tmp_path).output
    assert "exited with 0 at step 1" in output and "Traceback" not in output
    assert not list(tmp_path.rglob("*.parquet"))


def test_a_game_that_exits_gives_an_audit_no_score(tmp_path):
    hall(tmp_path, step="sys.exit(0)")
    listed = {"game_id": "hall", "actions": [1], "published_levels": 1, "published_level_actions": [1]}
    (tmp_path / "l.json").write_text(json.dumps(listed))
    done = run(tmp_path, "arcbench", "audit", "l.json", "--games", "games", "--json", ok=False)
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["rhae"], verdict["scores"][0]["rhae"]) == (3, None, None)
    assert "exited with 0" in verdict["findings"][0]["text"]


def test_a_game_that_exits_fails_the_mcp_server(tmp_path):
    hall(tmp_path, step="sys.exit(0)")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "play", "arguments": {"action": "ACTION1"}}},
    ]
    command, pipe = [sys.executable, "-m", "arcbench", "serve-mcp", "--game", "hall"], subprocess.PIPE
    with subprocess.Popen(command, cwd=tmp_path, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline()) if "id" in message else None
        errors = server.communicate(timeout=60)[1]
    assert answer["result"]["isError"]
    assert server.returncode == 1
    assert "exited with 0 at step 1" in errors.splitlines()[-1]
    assert not (tmp_path / "results/external.jsonl").exists()


def test_baselines_that_do_not_fit_are_named_before_any_play(tmp_path):
    hall(tmp_path, baselines=[4, 4, 4])
    listed = run(tmp_path, "arcbench", "games", "list").stdout
    assert listed.splitlines()[1].split()[:3] == ["hall", "v1", "2"]
    for output in (listed, run(tmp_path, "arcbench", "plan", ok=False).output, play(tmp_path).output):
        assert "hall has 2 levels" in output and "lists 3 baselines" in output


def test_a_game_that_does_not_start_is_listed_and_planned_with_a_warning(tmp_path):
    hall(tmp_path, load="import not_installed")
    shutil.copytree(BUILTIN / "lamp", tmp_path / "games/lamp")
    listed = run(tmp_path, "arcbench", "games", "list").stdout
    assert [line.split()[2] for line in listed.splitlines()[1:3]] == ["?", "4"]
    for output in (listed, run(tmp_path, "arcbench", "plan").output):
        assert "Warning: the game's own code raised ModuleNotFoundError" in output


def test_the_pinned_games_are_counted_without_being_run(real_games):
    load_class.cache_clear()
    assert sum(map(levels_of, find_games(real_games).values())) == 183
    assert load_class.cache_info().misses == 0
