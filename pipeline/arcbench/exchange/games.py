"""The games that an audit may replay on. A game is a program, so one that came with the audited files is not run."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

from arcbench.core.cores import usable_cores
from arcbench.core.errors import ArcbenchError
from arcbench.environments.arc.catalog import BUILTIN, GameInfo, find_games, read_game

HOW_TO_GET = "`arcbench games download` gets the public games, and --games DIR names a folder whose games may be run"


def available(named: Path | None, audited: Sequence[Path], project: Path) -> list[GameInfo]:
    """`named` is the reviewer's own choice, and is trusted. So are the pinned public games, wherever they lie."""
    games = [*(find_games(named).values() if named else ()), *find_games(BUILTIN).values()]
    roots = [path.resolve() for path in audited]
    for folder in _usual_folders(project):
        for path in sorted(folder.glob("*/*/metadata.json")):
            with suppress(ArcbenchError, OSError):
                game = read_game(path)
                if game.is_public or not any(game.source.resolve().is_relative_to(root) for root in roots):
                    games.append(game)
    return games


def _usual_folders(project: Path) -> Iterator[Path]:
    if (project / "params.yaml").is_file():
        from arcbench.config.source import Source

        with suppress(ArcbenchError):
            if folder := Source(project / "params.yaml").params.games.dir:
                yield project / Path(folder).expanduser()
    yield project / "environment_files"


def spread[J, R](work: Callable[[J], R], jobs: Sequence[J], cost: Callable[[J], int], cores: int | None) -> list[R]:
    """Over the cores, the longest first. `cost` is in actions, roughly: a few are not worth a process."""
    workers = min(cores or usable_cores(), len(jobs), sum(map(cost, jobs)) // 300)
    if workers < 2:
        return [work(job) for job in jobs]
    with ProcessPoolExecutor(workers) as pool:
        order = sorted(range(len(jobs)), key=lambda at: -cost(jobs[at]))
        results = dict(zip(order, pool.map(work, [jobs[at] for at in order]), strict=True))
    return [results[at] for at in range(len(jobs))]
