"""Replays and queries, for a study of 250 episodes of 500 actions and for one episode of long animations."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq
from playwright.sync_api import sync_playwright

from arcbench.offline.scripted import Wanderer
from arcbench.offline.server import StandIn
from arcbench.viewer import link, write_replays
from figures import Figure
from kit import play, run, served, table, write_params
from scale import MOVES, filled
from timing import fastest, real_games, timed


def measure() -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        filled(folder := Path(name), 250, 500)
        run(folder, "arcbench", "tables")
        yield from replays(folder)
        yield from commands(folder)
    if games := real_games():
        yield from long_animations(games)


def replays(folder: Path) -> Iterator[Figure]:
    rows, reports = table(folder, "episodes"), folder / "reports"

    def write(episodes: list[dict[str, str]]) -> float:
        started = time.perf_counter()
        write_replays(folder / "results", reports, episodes)
        return time.perf_counter() - started

    def written() -> set[int]:
        return {path.stat().st_ino for path in (reports / "replays").iterdir()}

    started = time.perf_counter()
    for log in folder.glob("results/episodes/**/*.parquet"):
        pq.read_table(log, use_threads=False)
    floor = time.perf_counter() - started
    yield Figure("write 249 replays of 500 actions", f"{write(rows[:-1]):.1f} s", f"{floor:.1f} s to read the logs")
    before, seconds = written(), write(rows)
    anew = len(written() - before)
    yield Figure("add the 250th", f"{seconds:.2f} s, {anew} written", target="1 written", met=anew == 1)

    page = (reports / "replay.html").stat().st_size
    each = (reports / "replays" / f"{rows[0]['key']}.js").stat().st_size
    seconds = ready(f"{reports.as_uri()}/{link(rows[0]['key'], rows[1]['key'], 400)}", sides=2)
    yield Figure(
        "the viewer opens two of 250 episodes at a step",
        f"{seconds:.2f} s; page {page / 1e3:.0f} KB, each replay {each / 1e3:.0f} KB",
        target="1 s, 5 MB",
        met=seconds <= 1 and page <= 5e6,
    )


def commands(folder: Path) -> Iterator[Figure]:
    key = table(folder, "episodes")[0]["key"]
    floor = f"{fastest(folder, 'python', '-c', 'import duckdb, pyarrow.parquet'):.2f} s to import DuckDB and Arrow"
    for work, arguments in (
        ("`arcbench show`, 500 actions", ["show", key]),
        ("`arcbench show --gif`, 500 actions", ["show", key, "--gif", "x.gif"]),
        ("`arcbench sql` on a table", ["sql", "FROM scores"]),
        (
            "`arcbench sql` on all calls of 250 episodes",
            ["sql", "SELECT step, avg(output_tokens) FROM calls GROUP BY 1"],
        ),
    ):
        yield Figure(work, f"{fastest(folder, 'arcbench', *arguments):.2f} s", floor)


def long_animations(games: Path) -> Iterator[Figure]:
    with TemporaryDirectory() as name, StandIn(Wanderer(["ACTION5", "ACTION6 20 58", "ACTION6 22 29"])) as server:
        harnesses = {"h": MOVES | {"game_budget": 500, "frames": 1}}
        write_params(folder := Path(name), served(server), harnesses=harnesses, games={"dir": games})
        log = play(folder, "h", "sb26")
        frames = sum(filter(None, pq.read_table(log, columns=["frame_count"])[0].to_pylist()))
        cost = timed(folder, "arcbench", "show", log, "--html", "x.html")
        size, seconds = (folder / "x.html").stat().st_size, ready(f"{folder.as_uri()}/x.html#step=400", sides=1)
    yield Figure(
        f"`arcbench show --html`, sb26, {frames:,} frames",
        f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB; the {size / 1e3:.0f} KB page opens in {seconds:.2f} s",
        f"{frames * 4096 / 1e6:.0f} MB of frames",
    )


def ready(address: str, sides: int) -> float:
    """Seconds from navigation until the boards are drawn."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        drawn = f"() => document.querySelectorAll('[data-settled]').length === {sides} && performance.now()"
        return page.wait_for_function(drawn).json_value() / 1000
