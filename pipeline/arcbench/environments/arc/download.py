"""Get the public games through ARC's toolkit, and keep only those that match their pins."""

import json
import logging
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.environments.arc.catalog import public_games, read_game


class Download(NamedTuple):
    game: str
    problem: str | None
    news: str | None = None  # how ARC's current game differs from the pinned one


def download(folder: Path) -> Iterator[Download]:
    """Games that are already right are not fetched."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".download") as staging:
        arcade = None
        for game, pinned in public_games().items():
            target, fetched = (root / game / pinned.version for root in (folder, Path(staging)))
            if target.exists():
                problem = mismatch(game, target)
                yield Download(game, problem and f"{problem}; move {target} away to fetch it again")
                continue
            arcade = arcade or open_arcade(staging)
            arcade.make(f"{game}-{pinned.version}", scorecard_id="download")
            news = pin_metadata(game, fetched) if (fetched / "metadata.json").exists() else None
            was_sent = any(fetched.glob("*.py"))
            problem = mismatch(game, fetched) if was_sent else f"ARC's server did not send version {pinned.version}"
            if problem is None:
                target.parent.mkdir(exist_ok=True)
                shutil.move(fetched, target)
            yield Download(game, problem, news)


def pin_metadata(game: str, folder: Path) -> str | None:
    """The toolkit saves the newest version's metadata beside whichever source it was asked for. Says what was new."""
    path, pinned = folder / "metadata.json", public_games()[game]
    served = json.loads(path.read_bytes())
    ours = {"game_id": f"{game}-{pinned.version}", "baseline_actions": list(pinned.baselines)}
    news = None
    if served.get("game_id") != ours["game_id"]:
        news, served = f"ARC now serves {served.get('game_id')}", {}
        for source in list(folder.glob("*.py")):  # it was named after the newest version's class
            source.rename(folder / f"{game}.py")
    elif served["baseline_actions"] not in ([], ours["baseline_actions"]):
        news = f"ARC now gives it the baselines {served['baseline_actions']}"
    served.pop("local_dir", None)  # the staging folder
    files.write(path, json.dumps(served | ours, indent=2))
    return news


def mismatch(game: str, folder: Path) -> str | None:
    try:
        found, pinned = read_game(folder / "metadata.json"), public_games()[game]
    except (ArcbenchError, OSError) as error:
        return str(error)
    if found.source_sha256 != pinned.source_sha256:
        return "its source is not the pinned one"
    if found.baselines != pinned.baselines:
        return f"its baselines are {list(found.baselines)}, not the pinned {list(pinned.baselines)}"
    return None if found.version == pinned.version else f"its version is {found.version}, not {pinned.version}"


def open_arcade(staging: str) -> Any:
    from arc_agi import Arcade  # reads a .env file, which may hold the key

    if not os.environ.get("ARC_API_KEY"):
        raise ArcbenchError(
            "Set ARC_API_KEY to your key from arcprize.org: without one, ARC serves only 3 of the 25 games."
        )
    os.environ.pop("OPERATION_MODE", None)  # only the normal mode downloads
    logger = logging.getLogger("arc_agi")
    logger.addFilter(without_traceback)
    arcade: Any = Arcade(environments_dir=staging, recordings_dir=staging, logger=logger)
    arcade._create_wrapper = lambda *arguments, **options: None  # it would run each game before its hash is checked
    return arcade


def without_traceback(record: logging.LogRecord) -> bool:
    record.exc_info = None
    return True
