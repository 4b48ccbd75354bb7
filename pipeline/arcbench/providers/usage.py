"""Servers count tokens in different ways. This turns each into a `Usage` whose parts fit, or says that it cannot."""

from typing import Annotated

import msgspec

from arcbench.core.conversation import Json
from arcbench.core.events import Usage

MOST_TOKENS = 500_000_000
Count = Annotated[int, msgspec.Meta(ge=0, le=MOST_TOKENS)] | None
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e18)] | None
TICKS_PER_DOLLAR = 1e10


class Counts(msgspec.Struct):
    """One pass, as the server gave it."""

    input: Count = None
    cached: Count = None
    written: Count = None
    written_long: Count = None
    output: Count = None
    reasoning: Count = None
    total: Count = None


class Bill(msgspec.Struct):
    cost: Amount = None  # OpenRouter's, in dollars
    cost_in_usd_ticks: Amount = None  # xAI's


class OddCounts(Exception):
    def __init__(self, problem: str, output: int | None = None) -> None:
        super().__init__(problem)
        self.output = output


def read_counts(**given: object) -> Counts:
    try:
        return msgspec.convert(given, Counts, strict=False)
    except msgspec.ValidationError as error:
        output = given.get("output")
        raise OddCounts(str(error), output if type(output) is int and 0 < output <= MOST_TOKENS else None) from None


def add_up(counts: Counts, tier: str, compaction: bool = False) -> Usage | None:
    """None when the server did not count; services have been seen to report zeros for real work."""
    if not counts.input or (counts.output is None and not counts.total):
        return None
    usage = Usage(
        input_tokens=counts.input,
        cached_tokens=counts.cached or 0,
        cache_write_tokens=max(counts.written or 0, counts.written_long or 0),
        cache_write_long_tokens=counts.written_long or 0,
        output_tokens=max(0, (counts.total or 0) - counts.input) if counts.output is None else counts.output,
        reasoning_tokens=counts.reasoning or 0,
        tier=tier,
        compaction=compaction,
    )
    return _agreeing_with(counts.total, usage) if counts.total else usage.whole()


def _agreeing_with(total: int, usage: Usage) -> Usage:
    inputs, outputs, reasoning = usage.input_tokens, usage.output_tokens, usage.reasoning_tokens
    from_cache = usage.cached_tokens + usage.cache_write_tokens
    beside = total - inputs - outputs
    if beside < 0:
        raise OddCounts(f"{inputs:,} tokens in and {outputs:,} out, but {total:,} in all", max(outputs, reasoning))
    if beside == from_cache and beside != reasoning:
        inputs += beside
    else:  # xAI counts reasoning beside the output, and Gemini shows it in the total alone
        outputs, reasoning = outputs + beside, max(reasoning, beside)
    if from_cache > inputs:
        raise OddCounts(f"{inputs:,} tokens in, of which {from_cache:,} went from or to the cache", outputs)
    # OpenRouter counts reasoning with a tokenizer of its own, which can give a little more than the whole output.
    return usage.__replace__(input_tokens=inputs, output_tokens=outputs, reasoning_tokens=min(reasoning, outputs))


def stated_dollars(usage: Json) -> float | None:
    try:
        bill = msgspec.convert(usage, Bill, strict=False)
    except msgspec.ValidationError:  # a field of that name, with another meaning
        return None
    return bill.cost if bill.cost_in_usd_ticks is None else bill.cost_in_usd_ticks / TICKS_PER_DOLLAR


def tier_name(echoed: str | None) -> str:
    return "standard" if echoed in (None, "", "auto", "default") else str(echoed)
