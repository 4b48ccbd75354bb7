"""The rules of acting by text."""

import time

import pytest

from arcbench.core.conversation import digest_of
from arcbench.core.events import End, Reply, Request, Step
from arcbench.core.game import Action
from arcbench.environments.arc.parser import parse_action
from arcbench.environments.arc.views import View, subsample
from kit import bare_spec, run_bare

CLICK_JSON = '{"actions":[{"action_type":"ACTION6","x":26,"y":36}]}'


class Says:
    def __init__(self, *texts, **fields):
        self.texts, self.fields, self.calls = texts, fields, 0

    def reply(self, conversation):
        self.calls += 1
        return Reply(text=self.texts[(self.calls - 1) % len(self.texts)], **self.fields)


def of(recorded, kind):
    return [event for event in recorded if isinstance(event, kind)]


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("action1, no: ACTION2", (2,)),
        ("a preset", (0,)),
        ("ACTION12", (1,)),
        ("ACTION 1", None),
        ("ACTION1 then ACTION5", (1,)),
        ("ACTION6 3 4", (6, 3, 4)),
        ("action6(3,4)", (6, 3, 4)),
        ("ACTION6: 3 ,\n4", (6, 3, 4)),
        ("ACTION6 34", None),
        ("ACTION2 ACTION6 x=3 y=4 ACTION6: (3, 4) ACTION6 [3, 4] ACTION6 64 0", (2,)),
        ("ACTION6 1 2 or ACTION6 70 70", (6, 1, 2)),
        ("ACTION6" + " " * 200_000 + "x", None),
        ("ACTION6 1 " + "9" * 5000, None),
        (CLICK_JSON, (6, 26, 36)),
        ('{"actions":[{"action_type":"ACTION1"}]}', (1,)),
        (CLICK_JSON.replace("26", "64"), None),
        (CLICK_JSON.replace("26", "true"), None),
        (CLICK_JSON.replace("26", "26.0"), None),
        ('{"actions":[{"action_type":"ACTION1"},{"action_type":"ACTION2"}]}', None),
        ('{"actions":[{"action_type":"ACTION1","x":1,"y":1}]}', None),
        ('{"actions":[{"action_type":"action1"}]}', None),
        ('{"actions":[{"action_type":"ACTION1"}],"why":"."}', None),
        ('```json\n{"actions":[{"action_type":"ACTION1"},{"action_type":"ACTION2"}]}\n```', (2,)),
        ("[" * 100_000 + "ACTION1", (1,)),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_action_in_a_reply(text, action):
    parsed = parse_action(text, [0, 1, 2, 6], lambda x, y: View().cell_at(None, x, y))
    assert parsed == (action and Action(*action))


def test_a_json_reply_clicks_today_and_did_not_in_july():
    assert of(run_bare(Says(CLICK_JSON), game_budget=1), Step)[1].action == (6, 26, 36)
    july = run_bare(model := Says(CLICK_JSON), parser="july")
    assert (len(of(july, Step)), model.calls, july[-1]) == (1, 4, End(outcome="no_action"))


def test_a_budget_of_three_runs_exactly_three():
    recorded = run_bare(Says("ACTION6 0 1", "ACTION6 2 3"), game_budget=3)
    assert [step.action for step in of(recorded, Step)] == [None, (6, 0, 1), (6, 2, 3), (6, 0, 1)]
    assert of(recorded, Step)[0].grid.shape == (64, 64)
    assert recorded[-1] == End(outcome="budget")


def test_a_level_budget_is_rounded_up_exactly():
    assert bare_spec(game="span", level_budget=1.1).game.level_budgets == (7, 16, 14, 11)


def test_a_cut_reply_does_not_act():
    assert len(of(run_bare(Says("ACTION6 1 1", stop="cut")), Step)) == 1


def test_the_time_limit_counts_answered_calls_and_lets_the_last_one_act():
    class Slow(Says):
        def reply(self, conversation):
            time.sleep(0.01)
            return super().reply(conversation)

    recorded = run_bare(Slow("ACTION6 0 0"), hours=0.035 / 3600)
    times = [reply.milliseconds for reply in of(recorded, Reply)]
    assert sum(times[:-1]) < 35 <= sum(times)
    assert (recorded[-2].turn, recorded[-1]) == (len(times), End(outcome="time_limit"))


def test_subsampling_rounds_half_to_even():
    assert subsample(8, 7) == [0, 1, 2, 4, 5, 6, 7]
    assert subsample(10, 7) == [0, 2, 3, 4, 6, 8, 9]
    assert subsample(10, 1) == [9]


@pytest.mark.parametrize(
    ("preset", "key", "requests"),
    [
        ("official", "9504a6caf27cf171", "818604573522b3b8"),
        ("reasoning-only", "12153c11465a18bb", "703e91ab0e268cd4"),
        ("compaction-only", "3c58b517f7519a0d", "9f3e7a46acf6a762"),
        ("preserved", "bfc3540234df16e8", "e6b59da688def77b"),
        ("adapter", "a6fa349d6596b458", "a2f6b98eac664255"),
    ],
)
def test_keys_and_requests_are_frozen(preset, key, requests):
    """A changed key makes users choose to pay again. Changed requests under the same key need a new `revision`."""
    recorded = run_bare(Says("ACTION4", "ACTION2", "none", "RESET", "ACTION1"), preset, "door")
    assert (bare_spec(preset, "door").key, digest_of([each.digest for each in of(recorded, Request)])) == (
        key,
        requests,
    )
