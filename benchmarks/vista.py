"""Pictures, and the memory and cache use of long `vista` episodes. Set ARC_GAMES to add the public game sb26."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import timeit
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from arcbench.config.plan import Name
from arcbench.core.events import Mark, Reply, Step
from arcbench.core.game import Grid
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.drawing import Drawn, Flat, Scene
from arcbench.environments.arc.engine import EngineGame
from arcbench.offline.responder import Answer, Call, Prompt
from arcbench.offline.scripted import Pure, fingerprint
from arcbench.offline.server import StandIn
from arcbench.store.log import read_events
from arcbench.store.project import Project
from figures import Figure

ACTIONS = 2000
TURN = re.compile(r'^\{"turn":(\d+)', re.MULTILINE)
MODELS = {"openai-responses": "gpt-5.6-sol", "anthropic-messages": "claude-opus-5", "openai-chat": "GLM-5.3-Flash"}
# The clicks (x,y) of each level, after which ACTION5 wins it. From quome-cloud/openworld, Apache-2.0.
SB26 = (
    "35,58 22,29 20,58 28,29 42,58 34,29 28,58 40,29",
    "31,58 22,22 17,58 27,22 10,58 22,36 45,58 27,36 24,58 33,36 52,58 39,36 38,58 40,22",
    "52,58 19,23 17,58 19,35 24,58 25,35 31,58 31,23 45,58 37,35 38,58 43,35 10,58 43,23",
    "10,58 19,22 31,58 25,22 51,57 31,22 24,58 37,22 38,58 43,22 45,58 31,36 17,58 37,36",
    "13,58 19,22 47,57 25,22 54,57 31,22 34,58 37,22 6,58 43,22 41,58 25,36 20,58 31,36 27,58 37,36",
    "51,57 12,22 58,57 18,22 44,57 24,22 3,58 18,36 24,58 24,36 17,58 44,36 38,58 50,36 10,58 44,22 31,58 50,22",
    "6,58 25,16 13,58 31,16 47,57 37,16 41,58 25,29 34,58 31,29 20,58 37,29 27,58 25,42 54,57 37,42",
    "27,58 22,26 13,58 28,26 20,58 34,26 54,57 40,26 34,58 22,40 41,58 28,40 6,58 34,40 47,57 40,40",
)
# A child's peak starts from its parent's, so a small process stands between.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024), used.ru_utime + used.ru_stime)"""


def measure() -> Iterator[Figure]:
    grid = EngineGame(find_games(None)["span"]).reset().frames[-1]
    for kind, scale in ((Flat, 2), (Flat, 8), (Flat, 16), (Scene, 8)):
        view = kind(scale)
        took, floor = milliseconds(partial(send, view, grid)), milliseconds(partial(zlib.compress, view.draw(grid), 1))
        target = ("2 ms or less", took <= 2) if (kind, scale) == (Flat, 8) else ()
        work = f"Draw, hash and encode a {'frame' if kind is Flat else '3D scene'} at scale {scale}"
        yield Figure(work, f"{took:.2f} ms", f"zlib alone on its pixels: {floor:.2f} ms", *target)
    keys = [{"action": f"ACTION{number}"} for number in (1, 3, 2, 4)]
    yield from episode("openai-responses", "door", keys * 5)
    for api in MODELS:
        yield from episode(api, "door", keys * (ACTIONS // 4))
    if folder := os.environ.get("ARC_GAMES"):
        yield from episode("openai-responses", "sb26", long_sb26(), games={"dir": str(Path(folder).resolve())})


def send(view: Drawn, grid: Grid) -> str:
    return view.show(grid).base64


def milliseconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=20, repeat=5)) * 1000 / 20


def long_sb26() -> list[dict[str, Any]]:
    """Wins, after checking a wrong answer to the last level over and over."""
    levels = [
        [{"action": "ACTION6", "x": 8 * x, "y": 8 * y} for x, y in (map(int, at.split(",")) for at in level.split())]
        for level in SB26
    ]
    check, reset = {"action": "ACTION5"}, {"action": "RESET"}
    win = [move for clicks in levels for move in (*clicks, check)]
    last = len(levels[-1]) + 1
    wrong = [*levels[-1][:-2], check, check, check, reset] * ACTIONS
    return [*win[:-last], *wrong[: ACTIONS - len(win) - 1], reset, *win[-last:]]


def episode(api: str, game: str, moves: Sequence[dict[str, Any]], **sections: Any) -> Iterator[Figure]:
    def answer(prompt: Prompt) -> Answer:
        if "Call save_compact_checkpoint" in prompt.turns[-1].text:
            call = Call("save_compact_checkpoint", {"guide": "A rule. " * 500, "working_memory": "A plan. " * 200})
        else:
            texts = (turn.text for turn in reversed(prompt.turns))
            call = Call("play", moves[int(next(filter(None, map(TURN.search, texts)))[1])])
        return Answer("I expect a change.", f"{fingerprint(prompt)}: " + "I weigh what I have seen. " * 20, [call])

    with StandIn(Pure(answer)) as server, tempfile.TemporaryDirectory() as folder:
        model = {"api": api, "model": MODELS[api], "base_url": f"{server.url}/v1", "free": True}
        harness = {"preset": "vista", "game_budget": len(moves), "voluntary_reset": True, "retry_state": False}
        params = {"models": {"m": model}, "harnesses": {"v": harness}} | sections
        Path(folder, "params.yaml").write_text(json.dumps(params))
        planned = Project(Path(folder)).episode(Name("m", "low", "v", game))
        job = ["-m", "arcbench", "play", "--model=m", "--effort=low", "--harness=v", f"--game={game}"]
        command = [sys.executable, "-c", PEAK, sys.executable, *job, f"--key={planned.key}"]
        megabytes, seconds = map(float, subprocess.check_output(command, cwd=folder).split())
        events = list(read_events(Path(folder, planned.path)))
    frames = [event.frame_count for event in events if isinstance(event, Step)]
    assert len(frames) == len(moves) + 1
    work = f"`vista`, {len(moves):,} actions of {game} ({sum(frames):,} frames, up to {max(frames)} at once), {api}"
    yield Figure(work, f"{megabytes:.0f} MB at peak, {seconds:.1f} s of CPU", "", "under 200 MB", megabytes < 200)
    if len(moves) == ACTIONS and game == "door":
        usages = [usage for event in events if isinstance(event, Reply) for usage in event.usage or ()]
        share = sum(usage.cached_tokens for usage in usages) / sum(usage.input_tokens for usage in usages)
        work = f"Its input read from the stand-in's cache, with {sum(isinstance(e, Mark) for e in events)} hand-offs"
        yield Figure(work, f"{share:.1%}", "", "95% or more", share >= 0.95)
