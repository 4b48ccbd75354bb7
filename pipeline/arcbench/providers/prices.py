"""What tokens cost. The tables, the plan and the limits all price through `Price.cost`."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cache, cached_property
from typing import Any, NamedTuple

from arcbench.core.events import Usage

STANDARD = "standard"
MILLION = 10**6


class Rates(NamedTuple):
    """Dollars per million tokens; None where unknown."""

    input: float | None = None
    cached: float | None = None
    cache_write: float | None = None
    cache_write_long: float | None = None
    output: float | None = None


class Cost(NamedTuple):
    """Dollars, by what they paid for."""

    uncached: float
    cached: float
    cache_write: float
    reasoning: float
    visible: float


FREE = Rates(0, 0, 0, 0, 0)
NOTIONAL = Rates(1, 0.1, 1.25, 2, 5)  # for the offline model: round numbers, no vendor's


@dataclass(frozen=True)
class Price:
    """One model's prices on one day: those of genai-prices, with the user's own standard rates in their place."""

    model: str | None = None  # None where there is no list to look in
    as_of: date | None = None
    base_url: str | None = None
    override: Rates = Rates()  # noqa: RUF009

    @cached_property
    def thresholds(self) -> list[int]:
        """A request with more input tokens than one of these pays the next band's rates, on all its tokens."""
        listed = self._listed(STANDARD)
        if listed is None:
            return []
        bands = [band for fee in vars(listed).values() for band in getattr(fee, "tiers", ())]
        return sorted({band.start for band in bands})

    def cost(self, usage: Usage, band: int | None = None) -> Cost | None:
        """Of one request or, given their band, of a sum of requests. None if a rate that it needs is unknown."""
        if band is None:
            band = self._band(usage.input_tokens)
        rates = self.rates(usage.tier, band)
        # Each count in `usage` includes its parts, so the parts that have their own rate are taken out.
        charges = [
            (usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, rates.input),
            (usage.cached_tokens, rates.cached),
            (usage.cache_write_tokens - usage.cache_write_long_tokens, rates.cache_write),
            (usage.cache_write_long_tokens, rates.cache_write_long),
            (usage.output_tokens, rates.output),
        ]
        if any(tokens and rate is None for tokens, rate in charges):
            return None
        uncached, cached, write, write_long, output = (_dollars(tokens, rate) for tokens, rate in charges)
        reasoning = _dollars(usage.reasoning_tokens, rates.output)
        return Cost(uncached, cached, cache_write=write + write_long, reasoning=reasoning, visible=output - reasoning)

    def most(self, input_tokens: int, output_tokens: int, *tiers: str) -> float:
        """The dearest that a request of this size can be, whatever is cached and whichever tier serves it."""
        costs = []
        for tier in {STANDARD, *tiers}:
            rates = self.rates(tier, self._band(input_tokens))
            input_rates = rates.input, rates.cached, rates.cache_write, rates.cache_write_long
            dearest = max(rate or 0 for rate in input_rates)
            costs.append((input_tokens * dearest + output_tokens * (rates.output or 0)) / MILLION)
        return max(costs)

    @cache  # noqa: B019
    def rates(self, tier: str = STANDARD, band: int = 0) -> Rates:
        """The list's rates. One of the user's own takes its place, and moves with the tier and band as it does."""
        if not self._is_listed(tier):
            return self._own_rates()
        usual, here = self._listed_rates(STANDARD, 0), self._listed_rates(tier, band)
        rates = []
        for own, usual_rate, rate_here in zip(self.override, usual, here, strict=True):
            if own is None:
                rates.append(rate_here)
            elif usual_rate and rate_here:
                rates.append(own * (rate_here / usual_rate))
            else:  # the list has no such rate, so it moves as the input's does
                rates.append(own * ((here.input or 1) / (usual.input or 1)))
        return Rates(*rates)

    def _band(self, input_tokens: int) -> int:
        return bisect_left(self.thresholds, input_tokens)

    def _is_listed(self, tier: str) -> bool:
        standard = self._listed(STANDARD)
        if standard is None:
            return False
        # genai-prices answers with the standard rates for a tier that it does not know.
        return tier == STANDARD or self._listed(tier) != standard

    def _own_rates(self) -> Rates:
        """Unless the user says otherwise, reading and writing the cache cost as much as other input."""
        own = self.override
        return own._replace(
            cached=own.input if own.cached is None else own.cached,
            cache_write=own.input if own.cache_write is None else own.cache_write,
        )

    def _listed_rates(self, tier: str, band: int) -> Rates:
        """Read off genai-prices by pricing one request of each kind: within a band, cost is linear in tokens."""
        from genai_prices import Usage as Counts

        listed = self._listed(tier)
        size = self.thresholds[band - 1] + 1 if band else 1  # the smallest request in the band

        def per_million(**counts: int) -> Any:
            return listed.calc_price(Counts(input_tokens=size, **counts))["total_price"] * MILLION / size

        long_write = None
        if getattr(listed, "cache_write_1h_mtok", None) is not None:
            long_write = float(per_million(cache_write_tokens=size, cache_write_1h_tokens=size))
        return Rates(
            input=float(per_million()),
            cached=float(per_million(cache_read_tokens=size)),
            cache_write=float(per_million(cache_write_tokens=size)),
            cache_write_long=long_write,
            output=float(per_million(output_tokens=size) - per_million()),
        )

    @cache  # noqa: B019
    def _listed(self, tier: str) -> Any:
        """The model's entry in genai-prices, or None if it has none that `Rates` can hold."""
        if self.model is None or self.as_of is None:
            return None
        for url in dict.fromkeys([self.base_url, None]):  # behind an unknown host, the maker's price
            try:
                entry = _look_up(self.model, url, self.as_of, tier)
            except LookupError:
                continue
            fees = {name for name, fee in vars(entry).items() if fee is not None}
            has_other_fees = "requests_kcount" in fees or "output_reasoning_mtok" in fees
            return entry if "output_mtok" in fees and not has_other_fees else None
        return None


def _dollars(tokens: int, rate: float | None) -> float:
    return tokens * (rate or 0) / MILLION


def _look_up(model: str, url: str | None, day: date, tier: str) -> Any:
    """Where a price changes with the hour, the day's dearest: logs hold no clock."""
    import genai_prices
    from genai_prices.types import TimeOfDateConstraint

    def quote_at(hour: int) -> Any:
        return genai_prices.calc_price(
            genai_prices.Usage(input_tokens=1, output_tokens=1),
            model,
            provider_api_url=url,
            genai_request_timestamp=datetime.combine(day, time(hour, 15), UTC),
            price_context=None if tier == STANDARD else {"service_tier": tier, "speed": tier},
        )

    quote = quote_at(12)
    periods = quote.model.prices if isinstance(quote.model.prices, list) else []
    if any(isinstance(period.constraint, TimeOfDateConstraint) for period in periods):
        quote = max(map(quote_at, range(24)), key=lambda each: each.total_price)
    return quote.model_price
