"""What the Snakefile needs to know: which logs are missing, and how to schedule them."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from arcbench import sandbox
from arcbench.analysis import TABLES as TABLE_NAMES
from arcbench.analysis.manifest import is_current, saved_manifest
from arcbench.analysis.selection import Selection, distinct, lacks_sandbox
from arcbench.config.plan import Name, Planned
from arcbench.core.errors import ArcbenchError, in_words
from arcbench.store.project import Project
from arcbench.store.results import Results

TABLES = [
    *(f"results/tables/{name}.csv" for name in TABLE_NAMES),
    "results/tables/manifest.json",
    "results/metrics.json",
]
PUBLISHED = "results/tables/published.csv"
REPORTS = ["reports/report.html", "reports/report.md"]
FIRST_PASS = ".snakemake/first-pass"


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (ArcbenchError, OSError) as error:
        sys.exit(f"Error: {in_words(error)}")


class Workflow:
    """Snakemake is asked only for logs that are missing, so finished ones cost it nothing and are never removed."""

    def __init__(self, snakemake: Any) -> None:
        self.project = Project()
        self.acts = snakemake.is_main_process and not snakemake.output_settings.dryrun
        with plain_errors():
            if snakemake.config:  # ignoring it could pay for another study than the one that was meant
                raise ArcbenchError("arcbench reads only params.yaml, so remove --config and --configfile.")
            self.selection, self.results = Selection(self.project), Results(self.project)
            if not self.selection.planned and not self.selection.external:
                raise ArcbenchError("params.yaml has no `studies:`, so there is nothing to run.")
            self.episodes = {episode.path: episode for episode in self.selection.possible}
            self.not_played: set[str] = set()
            first = [member.episode for member in self.selection.planned]
            try:
                self.missing = self._missing(first) if snakemake.is_main_process else []
            finally:
                if self.acts:
                    self._prepare(snakemake)

    def _prepare(self, snakemake: Any) -> None:
        self.project.plan.source.warn()
        if self.project.ledger.entries:
            self.project.ledger.add()
        (self.project.results / "episodes").mkdir(parents=True, exist_ok=True)
        Path(FIRST_PASS).unlink(missing_ok=True)
        for _, episode in self.selection.external:
            self.results.settle(episode)
        for model in self.project.plan.models.values():
            if model.params.concurrency and model.provider not in snakemake.global_resources:
                snakemake.register_resource(model.provider, model.params.concurrency)
        newly_unplayed = self.not_played.difference(saved_manifest(self.project).get("not_played", ()))
        # Removed at once, so old numbers go even if this run fails.
        if newly_unplayed or not is_current(self.project, self.results):
            for path in [*TABLES, PUBLISHED, *REPORTS]:
                Path(path).unlink(missing_ok=True)
            shutil.rmtree(self.project.reports / "charts", ignore_errors=True)

    def _missing(self, episodes: list[Planned]) -> list[str]:
        is_there = self.results.settle if self.acts else self.results.exists
        missing = [episode for episode in distinct(episodes) if not is_there(episode)]
        self.results.refuse_to_pay_again(missing)
        for harness in {episode.name.harness for episode in missing}:
            self.project.plan.harnesses[harness].load()
        unplayable = {episode.path for episode in missing if lacks_sandbox(self.project, episode)} - self.not_played
        if unplayable:
            print(f"Warning: {len(unplayable)} episode(s) are left out: {sandbox.why_unavailable()}", file=sys.stderr)
            self.not_played |= unplayable
        return [episode.path for episode in missing if episode.path not in self.not_played]

    def check_ready(self) -> None:
        """One message before the first job, in place of one from each."""
        with plain_errors():
            for model, harness in {
                (name.model, name.harness) for name in (self.episodes[path].name for path in self.missing)
            }:
                self.project.plan.check_ready(model, harness)

    def second_pass(self) -> list[str]:
        """The missing fallback runs; known only once the first pass is done."""
        with plain_errors():
            self.results = Results(self.project)
            played = [member for member in self.selection.may_fall_back if member.episode.path not in self.not_played]
            return self._missing(self.selection.fallbacks(played))

    def episode(self, wildcards: Any) -> Planned:
        name = Name(wildcards.model, wildcards.effort, wildcards.harness, wildcards.game)
        return self.episodes[name.path(wildcards.key)]

    def priority(self, wildcards: Any) -> int:
        """Game by game across all studies, so that a run cut short leaves complete pairs."""
        return self._priorities[self.episode(wildcards).path]

    @cached_property
    def _priorities(self) -> dict[str, int]:
        games = {game: at for at, game in enumerate(dict.fromkeys(each.name.game for each in self.episodes.values()))}
        order = sorted(self.episodes.values(), key=lambda episode: (episode.name.repeat, games[episode.name.game]))
        return {episode.path: len(order) - at for at, episode in enumerate(order)}

    @property
    def providers(self) -> dict[str, Callable[[Any], int]]:
        """A resource per provider, of which each episode takes one."""
        plan = self.project.plan

        def taken(provider: str) -> Callable[[Any], int]:
            return lambda wildcards: int(
                any(each.provider == provider for each in plan.models_of(wildcards.model, wildcards.harness).values())
            )

        return {model.provider: taken(model.provider) for model in plan.models.values()}
