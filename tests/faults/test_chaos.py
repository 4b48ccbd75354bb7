"""A fifth of all calls fail, in mixed ways."""

import pytest

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Failure
from arcbench.offline.server import StandIn, chaos
from faults.rig import BRAIN, GAME, arcbench, configure, story
from kit import APIS, events, play, table

# Dollars per million tokens: uncached, read from the cache, written to it, output.
RATES = dict(zip(APIS, [(5, 0.5, 6.25, 30), (5, 0.5, 10, 25), (2, 1, 2, 7)], strict=True))
CHAT_PRICES = {"as_of": "2027-01-02", "overrides": {"m": {"input": 2, "cached": 1, "output": 7}}}


def dollars(api, exchanges):
    counts = [(b.uncached, b.cache_read, b.cache_write, b.output) for each in exchanges for b in each.bills]
    return sum(count * rate for bill in counts for count, rate in zip(bill, RATES[api], strict=True)) / 1e6


def check(tmp_path, api, preset, actions, seed):
    logs, rows, money = [], [], {"prices": CHAT_PRICES} if api == "openai-chat" else {}
    for folder, faults in ((tmp_path / "clean", None), (tmp_path / "chaos", chaos(0.2, seed))):
        with StandIn(BRAIN, faults=faults, record=True) as server:
            project = configure(folder, server, api, preset, actions, **money)
            logs.append(play(folder, "h", GAME))
        arcbench(folder, "tables")
        rows += table(folder, "episodes")
    clean, shaken = rows
    assert story(logs[0]) == story(logs[1])
    for column in ("outcome", "levels_completed", "actions", "rhae", "treatment", "compactions"):
        assert clean[column] == shaken[column]
    assert table(tmp_path / "clean", "costs")[0]["usd_is_lower_bound"] == "false"

    assert int(shaken["calls"]) == server.calls > int(clean["calls"])
    silent = ("server_error", "disconnect", "stream_overloaded", "cut", "closed", "stall", "empty")
    silent += ("failed",) if api == "anthropic-messages" else ()
    unmetered = [each for each in server.requests if each.fault in silent]
    assert int(shaken["unmetered_calls"]) == len(unmetered) > 0
    assert table(folder, "costs")[0]["usd_is_lower_bound"] == "true"
    billed = dollars(api, server.requests)
    assert float(shaken["usd"]) == pytest.approx(billed - dollars(api, unmetered))
    assert float(shaken["usd"]) < project.ledger.usd  # the limits count the unmetered calls too
    return server.requests, logs[1]


@pytest.mark.parametrize("preset", ["preserved", "vista"])
@pytest.mark.parametrize("api", APIS)
def test_chaos_changes_no_action_and_every_bill_is_counted(tmp_path, api, preset):
    requests, log = check(tmp_path, api, preset, 30, seed=15)
    assert len({each.fault for each in requests}) > 5
    assert any(failure.usage for failure in events(log, Failure)) == (api != "anthropic-messages")


def test_a_stop_that_made_no_call_hides_no_unmetered_one(tmp_path):
    with StandIn(BRAIN, faults={1: "cut"}, chat_replay="ignore") as server:
        key = configure(tmp_path, server, "openai-chat").studies["s"][0].key
        with pytest.raises(ArcbenchError, match="did not grow"):
            play(tmp_path, "h", GAME)
    arcbench(tmp_path, "retry", key)
    with StandIn(BRAIN, port=server.port):
        play(tmp_path, "h", GAME)
    arcbench(tmp_path, "tables")
    assert table(tmp_path, "episodes")[0]["unmetered_calls"] == "1"


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["official", "compaction-only", "adapter", "preserved", "vista", "schema"])
@pytest.mark.parametrize("api", APIS)
def test_chaos_over_long_episodes(tmp_path, api, preset):
    check(tmp_path, api, preset, 100, seed=preset)
