"""Good streams, damaged at random: an episode then scores as the clean one does, or pauses."""

import copy
import json
import random
from contextlib import suppress

import pytest

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import End, Failure, Reply, Request
from arcbench.offline.scripted import Pure
from arcbench.store.project import Project
from arcbench.store.tally import Tally
from kit import APIS
from models.bench import PLAYS, Bench

OTHER_VALUES = [None, 0, -1, 7, 2**40, 1.5, True, "", "x", [], ["x"], [None], {}, {"x": 1}]
EAST = Pure(lambda prompt: PLAYS[3] if prompt.tools else "I go east. ACTION4")


def places(node):
    for name in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, name
        yield from places(node[name])


def damage(events, dice):
    at, harm = dice.randrange(len(events)), dice.choice(["drop", "repeat", "remove", "null", "retype", "retype"])
    if harm in ("drop", "repeat"):
        events[at : at + 1] = [] if harm == "drop" else [events[at]] * 2
        return
    node, name = dice.choice([place for event in events for place in places(event)])
    if harm == "remove":
        del node[name]
    else:
        node[name] = None if harm == "null" else dice.choice([json.dumps(node[name]), *copy.deepcopy(OTHER_VALUES)])


class Damaging(Bench):
    """Damages one of the first calls, and a third of the others."""

    def exchange(self, *request):
        exchange, reply = super().exchange(*request)
        if reply.events is not None and (exchange.number == self.surely or self.dice.random() < 1 / 3):
            reply.events, reply.ending = json.loads(json.dumps(reply.events + reply.ending)), []
            for _ in range(self.dice.choice([1, 1, 2])):
                damage(reply.events, self.dice)
        return exchange, reply


def trial(folder, api, preset, seed):
    with Damaging(folder, api, preset, EAST, settings={"game_budget": 4}) as bench:
        bench.dice = random.Random(f"{api} {preset} {seed}")
        bench.surely = bench.dice.randint(1, 4)
        for _ in range(2):
            with suppress(ArcbenchError):
                recorded = bench.play().events(object)
                break
            recorded = bench.journalled(object)
    tally = Tally({None: Project(folder).plan.models["m"].price}).of(recorded)
    assert tally.outcome is None or (tally.outcome, tally.levels_completed, tally.actions) == ("budget", 1, 4), seed
    assert tally.calls == bench.calls and tally.usd >= tally.metered_usd - 1e-12 >= -1e-12, seed
    for usage in (each for event in recorded for each in getattr(event, "usage", None) or ()):
        assert usage.whole() is usage and min(tally.prices[None].cost(usage) or [0]) >= 0, seed
    for at, event in enumerate(recorded):  # a reply that was used or held is the last word on its request
        is_held = isinstance(event, Failure) and event.failure == "rejected"
        was_used = isinstance(event, Reply) and not any(
            isinstance(each, Request | End) for each in recorded[at + 1 : at + 2]
        )
        if (is_held or was_used) and isinstance(recorded[at - 1], Request):
            assert recorded[at - 1] not in recorded[at:], seed
    return tally.outcome


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("preset", ["official", "preserved", "vista"])
@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 250), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_a_damaged_stream_scores_as_the_clean_one_or_pauses(api, preset, seeds, tmp_path):
    outcomes = [trial(tmp_path / str(seed), api, preset, seed) for seed in seeds]
    assert outcomes.count("budget") > len(seeds) / 4  # or pausing always would pass
