"""What tokens cost. The tables, the plan and the limits all price through `Price.cost`."""

from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cache, cached_property
from typing import Any, NamedTuple

from arcbench.core.events import Usage

STANDARD = "standard"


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
        prices = vars(listed).values() if listed else ()
        return sorted({tier.start for price in prices for tier in getattr(price, "tiers", ())})

    def cost(self, usage: Usage, band: int | None = None) -> Cost | None:
        """Of one request or, given their band, of a sum of requests. None if a rate that it needs is unknown."""
        rates = self.rates(usage.tier, bisect_left(self.thresholds, usage.input_tokens) if band is None else band)
        tokens = (
            usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
            usage.cached_tokens,
            usage.cache_write_tokens - usage.cache_write_long_tokens,
            usage.cache_write_long_tokens,
            usage.output_tokens,
        )
        if any(count and rate is None for count, rate in zip(tokens, rates, strict=True)):
            return None
        uncached, cached, write, write_long, output = (
            n * (rate or 0) / 1e6 for n, rate in zip(tokens, rates, strict=True)
        )
        reasoning = usage.reasoning_tokens * (rates.output or 0) / 1e6
        return Cost(uncached, cached, write + write_long, reasoning, output - reasoning)

    def most(self, input_tokens: int, output_tokens: int, *tiers: str) -> float:
        """The dearest that a request of this size can be, whatever is cached and whichever tier serves it."""
        band = bisect_left(self.thresholds, input_tokens)
        return max(
            (input_tokens * max(rate or 0 for rate in rates[:-1]) + output_tokens * (rates.output or 0)) / 1e6
            for rates in (self.rates(tier, band) for tier in {STANDARD, *tiers})
        )

    @cache  # noqa: B019
    def rates(self, tier: str = STANDARD, band: int = 0) -> Rates:
        own = self.override
        # genai-prices answers with the standard rates for a tier that it does not know.
        if self._listed(STANDARD) is None or (tier != STANDARD and self._listed(tier) == self._listed(STANDARD)):
            cached, write = (own.input if rate is None else rate for rate in (own.cached, own.cache_write))
            return own._replace(cached=cached, cache_write=write)
        base, here = self._listed_rates(STANDARD, 0), self._listed_rates(tier, band)
        scale = (here.input or 1) / (base.input or 1)
        return Rates(
            *(
                listed if mine is None else mine * (listed / usual if listed and usual else scale)
                for mine, usual, listed in zip(own, base, here, strict=True)
            )
        )

    def _listed_rates(self, tier: str, band: int) -> Rates:
        """Read off genai-prices by pricing one request of each kind: within a band, cost is linear in tokens."""
        from genai_prices import Usage as Counts

        listed = self._listed(tier)
        size = self.thresholds[band - 1] + 1 if band else 1

        def per_million(**counts: int) -> Any:
            return listed.calc_price(Counts(input_tokens=size, **counts))["total_price"] * 10**6 / size

        long = getattr(listed, "cache_write_1h_mtok", None) is not None
        return Rates(
            float(per_million()),
            float(per_million(cache_read_tokens=size)),
            float(per_million(cache_write_tokens=size)),
            float(per_million(cache_write_tokens=size, cache_write_1h_tokens=size)) if long else None,
            float(per_million(output_tokens=size) - per_million()),
        )

    @cache  # noqa: B019
    def _listed(self, tier: str) -> Any:
        if self.model is None or self.as_of is None:
            return None
        import genai_prices
        from genai_prices.types import TimeOfDateConstraint

        model, day = self.model, self.as_of

        def look_up(url: str | None, hour: int) -> Any:
            return genai_prices.calc_price(
                genai_prices.Usage(input_tokens=1, output_tokens=1),
                model,
                provider_api_url=url,
                genai_request_timestamp=datetime.combine(day, time(hour, 15), UTC),
                price_context=None if tier == STANDARD else {"service_tier": tier, "speed": tier},
            )

        for url in dict.fromkeys([self.base_url, None]):  # behind an unknown host, the maker's price
            with suppress(LookupError):
                found = look_up(url, 12)
                periods = found.model.prices if isinstance(found.model.prices, list) else []
                if any(isinstance(each.constraint, TimeOfDateConstraint) for each in periods):  # logs hold no clock
                    found = max((look_up(url, hour) for hour in range(24)), key=lambda each: each.total_price)
                fees = {name for name, fee in vars(found.model_price).items() if fee is not None}
                # `Rates` cannot hold a fee per request, or a rate of its own for reasoning.
                usable = "output_mtok" in fees and not fees & {"requests_kcount", "output_reasoning_mtok"}
                return found.model_price if usable else None
        return None
