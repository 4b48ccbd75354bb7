"""The tables and their manifest, arranged as the report reads them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from arcbench.analysis.contrasts import BUDGETS, Change
from arcbench.config.plan import Name
from arcbench.core.errors import ArcbenchError
from arcbench.environments.arc.catalog import public_games
from arcbench.report.document import Swatch
from arcbench.report.figures import Row, read_table

NAME = ("model", "effort", "harness", "game", "repeat")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
LADDER = ("vista-1", "vista-2", "vista-3", "vista-4", "vista-5", "vista")
SERIES = 8  # colours that can be told apart


def grouped(rows: Iterable[Row], *columns: str) -> dict[tuple[str, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return groups


def indexed(rows: Iterable[Row], *columns: str) -> dict[tuple[str, ...], Row]:
    return {key: group[0] for key, group in grouped(rows, *columns).items()}


def changes(comparison: Row) -> dict[str, Change]:
    return dict(json.loads(comparison["changes"] or "{}"))


class Tables:
    def __init__(self, folder: Path, results: Path) -> None:
        self.results = results
        try:
            self.manifest: dict[str, Any] = json.loads((folder / "manifest.json").read_bytes())
            self.episodes = read_table(folder, "episodes")
            self.levels = grouped(read_table(folder, "levels"), *NAME)
            self.by_study = {
                name: grouped(read_table(folder, name), "study", "model")
                for name in ("scores", "costs", "comparisons", "effects", "games", "members", "caveats")
            }
        except FileNotFoundError as error:
            raise ArcbenchError(f"{error.filename} is not there. Run `snakemake` to make the tables.") from None
        self.published = read_table(folder, "published") if (folder / "published.csv").exists() else []
        self.by_name = indexed(self.episodes, *NAME)
        self.by_key = indexed(self.episodes, "key")
        self.params: dict[str, Any] = self.manifest["params"]
        # The model, effort and harness of each episode that lacked a sandbox.
        self.not_played = {Path(path).parts[-5:-2] for path in self.manifest["not_played"]}

    def log_of(self, episode: Row) -> Path:
        name = Name(episode["model"], episode["effort"], episode["harness"], episode["game"])
        return self.results.parent / name.path(episode["key"])

    @cached_property
    def panels(self) -> list["Panel"]:
        panels = []
        for study in self.manifest["studies"]:
            found = [model for each, model in self.by_study["scores"] if each == study]
            models = dict.fromkeys([*self.params.get("studies", {}).get(study, {}).get("models", ()), *found])
            panels += [Panel(self, study, model, alone=len(models) == 1) for model in models]
        return panels


class Panel:
    """One model's part of one study. Harnesses are only ever compared within a panel."""

    def __init__(self, tables: Tables, study: str, model: str, alone: bool) -> None:
        self.tables, self.study, self.model = tables, study, model
        self.title = study if alone else f"{study}: {model}"
        self.id = study if alone else f"{study}~{model}"
        rows = {name: groups[study, model] for name, groups in tables.by_study.items()}
        self.scores = indexed(rows["scores"], "effort", "harness")
        self.costs = indexed(rows["costs"], "effort", "harness")
        self.comparisons = indexed(rows["comparisons"], "effort", "harness")
        self.effects = rows["effects"]
        self.caveats = grouped(rows["caveats"], "effort", "harness")
        self.game_scores = indexed(rows["games"], "effort", "harness", "game")
        self.members = grouped((row for row in rows["members"] if row["key"]), "effort", "harness", "game")
        self.games = sorted({row["game"] for row in rows["games"]})
        self.offline = any(row.flag("offline") for row in rows["scores"])
        self.origins = {row["harness"]: row["origin"] for row in rows["scores"]}
        self.params: dict[str, Any] = tables.params["studies"][study] if "played" in self.origins.values() else {}
        self.played: list[str] = self.params.get("harnesses", [])  # the harnesses that arcbench itself plays
        self.model_params: dict[str, Any] = tables.params.get("models", {}).get(model, {})
        efforts = dict.fromkeys(row["effort"] for row in rows["scores"])
        self.efforts = sorted(efforts, key=lambda effort: EFFORTS.index(effort) if effort in EFFORTS else -1)
        found = [row["baseline"] for row in rows["comparisons"]] + [row["harness"] for row in rows["scores"]]
        self.harnesses = list(dict.fromkeys(self.played + found))
        self.baseline = self.harnesses[0]

    @property
    def cells(self) -> list[tuple[str, str]]:
        return [(effort, each) for each in self.harnesses for effort in self.efforts if (effort, each) in self.scores]

    @property
    def complete(self) -> list[tuple[str, str]]:
        return [cell for cell in self.cells if self.scores[cell]["rhae"]]

    def lacks_sandbox(self, effort: str, *harnesses: str) -> bool:
        return any((self.model, effort, harness) in self.tables.not_played for harness in harnesses)

    @cached_property
    def described(self) -> dict[str, dict[str, Any]]:
        """The preset and settings of each harness that arcbench plays."""
        return {harness: self.tables.manifest["harnesses"][harness] for harness in self.played}

    @cached_property
    def rungs(self) -> list[str]:
        """The study's part of the VISTA ladder, from the bottom."""
        rungs = [name for name in LADDER if name in self.played]
        return rungs if len(rungs) > 1 else []

    @cached_property
    def challenger(self) -> str:
        """Fixed by params.yaml, never by the results: the second harness, or the top of a ladder."""
        others = [name for name in self.rungs[::-1] + self.harnesses if name != self.baseline]
        return others[0] if others else self.baseline

    @cached_property
    def effort(self) -> str:
        """The highest at which both sides of the headline are complete."""
        complete = set(self.complete)
        whole = [each for each in self.efforts if {(each, self.baseline), (each, self.challenger)} <= complete]
        return (whole or [each for each in self.efforts if (each, self.baseline) in self.scores])[-1]

    @cached_property
    def public(self) -> int:
        """How many of the games are ARC's public ones, in the pinned version."""
        pinned = {name: game.source_sha256 for name, game in public_games().items()}
        ours = self.tables.manifest["games"]
        return sum(
            name in pinned and ours.get(name, {}).get("source_sha256", "") in (pinned[name], "") for name in self.games
        )

    @cached_property
    def baseline_sources(self) -> list[str]:
        games = self.tables.manifest["games"]
        return sorted({games[name]["baseline_source"] for name in self.games if name in games})

    @cached_property
    def budgets_differ(self) -> bool:
        """Between two harnesses, or from the official one in a way that shows in a score."""
        return any(changes(row).keys() & BUDGETS for row in self.comparisons.values()) or any(
            row["rhae"] != row["rhae_at_official_budget"] for row in self.scores.values()
        )

    @cached_property
    def slots(self) -> dict[str, int]:
        """Each harness's number for colour and shape: 0 for the baseline, and the same in all studies if they last."""
        everywhere = list(dict.fromkeys(name for panel in self.tables.panels for name in panel.harnesses[1:]))
        others = everywhere if len(everywhere) < SERIES else self.harnesses[1:]
        return {name: at for at, name in enumerate(others, start=1)} | {self.baseline: 0}

    def series(self, harness: str) -> int:
        """Its colour. Grey is the baseline's alone."""
        slot = self.slots[harness]
        return slot and 1 + (slot - 1) % (SERIES - 1)

    def swatch(self, harness: str) -> Swatch:
        return Swatch(harness, self.series(harness))

    def episodes(self, effort: str, harness: str, game: str) -> Iterator[Row]:
        return (self.tables.by_name[tuple(row[name] for name in NAME)] for row in self.members[effort, harness, game])

    def first_episode(self, effort: str, harness: str, game: str) -> Row | None:
        return next(self.episodes(effort, harness, game), None)

    def anchor(self, effort: str, harness: str) -> str:
        return f"episodes~{self.id}~{effort}~{harness}"
