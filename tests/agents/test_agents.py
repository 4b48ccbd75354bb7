"""A user's agent is resumed, limited, priced and scored with no word about that in its code."""

import itertools
import random
import threading
import time

import pytest

from agents.own import course, played, project
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import End, Failure, File, Mark, Message, Remembered, Reply, Request, Step, ToolResult
from arcbench.offline.responder import Call
from arcbench.offline.scripted import Pure, Replies
from arcbench.offline.server import StandIn, always
from arcbench.runtime import tape
from arcbench.store.project import Project
from faults.rig import BRAIN, arcbench, journalled
from kit import APIS, events, play, served, study, table
from models.wire import Wire, says

SIMPLE = """
def agent(episode):
    chat = episode.chat("Play.")
    while not episode.over:
        episode.act(chat.ask(episode.now.text).text)
"""
VOTE = """
from concurrent.futures import ThreadPoolExecutor

def agent(episode, way):
    chats = [episode.chat("Advise.", context_limit=1000) for _ in range(4)]
    while True:
        if way == "map":
            votes = episode.map(lambda _: episode.chat("Advise.").ask(f"Turn {episode.now.turn}").text, range(4))
        else:
            with ThreadPoolExecutor(3) as pool:
                votes = list(pool.map(lambda chat: chat.ask(f"Turn {episode.now.turn}").text, chats))
        episode.write("votes", " ".join(votes))
        episode.act(votes[0])
"""


def numbered():
    numbers = itertools.count()
    return Pure(lambda prompt: f"{next(numbers)}:ACTION1")


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("memory", [{}, {"reasoning": "kept", "context": "compact", "chain": True}])
def test_an_agent_is_scored_and_audited_on_every_api(api, memory, tmp_path):
    with StandIn(Replies("I go east: ACTION4"), record=True) as server:
        path = played(tmp_path, server, SIMPLE, {"game_budget": 4} | memory, api)
    arcbench(tmp_path, "tables")
    [row] = table(tmp_path, "episodes")
    assert (row["rhae"], row["treatment"], int(row["calls"])) == (
        "10.0",
        memory.get("reasoning", "discarded"),
        server.calls,
    )
    assert int(row["output_tokens"]) == sum(bill.output for bill in server.billed)
    assert [event.text for event in events(path, Message)] == [
        "Play.",
        *(t.text for t in server.requests[-1].prompt.turns[::2]),
    ]
    assert "1 of 1 log replayed on the game" in arcbench(tmp_path, "audit")


def test_a_pause_passes_whatever_the_agent_catches_and_the_resume_buys_nothing_twice(tmp_path):
    stubborn = """
    def agent(episode):
        chat = episode.chat("Play.")
        for _ in range(3):
            try:
                episode.act(chat.ask(episode.now.text).text)
            except BaseException:
                pass
    """
    with StandIn(BRAIN, faults=always("quota", 2)) as server:
        with pytest.raises(ArcbenchError, match="quota"):
            played(tmp_path, server, stubborn)
        assert (server.calls, journalled(tmp_path, End)) == (2, [])
        server.faults = None
        resumed = course(play(tmp_path, "h", "door"))
        assert server.calls == 4
        assert resumed == course(played(tmp_path / "clean", server, stubborn))


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("{}['key']", "KeyError: 'key'"),
        ("raise SystemExit(0)", "SystemExit"),
        ("episode.act('UP')", "'UP' names none of the actions on offer"),
        ("episode.act(episode.chat('S').ask('Go').text and 'UP')", "'UP' names none"),
        ("episode.act('ACTION6', x=1, y=99)", "names none of the actions"),
        ("episode.chat('S').ask(None)", "Is a `return` missing"),
        ("episode.chat('S', model='m')", "does not name the model"),
        ("episode.chat('S', contxt='compact')", "contxt"),
        ("episode.remember('r', lambda: episode.act('ACTION1'))", "may not act"),
    ],
)
def test_a_bug_shows_the_users_own_traceback_and_is_no_score(body, said, tmp_path):
    with StandIn(BRAIN) as server, pytest.raises(ArcbenchError, match=said) as caught:
        played(tmp_path, server, f"def agent(episode):\n    episode.act('ACTION1')\n    {body}\n")
    assert 'mine.py", line 3, in agent' in str(caught.value) and "runtime/" not in str(caught.value)
    assert not list(tmp_path.rglob("*.parquet")) and not journalled(tmp_path, End)


@pytest.mark.parametrize(("reply", "calls"), [("No idea.", 4), (Call("look", {}), 5)])
def test_a_model_that_does_not_act_ends_its_episode(reply, calls, tmp_path):
    code = SIMPLE.replace('"Play."', '"Play.", tools=[look]') + "def look():\n    return 1"
    with StandIn(Replies(reply)) as server:
        path = played(tmp_path, server, code, {"idle_turns": 5})
    assert (events(path, End), server.calls) == ([End(outcome="no_action")], calls)


def test_code_that_does_not_repeat_itself_is_named_at_its_step_before_any_spend(tmp_path):
    code = """
    import time

    def agent(episode):
        while True:
            now = time.time_ns() if episode.now.turn == 1 else episode.remember("now", time.time_ns)
            episode.act(episode.chat("Play.").ask(f"{now} {episode.random.random()}").text)
    """
    with StandIn(BRAIN, faults={3: "quota"}) as server:
        with pytest.raises(ArcbenchError, match="quota"):
            played(tmp_path, server, code)
        with pytest.raises(ArcbenchError, match=r"at step 1: the message differs in text\. Your code did not repeat"):
            play(tmp_path, "h", "door")
    assert server.calls == 3


def test_each_repeat_draws_its_own_numbers(tmp_path):
    with StandIn(BRAIN) as server:
        project(tmp_path, server, "def agent(episode):\n    episode.write('n', str(episode.random.random()))")
    drawn = [events(play(tmp_path, "h", "door", repeat=repeat), File)[0].text for repeat in (1, 2)]
    assert drawn == [str(random.Random(f"door/{repeat}").random()) for repeat in (1, 2)]


@pytest.mark.parametrize("way", ["map", "threads"])
@pytest.mark.parametrize("stop_at", [3, 6, 10])
def test_calls_made_side_by_side_resume_with_each_reply_in_its_place(way, stop_at, tmp_path):
    with StandIn(numbered(), faults={2: "overloaded", stop_at: "quota"}, latency=0.03, record=True) as server:
        with pytest.raises(ArcbenchError, match="quota"):
            played(tmp_path, server, VOTE, {"way": way})
        before = [event.text for event in journalled(tmp_path, File)]
        path = play(tmp_path, "h", "door")
    votes = [event.text for event in events(path, File)]
    assert votes[: len(before)] == before and len(server.billed) == 12
    assert sorted(int(vote.partition(":")[0]) for line in votes for vote in line.split()) == list(range(12))
    exchanged = events(path, Request | Reply | Failure)
    assert any(isinstance(a, Request) and isinstance(b, Request) for a, b in itertools.pairwise(exchanged))
    arcbench(tmp_path, "tables")
    assert table(tmp_path, "episodes")[0]["unmetered_calls"] == "0"
    stops = arcbench(tmp_path, "sql", "SELECT stop, count(*) FROM calls GROUP BY ALL ORDER BY ALL").split()[2:]
    assert stops[-4:] == ["done", "12", "failed", "2"] and "unanswered" not in stops


def test_threads_that_do_not_repeat_themselves_are_named_too(tmp_path, monkeypatch):
    monkeypatch.setattr(tape, "PATIENCE", 0.2)
    code = "import time\n" + VOTE.replace("{episode.now.turn}", "{time.time_ns()}")
    with StandIn(numbered(), faults={6: "quota"}) as server:
        with pytest.raises(ArcbenchError, match="quota"):
            played(tmp_path, server, code, {"way": "map"})
        calls = server.calls
        with pytest.raises(ArcbenchError, match="did not repeat itself"):
            play(tmp_path, "h", "door")
    assert server.calls == calls


@pytest.mark.parametrize("limit", ["usd_per_episode", "usd_total"])
def test_calls_made_side_by_side_stay_within_the_limits_and_use_them(limit, tmp_path):
    out, most = [], [0]

    def dear(request):
        out.append(threading.get_ident())
        most[0] = max(most[0], len(out))
        time.sleep(0.05)
        out.pop()
        return says(output=100_000)(request)

    money = {
        "limits": {"usd_per_episode": 100, "usd_total": 100} | {limit: 5.5},
        "prices": {"as_of": "2027-01-02", "overrides": {"m": {"input": 0, "output": 10}}},
    }
    with Wire(dear) as server, pytest.raises(ArcbenchError, match=limit):
        model = {"api": "openai-chat", "model": "my-model", "base_url": server.url, "max_output_tokens": 100_000}
        played(tmp_path, server, VOTE, {"way": "map"}, models={"m": model}, **money)
    assert len(server.requests) == 5 and most[0] > 1  # a dollar each


def test_a_second_model_is_priced_at_its_own_rates_and_is_in_the_key(tmp_path):
    code = """
    def agent(episode, adviser):
        second = episode.chat("Advise.", model=adviser, effort="high")
        while True:
            episode.act(episode.chat("Play.").ask(second.ask("Well?").text).text)
    """
    kinds = ("input", "cached", "cache_write", "output")
    rates = {"m": dict.fromkeys(kinds, 1), "small": dict.fromkeys(kinds, 100)}
    with StandIn(BRAIN, record=True) as first, StandIn(BRAIN, record=True) as second:
        options = {
            "models": {"small": served(second, "openai-chat")},
            "prices": {"as_of": "2027-01-02", "overrides": rates},
        }
        path = played(tmp_path, first, code, {"adviser": "small"}, **options)
    arcbench(tmp_path, "tables")
    [row] = table(tmp_path, "episodes")
    own, other = (
        sum(bill.uncached + bill.cache_read + bill.cache_write + bill.output for bill in each.billed)
        for each in (first, second)
    )
    assert float(row["usd"]) == pytest.approx(Project(tmp_path).ledger.usd) == pytest.approx((own + 100 * other) / 1e6)
    assert (row["served_model"], second.requests[0].prompt.effort) == ("gpt-5.6-sol", "high")
    assert "Confirmed" in arcbench(tmp_path, "audit")
    options["models"]["small"]["model"] = "another"
    assert project(tmp_path, first, code, {"adviser": "small"}, **options).studies["s"][0].key != path.stem


def test_the_offline_player_shares_no_score_with_a_language_model(tmp_path):
    with StandIn(BRAIN) as server, pytest.raises(ArcbenchError, match="cannot share a score"):
        played(tmp_path, server, SIMPLE, {"models": ["o"]}, models={"o": {"api": "offline"}})


@pytest.mark.parametrize(("context", "mark"), [("truncate", "truncation"), ("compact", "summary")])
def test_a_chat_keeps_itself_within_its_limit(context, mark, tmp_path):
    code = SIMPLE.replace('"Play."', f'"Play.", context="{context}", context_limit=1000')
    with StandIn(BRAIN, record=True) as server:
        path = played(tmp_path, server, code, api="openai-chat")
    assert {event.name for event in events(path, Mark)} == {mark} and len(events(path, Step)) == 4
    assert len(server.requests[-1].prompt.turns) <= 2


def test_a_chat_runs_its_tools_and_logs_each_picture_once(tmp_path):
    code = '''
    from PIL import Image

    def agent(episode):
        def zoom(x: int, size: int = 4):
            """Look closer."""
            return ["Here:", episode.draw(episode.now.grid[:size, x : x + size]), Image.new("RGB", (9, 9))]

        episode.act(episode.chat("Play.", tools=[zoom]).ask([episode.now.picture, episode.now.picture]).text)
    '''
    with StandIn(Replies(Call("zoom", {"x": "left"}), Call("zoom", {"x": 2}), "ACTION4"), record=True) as server:
        path = played(tmp_path, server, code)
    assert [result.is_error for result in events(path, ToolResult)] == [True, False]
    assert server.requests[0].prompt.tools["zoom"]["required"] == ["x"]
    assert len({picture for turn in server.requests[-1].prompt.turns for picture in turn.pictures}) == 3
    assert len(events(path, Remembered)) == 3
    assert "Look closer." in arcbench(tmp_path, "show", str(path), "--step", "all")


def test_an_agent_is_paired_with_a_preset_and_can_be_checked_first(tmp_path):
    with StandIn(Replies("ACTION4")) as server:
        harnesses = {"h": {"agent": "mine:agent", "game_budget": 4}, "base": {"preset": "official", "game_budget": 3}}
        project(tmp_path, server, SIMPLE, harnesses=harnesses, studies={"s": study(["base", "h"], ["door"])})
        assert "2 of 2 pairs passed" in arcbench(tmp_path, "check")
        for harness in harnesses:
            play(tmp_path, harness, "door")
    for command in ("tables", "published", "report"):
        arcbench(tmp_path, command)
    [row] = table(tmp_path, "comparisons")
    assert row["difference"] == "10.0" and "mine:agent" in row["differs"]
    assert "mine:agent" in (tmp_path / "reports/report.html").read_text()
    assert "Confirmed" in arcbench(tmp_path, "audit")


@pytest.mark.parametrize("code", [SIMPLE, VOTE.replace('f"Turn {episode.now.turn}"', "episode.now.text")])
def test_an_agent_that_a_small_window_stranded_goes_on_with_a_larger_one(code, tmp_path):
    with StandIn(BRAIN, faults=always("overflow", 2 if code is SIMPLE else 6), latency=0.01) as server:
        with pytest.raises(ArcbenchError, match="too small"):
            played(tmp_path, server, code, {} if code is SIMPLE else {"way": "map"})
        server.faults = None
        path = play(tmp_path, "h", "door")
    assert (events(path, Mark), len(events(path, Step))) == ([], 4)


@pytest.mark.parametrize(
    "body",
    [
        "thread = threading.Thread(target=lambda: episode.chat('S').ask('Go').txt); thread.start(); thread.join()",
        "episode.map(lambda n: [episode.chat('S').ask('Go') for _ in range(9 // n)], range(40))",
    ],
)
def test_a_bug_in_a_thread_is_no_score_and_stops_the_spending(body, tmp_path):
    with StandIn(BRAIN, latency=0.05) as server, pytest.raises(ArcbenchError, match=r"(?s)no score.*mine.py.*Error"):
        played(tmp_path, server, f"import threading\ndef agent(episode):\n    {body}")
    assert server.calls < 10 and not journalled(tmp_path, End)


@pytest.mark.parametrize(
    ("reply", "body", "actions"),
    [
        ("ACTION1\nThat\nshould\nreally\ndo it.", "[episode.act(line) for line in ask().text.splitlines()]", 3),
        ("No idea.", "(a := ask(), b := ask()) and episode.act(a) or episode.act(b)", 0),
        ("No idea.", "[episode.act(plan) for plan in itertools.repeat(ask())]", 0),
        ("No idea.", "ask()", 0),
        ("x=99, y=3", "ask() and episode.act('ACTION6', x=99, y=3)", 0),
    ],
)
def test_a_models_unusable_words_stop_no_job(reply, body, actions, tmp_path):
    code = (
        f"import itertools\ndef agent(episode):\n    ask = lambda: episode.chat('S').ask('Go')\n    while True: {body}"
    )
    with StandIn(Replies(reply)) as server:
        assert len(events(played(tmp_path, server, code, {"idle_turns": 3}), Step)) == 1 + actions
    assert server.calls <= 30


def test_many_chats_before_one_action_are_not_idle(tmp_path):
    with StandIn(numbered()) as server:
        path = played(tmp_path, server, VOTE, {"way": "map", "idle_turns": 2})
    assert events(path, End) == [End(outcome="budget")]


def test_slow_lanes_and_random_numbers_anywhere_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(tape, "PATIENCE", 0.02)
    code = """
    import os, time

    def agent(episode):
        def lane(number):
            time.sleep(0.2 * (number == int(os.environ["SLOW_LANE"])))
            drawn = episode.remember("drawn", episode.random.random)
            return episode.chat("S").ask(f"{drawn} {episode.random.random()}")

        while True:
            episode.act(episode.map(lane, range(3))[0])
    """
    with StandIn(BRAIN, faults={7: "quota"}, record=True) as server:
        monkeypatch.setenv("SLOW_LANE", "0")
        with pytest.raises(ArcbenchError, match="quota"):
            played(tmp_path, server, code)
        monkeypatch.setenv("SLOW_LANE", "2")
        play(tmp_path, "h", "door")
    assert len(server.billed) == 9


def test_a_paid_second_model_is_planned_for_and_checked_and_its_key_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("SECOND", "the-second-models-secret")
    code = SIMPLE.replace('"Play."', '"Play.", model="small"')
    with StandIn(BRAIN, faults={1: "bad_key"}) as server:
        models = {"m": served(server, free=True), "small": served(server, api_key_env="SECOND")}
        project(tmp_path, server, code, {"models": "small"}, models=models)
        assert "free" not in arcbench(tmp_path, "plan")
        arcbench(tmp_path, "check", "--save", "traffic.jsonl", code=1)
        assert "[key]" in (saved := (tmp_path / "traffic.jsonl").read_text()) and "secret" not in saved
        assert "free" not in arcbench(tmp_path, "check")
        project(tmp_path, server, code, {"models": "small"}, models=models | {"small": served(server, "openai-chat")})
        assert "passed before" not in arcbench(tmp_path, "check")
