"""Check params.yaml against what exists, and expand its studies into episodes."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

from arcbench import sandbox
from arcbench.config.harnesses import read_harnesses
from arcbench.config.models import ModelChoice
from arcbench.config.params import Study
from arcbench.config.source import Place, Source
from arcbench.core.conversation import digest_of
from arcbench.core.errors import ArcbenchError, suggest
from arcbench.core.settings import HarnessSettings
from arcbench.core.spec import DEFAULT_EFFORT, EpisodeSpec, GameSpec
from arcbench.environments.arc.benchmark import Arc
from arcbench.environments.arc.catalog import GameInfo, public_games

MAX_EPISODES = 200_000


class Name(NamedTuple):
    """An episode as the user calls it."""

    model: str
    effort: str
    harness: str
    game: str
    repeat: int = 1

    def __str__(self) -> str:
        return "/".join(self[:4]) + (f" (repeat {self.repeat})" if self.repeat > 1 else "")

    def path(self, key: str) -> str:
        return f"results/episodes/{'/'.join(self[:4])}/{key}.parquet"


class Planned(NamedTuple):
    name: Name
    spec: EpisodeSpec
    key: str  # the spec's, unless the user kept an episode from before an upgrade
    intent: str = ""

    @property
    def path(self) -> str:
        return self.name.path(self.key)


class Plan:
    def __init__(self, source: Source, home: Path) -> None:
        self.source, self.params = source, source.params
        folder = self.params.games.dir
        self.games_dir = None if folder is None else home / Path(folder).expanduser()
        self.models = {
            label: ModelChoice(label, each, self.params.prices) for label, each in self.params.models.items()
        }
        self.benchmark, self.harnesses = Arc(self.games_dir), read_harnesses(source)
        self._first_repeats: dict[tuple[str, str, str, str], EpisodeSpec] = {}

    @property
    def games(self) -> dict[str, GameInfo]:
        try:
            return self.benchmark.games
        except ArcbenchError as error:
            raise self.source.error(["games", "dir"], str(error)) from None

    @cached_property
    def studies(self) -> dict[str, list[Name]]:
        """Each study's episodes, game by game, so that a study cut short still has complete pairs."""
        self._check_overrides()
        studies, total = {}, 0
        for name, study in self.params.studies.items():
            self._check_study(name, study)
            games = self.games_of(name)
            total += math.prod(map(len, (games, study.models, study.efforts, study.harnesses))) * study.repeats
            if total > MAX_EPISODES:
                raise self.source.error(["studies", name], f"the studies come to more than {MAX_EPISODES:,} episodes.")
            cells = list(product(study.models, study.efforts, study.harnesses))
            studies[name] = [Name(*cell, game, n + 1) for n in range(study.repeats) for game in games for cell in cells]
        return studies

    def games_of(self, study: str) -> list[str]:
        listed = self.params.studies[study].games
        if listed != ["all"]:
            games = [self.game(name, ["studies", study, "games", at]).id for at, name in enumerate(listed)]
            return list(dict.fromkeys(games))
        return list(self.games)

    def game(self, name: str, place: Place = ()) -> GameInfo:
        game, _, version = name.lower().partition("-")
        if game not in self.games:
            fix = suggest(game, self.games)
            if game in public_games():
                fix = "Get the public games with `arcbench games download`, and name their folder in games.dir."
            raise self._error(place, f"there is no game '{name}'. {fix}")
        if version not in ("", self.games[game].version):
            raise self._error(place, f"{game} is here in version {self.games[game].version}, not {version}.")
        return self.games[game]

    def models_of(self, model: str, harness: str) -> dict[str | None, ModelChoice]:
        """All that an episode may call. The study's own is under None."""
        return {None: self.models[model]} | {name: self.models[name] for name in self.harnesses[harness].other_models}

    def is_paid(self, model: str, harness: str) -> bool:
        return any(choice.params.paid for choice in self.models_of(model, harness).values())

    def spec(self, name: Name, game: GameSpec) -> EpisodeSpec:
        harness = self.harnesses[name.harness]
        return EpisodeSpec(
            model=self.models[name.model].spec(harness.settings),
            effort=name.effort,
            harness=harness.spec,
            game=game,
            other_models={other: self.models[other].spec(harness.settings) for other in harness.other_models},
        )

    def episode(self, name: Name) -> Planned:
        harness = self.harnesses[name.harness]
        if name[:4] not in self._first_repeats:
            game = self.benchmark.task(name.game, harness.settings.budgets.level_budget)
            self._first_repeats[name[:4]] = self.spec(name, game)
        spec = self._first_repeats[name[:4]].__replace__(repeat=name.repeat)
        model, *others = (choice.intent for choice in self.models_of(name.model, name.harness).values())
        meant = [model, name.effort, harness.intent, spec.game.source_sha256, spec.game.baselines, name.repeat]
        return Planned(name, spec, spec.key, digest_of(meant + others))

    def check(self, model: str, effort: str, harness: str, study: Place = ()) -> None:
        """Refuse, before any spend, a cell that cannot run, cannot be honest or cannot be priced."""
        for name, known, field, noun in (
            (model, self.models, "models", "model"),
            (harness, self.harnesses, "harnesses", "harness"),
        ):
            if name not in known:
                fix = suggest(name, known) if known else "Define it under `models:`."
                raise self._error(study and [*study, field], f"there is no {noun} '{name}'. {fix}")
        settings, models = self.harnesses[harness].settings, self.models_of(model, harness)
        for other, choice in models.items():
            refusal = choice.refusal(DEFAULT_EFFORT, HarnessSettings()) if other else choice.refusal(effort, settings)
            if choice.params.offline != models[None].params.offline:
                refusal = f"it also calls {other}, and the offline player cannot share a score with a language model."
            if refusal:
                raise self._error(study, f"{model} at effort {effort} under {harness}: {refusal}")
            self._check_model(choice)

    def check_ready(self, model: str, harness: str) -> None:
        """What this machine lacks to play, as opposed to what params.yaml gets wrong. Imports the user's code."""
        self.harnesses[harness].load()
        for choice in self.models_of(model, harness).values():
            choice.api_key()
        if self.harnesses[harness].settings.runs_code:
            sandbox.check()

    def _check_model(self, choice: ModelChoice) -> None:
        place = ["models", choice.label]
        if option := choice.reserved_option():
            problem = f"arcbench sets `{option}` itself, from the harness, the study or the model's own keys."
            raise self.source.error([*place, "options"], problem)
        if not choice.params.paid:
            return
        if self.params.limits is None:
            fix = "add `limits: {usd_per_episode: ..., usd_total: ...}` (or `free: true` if it does not)"
            raise self.source.error(place, f"this model costs money, so {fix}.")
        if self.params.prices.as_of is None:
            raise self.source.error(place, 'this model costs money, so add `prices: {as_of: "YYYY-MM-DD"}`.')
        if missing := choice.missing_price():
            raise self.source.error(place, missing)

    def fallback_of(self, study: str, name: Name) -> Name | None:
        rule = self.params.studies[study].fallback
        return name._replace(model=rule.model or name.model, effort=rule.effort or name.effort) if rule else None

    def _check_study(self, name: str, study: Study) -> None:
        for first in self._cells(study):
            self.check(*first[:3], ["studies", name])
            if second := self.fallback_of(name, first):
                self.check(*second[:3], ["studies", name, "fallback"])
                if second == first:
                    raise self.source.error(
                        ["studies", name, "fallback"], "name another model or effort than the study's own."
                    )

    @staticmethod
    def _cells(study: Study) -> Iterator[Name]:
        return (Name(*cell, "") for cell in product(study.models, study.efforts, study.harnesses))

    def _check_overrides(self) -> None:
        known = {*self.models, *(each.params.model for each in self.models.values())}
        for name in self.params.prices.overrides.keys() - known:
            raise self.source.error(["prices", "overrides", name], f"there is no such model. {suggest(name, known)}")

    def _error(self, place: Place, problem: str) -> ArcbenchError:
        return self.source.error(place, problem) if place else ArcbenchError(problem)
