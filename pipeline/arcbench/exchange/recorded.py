"""A project as its results describe it, so that it can be audited with no games and by a later release."""

import csv
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from arcbench.analysis.manifest import code_hash
from arcbench.config.plan import Name, Planned
from arcbench.core.errors import ArcbenchError
from arcbench.environments.arc.catalog import GameInfo
from arcbench.exchange.findings import Unreadable
from arcbench.exchange.formats.text import MAX_RECORDING, document, opened
from arcbench.store.listings import check_labels, read_listings
from arcbench.store.log import read_header
from arcbench.store.project import Project


class RecordedGame(msgspec.Struct):
    version: str
    source_sha256: str
    baselines: tuple[int, ...]
    baseline_source: str


class RecordedHarness(msgspec.Struct):
    settings: dict[str, Any]
    code: dict[str, str] = {}


class Manifest(msgspec.Struct):
    arcbench: str
    code_hash: str
    genai_prices: str
    params: dict[str, Any]
    games: dict[str, RecordedGame]
    harnesses: dict[str, RecordedHarness] = {}
    not_played: list[str] = []


def read_csv(path: Path) -> list[dict[str, str]]:
    try:
        with opened(path, MAX_RECORDING) as file:
            return list(csv.DictReader(file, restval=""))
    except csv.Error as error:
        raise Unreadable(f"{path} is not a table ({error}).") from None


class Recorded(Project):
    """Only reads."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.params = self.plan.params
        self.tables = self.results / "tables"
        path = self.tables / "manifest.json"
        self.manifest = document(path, Manifest) if path.exists() else None
        self.listings = read_listings(self)
        for label, harness in self.manifest.harnesses.items() if self.manifest else ():
            if label in self.plan.harnesses:
                self.plan.harnesses[label].recorded_code = harness.code
        if self.manifest and not self.params_changed:
            self.plan.benchmark.games = self._recorded_games(self.manifest)

    @property
    def same_code(self) -> bool:
        return self.manifest is not None and self.manifest.code_hash == code_hash()

    @cached_property
    def params_changed(self) -> bool:
        """Where the games lie and how much may be spent change no result."""
        now, then = self.params.model_dump(mode="json", exclude_defaults=True), self.manifest
        if then is None:
            return False
        if any(now.get(name) != then.params.get(name) for name in {*now, *then.params} - {"games", "limits"}):
            return True
        # An `instructions_file` and the user's code are part of it.
        specs = {label: self.plan.harnesses[label].spec for label in then.harnesses if label in self.params.harnesses}
        return any(
            (spec.settings.get("instructions"), spec.code)
            != (then.harnesses[label].settings.get("instructions"), then.harnesses[label].code)
            for label, spec in specs.items()
        )

    @cached_property
    def listed(self) -> dict[Name, str]:
        """The key of each row of episodes.csv. A garbled row is left for the comparison of the tables to name."""
        path, keys = self.tables / "episodes.csv", {}
        for row in read_csv(path) if path.exists() else ():
            with suppress(KeyError, ValueError, ArcbenchError):
                name = Name(row["model"], row["effort"], row["harness"], row["game"], int(row["repeat"]))
                check_labels(*name[:4], row["key"])
                keys[name] = row["key"]
        return keys

    def planned(self, name: Name) -> Planned:
        return super().episode(name)

    def episode(self, name: Name) -> Planned:
        """The planned one or, if this release gives those settings another key, the one that was played."""
        planned, key = self.planned(name), self.listed.get(name)
        if key is None or key == planned.key or (self.root / planned.path).exists():
            return planned
        with suppress(ArcbenchError):
            spec = read_header(self.root / name.path(key)).spec
            game = spec.game.__replace__(baselines=planned.spec.game.baselines)
            return planned._replace(key=key, spec=spec.__replace__(game=game))
        return planned._replace(key=key)

    def _recorded_games(self, manifest: Manifest) -> dict[str, GameInfo]:
        outside = {listing.name for listing in self.listings}
        planned = {name.game for name in self.listed if name not in outside}
        planned |= {Path(path).parent.name for path in manifest.not_played}
        elsewhere = {name.game for name in outside} - planned
        check_labels(*manifest.games)
        return {
            name: GameInfo(id=name, title=name, source=Path(), class_name="", **msgspec.structs.asdict(game))
            for name, game in manifest.games.items()
            if name not in elsewhere
        }
