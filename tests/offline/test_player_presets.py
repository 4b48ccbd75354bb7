"""The player behind the stand-in server, through the real SDKs and every harness."""

from itertools import product
from zlib import crc32

import pytest

import kit
from arcbench.config.harnesses import presets
from arcbench.core.events import End, File, Mark, Reply, Step, ToolResult
from arcbench.environments.arc.catalog import find_games, public_games
from arcbench.offline.player import REVISION

GAMES = sorted(find_games())


def episode(folder, preset, game, wire=kit.APIS[0], **changes):
    model, harnesses = {"api": "offline", "wire": wire}, {"h": {"preset": preset} | changes}
    kit.write_params(folder, model, harnesses=harnesses, studies={"s": kit.study(["h"], [game], ["high"])})
    events = kit.events(kit.play(folder, "h", game, "high"))
    assert [event.text for event in events if isinstance(event, ToolResult) and event.is_error] == []
    return events


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def actions(events):
    return [step.action for step in only(Step, events)]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """A win from number lists, with nothing ever forgotten, in a game of keys, clicks and game-overs."""
    events = episode(tmp_path_factory.mktemp("reference"), "reasoning-only", "span", context_limit=10_000_000)
    assert events[-1].outcome == "win"
    return actions(events)


@pytest.mark.parametrize("wire", kit.APIS)
@pytest.mark.parametrize("preset", presets())
def test_every_preset_on_every_api(preset, wire, tmp_path):
    game = "sled" if wire == "anthropic-messages" else "lamp"
    events = episode(tmp_path, preset, game, wire, game_budget=25)
    assert events[-1].outcome in ("win", "budget")
    assert only(Step, events)[-1].levels_completed > 0


@pytest.mark.slow
@pytest.mark.parametrize("wire", kit.APIS)
@pytest.mark.parametrize("preset", presets())
def test_every_preset_on_every_api_and_game(preset, wire, tmp_path):
    for game in GAMES:
        assert episode(tmp_path, preset, game, wire, game_budget=200)[-1].outcome in ("win", "budget")


@pytest.mark.parametrize(
    ("preset", "wire", "changes", "mark"),
    [
        ("preserved", "openai-responses", {}, "compaction"),
        ("adapter", "anthropic-messages", {"observation": "hex", "context_limit": 50_000}, "compaction"),
        ("adapter", "openai-chat", {}, "summary"),
        ("vista", "openai-chat", {"scale": 3, "context_limit": 8_000}, "handoff"),
        ("vista", "openai-responses", {"observation": "numbers"}, "handoff"),
        ("vista-claude", "anthropic-messages", {"context_limit": 12_000}, "handoff"),
    ],
)
def test_the_same_knowledge_gives_the_same_play_in_any_form(preset, wire, changes, mark, reference, tmp_path):
    events = episode(tmp_path, preset, "span", wire, **changes)
    assert mark in {event.name for event in only(Mark, events)}
    assert actions(events) == reference


def test_a_change_of_play_needs_a_new_revision(reference):
    """Episodes are cached by REVISION: raise it, then update both figures."""
    assert (REVISION, crc32(" ".join(map(str, reference)).encode())) == (1, 2718366876)


@pytest.mark.parametrize(("preset", "changes"), [("schema", {}), ("hybrid", {"context_limit": 20_000})])
def test_known_routes_run_as_checked_plans(preset, changes, tmp_path):
    events = episode(tmp_path, preset, "span", **changes)
    reports = [event.text for event in only(ToolResult, events) if event.name == "commit_actions"]
    assert events[-1].outcome == "win"
    assert any("Ran 3 of 3" in report for report in reports)
    assert len(only(Reply, events)) < len(actions(events))
    assert any(file.name == "world_model.py" for file in only(File, events)) == (preset == "schema")


@pytest.mark.parametrize("preset", ["schema", "hybrid"])
def test_hidden_state_stops_a_plan_but_not_the_win(preset, tmp_path):
    events = episode(tmp_path, preset, "gust")
    assert any("Ran 1 of 3 actions, and stopped because of a mis" in tool.text for tool in only(ToolResult, events))
    assert events[-1].outcome == "win"


def test_it_can_click_in_a_scene(tmp_path):
    assert episode(tmp_path, "vista", "lamp", observation="scene", scale=4)[-1].outcome == "win"


@pytest.mark.parametrize("effort", ["minimal", "high"])
def test_positive_control_preserved_scores_higher_than_official(effort, tmp_path):
    """At both efforts of the study that ships in params.yaml."""
    harnesses = ["official", "preserved"]
    kit.write_params(tmp_path, studies={"s": kit.study(harnesses, GAMES, [effort])})
    for harness, game in product(harnesses, GAMES):
        kit.play(tmp_path, harness, game, effort)
    kit.run(tmp_path, "arcbench", "tables")
    rhae = {row["harness"]: float(row["rhae"]) for row in kit.table(tmp_path, "scores")}
    assert rhae["official"] < rhae["preserved"]


@pytest.mark.slow
@pytest.mark.parametrize("harness", ["official", "preserved", "vista", "schema", "hybrid"])
@pytest.mark.parametrize("game", public_games())
def test_the_public_games(game, harness, real_games, tmp_path):
    capped = {"h": {"preset": harness} | ({} if harness in ("official", "preserved") else {"game_budget": 60})}
    studies = {"s": kit.study(["h"], [game], ["high"])}
    kit.write_params(tmp_path, games={"dir": real_games}, harnesses=capped, studies=studies)
    events = kit.events(kit.play(tmp_path, "h", game, "high"))
    assert only(End, events)[0].outcome in ("win", "budget")
    assert not any(tool.is_error for tool in only(ToolResult, events))
