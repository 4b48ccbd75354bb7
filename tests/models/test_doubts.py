"""What is not the model's doing, or is not understood, never becomes a score; and its way on buys nothing twice."""

import itertools
import json
import signal
import time

import pytest

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import End, Failure, Mark, Message, Reply, Step, ToolResult, Usage
from arcbench.offline.responder import Answer, Call
from arcbench.offline.scripted import Pure, Replies
from arcbench.offline.server import StandIn, always
from arcbench.providers.apis import openai_chat as chat
from arcbench.store import journal
from arcbench.store.project import Project
from faults.rig import Gate, arcbench, finish, journalled, start
from kit import APIS, events, play, replay, served, study, table, write_params
from models.bench import CHAT, MESSAGES, PLAYS, RESPONSES, Bench, played
from models.wire import Raw, Wire, calls, chunk, counted, error, piece, says, sse

PRICES = {"as_of": "2027-01-02", "overrides": {"m": {"input": 1, "output": 10}}}
EAST = '{"action": "ACTION4"}'


def episode(folder, server, preset="official", settings=(), limit=1000, **model):
    """Four moves east clear the first level of `door`, which scores 10."""
    write_params(
        folder,
        {"api": CHAT, "model": "my-model", "base_url": server.url, "retry_wait": 0} | model,
        harnesses={"h": {"preset": preset, "game_budget": 4} | dict(settings)},
        studies={"s": study(["h"], ["door"])},
        limits={"usd_per_episode": limit, "usd_total": 1000},
        prices=PRICES,
    )
    return play(folder, "h", "door")


def row(folder):
    arcbench(folder, "tables")
    return table(folder, "episodes")[0]


def pauses_twice(said, folder, server, *arguments, **model):
    """And makes no request the second time."""
    for _ in range(2):
        made = len(server.requests)
        with pytest.raises(ArcbenchError, match=said):
            episode(folder, server, *arguments, **model)
    assert len(server.requests) == made and not list(folder.rglob("*.parquet"))


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("preset", ["official", "vista"])
def test_empty_replies_that_nobody_counted_are_an_outage(api, preset, tmp_path):
    clean = played(tmp_path / "clean", api, preset)
    with Bench(tmp_path, api, preset, faults=always("empty", 2), model={"retries": 5}) as bench:
        with pytest.raises(ArcbenchError, match="the reply is empty"):
            bench.play()
        assert (bench.calls, bench.journalled(End)) == (7, [])
        bench.faults = None
        assert bench.play().actions == clean.actions


@pytest.mark.parametrize(
    "outage",
    [
        says("", output=0),
        says("", output=5_000),
        says("", "length", output=0),
        says("ACTION1", "error"),
        says("ACTION1", "insufficient_system_resource"),
        says("ACTION1", "tool_calls"),
        [
            {
                "choices": [
                    {"delta": {"content": "ACTION1"}, "finish_reason": "stop", "native_finish_reason": "network_error"}
                ]
            }
        ],
    ],
)
def test_other_shapes_of_an_outage_use_no_try(outage, tmp_path):
    with Wire(says(), outage, says()) as server:
        episode(tmp_path, server, settings={"tries": 1})
    assert (row(tmp_path)["rhae"], len(server.requests)) == ("10.0", 5)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("preset", ["vista", "schema-prose"])
def test_an_empty_reply_to_a_tool_result_gets_a_nudge(api, preset, tmp_path):
    act = PLAYS[3] if preset == "vista" else Call("commit_actions", {"actions": [{"action": 4}]})
    brain = Pure(
        lambda prompt: (
            Answer(reasoning="Done.")
            if "Go on" not in (text := prompt.turns[-1].text) and "no plan" not in text and len(prompt.turns) > 1
            else act
        )
    )
    bench = played(tmp_path, api, preset, brain, settings={"game_budget": 4})
    assert bench.events(Step)[-1].levels_completed == 1 and len(bench.events(Message)) == 4 and not bench.refused
    assert replay(bench.log) == "budget"


def test_a_model_that_stays_silent_though_nudged_has_ended_its_episode(tmp_path):
    bench = played(tmp_path, MESSAGES, "vista", faults=always("reasoning_only", 2))
    assert (bench.calls, bench.events(End)) == (6, [End(outcome="no_action")])


@pytest.mark.parametrize(
    ("api", "details"), list(zip(APIS, ("content_filter", "cyber", "content_filter"), strict=True))
)
def test_a_block_by_the_services_policy_pauses_and_is_logged(api, details, tmp_path):
    with Bench(tmp_path, api, "official", faults={2: "blocked"}) as bench:
        for _ in range(2):
            with pytest.raises(ArcbenchError, match=f"blocked the reply by its policy.*{details}.*arcbench retry"):
                bench.play()
        assert bench.calls == 2
        arcbench(tmp_path, "retry", bench.key)
        [failure] = bench.play().events(Failure)
    assert details in failure.held.stop_details and failure.usage and len(bench.actions) == 6


@pytest.mark.parametrize(
    "pieces",
    [
        [piece("read_guide", "{}", index=0, id="a"), piece("play", EAST, index=0, id="b")],
        [piece("read_guide", "{}"), piece("play", EAST[:5]), piece(arguments=EAST[5:])],
        [piece("read_guide", index=0, id="x"), piece("play", index=1, id="x"), piece("play", EAST, index=1, id="x")],
        [
            piece("read_guide", id="a"),
            piece("play", id="b"),
            piece(arguments="{}", id="a"),
            piece(arguments=EAST, id="b"),
        ],
        [piece("read_guide", {}, index=0), piece("play", "{}", index=1), *[piece("play", EAST, index=1)] * 2],
        [
            piece("read_guide", index=0),
            piece("play", index=1, id="1"),
            piece(arguments=json.loads(EAST), index=1, id="2"),
        ],
    ],
)
def test_tool_calls_are_told_apart_however_they_are_streamed(pieces, tmp_path):
    with Wire(calls(*pieces)) as server:
        results = events(episode(tmp_path, server, "vista", {"game_budget": 1}), ToolResult)
    assert [(each.name, each.is_error) for each in results] == [("read_guide", False), ("play", False)]
    assert results[0].call_id != results[1].call_id


def test_two_calls_of_one_tool_with_no_ids_stay_two(tmp_path):
    with Wire(calls(piece("play", '{"action": "ACTION1"}'), piece("play", EAST))) as server:
        [reply] = events(episode(tmp_path, server, "vista", {"game_budget": 1}), Reply)
    assert [call.arguments for call in reply.tool_calls] == ['{"action": "ACTION1"}', EAST]


@pytest.mark.parametrize(("reasoning", "sent"), [("kept", "sig"), ("discarded", "skip_thought_signature_validator")])
def test_a_signature_goes_back_with_its_call_only_where_reasoning_is_kept(reasoning, sent, tmp_path):
    with Wire(calls(piece("play", EAST, id="a", extra_content={"google": {"thought_signature": "sig"}}))) as server:
        episode(tmp_path, server, "vista", {"reasoning": reasoning, "game_budget": 2})
    [call] = server.requests[1]["messages"][2]["tool_calls"]
    assert call["extra_content"] == {"google": {"thought_signature": sent}} and len(server.requests) == 2


def test_reasoning_that_came_as_a_part_of_the_content_goes_back_as_one(tmp_path):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "East, surely."}]}
    with Wire(lambda request: [chunk(content=[thought]), *says()(request)]) as server:
        episode(tmp_path, server, "preserved")
    assert server.requests[-1]["messages"][2]["content"] == [thought, {"type": "text", "text": "ACTION4"}]
    assert row(tmp_path)["treatment"] == "kept"


def test_a_tool_call_that_the_server_turns_down_uses_one_of_the_models_tries(tmp_path):
    with Wire(error(400, "Tool call validation failed", code="tool_use_failed")) as server:
        log = episode(tmp_path, server, "vista")
    assert [reply.stop for reply in events(log, Reply)] == ["malformed"] * 4


def test_a_job_that_is_suspended_during_a_call_is_not_charged_for_the_pause(tmp_path):
    with StandIn(gate := Gate(at=2)) as server:
        harness = {"preset": "official", "game_budget": 3, "hours": 3 / 3600}
        write_params(tmp_path, served(server), harnesses={"h": harness}, studies={"s": study(["h"], ["door"])})
        job = start(tmp_path)
        gate.reached()
        job._popen._send_signal(signal.SIGSTOP)
        time.sleep(3.2)
        gate.is_open = True
        job._popen._send_signal(signal.SIGCONT)
        assert finish(job) == 0
    assert (row(tmp_path)["outcome"], server.calls) == ("budget", 3)


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"completion_tokens": 20, "total_tokens": 14_020, "reasoning_tokens": 5_000}, (9_000, 0, 5_020, 5_000)),
        ({"completion_tokens": 900, "total_tokens": 10_000, "reasoning_tokens": 100}, (9_000, 0, 1_000, 100)),
        ({"completion_tokens": 20, "reasoning_tokens": 5_000}, (9_000, 0, 5_020, 5_000)),
        ({"completion_tokens": 20, "total_tokens": 9_520}, (9_000, 0, 520, 500)),
        ({"completion_tokens": 10, "total_tokens": 9_010, "reasoning_tokens": 11}, (9_000, 0, 10, 10)),
        ({"completion_tokens": None, "total_tokens": 9_030}, (9_000, 0, 30, 0)),
        ({"completion_tokens": "20", "total_tokens": 9_020.0}, (9_000, 0, 20, 0)),
        ({"completion_tokens": 20, "total_tokens": 29_020, "cached_tokens": 20_000}, (29_000, 20_000, 20, 0)),
        ({"completion_tokens": None}, None),
    ],
)
def test_counts_are_made_to_agree_with_the_servers_total(usage, expected, tmp_path):
    with Wire(says(prompt_tokens=9_000, **usage)) as server:
        [reply] = events(episode(tmp_path, server, settings={"game_budget": 1}), Reply)
    names = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")
    assert (reply.text, reply.usage) == ("ACTION4", expected and (Usage(**dict(zip(names, expected, strict=True))),))


@pytest.mark.parametrize("usage", [{"total_tokens": 5}, {"completion_tokens": -1}, {"prompt_tokens": 2**40}])
def test_counts_that_cannot_be_pause_and_may_be_set_aside(usage, tmp_path):
    with Wire(says(), says(**usage), says()) as server:
        pauses_twice("do not add up.*odd_counts: true", tmp_path, server)
        episode(tmp_path, server, accept={"odd_counts": True})
    assert [row(tmp_path)[name] for name in ("rhae", "calls", "unmetered_calls")] == ["10.0", "4", "1"]


@pytest.mark.parametrize("ending", [[chunk("stop")], []])
def test_a_long_reply_that_is_not_counted_is_estimated_from_its_length(ending, tmp_path):
    with (
        Wire([chunk(content="word " * 60_000 + "ACTION4"), *ending]) as server,
        pytest.raises(ArcbenchError, match="paused at"),
    ):
        episode(tmp_path, server, limit=2, max_output_tokens=100_000)
    assert len(server.requests) == 1


@pytest.mark.parametrize("bill", [{"cost": 0.5}, {"cost_in_usd_ticks": 5_000_000_000}])
def test_a_server_that_states_a_higher_bill_pauses_and_its_bill_counts(bill, tmp_path):
    with Wire(says(**bill)) as server:
        pauses_twice(r"states \$0.5000 for calls that come to \$0.00.*prices.overrides", tmp_path, server)
        episode(tmp_path, server, accept={"higher_bills": True})
    assert (len(server.requests), Project(tmp_path).ledger.usd, row(tmp_path)["stated_usd"]) == (4, 2, "2.0")
    assert "the server states $2.0000" in arcbench(tmp_path, "audit")


def test_a_stated_bill_that_agrees_passes_unremarked(tmp_path):
    with Wire(lambda request: says(cost=counted(request)["usage"]["prompt_tokens"] / 1e6 + 1e-4)(request)) as server:
        episode(tmp_path, server)
    assert row(tmp_path)["stated_usd"] == row(tmp_path)["usd"] and "states" not in arcbench(tmp_path, "audit")


@pytest.mark.parametrize("api", APIS)
def test_errors_inside_a_stream_before_any_output_cost_nothing(api, tmp_path):
    faults = {2: "stream_rate_limit", 3: "stream_rate_limit", 5: "stream_quota"}
    with Bench(tmp_path, api, "official", faults=faults) as bench:
        with pytest.raises(ArcbenchError, match="account's quota"):
            bench.play()
        bench.play()
    [(usd, unmetered)] = bench.sql("SELECT usd, unmetered_calls FROM episodes")
    assert (Project(tmp_path).ledger.usd, unmetered) == (pytest.approx(usd), 0)


class Recounting(Bench):
    """Changes the count of input tokens in each answer."""

    def exchange(self, *request):
        exchange, reply = super().exchange(*request)
        for event in reply.events + reply.ending:
            for usage in (
                part["usage"] for part in (event, *event.values()) if isinstance(part, dict) and part.get("usage")
            ):
                counts = {"prompt_tokens" if self.api == CHAT else "input_tokens": self.recount(exchange)}
                kept = {name: usage[name] for name in usage if name.startswith(("output", "completion"))}
                usage.clear()
                usage |= counts | kept
        return exchange, reply


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("preset", ["official", "compaction-only", "vista"])
def test_a_server_that_caps_the_prompt_is_noticed(api, preset, tmp_path):
    with Recounting(tmp_path, api, preset, settings={"reasoning": "discarded", "game_budget": 20}) as bench:
        bench.recount = lambda exchange: min(4_096, exchange.bills[-1].input)
        with pytest.raises(ArcbenchError, match="cut the prompt short: it counted 4,096 tokens"):
            bench.play()


@pytest.mark.parametrize("api", [RESPONSES, MESSAGES])
@pytest.mark.parametrize(
    ("preset", "words", "result"),
    [
        ("vista", 2_000, "pause"),
        ("vista", 500, "unverified"),
        ("preserved", 20_000, "pause"),
        ("preserved", 2_000, "unverified"),
    ],
)
def test_an_echo_is_no_proof_unless_the_prompt_grew_by_the_reasoning(api, preset, words, result, tmp_path):
    answer = Answer("ACTION1", "hmm " * words, PLAYS[:1] if preset == "vista" else ())
    assert played(tmp_path / "true", api, preset, Replies(answer)).sql("SELECT treatment FROM episodes") == [("kept",)]
    with Recounting(tmp_path, api, preset, Replies(answer), settings={"game_budget": 3}) as bench:
        bench.recount = lambda exchange: exchange.bills[-1].input - words * (exchange.number - 1)
        if result == "pause":
            with pytest.raises(ArcbenchError, match="the prompt did not grow"):
                bench.play()
        else:
            assert bench.play().sql("SELECT treatment FROM episodes") == [(result,)]


@pytest.mark.parametrize(
    ("words", "treatment"), [("`reasoning_content` must be passed back", "kept"), ("Bad request", "unverified")]
)
def test_a_refused_probe_is_proof_only_if_it_asks_for_the_reasoning(words, treatment, tmp_path):
    def thinks(request):
        return [chunk(reasoning_content="Hm."), *says()(request)]

    with Wire(thinks, thinks, error(400, words), error(402, "Pay"), thinks) as server:
        with pytest.raises(ArcbenchError, match="Pay"):
            episode(tmp_path, server, "preserved")
        episode(tmp_path, server, "preserved")
    assert (row(tmp_path)["treatment"], len(server.requests)) == (treatment, 7)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("first_is_finished", [True, False])
def test_an_arm_that_is_served_by_another_model_stops_at_its_first_reply(api, first_is_finished, tmp_path):
    with Bench(tmp_path, api, "official", faults={} if first_is_finished else {2: "quota"}) as bench:
        try:
            bench.play("base")
        except ArcbenchError:
            assert not first_is_finished
        bench.faults = always("other_model")
        for _ in range(2):
            with pytest.raises(ArcbenchError, match=r"served by \S+-next, but m/low/base/door"):
                bench.play()
        assert bench.calls == 3
        params = json.loads((tmp_path / "params.yaml").read_text())
        model = params["models"]["m"]
        model["accept"] = {"served_models": [f"{model['model']}-next"]}
        (tmp_path / "params.yaml").write_text(json.dumps(params))
        bench.play().play("base")
    assert len(bench.billed) == 8
    assert bench.sql("SELECT served_model FROM scores WHERE harness = 'h'") == [(f"{model['model']}-next",)]
    assert bench.sql("SELECT treatment, difference IS NOT NULL FROM comparisons") == [("verified", True)]


def test_episodes_of_different_studies_may_be_served_by_different_models(tmp_path):
    with StandIn(Replies("ACTION1"), faults=always("other_model", 2)) as server:
        harnesses = {
            name: {"preset": "official", "game_budget": 1, "tries": tries} for tries, name in enumerate("ab", 1)
        }
        write_params(
            tmp_path, served(server), harnesses=harnesses, studies={name: study([name], ["door"]) for name in "ab"}
        )
        logs = [play(tmp_path, name, "door") for name in "ab"]
    assert [events(log, Reply)[0].served_model for log in logs] == ["gpt-5.6-sol", "gpt-5.6-sol-next"]


@pytest.mark.parametrize("api", APIS)
def test_an_unknown_reason_to_stop_is_bought_once_and_can_be_accepted(api, tmp_path):
    with Bench(tmp_path, api, "official", faults=always("unknown_stop", 2)) as bench:
        for _ in range(2):
            with pytest.raises(ArcbenchError, match=r"accept: \{finish_reasons: \[all_said\]\}"):
                bench.play()
        assert bench.calls == 2
        text = (tmp_path / "params.yaml").read_text()
        (tmp_path / "params.yaml").write_text(text.replace('"api"', '"accept": {"finish_reasons": "all_said"}, "api"'))
        assert len(bench.play().actions) == bench.calls == 6
    assert (bench.events(Failure), replay(bench.log)) == ([], "budget")
    assert Project(tmp_path).ledger.usd == pytest.approx(bench.sql("SELECT usd FROM episodes")[0][0])


def test_a_reply_that_cannot_be_read_is_kept_for_a_release_that_can(tmp_path, monkeypatch):
    with Wire(says()) as server:
        with monkeypatch.context() as earlier_release:
            earlier_release.setattr(chat, "assemble", lambda chunks: None + 1)
            pauses_twice("not in this API's format.*It is kept", tmp_path, server)
        assert "ACTION4" in journalled(tmp_path, Failure)[0].stream
        episode(tmp_path, server)
    assert (row(tmp_path)["rhae"], len(server.requests)) == ("10.0", 4)


def test_a_completion_with_usage_and_no_finish_reason_is_whole(tmp_path):
    with Wire(lambda request: [chunk(content="ACTION4"), counted(request)]) as server:
        episode(tmp_path, server)
    assert len(server.requests) == 4


def test_a_servers_own_words_for_a_full_context_can_be_named(tmp_path):
    with Wire(says(), says(), *[error(400, "E1041: Window is spent")] * 2, says()) as server:
        with pytest.raises(ArcbenchError, match="overflow_errors"):
            episode(tmp_path, server)
        log = episode(tmp_path, server, accept={"overflow_errors": "window is spent"})
    assert (events(log, Mark), row(tmp_path)["rhae"]) == ([Mark(name="truncation")], "10.0")


def test_a_reply_that_runs_into_the_end_of_the_window_makes_room_and_uses_no_try(tmp_path):
    with Wire(says(), says("I think", "length", prompt_tokens=16_000, output=384), says()) as server:
        log = episode(tmp_path, server, settings={"tries": 1})
    assert (events(log, Mark), row(tmp_path)["rhae"]) == ([Mark(name="truncation")], "10.0")


def test_a_billed_overflow_that_leaves_no_room_is_not_bought_again_unasked(tmp_path):
    with Wire(says("I think", "length", prompt_tokens=8_000, output=192), says()) as server:
        pauses_twice("too small for even one turn", tmp_path, server)
        arcbench(tmp_path, "retry", Project(tmp_path).store.journals()[0].stem)
        episode(tmp_path, server)
    assert (row(tmp_path)["rhae"], row(tmp_path)["output_tokens"]) == ("10.0", "232")


def slowly(texts):
    for text in texts:
        time.sleep(0.02)
        yield text


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("alive", [": PROCESSING\n\n", sse([{"type": "ping"}]), sse([chunk(content="")])])
def test_keep_alives_do_not_defeat_the_timeout(api, alive, tmp_path):
    with Wire(Raw(slowly([alive] * 3_000))) as server, pytest.raises(ArcbenchError, match="ReadTimeout"):
        episode(tmp_path, server, api=api, timeout=0.3, retries=0, free=True)


def test_a_reply_that_keeps_coming_outlasts_the_timeout(tmp_path):
    def answer(request):
        return Raw(slowly(itertools.chain([sse([chunk(content="so ")])] * 100, [sse(says()(request))])))

    with Wire(answer) as server:
        assert not events(episode(tmp_path, server, settings={"game_budget": 1}, timeout=1.5), Failure)


def test_an_organisation_that_gets_no_summaries_plays_on_without(tmp_path, caplog):
    bench = played(tmp_path, RESPONSES, faults=always("unverified_organisation"))
    assert bench.actions == played(tmp_path / "clean", RESPONSES).actions and bench.calls == 7
    assert "`options: {reasoning: {summary: null}}`" in caplog.text


@pytest.mark.parametrize(
    ("model", "preset", "asked"),
    [("GLM-5.3-Flash", "vista", True), ("GLM-5.3-Flash", "official", False), ("qwen", "vista", False)],
)
def test_glm_is_asked_to_keep_its_thinking(model, preset, asked, tmp_path):
    bench = played(tmp_path, CHAT, preset, model={"model": model, "free": True})
    assert bench.requests[-1].body.get("thinking") == ({"type": "enabled", "clear_thinking": False} if asked else None)


def test_the_pictures_of_a_journal_outlast_its_mending(tmp_path):
    with Wire(calls(piece("play", EAST), finish="odd"), error(402, "Pay")) as server:
        pauses_twice("finish_reasons", tmp_path, server, "vista")
        [path] = Project(tmp_path).store.journals()
        [picture] = [line for line in path.read_text().splitlines() if '"png"' in line]
        with pytest.raises(ArcbenchError, match="Pay"):
            episode(tmp_path, server, "vista", accept={"finish_reasons": ["odd"]})
    assert path.read_text().count(picture) == 1 and journal.read_header(path).key == path.stem


def test_a_server_that_does_not_stream_is_read_all_the_same(tmp_path):
    def whole(request):
        choice = {"message": {"content": "ACTION4"}, "finish_reason": "stop"}
        return Raw(json.dumps(counted(request) | {"choices": [choice]}), content_type="application/json")

    with Wire(whole) as server:
        episode(tmp_path, server)
    assert (row(tmp_path)["rhae"], len(server.requests)) == ("10.0", 4)


def test_a_call_in_the_form_before_tool_calls_is_read(tmp_path):
    def old(request):
        return [chunk(function_call={"name": "play", "arguments": EAST}), chunk("function_call"), counted(request)]

    with Wire(old) as server:
        episode(tmp_path, server, "vista-3", {"reasoning": "discarded"})
    assert row(tmp_path)["rhae"] == "10.0"


def test_an_option_of_the_users_own_is_never_dropped(tmp_path):
    refusal = error(400, "This model is thinking and that cannot be disabled.")
    with Wire(refusal, says()) as server, pytest.raises(ArcbenchError, match="cannot be disabled"):
        episode(tmp_path, server, options={"thinking": {"type": "disabled"}})
    assert len(server.requests) == 1


def test_text_that_was_billed_beside_the_reasoning_and_never_came_is_an_outage(tmp_path):
    def lost(request):
        usage = counted(request, 3_000, completion_tokens_details={"reasoning_tokens": 5})
        return [chunk(reasoning_content="Hm."), chunk("stop"), usage]

    with Wire(*[lost] * 5, says()) as server:
        episode(tmp_path, server)
    assert row(tmp_path)["rhae"] == "10.0"


@pytest.mark.parametrize("output", [0, 3, 5_000])
def test_one_blank_reply_after_a_result_costs_no_try(output, tmp_path):
    east = calls(piece("play", EAST))
    with Wire(east, says("", output=output), east) as server:
        episode(tmp_path, server, "vista-3", {"reasoning": "discarded", "tries": 1})
    assert row(tmp_path)["rhae"] == "10.0"


def test_odd_counts_that_were_accepted_still_meet_the_limits(tmp_path):
    with Wire(says(output=100_000, total_tokens=50)) as server, pytest.raises(ArcbenchError, match="usd_per_episode"):
        episode(tmp_path, server, limit=3, accept={"odd_counts": True})
    assert len(server.requests) == 2  # a dollar each, and the third could cost 1.28


@pytest.mark.parametrize("window", [40_000, 40_960])
def test_a_reply_that_meets_a_round_window_is_no_try(window, tmp_path):
    def answer(request):
        room = window - len(json.dumps(request)) // 2
        return (says() if room > 20_000 else says("Let me", "length", output=room))(request)

    with Wire(answer) as server:
        episode(tmp_path, server)
    assert row(tmp_path)["rhae"] == "10.0" and any(len(each["messages"]) > 4 for each in server.requests)
