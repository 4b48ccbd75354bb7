"""Which episodes the tables are about: those that params.yaml and results/external.jsonl list, never a glob."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from arcbench import sandbox
from arcbench.config.plan import Planned
from arcbench.core.errors import ArcbenchError
from arcbench.store.listings import check_listings, read_listings
from arcbench.store.project import Project


class Member(NamedTuple):
    study: str | None  # None for a fallback run, which counts only through the episode that it follows
    episode: Planned


class Selection:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.planned = [Member(study, episode) for study, episodes in project.studies.items() for episode in episodes]
        self.listings = listings = read_listings(project)
        self.external = [Member(each.study, Planned(each.name, each.spec, each.key)) for each in listings]
        try:
            check_listings(project, listings)
        except ArcbenchError as error:
            raise ArcbenchError(
                f"A run in results/external.jsonl no longer fits params.yaml. {error} Undo the change to params.yaml, "
                "or delete the run's lines and add it again."
            ) from None

    def games_of(self, study: str) -> set[str]:
        """The set that a cell's mean is over."""
        if study in self.project.studies:
            return set(self.project.plan.games_of(study))
        return {game for listing in self.listings if listing.study == study for game in listing.games}

    @cached_property
    def may_fall_back(self) -> list[Member]:
        studies = self.project.plan.params.studies
        return [member for member in self.planned if member.study and studies[member.study].fallback]

    @cached_property
    def possible(self) -> list[Planned]:
        """Every episode that a run could play."""
        return distinct([*(member.episode for member in self.planned), *map(self.fallback_of, self.may_fall_back)])

    def fallback_of(self, member: Member) -> Planned:
        assert member.study is not None
        name = self.project.plan.fallback_of(member.study, member.episode.name)
        assert name is not None
        return self.project.episode(name)

    def fallbacks(self, finished: Iterable[Member]) -> list[Planned]:
        """The second runs that these first runs call for."""
        from arcbench.analysis.compute import score_episodes

        members = list(finished)
        scores = score_episodes(self.project, [member.episode for member in members]) if members else {}
        studies = self.project.plan.params.studies
        return [
            self.fallback_of(member)
            for member in members
            if member.study and (rule := studies[member.study].fallback) and scores[member.episode.name] < rule.below
        ]


def may_stay_unplayed(project: Project, episode: Planned) -> bool:
    """Whether the want of a sandbox can excuse a missing log. One that was paid for must be fetched."""
    if episode.spec.origin != "played" or project.ledger.owed(episode.key):
        return False
    return project.plan.harnesses[episode.name.harness].settings.runs_code


def lacks_sandbox(project: Project, episode: Planned) -> bool:
    return may_stay_unplayed(project, episode) and bool(sandbox.why_unavailable())


def distinct(episodes: Iterable[Planned]) -> list[Planned]:
    return list({episode.path: episode for episode in episodes}.values())
