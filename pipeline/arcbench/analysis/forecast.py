"""What the pending episodes are likely to cost. A guide for setting limits, not a measurement."""

from dataclasses import dataclass, field
from statistics import fmean

from arcbench.config.plan import Planned
from arcbench.core.conversation import CHARACTERS_PER_TOKEN
from arcbench.core.events import Usage
from arcbench.store.accounts import current_accounts, spent
from arcbench.store.project import Project

# Rough figures. OpenAI's official-harness run spent about 7,000 output tokens an action at effort max.
OUTPUT_TOKENS = {"none": 200, "minimal": 300, "low": 500, "medium": 1_000, "high": 2_000, "xhigh": 4_000, "max": 7_000}
NEW_TOKENS_PER_CALL = {"numbers": 10_000, "hex": 3_000, "picture": 500, "scene": 500}
ASSUMPTION = (
    "as many actions as the baselines (or the budget, if less), a call for each (two with tools or own code), a "
    "full window when truncating and a half-full, cached one otherwise, and 200 to 7,000 output tokens a call by effort"
)


@dataclass
class Cell:
    cached: list[Planned] = field(default_factory=list)
    pending: list[Planned] = field(default_factory=list)
    maybe: list[Planned] = field(default_factory=list)  # fallback runs that a low score would call for


@dataclass(frozen=True)
class Forecast:
    likely: float  # still to be spent, were there no limits
    ceiling: float  # still to be spent, at most
    basis: str
    over_episode_limit: int


class Forecaster:
    def __init__(self, project: Project) -> None:
        self.project, self.accounts = project, current_accounts(project)
        self.spent = spent(project.ledger, self.accounts)

    def forecast(self, cell: Cell) -> Forecast:
        limits = self.project.plan.params.limits
        assert limits is not None
        finished = self.project.ledger.finished
        paid = [(episode, entry.usd) for episode in cell.cached for entry in finished.get(episode.key, {}).values()]
        # Finished episodes correct the assumption, which still scales them to longer or shorter games.
        scale = (
            fmean(usd for _, usd in paid) / (fmean(self.assumed(episode) for episode, _ in paid) or 1) if paid else 1
        )
        totals = [(scale * self.assumed(episode), self._so_far(episode)) for episode in cell.pending]
        return Forecast(
            likely=sum(max(0, total - so_far) for total, so_far in totals),
            ceiling=sum(max(0, limits.usd_per_episode - self._so_far(each)) for each in cell.pending + cell.maybe),
            basis=f"{len(paid)} finished" if paid else "assumed",
            over_episode_limit=sum(
                total + self.reserve(cell.pending[0]) > limits.usd_per_episode for total, _ in totals
            ),
        )

    def reserve(self, episode: Planned) -> float:
        """What a call must have left under the limits before it may start."""
        models = self.project.plan.models_of(episode.name.model, episode.name.harness).items()
        return max(
            model.price.most(self._prompt(episode), episode.spec.model_named(name).longest_output(), model.tier)
            for name, model in models
        )

    def assumed(self, episode: Planned) -> float:
        plan, game = self.project.plan, episode.spec.game
        settings = plan.harnesses[episode.name.harness].settings
        actions = min(sum(game.baselines), settings.budgets.game_budget or sum(game.level_budgets or ()))
        prompt, output = self._prompt(episode), OUTPUT_TOKENS.get(episode.spec.effort, OUTPUT_TOKENS["high"])
        unwritten = settings.memory.context == "truncate"  # nothing would read the cache
        written = episode.spec.harness.settings
        shown = NEW_TOKENS_PER_CALL.get(str(written.get("observation")), NEW_TOKENS_PER_CALL["numbers"])
        new = prompt if unwritten else min(prompt, shown + output)
        call = Usage(
            input_tokens=prompt,
            cached_tokens=prompt - new,
            cache_write_tokens=0 if unwritten else new,
            output_tokens=output,
        )
        models = plan.models_of(episode.name.model, episode.name.harness).values()
        each_call = fmean(sum(model.price.cost(call.__replace__(tier=model.tier)) or ()) for model in models)
        return actions * (2 if episode.spec.harness.tools or episode.spec.harness.code else 1) * each_call

    def _prompt(self, episode: Planned) -> int:
        memory = self.project.plan.harnesses[episode.name.harness].settings.memory
        return round(memory.context_limit / (CHARACTERS_PER_TOKEN if memory.context == "truncate" else 2))

    def _so_far(self, episode: Planned) -> float:
        return self.accounts[episode.key].usd if episode.key in self.accounts else 0
