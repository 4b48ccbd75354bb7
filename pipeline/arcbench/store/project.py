"""A project folder: its plan, its store and its ledger."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from arcbench.config.models import ModelChoice
from arcbench.config.plan import Name, Plan, Planned
from arcbench.config.source import Source
from arcbench.core.errors import ArcbenchError
from arcbench.core.spec import EpisodeSpec, ModelSpec
from arcbench.providers.prices import Price
from arcbench.store import journal
from arcbench.store.home import lasting_home, open_store
from arcbench.store.ledger import Finished, Ledger, Upgraded


class Project:
    """A snapshot: make a new one to see later changes."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = (root or Path.cwd()).resolve()
        self.home = lasting_home(self.root)
        self.store = open_store(self.home)
        self.results, self.reports = self.root / "results", self.root / "reports"

    @cached_property
    def plan(self) -> Plan:
        return Plan(Source(self.root / "params.yaml"), self.home)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.results / "ledger.jsonl", self.store)

    def episode(self, name: Name) -> Planned:
        episode = self.plan.episode(name)
        choice = self._upgrade_choices.get(episode.key)
        return episode._replace(key=choice.key) if choice and choice.keep else episode

    @cached_property
    def studies(self) -> dict[str, list[Planned]]:
        return {study: [self.episode(name) for name in names] for study, names in self.plan.studies.items()}

    @cached_property
    def kept_keys(self) -> set[str]:
        return {choice.key for choice in self._upgrade_choices.values() if choice.keep}

    def prices_of(self, spec: EpisodeSpec, model: str | None = None) -> dict[str | None, Price]:
        """Under None, that of the study's model. `model` is its name in params.yaml, which a journal does not hold."""
        names = {None: model} | {name: name for name in spec.other_models}
        return {role: self._price_of(spec.model_named(role), name) for role, name in names.items()}

    def model_of(self, spec: ModelSpec, name: str | None = None) -> ModelChoice | None:
        """The entry of params.yaml for this model; of several, the one with this name."""
        wanted = spec.api, spec.model, spec.endpoint
        same = [
            each for each in self.plan.models.values() if (each.params.api, each.params.model, each.endpoint) == wanted
        ]
        return next((each for each in same if each.label == name), same[0] if same else None)

    def _price_of(self, spec: ModelSpec, name: str | None) -> Price:
        choice = self.model_of(spec, name) or self.plan.models.get(name or "")  # the second for a run from elsewhere
        return choice.price if choice else Price(spec.model, self.plan.params.prices.as_of, spec.endpoint)

    def superseded_key(self, episode: Planned) -> str | None:
        """The key under which these very settings were paid for, if an upgrade changed it and nobody has chosen."""
        keys = self._paid_keys.get(episode.intent, [])
        return None if not keys or episode.key in keys or episode.key in self._upgrade_choices else keys[-1]

    def refuse_to_pay_again(self, pending: Iterable[Planned]) -> None:
        """For episodes that have no log here."""
        pending = list(pending)
        if elsewhere := [episode for episode in pending if self.ledger.owed(episode.key)]:
            raise ArcbenchError(
                f"The ledger lists {len(elsewhere)} episode(s) as paid for, but their logs are not here:\n"
                f"{listing(elsewhere)}\nRun `dvc pull` to get them. If they are lost for good, "
                "`arcbench retry KEY...` allows a new run."
            )
        if changed := [episode for episode in pending if self.superseded_key(episode)]:
            raise ArcbenchError(
                f"Your settings are the same, but this version of arcbench would play {len(changed)} "
                "paid episode(s) differently (a prompt, tool or default changed; see the changelog), "
                f"so their keys changed:\n{listing(changed)}\nRun `arcbench upgrade keep` to go on "
                "with the old episodes, or `arcbench upgrade replay` to pay for new ones."
            )

    @cached_property
    def _upgrade_choices(self) -> dict[str, Upgraded]:
        return {entry.new_key: entry for entry in self.ledger.entries if isinstance(entry, Upgraded)}

    @cached_property
    def _paid_keys(self) -> dict[str, list[str]]:
        paid = [(entry.intent, entry.key) for entry in self.ledger.entries if isinstance(entry, Finished)]
        paid += [(each.intent, each.key) for each in journal.read_headers(self.store) if not each.spec.model.offline]
        keys: dict[str, list[str]] = {}
        for intent, key in paid:
            keys.setdefault(intent, []).append(key)
        return keys


def listing(episodes: list[Planned], most: int = 8) -> str:
    lines = [f"  {episode.key}  {episode.name}" for episode in episodes[:most]]
    return "\n".join(lines + ([f"  and {len(episodes) - most} more"] if len(episodes) > most else []))
