"""Find games in a folder laid out as the ARC toolkit does, without running any of them."""

import csv
import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from arcbench.core.errors import ArcbenchError

BUILTIN = Path(__file__).parent / "builtin"


class PublicGame(NamedTuple):
    version: str
    baselines: tuple[int, ...]
    source_sha256: str


@dataclass(frozen=True)
class GameInfo:
    id: str  # without the version
    version: str
    title: str
    baselines: tuple[int, ...]
    baseline_source: str
    source: Path
    source_sha256: str
    class_name: str

    @property
    def is_public(self) -> bool:
        """Whether this is one of the 25 public games, exactly as pinned."""
        return public_games().get(self.id) == (self.version, self.baselines, self.source_sha256)


class Metadata(msgspec.Struct):
    game_id: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_]+(-[A-Za-z0-9_.-]+)?$")]
    baseline_actions: Annotated[tuple[Annotated[int, msgspec.Meta(gt=0)], ...], msgspec.Meta(min_length=1)]
    title: str | None = None
    class_name: str | None = None
    baseline_source: str | None = None


@cache
def public_games() -> dict[str, PublicGame]:
    """The ARC Prize Foundation's public set, with the human baselines of 2026-04-14."""
    rows = csv.DictReader((Path(__file__).parent / "public.csv").read_text().splitlines())
    return {
        row["game"]: PublicGame(row["version"], tuple(map(int, row["baselines"].split())), row["source_sha256"])
        for row in rows
    }


def find_games(folder: Path | None = None) -> dict[str, GameInfo]:
    """The games by id. Of several versions of a public game, the pinned one is taken."""
    folder = folder or BUILTIN
    versions: dict[str, list[GameInfo]] = {}
    for path in sorted(folder.glob("*/*/metadata.json")):
        game = read_game(path)
        versions.setdefault(game.id, []).append(game)
    if not versions:
        raise ArcbenchError(
            f"There is no game in {folder}: arcbench looks for <game>/<version>/metadata.json. "
            f"`arcbench games download --dir {folder}` gets the public ones."
        )
    return {game: _only_version(found) for game, found in versions.items()}


def _only_version(found: list[GameInfo]) -> GameInfo:
    chosen = [game for game in found if game.is_public] or found
    if len(chosen) > 1:
        folders = " and ".join(str(game.source.parent) for game in chosen)
        raise ArcbenchError(f"{found[0].id} is there in several versions ({folders}). Keep one.")
    return chosen[0]


def read_game(path: Path) -> GameInfo:
    try:
        metadata = msgspec.convert(json.loads(path.read_bytes()), Metadata)
    except (ValueError, msgspec.ValidationError) as error:
        raise ArcbenchError(f"{path}: {error}") from error
    game, _, version = metadata.game_id.partition("-")
    class_name = metadata.class_name or game[0].upper() + game[1:4]
    sources = [path.with_name(f"{name}.py") for name in (class_name.lower(), class_name)]
    source = next((source for source in sources if source.is_file()), None)
    if source is None:
        fix = "" if metadata.class_name or len(game) <= 4 else " An id of more than four characters needs `class_name`."
        raise ArcbenchError(f"{sources[0]} is missing: it is the source of the game that {path.name} describes.{fix}")
    pinned = public_games().get(game)
    human = pinned is not None and pinned.baselines == metadata.baseline_actions
    return GameInfo(
        id=game.lower(),
        version=version or path.parent.name,
        title=metadata.title or game,
        baselines=metadata.baseline_actions,
        baseline_source="human" if human else metadata.baseline_source or "metadata.json, not the pinned human ones",
        source=source,
        source_sha256=hashlib.sha256(source.read_bytes()).hexdigest(),
        class_name=class_name,
    )
