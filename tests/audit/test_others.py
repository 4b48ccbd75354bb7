"""Scorecards, action lists, recordings and run folders, made here on the built-in games or from ARC's baselines."""

import json
import shutil
from itertools import chain, pairwise

import pytest

from arcbench.core.game import RESET, Action
from arcbench.environments.arc.catalog import BUILTIN, find_games, public_games
from arcbench.environments.arc.engine import EngineGame
from arcbench.exchange.baselines import former_games
from kit import table, write_params

LS20 = list(public_games()["ls20"].baselines)


def save(path, *values):
    path.write_text("".join(json.dumps(value) + "\n" for value in values))
    return path


def card_run(actions, score, baselines=LS20, guid="a"):
    return {
        "guid": guid,
        "score": score,
        "levels_completed": sum(map(bool, actions)),
        "actions": sum(actions),
        "level_actions": actions,
        "level_baseline_actions": baselines,
    }


def card(tmp_path, *runs, total=None):
    best = max(run["score"] for run in runs)
    environment = {"id": "ls20-9607627b", "runs": runs, "score": best}
    return save(tmp_path / "card.json", {"score": best if total is None else total, "environments": [environment]})


def test_a_best_of_two_is_named_with_the_mean(audit, tmp_path):
    verdict = audit(card(tmp_path, card_run([2 * each for each in LS20], 25), card_run(LS20, 100)))
    assert (verdict["rhae"], verdict["rules"]) == (100, "the best play of each game")
    assert verdict["other_rules"]["today's rules"] == 62.5
    assert "their mean is 62.50" in verdict.only("best-of")["text"]
    assert verdict.found("whole-game-reset")


def test_a_play_with_no_action_is_not_a_second_play(audit, tmp_path):
    verdict = audit(card(tmp_path, card_run([0] * 7, 0), card_run(LS20, 100)))
    assert [finding["code"] for finding in verdict["findings"]] == ["partial-set"]
    assert "the score is 4.00" in verdict.only("partial-set")["text"]


def test_a_claim_over_the_whole_set_or_rounded_is_said_to_be(audit, tmp_path):
    path = card(tmp_path, card_run([3 * each for each in LS20], 100 / 9))
    assert "the absent ones as 0" in audit(path, "--claim", "0.44")["rules"]
    assert audit(path, "--claim", "11").found("rounded")
    assert "11.11111" in audit(path, "--claim", "11.12", code=1).only("claim")["text"]


def test_wrong_figures_in_a_scorecard(audit, tmp_path):
    halved = [2 * each for each in LS20]
    assert "is 25" in audit(card(tmp_path, card_run(halved, 25.1)), code=1).only("score")["text"]
    assert audit(card(tmp_path, card_run(halved, 25), total=26), code=1).found("total")
    assert "neither ARC's" in audit(card(tmp_path, card_run(halved, 100, halved)), code=1).only("impossible")["text"]
    assert audit(card(tmp_path, card_run(halved, 25) | {"actions": 7}), code=1).found("impossible")


def test_old_baselines_confirm_only_a_file_that_dates_from_them(audit, tmp_path):
    old = list(former_games()["ls20"][1])
    actions, capped = [1, *(2 * each for each in old[1:])], (100 + 25 * 27) / 28
    verdict = audit(card(tmp_path, card_run(actions, capped, old)))
    assert verdict["rules"] == "the former level cap of 100 and the old baselines"
    assert verdict.found("old-baselines")
    verdict = audit(card(tmp_path, card_run(actions, capped, [])), code=1)
    assert "nothing in the files shows" in verdict.only("old-baselines")["text"]


def test_the_former_cap_goes_with_todays_baselines_too(audit, tmp_path):
    actions, capped = [1, *(2 * each for each in LS20[1:])], (100 + 25 * 27) / 28
    verdict = audit(card(tmp_path, card_run(actions, capped)))
    assert (verdict["rhae"], verdict.only("former-cap")["level"]) == (pytest.approx(capped), "caveat")
    assert verdict["other_rules"]["today's rules"] == pytest.approx((115 + 25 * 27) / 28)
    save(tmp_path / "t.json", {"game": "ls20", "level_actions": actions, "levels_completed": 7})
    assert audit("t.json", "--claim", "27.68").found("former-cap")


def test_actions_beyond_the_official_budget(audit, tmp_path):
    (tmp_path / "t.csv").write_text("game,level,actions\nls20,1,22\nls20,2,616\nls20,3,73\n")
    verdict = audit("t.csv")
    assert "ls20 level 2" in verdict.only("over-budget")["text"]
    assert verdict["other_rules"]["the official action budget"] == pytest.approx(100 / 28)


def test_plays_in_a_table_are_averaged(audit, tmp_path):
    rows = [f"ls20,{level},{actions},{run},{run - 1}" for run in (1, 2) for level, actions in enumerate(LS20, 1)]
    (tmp_path / "t.csv").write_text("\n".join(["game,level,actions,run,completed", rows[0], *rows[7:]]))
    assert audit("t.csv")["rhae"] == 50


def test_an_unknown_game_is_not_checkable(audit, tmp_path):
    (tmp_path / "t.csv").write_text("game,level,actions\nls20,1,22\nzz99,1,5\n")
    assert audit("t.csv", "--claim", "3.57", code=3)["rhae"] is None
    assert audit(save(tmp_path / "l.jsonl", {"game_id": "ls20", "actions": [1]}), code=3).found("unscored")


def test_an_action_list_is_replayed_in_any_spelling(audit, tmp_path, solution):
    levels = solution("span")
    actions = list(chain(*levels))
    named = [str(Action(*each)).lower() for each in actions]
    objects = [{"id": each[0], "data": dict(zip("xy", each[1:], strict=False))} for each in actions]
    lists = ({"game_id": "span", "actions": each} for each in (actions, ["RESET", *named], objects))
    scores = audit(save(tmp_path / "l.jsonl", *lists))["scores"]
    assert [(row["level_actions"], row["rhae"]) for row in scores] == [(list(map(len, levels)), 100)] * 3


def test_an_action_list_that_does_not_do_what_it_says(audit, tmp_path, solution):
    listed = {"game_id": "door", "actions": list(chain(*solution("door")))[:-1], "published_levels": 4}
    verdict = audit(save(tmp_path / "l.jsonl", listed), code=1)
    assert verdict.only("replay")["text"] == "levels cleared: the file says 4, but its actions give 3"
    assert verdict["rhae"] == pytest.approx(60)


def test_a_reset_that_a_server_would_take_for_a_new_game(audit, tmp_path, solution):
    first, *rest = solution("door")
    verdict = audit(save(tmp_path / "l.jsonl", {"game_id": "door", "actions": [*first, 0, *chain(*rest)]}))
    assert verdict.only("whole-game-reset")["step"] == len(first) + 1


def played(game, actions):
    engine = EngineGame(find_games()[game])
    yield RESET, engine.reset()
    yield from ((Action(*each), engine.step(Action(*each))) for each in actions)


def recording(game, actions):
    """As an agent writes it: numbered actions and no opening frame."""
    return [
        {
            "data": {
                "game_id": f"{game}-v1",
                "state": seen.state,
                "levels_completed": seen.levels_completed,
                "frame": seen.frames.tolist(),
                "action_input": {"id": action.id, "data": {"x": action.x, "y": action.y}},
            }
        }
        for action, seen in played(game, actions)
    ]


def test_one_pixel_of_a_recording(audit, tmp_path, solution):
    lines = recording("lamp", chain(*solution("lamp")))[1:]
    assert audit(save(tmp_path / "r.recording.jsonl", {"data": {"tokens": 3}}, *lines))["rhae"] == 100
    lines[2]["data"]["frame"][-1][7][9] ^= 1
    finding = audit(save(tmp_path / "r.recording.jsonl", *lines), code=1).only("replay")
    assert (finding["step"], "board" in finding["text"]) == (3, True)


def test_a_whole_game_reset_in_a_recording_starts_a_second_play(audit, tmp_path, solution):
    levels = solution("lamp")
    verdict = audit(save(tmp_path / "r.jsonl", *recording("lamp", levels[0]), *recording("lamp", chain(*levels))))
    assert [row["rhae"] for row in verdict["scores"]] == [10, 100]
    assert verdict["rhae"] == 55
    assert verdict.found("whole-game-reset")


def run_folder(folder, game, actions, game_id):
    folder.mkdir()
    history = list(played(game, actions))
    for number, ((_, seen), (action, _)) in enumerate(pairwise(history), 1):
        rows = "\n".join(f"  {row}" for row in seen.frames[-1].tolist())
        text = f"State: {seen.state}\nLevels completed: {seen.levels_completed}\n\nFrame 0:\n{rows}\n\nAvailable"
        step = {
            "messages_sent": [{"role": "user", "content": text}],
            "assistant_response": str(action),
            "parsed_action": {"action": action.name, "x": action.x, "y": action.y},
            "usage": {"prompt_tokens": 1000, "completion_tokens": 10},
        }
        save(folder / f"step_{number:03}.json", step)
    save(folder / "run_meta.json", {"game_id": game_id, "model": "gpt-5.6-sol", "outcome": "WIN"})
    return folder


def test_a_run_folder(audit, tmp_path, solution):
    levels = solution("lamp")
    folder = run_folder(tmp_path / "run", "lamp", chain(*levels), "lamp-v1")
    assert f"{sum(map(len, levels))} boards compared" in audit(tmp_path)["checks"]["replay"]

    step = json.loads((folder / "step_002.json").read_text())
    save(folder / "step_002.json", step | {"parsed_action": "ACTION6 0 0"})
    assert audit(folder, code=1).only("replay")["step"] == 2
    (folder / "step_002.json").unlink()
    assert "no step_002.json" in audit(folder, code=2).only("unreadable")["text"]


def test_a_run_folder_is_counted_where_its_game_is_absent(audit, tmp_path, solution):
    levels = solution("lamp")
    [row] = audit(run_folder(tmp_path / "run", "lamp", chain(*levels), "zz99"), code=3)["scores"]
    assert (row["level_actions"], row["levels_completed"], row["replayed"]) == (list(map(len, levels)), 4, False)


def test_a_run_folder_is_imported_with_its_tokens(arcbench, audit, tmp_path, solution):
    write_params(tmp_path)
    actions = list(chain(*solution("lamp")))
    arcbench("import", run_folder(tmp_path / "run", "lamp", actions, "lamp-v1"))
    arcbench("tables")
    [row] = table(tmp_path, "episodes")
    assert (row["model"], row["origin"], row["outcome"], row["rhae"]) == ("gpt-5.6-sol", "imported", "win", "100.0")
    assert (int(row["calls"]), int(row["input_tokens"])) == (len(actions), 1000 * len(actions))
    assert float(row["usd"]) > 0


def test_a_game_that_came_with_the_files_runs_only_when_named(audit, tmp_path, solution):
    folder = tmp_path / "environment_files" / "mine" / "v1"
    shutil.copytree(BUILTIN / "lamp" / "v1", folder)
    metadata = json.loads((folder / "metadata.json").read_text())
    save(folder / "metadata.json", metadata | {"game_id": "mine-v1", "class_name": "Lamp"})
    with (folder / "lamp.py").open("a") as source:
        source.write(f"\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n")
    save(tmp_path / "l.jsonl", {"game_id": "mine", "actions": list(chain(*solution("lamp")))})
    assert audit(".", code=3).found("unscored")
    assert not (tmp_path / "ran").exists()
    assert audit(".", "--games", "environment_files")["rhae"] == 100
    assert (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_replays_over_the_cores_keep_their_order(audit, tmp_path, solution):
    lists = ({"game_id": "lamp", "actions": [[6, 0, 0]] * idle + solution("lamp")[0]} for idle in (100, 300, 200))
    scores = audit(save(tmp_path / "l.jsonl", *lists), "--cores", 2)["scores"]
    assert [row["actions"] - len(solution("lamp")[0]) for row in scores] == [100, 300, 200]
