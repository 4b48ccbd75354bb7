"""Audits of a table, of action lists and of a project, each beside the work that it cannot avoid."""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from arcbench.environments.arc.catalog import public_games
from figures import Figure
from kit import play, run, study, table, write_params
from timing import fastest, real_games, timed

WINS = Path(__file__).parents[2] / "shared" / "data" / "plays" / "openworld.jsonl"

# The games alone, timed from inside, so with no start-up and no imports.
ENGINE = """import json, runpy, sys, time
from pathlib import Path
from arcengine import ActionInput, GameAction
actions, plays = {each.value: each for each in GameAction}, list(map(json.loads, open(sys.argv[1])))
started = time.process_time()
for play in plays:
    name = play["game_id"][:4]
    game = runpy.run_path(str(next(Path(sys.argv[2]).glob(f"{name}/*/{name}.py"))))[name.capitalize()]()
    for action, *click in [[0], *play["actions"]]:
        game.perform_action(ActionInput(id=actions[action], data=dict(zip("xy", click))), raw=True)
print(time.process_time() - started)"""


def measure() -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        yield from tables(Path(name))
        yield from project(Path(name))
        if (games := real_games()) and WINS.exists():
            yield from wins(Path(name), games)


def tables(folder: Path) -> Iterator[Figure]:
    floor = fastest(folder, sys.executable, "-c", "import duckdb, numpy; duckdb.connect()")
    levels = [(game, *level) for game, pinned in public_games().items() for level in enumerate(pinned.baselines, 1)]
    for plays in (1, 100):
        rows = [f"{game},{level},{baseline + n},{n}" for n in range(plays) for game, level, baseline in levels]
        (folder / "table.csv").write_text("\n".join(["game,level,actions,run", *rows]))
        seconds = fastest(folder, "arcbench", "audit", "table.csv")
        yield Figure(f"audit a table of {len(rows):,} levels", f"{seconds:.2f} s", f"{floor:.2f} s to open DuckDB")


def project(folder: Path) -> Iterator[Figure]:
    studies = {"s": study(["official", "preserved", "vista"], ["all"], ["high"])}
    started = time.process_time()
    for episode in write_params(folder, studies=studies).studies["s"]:
        play(folder, episode.name.harness, episode.name.game, "high")
    playing = time.process_time() - started
    run(folder, "arcbench", "report")
    rows, cost = table(folder, "episodes"), timed(folder, "arcbench", "audit")
    yield Figure(
        f"audit a project of {len(rows)} episodes and {sum(int(row['calls']) for row in rows):,} calls",
        f"{cost.seconds:.1f} s, {cost.cpu:.1f} s of CPU",
        f"{playing:.1f} s of CPU to play them offline",
    )


def wins(folder: Path, games: Path) -> Iterator[Figure]:
    actions = sum(len(json.loads(line)["actions"]) for line in WINS.read_text().splitlines())
    floor = min(float(run(folder, sys.executable, "-c", ENGINE, WINS, games).stdout) for _ in range(3))
    cost = min(
        (timed(folder, "arcbench", "audit", WINS, "--games", games) for _ in range(3)), key=lambda each: each.cpu
    )
    yield Figure(
        f"audit 25 winning plays, {actions:,} actions",
        f"{cost.cpu:.1f} s of CPU ({cost.cpu / floor:.2f} times), {cost.seconds:.1f} s on {os.cpu_count()} cores",
        f"{floor:.1f} s of CPU in the engine alone",
        "at most 1.3 times",
        cost.cpu <= 1.3 * floor,
    )
