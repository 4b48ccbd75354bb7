import json
from itertools import pairwise

import pytest
from pydantic import ValidationError

from arcbench.agents.composed.agent import describe
from arcbench.analysis.compute import compute
from arcbench.config.scaffold import create_project
from arcbench.core.conversation import digest_of
from arcbench.core.events import Request, Step
from arcbench.core.game import Action
from arcbench.offline.responder import Call
from arcbench.offline.scripted import Pure, Replies
from arcbench.offline.server import StandIn
from arcbench.store.project import Project
from kit import APIS, events, play, replay, resolve, served, study, write_params
from visual.scripts import FILLING, SAVE, as_call, following, move, of, region, run, solution, turn_of

LADDER = ["official", "vista-1", "vista-2", "vista-3", "vista-4", "vista-5", "vista"]
VIEW = {"label": "a", "turn": 1, "region": region(3, 5, 50, 40)}
EVERYTHING = [
    [move(7), move(6, x=60, y=61), move(1)],
    Call("inspect", {"question": "?", "views": [VIEW]}),
    Call("read_pixels", {"question": "?", "views": [VIEW | {"rows": 3, "columns": 4}]}),
    [Call("write_guide", {"content": "Rules."}), Call("read_guide", {}), Call("read_working", {}), Call("play", {})],
    FILLING,
    [SAVE, Call("write_working", {"content": "Plan."})],
    move(5),
    move(4),
    [move(0), move(0, retry_state="Again.")],
    [Call("history", {"view": "events"}), Call("history", {"view": "attempts"})],
    move(1),
]


@pytest.mark.parametrize(
    ("preset", "changes", "revision", "digest"),
    [
        ("vista-1", {}, 1, "0f7bd25862cb1875"),
        ("vista-2", {}, 1, "c62b4b2b481839d8"),
        ("vista-3", {}, 2, "2a05913b54f0d441"),
        ("vista-4", {}, 2, "17e013009e47dcae"),
        ("vista-5", {}, 2, "7489afdd9c2c29e2"),
        ("vista", {}, 2, "d62f94e6326929b8"),
        ("vista", {"observation": "numbers"}, 2, "eb40751439d92cd0"),
        ("vista", {"observation": "scene"}, 2, "86313b770c3aff2f"),
        ("vista-claude", {}, 2, "3eb767524845d1bd"),
    ],
)
def test_requests_change_only_with_the_revision(preset, changes, revision, digest):
    """If this fails, paid episodes would replay differently: raise the controls' `revision`, then update both."""
    spec = describe(preset, resolve(preset, **changes))
    replies = EVERYTHING if spec.tools else ["ACTION6 300 301", "ACTION5", "ACTION4", "ACTION1"]
    _, recorded = run(*replies, preset=preset, game_budget=6, **changes)
    requests = [request.digest for request in of(recorded, Request)]
    assert (spec.revision, digest_of([spec.settings, requests])) == (revision, digest)


def test_each_rung_changes_only_what_the_paper_says():
    rungs = [resolve(name).flat() for name in LADDER]
    assert [{name for name in new if new[name] != old[name]} for old, new in pairwise(rungs)] == [
        {"observation"},
        {"level_budget", "game_budget", "hours"},
        {"acts_by", "reasoning", "chain", "context", "context_limit"},
        {"context", "retry_state", "tools"},
        {"frames", "tools"},
        {"tools"},
    ]
    assert len(describe("vista", resolve("vista")).instructions.split()) < 100


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("official", {"scale": 4}),
        ("vista", {"observation": "numbers", "grid_lines": False}),
        ("vista-3", {"checkpoint": "notes"}),
        ("vista-claude", {"tools": []}),
        ("vista-1", {"retry_state": True}),
        ("vista-1", {"voluntary_reset": True}),
        ("vista-3", {"invalid_plays": 3}),
    ],
)
def test_a_setting_with_no_effect_is_refused(preset, changes):
    with pytest.raises(ValidationError, match="has no effect without"):
        resolve(preset, **changes)


def test_the_study_has_the_papers_grid(tmp_path, real_games):
    create_project(tmp_path, "vista")
    (tmp_path / "environment_files").symlink_to(real_games)
    studies = Project(tmp_path).studies
    assert [episode.name.harness for episode in studies["ladder"][:7]] == LADDER
    assert len({episode.key for episodes in studies.values() for episode in episodes}) == 20 * 25


def scores(folder, game, actions, api=APIS[0], **sections):
    """Per harness, the actions of each level and the score."""
    spoken = [str(action) for action in actions]
    with StandIn(Replies(*spoken)) as texts, StandIn(Pure(following(actions))) as tools:
        models = {"m": served(texts), "t": served(tools, api)}
        studies = {"a": study(games=[game]), "b": study(["vista"], [game], models=["t"])}
        project = write_params(folder, models=models, studies=studies, **sections)
        for harness, model in (("official", "m"), ("vista", "t")):
            path = play(folder, harness, game, model=model)
            assert [step.action for step in events(path, Step)[1:]] == actions
    assert replay(path, project.plan.games_dir) == "win"
    query = "SELECT list(l.actions ORDER BY level), min(rhae) FROM episodes JOIN levels l USING (key) GROUP BY key"
    return compute(project, lambda episode: True).sql(query).fetchall()


def test_the_same_actions_score_the_same_as_under_official(tmp_path):
    official, vista = scores(tmp_path, "span", solution("span"))
    assert official == vista and vista[1] == 100


QUICK = {"ft09": APIS[0], "r11l": APIS[1], "sb26": APIS[2]}
SLOW = "ar25 bp35 cd82 cn04 dc22 g50t ka59 lf52 lp85 ls20 m0r0 re86 s5i5 sc25 sk48 sp80 su15 tn36 tr87 tu93 vc33 wa30"


@pytest.mark.parametrize("game", [*QUICK, *(pytest.param(game, marks=pytest.mark.slow) for game in SLOW.split())])
def test_real_games_are_won_with_the_same_score_as_under_official(game, shared_data, real_games, tmp_path):
    plays = map(json.loads, (shared_data / "plays" / "openworld.jsonl").read_text().splitlines())
    actions = [Action(*action) for action in next(each["actions"] for each in plays if each["game_id"][:4] == game)]
    official, vista = scores(tmp_path, game, actions, QUICK.get(game, APIS[0]), games={"dir": real_games})
    assert official == vista and vista[1] > 0


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    "changes",
    [
        {"preset": "vista-3"},
        {"preset": "vista", "observation": "numbers", "frames": 3},
        {"preset": "vista", "reasoning": "discarded"},
        {"preset": "vista", "context": "truncate", "context_limit": 6000},
    ],
)
def test_other_points_on_the_axes_play_on_every_api(changes, api, tmp_path):
    actions, scale = solution("lamp"), 1 if "observation" in changes else 8
    with StandIn(Pure(lambda prompt: as_call(actions[turn_of(prompt)], scale)), record=True) as server:
        write_params(tmp_path, served(server, api), harnesses={"v": changes})
        assert replay(play(tmp_path, "v")) == "win"
    assert {request.status for request in server.requests} == {200}
