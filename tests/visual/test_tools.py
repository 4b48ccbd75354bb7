import json

import numpy as np
import pytest

from arcbench.core.events import File, ToolCall
from visual.scripts import Table, noise, region, rgb

LOOK = {"label": "a", "turn": 0}
SAMPLE = LOOK | {"region": region(0, 0, 8, 8), "rows": 1, "columns": 1}


def views(*each):
    return {"question": "?", "views": list(each)}


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("look", {}, "The tools are: play, "),
        ("play", {}, "action missing"),
        ("play", {"action": "UP"}, "'ACTION1'"),
        ("play", {"action": "ACTION1", "times": 2}, "times extra_forbidden"),
        ("play", {"action": "ACTION7"}, "are: ACTION1, ACTION2"),
        ("play", {"action": "RESET", "retry_state": "x"}, "RESET is not available"),
        ("play", {"action": "ACTION1", "x": 0}, "only with ACTION6"),
        ("play", {"action": "ACTION1", "retry_state": "x"}, "only with RESET"),
        ("play", {"action": "ACTION6", "x": 1}, "from 0 to 511"),
        ("play", {"action": "ACTION6", "x": 512, "y": 0}, "from 0 to 511"),
        ("play", {"action": "ACTION6", "x": 0, "y": -1}, "from 0 to 511"),
        ("play", {"action": "ACTION6", "x": True, "y": 1.5}, "x int_type; y int_type"),
        ("inspect", views(), "min_length: 1"),
        ("inspect", views(*[LOOK] * 17), "max_length: 16"),
        ("inspect", views(LOOK, LOOK | {"turn": 1}), "View 2: there is no turn 1"),
        ("inspect", views(LOOK | {"turn": -1}), "ge: 0"),
        ("inspect", views(LOOK | {"frame": 3}), "frames 0 to 2"),
        ("inspect", views(LOOK | {"region": region(500, 0, 13, 1)}), "512x512"),
        ("inspect", views(LOOK | {"region": region(0, 0, 0, 1)}), "ge: 1"),
        ("read_pixels", views(LOOK), "region missing"),
        ("read_pixels", views(SAMPLE | {"rows": 513}), "at most 512"),
        ("read_pixels", views(SAMPLE, SAMPLE | {"rows": 64, "columns": 64}), "4097 samples"),
        ("history", {"view": "attempts", "end_turn": 0}, "takes no start_turn"),
        ("history", {"view": "events", "start_turn": 2, "end_turn": 1}, "cannot come after"),
        ("history", {"view": "events", "limit": 129}, "le: 128"),
        ("read_guide", {"name": "x"}, "extra_forbidden"),
        ("write_guide", {"content": " \n"}, "blank"),
        ("write_guide", {"content": "x" * 65_537}, "65536"),
        ("write_working", {"content": "x" * 16_385}, "16384"),
        ("save_compact_checkpoint", {"guide": None, "working_memory": "x"}, "not full"),
    ],
)
def test_a_bad_call_says_why_and_changes_nothing(name, arguments, told):
    table = Table()
    result = table.harness.chat.call(call_of(name, arguments))
    assert result.is_error and told in result.text and not result.pictures
    assert table.episode.last_step.turn == 0 and not table.harness.episode.files


def call_of(name, arguments):
    return ToolCall("id", name, json.dumps(arguments))


def test_play_gives_the_record_and_only_the_last_frame():
    table = Table()
    result = table.call("play", action="ACTION1", x=None, y=None, retry_state=None)
    assert json.loads(result.parts[0]) == {
        "turn": 1,
        "state": "NOT_FINISHED",
        "progress": {"completed": 0, "total": 4},
        "available_actions": [f"ACTION{n}" for n in range(1, 7)],
        "action_applied": True,
        "terminal": False,
        "visual": {"turn": 1, "frame_count": 3, "final_frame": 2, "width": 512, "height": 512},
    }
    again = table.call("inspect", **views(*({"label": "a", "turn": 1, "frame": n} for n in range(3)))).pictures
    assert [picture.digest for picture in result.pictures] == [again[2].digest]
    assert len({rgb(picture.encode()).tobytes() for picture in again}) == 3
    assert table.episode.last_step.turn == 1


def test_without_the_archive_seven_frames_are_shown_unasked():
    assert len(Table(noise(0, 30), "vista-4").call("play", action="ACTION1").pictures) == 7


def test_the_last_record_says_why_the_play_ended():
    table = Table(game_budget=1)
    record = table.json("play", action="ACTION1")
    assert (record["terminal"], record["termination_reason"], record["available_actions"]) == (True, "budget", [])
    assert table.call("play", action="ACTION1").is_error and table.episode.last_step.turn == 1


def test_a_lost_game_offers_only_reset_which_takes_a_note():
    table = Table()
    assert table.json("play", action="ACTION4")["available_actions"] == ["RESET"]
    for bad in ({"action": "ACTION1"}, {"action": "RESET"}, {"action": "RESET", "retry_state": " "}):
        assert table.call("play", **bad).is_error
    assert table.json("play", action="RESET", retry_state="Not left.")["retry_boundary"]
    assert table.episode.last_step.turn == 2 and table.call("read_working").text == "Not left."


def test_a_level_gain_removes_only_the_working_notes_and_the_log_keeps_them():
    table = Table(preset="vista-claude")
    assert not table.call("read_working").is_error and "Nothing is known" in table.call("read_guide").text
    table.call("write_guide", content="Rules.")
    table.call("write_working", content="Plan.")
    for action in ("ACTION4", "RESET"):
        table.json("play", action=action)
    assert table.call("read_working").text == "Plan."
    assert table.json("play", action="ACTION5")["level_boundary"]
    assert table.harness.episode.files == {"GUIDE.md": "Rules."}
    assert [each.text for each in table.events if isinstance(each, File)] == ["Rules.", "Plan.", None]


def test_history_has_the_clicks_as_given_and_each_attempt():
    table = Table(preset="vista-claude", voluntary_reset=True)
    table.json("play", action="ACTION6", x=17, y=511)
    for action in ("ACTION5", "ACTION1", "ACTION4", "RESET", "ACTION1", "RESET"):
        table.json("play", action=action)
    assert table.episode.steps[1].action == (6, 2, 63)

    def turns(**bounds):
        found = table.json("history", view="events", **bounds)
        assert found["available_turns"] == [0, 7]
        return [event["turn"] for event in found["events"]], found["matches"], found["truncated"]

    assert turns(limit=2) == ([6, 7], 8, True)
    assert turns(limit=2, start_turn=3) == ([3, 4], 5, True)
    assert turns(start_turn=1, end_turn=2) == ([1, 2], 2, False)
    assert turns(end_turn=0) == ([0], 1, False)
    assert turns(start_turn=10**30) == ([], 0, False)
    assert table.json("history", view="events")["events"][1]["action"] == {"action": "ACTION6", "x": 17, "y": 511}
    assert [tuple(each.values()) for each in table.json("history", view="attempts")["attempts"]] == [
        (1, "level_entry", 2, 4, "game_over", 2),
        (2, "reset", 5, 6, "reset", 1),
        (3, "reset", 7, 7, "running", 0),
    ]


def test_a_colour_keeps_the_symbol_that_it_first_got():
    frames = np.zeros((1, 64, 64), np.int8)
    frames[0, 0, :4] = 8, 9, 1, 2
    table = Table(frames)

    def read(x, width, columns):
        found = table.json("read_pixels", **views(SAMPLE | {"region": region(x, 0, width, 8), "columns": columns}))
        return found["views"][0]["rows"][0], found["legend"]

    assert read(0, 16, 2) == ("10", {"0": "#1E93FF", "1": "#F93C31"})
    assert read(8, 24, 3) == ("032", {"0": "#1E93FF", "2": "#999999", "3": "#CCCCCC"})
    assert read(16, 1, 1) == ("2", {"2": "#999999"})  # the line of light grey is the very colour of grey


def test_in_text_mode_everything_is_in_cells_and_numbers():
    frames = noise(1, 2)
    table = Table(frames, observation="numbers")
    played = table.call("play", action="ACTION6", x=63, y=2)
    assert not played.pictures and json.loads(played.text)["grid"] == frames[1].tolist()
    assert table.episode.last_step.action == (6, 63, 2)
    box = LOOK | {"frame": 0, "region": region(3, 5, 4, 2)}
    assert json.loads(table.call("inspect", **views(box)).parts[-1]) == frames[0, 5:7, 3:7].tolist()
    read = table.json("read_pixels", **views(box | {"rows": 2, "columns": 4}))
    assert [[int(read["legend"][s]) for s in row] for row in read["views"][0]["rows"]] == frames[0, 5:7, 3:7].tolist()
