"""Worked examples, from the usage on the wire to the tables and the ledger. The rates are the vendors' own."""

from datetime import UTC, date, datetime

import pytest

from arcbench.core.errors import ArcbenchError
from arcbench.offline.server import StandIn
from arcbench.providers.prices import Price
from arcbench.store.project import Project
from faults.rig import BRAIN, GAME, arcbench, configure
from kit import APIS, play, table

RESPONSES, MESSAGES, CHAT = APIS


class Billing(StandIn):
    """Reports these usages, one for each call."""

    def __init__(self, usages, tier=None):
        super().__init__(BRAIN)
        self.usages, self.tier = usages, tier

    def exchange(self, *request):
        exchange, reply = super().exchange(*request)
        for event in reply.events + reply.ending:
            for part in (event, event.get("response"), event.get("message")):
                if part and part.get("usage"):
                    part |= {"usage": self.usages[exchange.number - 1]}
                    part |= {"service_tier": self.tier} if self.tier else {}
        return exchange, reply


def gpt(total, read=0, written=0, long=0, output=1_000, reasoning=0):
    details = {"cached_tokens": read, "cache_write_tokens": written}
    return {
        "input_tokens": total,
        "input_tokens_details": details | {"cache_write_tokens_details": {"ttl_12h_tokens": long}},
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": reasoning},
    }


def claude(uncached, read=0, short=0, long=0, output=1_000, **more):
    return {
        "input_tokens": uncached,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": short + long,
        "cache_creation": {"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long},
        "output_tokens": output,
    } | more


def glm(total, read):
    return {"prompt_tokens": total, "prompt_tokens_details": {"cached_tokens": read}, "completion_tokens": 1_000}


def example(name, api, usages, millionths, model=(), override=None, as_of="2027-01-02", **parts):
    prices = {"as_of": as_of, "overrides": {"m": override} if override else {}}
    return pytest.param(api, usages, dict(model), prices, millionths, parts, id=name)


CACHED = gpt(100_000, read=60_000, written=30_000, output=2_000, reasoning=1_500)
CACHED_COST = 10_000 * 5 + 60_000 * 0.5 + 30_000 * 6.25 + 2_000 * 30
ANSWER = claude(3_000, read=1_000, output=500)
COMPACTED = ANSWER | {"iterations": [claude(180_000, output=3_500, type="compaction"), ANSWER | {"type": "message"}]}
ZAI = {"input": 0.15, "cached": 0.03, "output": 0.5}
FLEX = {"service_tier": "flex"}
EXAMPLES = [
    example("cache", RESPONSES, [CACHED], CACHED_COST, cache_write=187_500, cached=30_000, reasoning=45_000),
    example("flex", RESPONSES, [CACHED], CACHED_COST / 2, FLEX),
    example("priority", RESPONSES, [CACHED], CACHED_COST * 2, {"service_tier": "fast"}),
    example("an earlier date", RESPONSES, [gpt(10_000)], 10_000 * 4 + 1_000 * 20, as_of="2026-11-30"),
    example("at the boundary, twice", RESPONSES, [gpt(272_000)] * 2, 2 * (272_000 * 5 + 1_000 * 30)),
    example(
        "on both sides of the boundary",
        RESPONSES,
        [gpt(272_000), gpt(272_001, read=200_000, written=70_000)],
        (272_000 * 5 + 1_000 * 30) + (2_001 * 10 + 200_000 * 1 + 70_000 * 12.5 + 1_000 * 45),
    ),
    example("long and flex", RESPONSES, [gpt(300_000)], 300_000 * 5 + 1_000 * 22.5, FLEX),
    example("one rate overridden", RESPONSES, [CACHED], CACHED_COST - 2_000 * 10, override={"output": 20}),
    example(
        "overrides, long and flex",
        RESPONSES,
        [gpt(300_000, written=100_000, long=40_000)],
        ((200_000 * 4 + 60_000 * 6.25 + 40_000 * 9) * 2 + 1_000 * 20 * 1.5) / 2,
        FLEX,
        {"input": 4, "cache_write_long": 9, "output": 20},
    ),
    example(
        "short and long writes",
        MESSAGES,
        [claude(1_000, read=50_000, short=8_000, long=20_000)],
        1_000 * 5 + 50_000 * 0.5 + 8_000 * 6.25 + 20_000 * 10 + 1_000 * 25,
        cache_write=250_000,
    ),
    example(
        "compaction",
        MESSAGES,
        [COMPACTED],
        (180_000 * 5 + 3_500 * 25) + (3_000 * 5 + 1_000 * 0.5 + 500 * 25),
        compaction=987_500,
    ),
    example(
        "a boundary that counts cached tokens",
        MESSAGES,
        [claude(1, read=99_999), claude(2, read=99_999)],
        (1 * 0.1 + 99_999 * 0.01 + 1_000 * 0.5) + (2 * 0.5 + 99_999 * 0.05 + 1_000 * 2.5),
        {"model": "claude-haiku-5-5"},
    ),
    example("fast mode", MESSAGES, [claude(1_000, speed="fast")], 1_000 * 10 + 1_000 * 50),
    example("chat", CHAT, [glm(50_000, 40_000)], 10_000 * 0.15 + 40_000 * 0.03 + 1_000 * 0.5, override=ZAI),
    example(
        "an unlisted model",
        CHAT,
        [glm(500_000, 40_000)],
        500_000 * 2 + 1_000 * 7,
        {"model": "own"},
        {"input": 2, "output": 7},
    ),
]


@pytest.mark.parametrize(("api", "usages", "model", "prices", "millionths", "parts"), EXAMPLES)
def test_worked_example(tmp_path, api, usages, model, prices, millionths, parts):
    with Billing(usages) as server:
        configure(tmp_path, server, api, "official", len(usages), model=model, prices=prices)
        play(tmp_path, "h", GAME)
    arcbench(tmp_path, "tables")
    [episode], [cell], [entry] = table(tmp_path, "episodes"), table(tmp_path, "costs"), Project(tmp_path).ledger.entries
    split = [
        cell[f"usd_{part}"] for part in ("compaction", "uncached", "cached", "cache_write", "reasoning", "visible")
    ]
    found = [float(episode["usd"]), float(cell["usd"]), sum(map(float, split)), entry.usd]
    assert found == pytest.approx([millionths / 1e6] * 4, abs=1e-8)
    assert {part: float(cell[f"usd_{part}"]) * 1e6 for part in parts} == pytest.approx(parts)
    for column in ("calls", "input_tokens", "output_tokens"):
        assert int(episode[column]) == getattr(entry, column)


def test_the_tier_that_served_a_call_sets_its_price(tmp_path):
    with Billing([CACHED], tier="default") as server:
        configure(tmp_path, server, actions=1, model=FLEX)
        play(tmp_path, "h", GAME)
    assert Project(tmp_path).ledger.usd == pytest.approx(CACHED_COST / 1e6)


@pytest.mark.parametrize(
    "model",
    [
        {"model": "gpt-5.6-unheard-of"},
        {"service_tier": "ultrafast"},
        {"options": {"prompt_cache_options": {"ttl": "12h"}}},
    ],
)
def test_an_unknown_price_is_refused_before_any_call(tmp_path, model):
    with StandIn(BRAIN) as server, pytest.raises(ArcbenchError, match=r"no (known )?price"):
        configure(tmp_path, server, model=model)
        play(tmp_path, "h", GAME)
    assert server.calls == 0


@pytest.mark.parametrize(("usage", "tier"), [(gpt(90_000), "scale"), (gpt(90_000, written=500, long=500), None)])
def test_a_bill_at_an_unknown_rate_pauses_and_is_never_zero(tmp_path, usage, tier):
    with Billing([usage] * 3, tier) as server:
        configure(tmp_path / "last", server, actions=1)
        play(tmp_path / "last", "h", GAME)
        arcbench(tmp_path / "last", "tables")
        assert [table(tmp_path / "last", name)[0]["usd"] for name in ("episodes", "costs")] == ["", ""]
        assert Project(tmp_path / "last").ledger.usd >= (90_000 * 5 + 1_000 * 30) / 1e6

        configure(tmp_path, server, actions=2)
        with pytest.raises(ArcbenchError, match="a rate that is not known"):
            play(tmp_path, "h", GAME)
        assert "price unknown" in arcbench(tmp_path, "status")
        rates = {"input": 2, "cache_write_long": 2, "output": 10}
        configure(tmp_path, server, actions=2, prices={"as_of": "2027-01-02", "overrides": {"m": rates}})
        play(tmp_path, "h", GAME)
    assert (server.calls, Project(tmp_path).ledger.usd) == (3, pytest.approx(2 * (90_000 * 2 + 1_000 * 10) / 1e6))


def test_a_known_host_sets_the_price():
    rates = Price("GLM-5.3-Flash", date(2027, 1, 2), "https://api.z.ai/api/paas/v4").rates()
    assert (rates.input, rates.cached, rates.output) == (0.15, 0.03, 0.5)


def test_a_fee_per_request_is_not_taken_for_a_rate():
    assert Price("sonar-pro", date(2027, 1, 2), "https://api.perplexity.ai").rates().input is None


def test_a_price_that_changes_by_the_hour_is_taken_at_its_peak():
    from genai_prices import Usage, calc_price

    day, million = date(2027, 1, 4), Usage(output_tokens=1_000_000)
    hourly = {
        float(
            calc_price(
                million, "deepseek-flash", genai_request_timestamp=datetime(2027, 1, 4, hour, tzinfo=UTC)
            ).total_price
        )
        for hour in range(24)
    }
    assert min(hourly) < max(hourly) == pytest.approx(Price("deepseek-flash", day).rates().output)
