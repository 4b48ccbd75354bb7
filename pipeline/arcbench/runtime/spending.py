"""Spending limits, held across all jobs that share a store: no call starts unless its dearest outcome fits."""

import logging
import math
from collections.abc import Callable
from itertools import takewhile

from arcbench.config.models import ModelChoice
from arcbench.config.params import Limits
from arcbench.core.conversation import CHARACTERS_PER_TOKEN, Conversation, Input
from arcbench.core.errors import ArcbenchError
from arcbench.core.spec import ModelSpec
from arcbench.store.accounts import Accounts, accounts, book, recount, spent
from arcbench.store.header import Header
from arcbench.store.project import Project
from arcbench.store.tally import Tally, is_dearer

log = logging.getLogger(__name__)

# Reserved ahead, so that most calls need no lock: this many, within this share of what is left under usd_total.
CALLS_AHEAD, SPARE_SHARE = 10, 0.01
POLL_SECONDS = 0.2


class Paused(ArcbenchError):
    pass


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


def dearest_cost(conversation: Conversation, model: ModelSpec, choice: ModelChoice, tally: Tally) -> float:
    # No server has counted the newest messages yet, and a list of digits takes a token for each character.
    newest = takewhile(lambda turn: isinstance(turn, Input), reversed(conversation.turns))
    undercount = round(sum(turn.tokens for turn in newest) * (CHARACTERS_PER_TOKEN - 1))
    input_tokens = conversation.estimated_tokens + undercount
    may_compact = conversation.compact_at and input_tokens >= conversation.compact_at
    tiers = choice.tier, tally.tier_of(conversation.sender.model)
    one_pass = choice.price.most(input_tokens, model.longest_output(conversation), *tiers)
    return 2 * one_pass if may_compact else one_pass


class Wallet:
    """One episode's; the caller holds its key's lock."""

    def __init__(
        self, project: Project, header: Header, tally: Tally, limits: Limits, sleep: Callable[[float], None]
    ) -> None:
        self.project, self.header, self.tally, self.limits, self.sleep = project, header, tally, limits, sleep
        self.in_flight: dict[int | None, float] = {}  # the dearest outcome of each call that is out
        self._ceiling = -math.inf  # what the account lets the tally reach
        self._has_recounted = False

    def afford(self, call: int | None, dearest: float) -> None:
        """Waits while the call could fit once others have cost less than was reserved for them."""
        has_waited = False
        while not (self._fits_episode(dearest) and self._fits_total(dearest)):
            if not (has_waited or self.in_flight):
                log.warning("Close to limits.usd_total: waiting to see what the other jobs' calls cost.")
            has_waited = True
            self.sleep(POLL_SECONDS)
        self.in_flight[call] = dearest

    def settle(self) -> None:
        """Give back what is reserved, except for the calls that are out."""
        with accounts(self.project.store) as unfinished:
            self._book(unfinished)

    @property
    def _held(self) -> float:
        return sum(self.in_flight.values())

    def _fits_episode(self, dearest: float) -> bool:
        limit = self.limits.usd_per_episode
        fits = self.tally.usd + self._held + dearest <= limit
        if not fits and not self.in_flight:
            raise pause("usd_per_episode", limit, self.tally.usd, dearest)
        return fits

    def _fits_total(self, dearest: float) -> bool:
        if self.tally.usd + self._held + dearest <= self._ceiling:
            return True
        with accounts(self.project.store) as unfinished:
            self._bring_up_to_date(unfinished, dearest)
            if (spare := self._room(unfinished) - dearest) >= 0:
                account = unfinished[self.header.key]
                account.reserved += dearest + min(CALLS_AHEAD * dearest, spare * SPARE_SHARE)
                self._ceiling = self.tally.usd + account.reserved
                return True
            never_returned = [each.reserved for key, each in unfinished.items() if each.reserved and self._is_dead(key)]
            gone = spent(self.project.ledger, unfinished) + sum(never_returned)
        if gone + dearest > self.limits.usd_total and not self.in_flight:
            raise pause("usd_total", self.limits.usd_total, gone, dearest)
        return False

    def _bring_up_to_date(self, unfinished: Accounts, dearest: float) -> None:
        self.project.ledger.refresh()
        has_no_account = self.header.key not in unfinished  # a new episode, or the accounts were lost
        self._book(unfinished)
        if has_no_account or not self._has_recounted or self._room(unfinished) < dearest:
            recount(self.project, unfinished, self._is_dead)
            self._has_recounted = True

    def _book(self, unfinished: Accounts) -> None:
        self._ceiling = -math.inf
        book(unfinished, self.project.ledger, self.header, self.tally)
        unfinished[self.header.key].reserved = self._held

    def _room(self, unfinished: Accounts) -> float:
        reserved = sum(account.reserved for account in unfinished.values())
        return self.limits.usd_total - spent(self.project.ledger, unfinished) - reserved

    def _is_dead(self, key: str) -> bool:
        return not self.project.store.is_playing(key)


def pause(name: str, limit: float, so_far: float, dearest: float) -> Paused:
    return Paused(
        f"paused at limits.{name} (${limit:,.2f}): ${so_far:,.2f} is spent, and the next call could cost up to "
        f"${dearest:,.2f}. Nothing is lost. Raise the limit in params.yaml and run again to resume."
    )
