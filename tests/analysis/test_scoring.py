"""The SQL against ARC's own scorecard, from logs to tables."""

import json
import random

import numpy as np
import pytest
from arc_agi.models import EnvironmentInfo
from arc_agi.scorecard import Card, EnvironmentScorecard
from arcengine import GameState

from arcbench.analysis.compute import compute
from arcbench.analysis.database import connect, records
from arcbench.core.events import End, Step
from arcbench.core.game import Action, Observation
from arcbench.store.header import Header
from arcbench.store.log import write_log
from kit import study, write_params

BLANK = np.zeros((1, 64, 64), np.int8)


def project_of(folder, baselines, **more):
    for game, actions in baselines.items():
        (folder / "games" / game / "v").mkdir(parents=True)
        (folder / "games" / game / "v" / f"{game}.py").touch()
        (folder / "games" / game / "v" / "metadata.json").write_text(
            json.dumps({"game_id": game, "baseline_actions": actions})
        )
    return write_params(folder, games={"dir": "games"}, studies={"s": study(games=baselines, **more)})


def write_play(project, episode, cleared, unfinished=0):
    """A log that clears levels in these numbers of actions, and then spends some more."""
    steps = [Step.of(0, 1, None, Observation("NOT_FINISHED", 0, (1,), BLANK))]
    for level, count in enumerate([*cleared, unfinished], 1):
        for n in range(1, count + 1):
            done = level - 1 + (n == count and level <= len(cleared))
            steps.append(Step.of(len(steps), level, Action(1), Observation("NOT_FINISHED", done, (1,), BLANK)))
    (project.root / episode.path).parent.mkdir(parents=True, exist_ok=True)
    write_log(project.root / episode.path, Header.new(episode.spec), [*steps, End(outcome="budget")])


def tables_of(project):
    return compute(project, lambda episode: (project.root / episode.path).exists())


def toolkit_score(game, baselines, cleared, unfinished):
    card = Card(game_id=game)
    card.inc_play_count("play")
    for level, count in enumerate([*cleared, unfinished], 1):
        for _ in range(count):
            card.inc_action_count("play")
        if level <= len(cleared):
            card.set_levels_completed("play", level)
    card.set_state("play", GameState.WIN if len(cleared) == len(baselines) else GameState.NOT_FINISHED)
    return EnvironmentScorecard._calculate_score(
        card, game, 0, EnvironmentInfo(game_id=game, baseline_actions=baselines), None
    )


def test_random_plays_score_as_in_the_toolkit(tmp_path):
    rng = random.Random(7)
    baselines = {f"g{n:03}": [rng.randint(1, 12) for _ in range(rng.randint(1, 10))] for n in range(200)}
    project, expected = project_of(tmp_path, baselines), {}
    for episode in project.studies["s"]:
        levels = baselines[episode.name.game]
        cleared = [rng.randint(1, rng.choice([1, 3]) * baseline) for baseline in levels[: rng.randint(0, len(levels))]]
        unfinished = rng.randint(0, 9) if len(cleared) < len(levels) else 0
        write_play(project, episode, cleared, unfinished)
        expected[episode.name.game] = toolkit_score(episode.name.game, levels, cleared, unfinished)
    tables = tables_of(project)
    scores = dict(tables.execute("SELECT game, rhae FROM episodes").fetchall())
    assert scores == pytest.approx({game: card.score for game, card in expected.items()}, abs=1e-10)
    assert {0, 100} < set(scores.values())
    actions = dict(tables.execute("SELECT game, list(actions ORDER BY level) FROM levels GROUP BY game").fetchall())
    assert actions == {game: card.level_actions for game, card in expected.items()}


def test_three_of_seven_levels_at_25():
    query = "SELECT game_score(level, level_score(10, 20, level <= 3)) FROM range(1, 8) AS levels(level)"
    assert round(connect().execute(query).fetchall()[0][0], 3) == 5.357


def test_repeats_are_averaged_and_a_missing_episode_blanks_the_score(tmp_path):
    project = project_of(tmp_path, {"aaaa": [2], "bbbb": [2]}, repeats=2)
    plays = {("aaaa", 1): [], ("aaaa", 2): [2], ("bbbb", 1): [4], ("bbbb", 2): [4]}
    *most, last = project.studies["s"]
    for episode in most:
        write_play(project, episode, plays[episode.name[3:]])
    query = "SELECT rhae, games, games_played, episodes, episodes_planned FROM scores"
    assert tables_of(project).execute(query).fetchall() == [(None, 2, 1, 3, 4)]
    write_play(project, last, plays[last.name[3:]])
    assert tables_of(project).execute(query).fetchall() == [((50 + 25) / 2, 2, 2, 4, 4)]


def test_usage_that_is_not_known_is_blank_and_never_zero(tmp_path):
    project = project_of(tmp_path / "odd [1] a=b*", {"aaaa": [2]})
    write_play(project, project.studies["s"][0], [2])
    assert records(tables_of(project), "SELECT usd, output_tokens FROM costs") == [{"usd": None, "output_tokens": None}]
