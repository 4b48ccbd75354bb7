"""Helpers for tests that go through a real project folder."""

import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from arcbench.agents.composed.agent import describe
from arcbench.agents.composed.harness import Harness
from arcbench.agents.composed.settings import Settings
from arcbench.config.harnesses import presets
from arcbench.config.plan import Name
from arcbench.config.scaffold import create_project
from arcbench.core.spec import EpisodeSpec, ModelSpec
from arcbench.environments.arc.benchmark import Arc, game_spec
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.engine import EngineGame
from arcbench.runtime.caller import Callers
from arcbench.runtime.episode import Episode
from arcbench.runtime.loop import run_episode
from arcbench.runtime.runner import ensure
from arcbench.runtime.service import Service
from arcbench.runtime.tape import Tape
from arcbench.store import log
from arcbench.store.project import Project

APIS = ("openai-responses", "anthropic-messages", "openai-chat")
MODEL_IDS = dict(zip(APIS, ("gpt-5.6-sol", "claude-opus-5", "GLM-5.3-Flash"), strict=True))
MONEY = {"limits": {"usd_per_episode": 1000, "usd_total": 10_000}, "prices": {"as_of": "2027-01-02"}}


def served(server, api="openai-responses", **more):
    """The `models:` entry of a paid model behind a stand-in server."""
    return {"api": api, "model": MODEL_IDS[api], "base_url": f"{server.url}/v1", "retry_wait": 0} | more


def study(harnesses=("official",), games=("lamp",), efforts=("low",), models=("m",), **more):
    return {"models": list(models), "efforts": list(efforts), "harnesses": list(harnesses), "games": list(games)} | more


def write_params(folder, model=None, **sections):
    """Writes params.yaml with the one model `m` (offline unless given), and returns the project."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    params = {"models": {"m": model or {"api": "offline"}}} | MONEY | sections
    (Path(folder) / "params.yaml").write_text(json.dumps(params, indent=1, default=str))
    return Project(Path(folder))


def new_project(folder, model=None, **sections):
    """As `write_params`, with the Snakefile, dvc.yaml and a git repository."""
    create_project(Path(folder))
    return write_params(folder, model, **sections)


def play(folder, harness="official", game="lamp", effort="low", model="m", repeat=1, **options):
    """Plays or resumes one episode in this process, as a job would, and returns its log's path."""
    project = Project(Path(folder))
    project.plan.check(model, effort, harness)
    return ensure(project, project.episode(Name(model, effort, harness, game, repeat)), **options)


def events(path, kind=object):
    return [event for event in log.read_events(path) if isinstance(event, kind)]


def resolve(preset, **changes):
    return Settings.model_validate(presets()[preset] | changes)


def bare_spec(preset="official", game="lamp", games_dir=None, **changes):
    settings = resolve(preset, **changes)
    return EpisodeSpec(
        model=ModelSpec(api="openai-responses", model="scripted"),
        effort="low",
        harness=describe(preset, settings),
        game=game_spec(find_games(games_dir)[game], settings.budgets.level_budget),
    )


def run_bare(model, preset="official", game="lamp", games_dir=None, **changes):
    """The events of the loop run on a `Model` object, with no HTTP and no files."""
    spec, recorded = bare_spec(preset, game, games_dir, **changes), []
    tape = Tape(append=recorded.append)
    run_on(spec, EngineGame(find_games(games_dir)[game]), tape, model)
    return recorded


def run_on(spec, game, tape, model=None, agent=None):
    """With no model, the tape can only be replayed."""
    return run_episode(spec, game, Callers(tape, lambda sender: Service(lambda: model)), tape, agent)


def harness_on(spec, game, tape):
    """For calling its tools by hand."""
    return Harness(Episode(spec, Arc(), game, None, tape))


def replay(path, games_dir=None):
    """Runs the loop on a log with no model; raises Diverged unless every event comes out the same."""
    spec, tape = log.read_header(path).spec, Tape(log.read_events(path))
    return run_on(spec, EngineGame(find_games(games_dir)[spec.game.id]), tape)


def environment(**more):
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | more


def run(folder, *command, ok=True, **env):
    """Runs snakemake, dvc, git or arcbench as a user would. `ok=None` accepts any exit code."""
    done = subprocess.run(list(map(str, command)), cwd=folder, env=environment(**env), capture_output=True, text=True)
    done.output = done.stdout + done.stderr
    assert ok is None or (done.returncode == 0) == ok, done.output[-4000:]
    return done


def table(folder, name):
    with (Path(folder) / "results" / "tables" / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def commit(folder):
    for name, value in (("user.name", "test"), ("user.email", "test@example.invalid")):
        run(folder, "git", "config", name, value)
    run(folder, "git", "add", "--all")
    run(folder, "git", "commit", "--quiet", "--message", "Record the results")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
