"""The ways in which a call can be made to go wrong, and when."""

import random
from collections.abc import Callable
from typing import Literal, get_args

Fault = Literal[
    # Refused before the model runs, and not billed.
    "rate_limit",
    "no_capacity",
    "quota",
    "bad_key",
    "forbidden",
    "server_error",
    "overloaded",
    "policy",
    "overflow",
    "disconnect",
    "forget_chain",
    "reject_kept_reasoning",
    "unverified_organisation",
    "no_on_demand",
    # The same, but with status 200.
    "stream_rate_limit",
    "stream_quota",
    "empty",
    # Billed; the stream breaks after the whole answer has been shown.
    "stream_overloaded",
    "cut",
    "closed",
    "stall",
    "failed",
    # A whole reply, but an awkward one.
    "cut_after_end",
    "incomplete",
    "refusal",
    "blocked",
    "unknown_stop",
    "reasoning_only",
    "empty_summary",
    "no_usage",
    "other_model",
    "default_tier",
    "late_compaction",
    "null_compaction",
    "compaction_only",
    "no_compaction",
    # The treatment is not the one asked for, or is not reported.
    "current_turn",
    "all_turns",
    "reasoning_removed",
    "linked",
    "no_echo",
]
FAULTS: frozenset[Fault] = frozenset(get_args(Fault))
EARLY_ERRORS: dict[Fault | None, Fault] = {"stream_rate_limit": "rate_limit", "stream_quota": "quota"}

# A client that retries these plays exactly as if they had not happened.
TRANSIENT: tuple[Fault, ...] = (
    "rate_limit",
    "no_capacity",
    "server_error",
    "overloaded",
    "disconnect",
    "forget_chain",
    "stream_overloaded",
    "cut",
    "closed",
    "stall",
    "failed",
    "stream_rate_limit",
    "empty",
)

Schedule = Callable[[int], Fault | None]  # from a call's number, counted from 1


def always(fault: Fault, start: int = 1) -> Schedule:
    return lambda number: fault if number >= start else None


def chaos(rate: float = 0.2, seed: int = 0) -> Schedule:
    def schedule(number: int) -> Fault | None:
        dice = random.Random(f"{seed}/{number}")
        return dice.choice(TRANSIENT) if dice.random() < rate else None

    return schedule
