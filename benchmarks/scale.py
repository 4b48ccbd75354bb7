"""The pipeline: the default run, nothing to do, very many logs, and many episodes waiting at once."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from arcbench.config.scaffold import create_project
from arcbench.core import files
from arcbench.offline.scripted import Pure, Wanderer
from arcbench.offline.server import StandIn
from figures import Figure
from kit import new_project, play, run, served, study, table, write_params
from timing import fastest, timed

MOVES = {"preset": "official", "level_budget": None}


def measure() -> Iterator[Figure]:
    yield default_run()
    yield from nothing_to_do()
    yield from many_logs()
    yield waiting()


def default_run() -> Figure:
    with TemporaryDirectory() as name:
        create_project(Path(name))
        seconds = timed(Path(name), "snakemake", "--cores", 2).seconds
        work = f"the default study, {len(table(name, 'episodes'))} episodes, to the report"
    return Figure(work, f"{seconds:.0f} s", target="120 s", met=seconds <= 120)


def filled(folder: Path, episodes: int, actions: int) -> None:
    """A project whose episodes are all copies of one real log, since playing them would take hours."""
    harnesses = {"h": MOVES | {"game_budget": actions}}
    with TemporaryDirectory() as name, StandIn(Wanderer(["ACTION1", "ACTION2", "ACTION3"])) as server:
        write_params(name, served(server), harnesses=harnesses)
        log = play(name, "h", "door")
        studies = {"s": study(["h"], ["all"], efforts=["none", "low", "medium", "high", "max"], repeats=episodes // 25)}
        project, sha256 = new_project(folder, harnesses=harnesses, studies=studies), files.sha256(log)
        for episode in project.studies["s"]:
            for copy in (folder / episode.path, project.store.root / "logs" / f"{episode.key}.{sha256}.parquet"):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(log, copy)


def nothing_to_do() -> Iterator[Figure]:
    seconds = {}
    for episodes in (25, 2500):
        with TemporaryDirectory() as name:
            filled(folder := Path(name), episodes, 10)
            run(folder, "dvc", "repro")
            seconds[episodes] = [
                fastest(folder, *command.split()) for command in ("snakemake -c2", "dvc repro", "arcbench plan")
            ]
    small, large = seconds.values()
    for command, few, many in zip(("snakemake", "dvc repro", "arcbench plan"), small, large, strict=True):
        target = ("2 x", many <= 2 * few) if command == "snakemake" else ()
        yield Figure(
            f"`{command}` with nothing to do, 2,500 episodes",
            f"{many:.2f} s",
            f"{few:.2f} s at 25 ({many / few:.2f} x)",
            *target,
        )


def many_logs() -> Iterator[Figure]:
    for episodes in (1_000, 10_000):
        with TemporaryDirectory() as name:
            filled(Path(name), episodes, 500)
            cost = timed(Path(name), "arcbench", "tables")
            actions = sum(int(row["actions"]) for row in table(name, "episodes"))
        target = ("20 s, 1 GB", cost.seconds <= 20 and cost.megabytes <= 1000) if episodes == 10_000 else ()
        yield Figure(
            f"tables from {episodes:,} logs, {actions:,} actions",
            f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB",
            "",
            *target,
        )


def waiting(episodes: int = 64, actions: int = 90) -> Figure:
    """The rate from the last episode's first call to the first one's last."""
    calls: list[tuple[float, int]] = []

    def answer(prompt) -> str:
        answered = [turn.text for turn in prompt.turns if turn.role == "assistant"]
        number = int(answered[-1].split()[0]) + 1 if answered else 1
        calls.append((time.perf_counter(), number))
        return f"{number} ACTION{1 + number % 2}"

    with TemporaryDirectory() as name, StandIn(Pure(answer), latency=1) as server:
        harnesses, limits = {"h": MOVES | {"game_budget": actions}}, {"usd_per_episode": 1e6, "usd_total": 1e6}
        new_project(
            name,
            served(server),
            harnesses=harnesses,
            studies={"s": study(["h"], ["door"], repeats=episodes)},
            limits=limits,
        )
        run(name, "snakemake", "--cores", episodes, "episodes")
    start, end = max(at for at, number in calls if number == 1), min(at for at, number in calls if number == actions)
    share = sum(start < at <= end for at, _ in calls) / (end - start) / episodes
    beside = f"all started after {start - calls[0][0]:.0f} s; the server shares the cores"
    return Figure(
        f"{episodes} episodes waiting 1 s a call", f"{share:.0%} of the ideal rate", beside, "85%", share >= 0.85
    )
