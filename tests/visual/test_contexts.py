"""Hand-offs, restarts and providers' limits."""

import subprocess
import sys
from dataclasses import replace

import pytest

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import End, File, Mark, Reply, Request, Step, ToolResult
from arcbench.environments.arc import pictures
from arcbench.offline.responder import Answer, Call
from arcbench.offline.scripted import Pure
from arcbench.offline.server import StandIn
from arcbench.runtime import context
from kit import APIS, events, play, replay, served, write_params
from visual.scripts import FILLING, READ, SAVE, checkpoint, following, move, of, run, solution, turn_of


def marks(recorded):
    return [mark.name for mark in of(recorded, Mark)]


def variant(folder, model, preset="vista", **changes):
    write_params(folder, model, harnesses={"v": {"preset": preset} | changes})


@pytest.mark.parametrize("preset", ["vista", "vista-claude"])
@pytest.mark.parametrize("api", APIS)
def test_a_game_is_won_across_hand_offs(api, preset, tmp_path):
    with StandIn(Pure(following(solution("lamp"))), record=True) as server:
        variant(tmp_path, served(server, api), preset, context_limit=5000)
        path = play(tmp_path, "v")
    assert replay(path) == "win" and set(marks(events(path))) == {"handoff"}
    assert {request.status for request in server.requests} == {200}
    assert "kept" in {reply.treatment for reply in events(path, Reply)}
    first, *later = [request.prompt for request in server.requests if len(request.prompt.turns) == 1]
    assert "GUIDE.md" not in first.turns[0].text and len(later) == len(marks(events(path)))
    for prompt in later:
        [opening], turn = prompt.turns, turn_of(prompt)
        assert f"WORKING.md (saved at turn {turn}):\nPlan {turn}." in opening.text
        assert (f"Guide {turn}." in opening.text) == (preset == "vista")
        assert "Last action" in opening.text and "Attempts" in opening.text and len(opening.pictures) == 1
        assert (prompt.system, prompt.tools) == (first.system, first.tools)


def test_during_a_hand_off_other_tools_are_refused_and_a_null_guide_keeps_the_old_one():
    keep = Call(SAVE.name, {"guide": None, "working_memory": "Plan."})
    seen, recorded = run(
        Call("write_guide", {"content": "Old."}), FILLING, [move(1), READ], keep, move(1), game_budget=1
    )
    assert [each.purpose for each in seen] == ["play", "play", "handoff", "handoff", "play"]
    assert [tool.is_error for tool in of(recorded, ToolResult)] == [False, True, True, False, False]
    assert "Old." in seen[-1].turns[0].text and marks(recorded) == ["handoff"]


def test_a_model_that_saves_nothing_goes_on_with_its_old_notes():
    seen, recorded = run(
        FILLING, "No.", Call(SAVE.name, {"guide": "New.", "working_memory": " "}), move(1), game_budget=1
    )
    assert marks(recorded) == ["restart"] and not of(recorded, File) and len(seen[-1].turns) == 1


def test_hand_offs_with_no_action_between_them_end_the_episode():
    _, recorded = run(*[FILLING, SAVE] * 9)
    assert marks(recorded) == ["handoff"] * 3 and recorded[-1] == End(outcome="no_action")


def test_a_loop_on_free_tools_meets_the_stated_limit():
    seen, recorded = run(READ, idle_turns=12)
    assert len(seen) == 12 and recorded[-1] == End(outcome="no_action")
    assert "after 12 replies in a row with no action" in seen[0].tools[0].description


def test_only_one_action_runs_for_a_reply():
    _, recorded = run([move(7), move(1), READ, move(2)], move(3), game_budget=2)
    assert [step.action_id for step in of(recorded, Step)] == [None, 1, 3]
    assert [tool.is_error for tool in of(recorded, ToolResult)] == [True, False, False, True, False]


def test_a_reset_starts_a_new_context_only_with_retry_state():
    seen, recorded = run(move(4), move(0, retry_state="Not right."), move(1), game_budget=3)
    [opening] = seen[-1].turns
    assert "WORKING.md (saved at turn 2):\nNot right." in opening.text and '"outcome":"game_over"' in opening.text
    seen, recorded = run(move(4), move(0), move(1), preset="vista-claude", game_budget=3)
    assert len(seen[-1].turns) == 5 and not marks(recorded)


def test_a_model_that_stops_is_told_once_a_level_and_then_restarted():
    seen, recorded = run("Done.", move(5), "Done.", move(1), "Done.", move(1), game_budget=3)
    assert [len(each.turns) for each in seen] == [1, 3, 5, 7, 9, 1]
    seen, recorded = run("Done.")
    assert marks(recorded) == ["restart"] * 8 and recorded[-1] == End(outcome="no_action")
    assert not marks(run("Done.", preset="vista-3", idle_turns=5)[1])  # it has no notes to start from


def test_the_sixteenth_invalid_play_starts_a_new_context():
    seen, _ = run(*[move(7)] * 15, move(1), *[move(7)] * 16, move(1), preset="vista-claude", game_budget=2)
    assert [at for at, each in enumerate(seen) if len(each.turns) == 1] == [0, 32]


@pytest.mark.parametrize("api", APIS)
def test_a_window_smaller_than_the_settings_say_still_gets_a_hand_off(api, tmp_path):
    with StandIn(Pure(following(solution("door"))), context_window=8000) as server:
        variant(tmp_path, served(server, api), game_budget=40)
        path = play(tmp_path, "v", "door")
    assert [step.action for step in events(path, Step)[1:]] == solution("door")[:40]
    assert marks(events(path)).count("handoff") >= 2
    assert 1 <= sum(reply.stop == "overflow" for reply in events(path, Reply)) <= 3


def test_a_window_too_small_for_one_turn_is_not_an_outcome():
    with pytest.raises(ArcbenchError, match="too small"):
        run(Reply(stop="overflow"))


def greedy(prompt):
    """Acts, and asks for 160 more pictures in the same reply."""
    if saving := checkpoint(prompt):
        return saving
    if "Summarise this conversation" in prompt.turns[-1].text:
        return "I pressed keys."
    look = Call("inspect", {"question": "?", "views": [{"label": "a", "turn": 0}] * 16})
    return Answer("", "Let me look.", [move(1), *[look] * 10])


@pytest.mark.parametrize(
    ("changes", "shrinks_by"), [({}, "handoff"), ({"context": "compact", "checkpoint": "tool"}, "compaction")]
)
def test_the_context_shrinks_before_the_providers_picture_limit(changes, shrinks_by, tmp_path):
    with StandIn(Pure(greedy), record=True) as server:
        model = served(server, "anthropic-messages", model="claude-opus-5-5")  # which refuses an edited history
        variant(tmp_path, model, "vista-claude", scale=2, game_budget=6, **changes)
        path = play(tmp_path, "v", "door")
    assert {request.status for request in server.requests} == {200}
    assert marks(events(path)) == [shrinks_by] and replay(path) == "budget"
    assert 560 < max(request.pictures for request in events(path, Request)) <= 600
    assert any("no room" in tool.text for tool in events(path, ToolResult))


@pytest.mark.parametrize("memory", ["handoff", "truncate"])
def test_the_context_shrinks_before_the_providers_size_limit(memory, monkeypatch):
    known = context.capabilities
    monkeypatch.setattr(context, "capabilities", lambda model: replace(known(model), max_request_bytes=1_000_000))
    seen, recorded = run(move(1), scale=2, context=memory, game_budget=130, context_limit=10**7)
    assert marks(recorded) and all("no room" not in tool.text for tool in of(recorded, ToolResult))
    assert 300_000 < max(sum(len(picture.base64) for picture in each.pictures) for each in seen) < 1_000_000


def test_one_reply_cannot_flood_the_context_with_text():
    seen, recorded = run(Call("write_guide", {"content": "x" * 65_000}), [READ] * 50, SAVE, move(1), game_budget=1)
    assert marks(recorded) == ["handoff"] and max(each.estimated_tokens for each in seen) < 260_000


def test_killed_in_a_hand_off_it_resumes_whole_under_another_png_encoder(tmp_path, monkeypatch):
    actions, victim = solution("door"), []
    look = Call("inspect", {"question": "?", "views": [{"label": "start", "turn": 0}]})

    def brain(prompt):
        if len(prompt.turns) == 1 and turn_of(prompt):
            return Answer("", "Back to the start.", [look, READ])
        if checkpoint(prompt) and victim and "Guide" in prompt.turns[0].text:  # the second hand-off
            victim.pop().kill()
        return following(actions)(prompt)

    with StandIn(Pure(brain), record=True) as server:
        model = served(server, "anthropic-messages", model="claude-opus-5-5")
        for name in ("whole", "killed"):
            variant(tmp_path / name, model, context_limit=7000)
        whole = events(play(tmp_path / "whole", "v", "door"))
        calls = server.calls
        command = [sys.executable, "-m", "arcbench", "play", "--model=m", "--effort=low", "--harness=v", "--game=door"]
        victim.append(process := subprocess.Popen(command, cwd=tmp_path / "killed"))
        assert process.wait(60) == -9
        encode = pictures.encode
        monkeypatch.setattr(pictures, "encode", lambda pixels: encode(pixels) + b"\0")
        path = play(tmp_path / "killed", "v", "door")
    assert server.calls == 2 * calls + 1 and {request.status for request in server.requests} == {200}
    kept = Step | File | ToolResult | Mark | End
    assert [(type(e), getattr(e, "text", e)) for e in events(path, kept)] == [
        (type(e), getattr(e, "text", e)) for e in of(whole, kept)
    ]
    looks = [turn for each in server.requests for turn in each.prompt.turns if "view 1: turn 0" in turn.text]
    assert len({turn.pictures[0].rstrip(b"\0") for turn in looks}) == 1
    assert replay(path) == "win"
