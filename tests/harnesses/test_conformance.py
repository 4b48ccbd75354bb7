"""`official` against what ARC's own harness sent, taken from the wire."""

import gzip
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from arcbench.analysis.compute import compute
from arcbench.core.game import Action, Observation
from arcbench.environments.arc.catalog import BUILTIN, find_games
from arcbench.offline.scripted import Replies
from arcbench.offline.server import StandIn
from kit import APIS, play, served, study, write_params

CASES = ("ft09", "ls20", "sb26", "su15", "tu93")


class Playback:
    def __init__(self, steps):
        self.steps = iter(steps)

    def reset(self):
        return self.step(None)

    def step(self, action):
        step = next(self.steps)
        assert action == (step["action"] and Action(*step["action"]))
        cells = np.frombuffer(bytes.fromhex("".join(step["frames"])), np.uint8)
        frames = np.stack([cells >> 4, cells & 15], axis=1).astype(np.int8).reshape(-1, 64, 64)
        return Observation(step["state"], step["levels_completed"], tuple(step["available_actions"]), frames)


def wire_digest(body):
    system = body.get("instructions") or body.get("system")
    messages = [["system", system]] if system else []
    for message in body.get("input") or body["messages"]:
        assert message.keys() == {"role", "content"}
        messages.append([message["role"], message["content"]])
    assert not body.keys() & {"tools", "temperature", "cache_control", "previous_response_id", "context_management"}
    return hashlib.sha256(json.dumps(messages, separators=(",", ":")).encode()).hexdigest()[:16]


def check(case, folder, games, api):
    name = case["game_id"][:4]
    with StandIn(Replies(*case["replies"]), record=True) as server:
        project = write_params(folder, served(server, api), games={"dir": games}, studies={"s": study(games=[name])})
        play(folder, game=name)
    assert [wire_digest(request.body) for request in server.requests] == case["request_digests"]
    tables = compute(project, lambda episode: True)
    assert [row[0] for row in tables.sql("SELECT actions FROM levels").fetchall()] == case["level_actions"]
    [(levels, rhae)] = tables.sql("SELECT levels_completed, rhae FROM episodes").fetchall()
    assert levels == case["levels_completed"]
    assert rhae == pytest.approx(case["score"], abs=1e-12)


@pytest.mark.parametrize(("name", "api"), [*(("span", api) for api in APIS), ("gust", APIS[0])])
def test_requests_levels_and_score_on_a_built_in_game(name, api, tmp_path):
    case = json.loads((Path(__file__).parent / "conformance" / f"{name}.json").read_text())
    assert find_games()[name].source_sha256 == case["source_sha256"], "the game changed: see conformance/README.md"
    check(case, tmp_path, BUILTIN, api)


def read_case(shared_data, name):
    return json.loads(gzip.decompress((shared_data / "conformance" / f"{name}.json.gz").read_bytes()))


@pytest.mark.parametrize(("name", "api"), [*((name, APIS[0]) for name in CASES), ("ft09", APIS[1]), ("sb26", APIS[2])])
def test_requests_levels_and_score_on_recorded_steps(name, api, shared_data, tmp_path, monkeypatch):
    case = read_case(shared_data, name)
    folder = tmp_path / "games" / name / "recorded"
    folder.mkdir(parents=True)
    (folder / "metadata.json").write_text(json.dumps({key: case[key] for key in ("game_id", "baseline_actions")}))
    (folder / f"{name}.py").touch()
    monkeypatch.setattr("arcbench.environments.arc.engine.EngineGame", lambda info: Playback(case["steps"]))
    check(case, tmp_path, tmp_path / "games", api)


@pytest.mark.parametrize("name", CASES)
def test_requests_levels_and_score_on_the_real_game(name, shared_data, real_games, tmp_path):
    check(read_case(shared_data, name), tmp_path, real_games, APIS[0])
