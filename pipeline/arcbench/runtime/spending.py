"""Spending limits, held across all jobs that share a store: no call starts unless its dearest outcome fits."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile

import msgspec

from arcbench.config.models import ModelChoice
from arcbench.config.params import Limits
from arcbench.core import files
from arcbench.core.conversation import CHARACTERS_PER_TOKEN, Conversation, Input
from arcbench.core.errors import ArcbenchError
from arcbench.core.spec import EpisodeSpec, ModelSpec
from arcbench.providers.prices import Price
from arcbench.store import journal
from arcbench.store.folder import Store
from arcbench.store.header import Header
from arcbench.store.ledger import Ledger
from arcbench.store.project import Project
from arcbench.store.results import is_bought
from arcbench.store.tally import Tally, is_dearer

log = logging.getLogger(__name__)

DISCARDED = "discarded"  # the account of calls whose journal was cut or removed by hand
SPARE_SHARE = 0.01  # of what is left under usd_total: taken ahead, so that most calls need no lock


class Paused(ArcbenchError):
    pass


class Account(msgspec.Struct):
    """An unfinished episode's money: it has spent at least `usd`, and at most `reserved` more."""

    usd: float = 0
    reserved: float = 0
    calls: int = 0
    listed: float = 0  # the part of `usd` that the ledger has already, for the log that this episode continues


Accounts = dict[str, Account]


def read_accounts(store: Store) -> Accounts:
    try:
        return msgspec.json.decode((store.root / "spending.json").read_bytes(), type=Accounts)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return {}  # `recount` reads the journals instead


@contextmanager
def accounts(store: Store) -> Iterator[Accounts]:
    with store.lock("spending"):
        current = read_accounts(store)
        before = msgspec.json.encode(current)
        yield current
        if (after := msgspec.json.encode(current)) != before:
            with files.replacing(store.root / "spending.json", durable=True) as scratch:
                scratch.write_bytes(after)


def current_accounts(project: Project) -> Accounts:
    """Up to the last call, also during a run. Writes nothing."""
    unfinished = read_accounts(project.store)
    recount(project, unfinished, lambda key: True)
    return unfinished


def recount(project: Project, unfinished: Accounts, wanted: Callable[[str], bool]) -> None:
    """From the journals: the accounts that are missing, and the `wanted` ones among those with money reserved."""
    for path in project.store.journals():
        key = path.stem
        if key in unfinished and not (unfinished[key].reserved and wanted(key)):
            continue
        with suppress(FileNotFoundError, ArcbenchError):  # sealed meanwhile, or damaged, which its own job reports
            if is_bought(header := journal.read_header(path)):
                tally = Tally(price_of(project, header.spec)).of(journal.read_events(path))
                if tally.outcome and key in project.ledger.finished:
                    unfinished.pop(key, None)
                elif not tally.unpriced or key not in unfinished:
                    book(unfinished, project.ledger, header, tally)


def book(unfinished: Accounts, ledger: Ledger, header: Header, tally: Tally) -> None:
    key = header.key
    if key in unfinished and unfinished[key].calls > tally.calls:
        unfinished.setdefault(DISCARDED, Account()).usd += max(0, unfinished[key].usd - tally.usd)
    continued = ledger.finished.get(key, {}).get(header.continues or "")
    unfinished[key] = Account(tally.usd, calls=tally.calls, listed=continued.usd if continued else 0)


def model_of(project: Project, spec: EpisodeSpec) -> ModelChoice | None:
    """For an episode known only by its journal, which holds no name from params.yaml."""
    for choice in project.plan.models.values():
        params = choice.params
        if (params.api, params.model, choice.endpoint) == (spec.model.api, spec.model.model, spec.model.endpoint):
            return choice
    return None


def price_of(project: Project, spec: EpisodeSpec) -> Price:
    choice = model_of(project, spec)
    return choice.price if choice else Price(spec.model.model, project.plan.params.prices.as_of, spec.model.endpoint)


def spent(ledger: Ledger, unfinished: Accounts) -> float:
    return ledger.usd + sum(account.usd - account.listed for account in unfinished.values())


def require_true_prices(tally: Tally, model: ModelChoice) -> None:
    """Limits and tables are only as right as the rates."""
    fix = "Give the rates under prices.overrides in params.yaml, and run again to resume."
    if tally.unpriced and model.params.paid:
        raise Paused(
            f"paused: a call was billed at a rate that is not known (tier {tally.unpriced.tier}), so the limits "
            f"cannot be held. {fix}"
        )
    if is_dearer(tally.stated_usd, tally.compared_usd) and not model.params.accept.higher_bills:
        raise Paused(
            f"paused: the server states ${tally.stated_usd:,.4f} for calls that come to ${tally.compared_usd:,.4f} at "
            f"the prices in force. {fix} To keep these prices, give the model `accept: {{higher_bills: true}}`."
        )


def dearest_cost(conversation: Conversation, model: ModelSpec, tally: Tally, tier: str) -> float:
    assert tally.price is not None
    # No server has counted the newest messages yet, and a list of digits takes a token for each character.
    newest = takewhile(lambda turn: isinstance(turn, Input), reversed(conversation.turns))
    tokens = conversation.estimated_tokens + round(sum(turn.tokens for turn in newest) * (CHARACTERS_PER_TOKEN - 1))
    passes = 2 if conversation.compact_at and tokens >= conversation.compact_at else 1
    return passes * tally.price.most(tokens, model.longest_output(conversation), tier, tally.tier)


class Wallet:
    """One episode's; the caller holds its key's lock."""

    def __init__(self, project: Project, header: Header, tally: Tally, limits: Limits, tier: str) -> None:
        self.project, self.header, self.key = project, header, header.key
        self.tally, self.limits, self.tier = tally, limits, tier
        self._ceiling = -math.inf  # what the account lets the tally reach
        self._recounted = False

    def afford(self, conversation: Conversation) -> None:
        tally, limits = self.tally, self.limits
        dearest = dearest_cost(conversation, self.header.spec.model, tally, self.tier)
        if tally.usd + dearest > limits.usd_per_episode:
            raise pause("usd_per_episode", limits.usd_per_episode, tally.usd, dearest)
        if tally.usd + dearest > self._ceiling and not self._reserve(dearest):
            log.warning("Close to limits.usd_total: waiting to see what the other jobs' calls cost.")
            while not self._reserve(dearest):
                time.sleep(0.2)

    def settle(self) -> None:
        """Give back what is reserved."""
        self._ceiling = -math.inf
        with accounts(self.project.store) as unfinished:
            book(unfinished, self.project.ledger, self.header, self.tally)

    def _reserve(self, dearest: float) -> bool:
        """False while the call could fit once other jobs' calls have cost less than they reserved."""
        project, limit = self.project, self.limits.usd_total
        self._ceiling = -math.inf

        def is_dead(key: str) -> bool:
            return not project.store.is_playing(key)

        def room() -> float:
            return limit - spent(project.ledger, unfinished) - sum(account.reserved for account in unfinished.values())

        with accounts(project.store) as unfinished:
            project.ledger.refresh()
            unknown = self.key not in unfinished  # a new episode, or the accounts were lost
            book(unfinished, project.ledger, self.header, self.tally)
            if unknown or not self._recounted or room() < dearest:
                recount(project, unfinished, is_dead)
                self._recounted = True
            if (spare := room() - dearest) >= 0:
                unfinished[self.key].reserved = reserved = dearest + min(dearest, spare * SPARE_SHARE)
                self._ceiling = self.tally.usd + reserved
                return True
            total = spent(project.ledger, unfinished)
            total += sum(account.reserved for key, account in unfinished.items() if account.reserved and is_dead(key))
        if total + dearest > limit:
            raise pause("usd_total", limit, total, dearest)
        return False


def pause(name: str, limit: float, so_far: float, dearest: float) -> Paused:
    return Paused(
        f"paused at limits.{name} (${limit:,.2f}): ${so_far:,.2f} is spent, and the next call could cost up to "
        f"${dearest:,.2f}. Nothing is lost. Raise the limit in params.yaml and run again to resume."
    )
