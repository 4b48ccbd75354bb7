"""Check params.yaml against what exists, and expand its studies into episodes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

from arcbench import sandbox
from arcbench.agents.composed.harness import describe
from arcbench.agents.composed.settings import Settings, presets, resolve
from arcbench.config.models import ModelChoice
from arcbench.config.params import Study
from arcbench.config.source import Place, Source
from arcbench.core.conversation import digest_of
from arcbench.core.errors import ArcbenchError, suggest
from arcbench.core.spec import EpisodeSpec, GameSpec, HarnessSpec
from arcbench.environments.arc.catalog import GameInfo, find_games, public_games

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


@dataclass(frozen=True, eq=False)
class HarnessChoice:
    preset: str
    settings: Settings

    @cached_property
    def spec(self) -> HarnessSpec:
        return describe(self.preset, self.settings)

    @cached_property
    def intent(self) -> object:
        usual = resolve(self.preset).model_dump(mode="json")
        return [
            self.preset,
            {name: value for name, value in self.settings.model_dump(mode="json").items() if usual[name] != value},
        ]


def game_spec(game: GameInfo, level_budget: float | None = None) -> GameSpec:
    factor = None if level_budget is None else Fraction(str(level_budget))  # 1.1 x 50 is 55, not 55.00000000000001
    return GameSpec(
        id=game.id,
        version=game.version,
        source_sha256=game.source_sha256,
        baselines=game.baselines,
        baseline_source=game.baseline_source,
        level_budgets=None if factor is None else tuple(math.ceil(factor * baseline) for baseline in game.baselines),
    )


class Plan:
    def __init__(self, source: Source, home: Path) -> None:
        self.source, self.params = source, source.params
        folder = self.params.games.dir
        self.games_dir = None if folder is None else home / Path(folder).expanduser()
        self.models = {
            label: ModelChoice(label, each, self.params.prices) for label, each in self.params.models.items()
        }
        self.harnesses = {name: HarnessChoice(name, resolve(name)) for name in presets()}
        self.harnesses |= {label: self._variant(label) for label in self.params.harnesses}
        self._first_repeats: dict[tuple[str, str, str, str], EpisodeSpec] = {}

    @cached_property
    def games(self) -> dict[str, GameInfo]:
        try:
            return find_games(self.games_dir)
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

    def episode(self, name: Name) -> Planned:
        model, harness, game = self.models[name.model], self.harnesses[name.harness], self.games[name.game]
        if name[:4] not in self._first_repeats:
            self._first_repeats[name[:4]] = EpisodeSpec(
                model=model.spec(harness.settings),
                effort=name.effort,
                harness=harness.spec,
                game=game_spec(game, harness.settings.level_budget),
            )
        spec = self._first_repeats[name[:4]].__replace__(repeat=name.repeat)
        intent = digest_of([model.intent, name.effort, harness.intent, game.source_sha256, game.baselines, name.repeat])
        return Planned(name, spec, spec.key, intent)

    def check(self, model: str, effort: str, harness: str, study: Place = ()) -> None:
        """Refuse, before any spend, a cell that cannot run, cannot be honest or cannot be priced."""
        for name, known, field, noun in (
            (model, self.models, "models", "model"),
            (harness, self.harnesses, "harnesses", "harness"),
        ):
            if name not in known:
                fix = suggest(name, known) if known else "Define it under `models:`."
                raise self._error(study and [*study, field], f"there is no {noun} '{name}'. {fix}")
        choice, place = self.models[model], ["models", model]
        if refusal := choice.refusal(effort, self.harnesses[harness].settings):
            raise self._error(study, f"{model} at effort {effort} under {harness}: {refusal}")
        if option := choice.reserved_option():
            raise self.source.error(
                [*place, "options"],
                f"arcbench sets `{option}` itself, from the harness, the study or the model's own keys.",
            )
        if choice.params.paid:
            if self.params.limits is None:
                raise self.source.error(
                    place,
                    "this model costs money, so add `limits: {usd_per_episode: ..., usd_total: ...}` (or `free: "
                    "true` if it does not).",
                )
            if self.params.prices.as_of is None:
                raise self.source.error(place, 'this model costs money, so add `prices: {as_of: "YYYY-MM-DD"}`.')
            if missing := choice.missing_price():
                raise self.source.error(place, missing)

    def check_ready(self, model: str, harness: str) -> None:
        """What this machine lacks to play, as opposed to what params.yaml gets wrong."""
        self.models[model].api_key()
        if self.harnesses[harness].settings.runs_code:
            sandbox.check()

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

    def _variant(self, label: str) -> HarnessChoice:
        place, changes = ["harnesses", label], dict(self.params.harnesses[label])
        if label in presets():
            raise self.source.error(
                place, "a variant needs a name of its own, or tables would pass it off as the preset."
            )
        preset = str(changes.pop("preset", ""))
        if preset not in presets():
            problem = f"there is no preset '{preset}'." if preset else "missing: name the preset that this varies."
            raise self.source.error([*place, "preset"], f"{problem} {suggest(preset, presets())}")
        if (file := changes.pop("instructions_file", None)) is not None:
            if changes.get("instructions") is not None:
                raise self.source.error([*place, "instructions_file"], "give this or `instructions`, not both.")
            changes["instructions"] = self.source.text_of(str(file), [*place, "instructions_file"])
        elif self.source.names_a_file(text := changes.get("instructions")):
            problem = f"the model would get just the words '{text}'. For a file, write `instructions_file: {text}`."
            raise self.source.error([*place, "instructions"], problem)
        return HarnessChoice(preset, self.source.validate(Settings, presets()[preset] | changes, place))

    def _error(self, place: Place, problem: str) -> ArcbenchError:
        return self.source.error(place, problem) if place else ArcbenchError(problem)
