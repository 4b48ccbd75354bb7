"""The real snakemake and dvc, with a paid model whose server counts every call."""

import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
import vl_convert

from arcbench.core.game import Action
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.engine import EngineGame
from arcbench.environments.arc.solver import solve
from arcbench.offline.scripted import Pure, Replies
from arcbench.offline.server import StandIn
from kit import commit, new_project, run, served, study, table, write_params

SHORT = {"a": {"preset": "official", "game_budget": 2}, "b": {"preset": "preserved", "game_budget": 2}}


@pytest.fixture
def server():
    with StandIn(Pure(lambda prompt: "ACTION6 0 0"), record=True) as running:
        yield running


def configure(folder, server, efforts=("low",), output_price=30, harnesses=SHORT):
    prices = {"as_of": "2027-01-02", "overrides": {"m": {"output": output_price}}}
    studies = {"s": study(harnesses, efforts=efforts)}
    return write_params(folder, served(server), harnesses=harnesses, studies=studies, prices=prices)


def start(folder, server):
    new_project(folder)
    configure(folder, server)
    run(folder, "snakemake", "--cores", 2)
    assert server.calls == 4
    return outputs(folder)


def outputs(folder):
    paths = [*folder.glob("results/tables/*"), folder / "results/metrics.json", *folder.glob("reports/report.*")]
    return {path.name: path.read_bytes() for path in paths}


def test_changing_params_plays_only_what_is_new(tmp_path, server):
    first = start(tmp_path, server)
    assert "Nothing to be done" in run(tmp_path, "snakemake", "--cores", 2).output

    configure(tmp_path, server, efforts=["low", "high"])
    run(tmp_path, "snakemake", "--cores", 2)
    assert [request.body["reasoning"]["effort"] for request in server.requests[4:]] == ["high"] * 4
    assert len(table(tmp_path, "episodes")) == 4
    assert outputs(tmp_path)["report.md"] != first["report.md"]

    configure(tmp_path, server, output_price=3000)
    run(tmp_path, "snakemake", "--cores", 2)
    assert outputs(tmp_path)["costs.csv"] != first["costs.csv"]
    assert outputs(tmp_path)["report.md"] != first["report.md"]

    configure(tmp_path, server)
    run(tmp_path, "snakemake", "--cores", 2)
    assert outputs(tmp_path) == first
    assert server.calls == 8


def test_nothing_that_is_deleted_forced_edited_or_moved_is_paid_for_again(tmp_path, server):
    folder = tmp_path / "first"
    first = start(folder, server)
    ledger = (folder / "results/ledger.jsonl").read_text()

    run(folder, "snakemake", "--cores", 2, "--forceall")
    shutil.rmtree(folder / "results")
    for name in ("Snakefile", "params.yaml"):
        (folder / name).write_text("# a comment\n" + (folder / name).read_text())
    folder = folder.rename(tmp_path / "moved here")
    run(folder, "snakemake", "--cores", 2)
    assert outputs(folder) == first
    assert (folder / "results/ledger.jsonl").read_text() == ledger

    # As on a new machine that was given the logs alone, one of them cut short.
    shutil.rmtree(folder / ".arcbench")
    (folder / "results/tables/scores.csv").unlink()
    log = next(folder.glob("results/episodes/**/*.parquet"))
    whole = log.read_bytes()
    log.write_bytes(whole[:-100])
    refused = run(folder, "snakemake", "--cores", 2, ok=False).output
    assert log.name in refused and "dvc pull" in refused and "Traceback" not in refused
    log.write_bytes(whole)
    run(folder, "snakemake", "--cores", 2)
    assert outputs(folder) == first
    assert server.calls == 4


def test_a_failed_run_leaves_no_old_report_and_stops_no_other_episode(tmp_path, server):
    start(tmp_path, server)
    with StandIn(Replies("ACTION6 0 0"), api_key="another") as locked:
        models = {"locked": served(locked), "m": served(server)}
        write_params(
            tmp_path, models=models, harnesses=SHORT, studies={"s": study("a", efforts=["high"], models=models)}
        )
        failed = run(tmp_path, "snakemake", "--cores", 1, ok=False).output
    assert "Check the API key" in failed and "Traceback" not in failed
    assert (locked.calls, server.calls) == (1, 6)
    assert not [*tmp_path.glob("reports/report.*"), *tmp_path.glob("results/tables/scores.csv")]


def test_a_mistake_in_params_stops_before_any_job(tmp_path, server, monkeypatch):
    new_project(tmp_path, served(server), studies={"s": study(games=["lamp", "dor"])})
    said = run(tmp_path, "snakemake", "--cores", 2, ok=False).output
    assert "Did you mean 'door'?" in said and "Traceback" not in said
    write_params(tmp_path, served(server, api_key_env="NOT_SET"), studies={"s": study()})
    assert "set NOT_SET" in run(tmp_path, "snakemake", "--cores", 2, ok=False).output
    assert "only params.yaml" in run(tmp_path, "snakemake", "--config", "efforts=max", ok=False).output
    assert "episode" in run(tmp_path, "snakemake", "--dry-run").output
    assert server.calls == 0


def test_dvc_records_what_snakemake_made_and_experiments_pay_once(tmp_path, server):
    first = start(tmp_path, server)
    run(tmp_path, "dvc", "repro")
    assert (server.calls, outputs(tmp_path)) == (4, first)
    commit(tmp_path)

    run(tmp_path, "dvc", "exp", "run", "--temp", "-S", "studies.s.efforts=[high]")
    assert (server.calls, outputs(tmp_path)) == (8, first)
    run(tmp_path, "dvc", "exp", "run", "-S", "studies.s.efforts=[low,high]")
    assert (server.calls, len(table(tmp_path, "episodes"))) == (8, 4)
    assert "s.m.high.b.usd" in run(tmp_path, "dvc", "metrics", "diff").stdout
    assert len((tmp_path / "results/ledger.jsonl").read_text().splitlines()) == 4

    [[plot]] = json.loads(run(tmp_path, "dvc", "plots", "diff", "--json").stdout)["data"].values()
    bars = re.findall(r'aria-label="rhae: 0; cell: ([^;]+);', vl_convert.vegalite_to_svg(plot["content"]))
    cells = {f"s / m / {effort} / {harness}": count for effort, count in (("low", 2), ("high", 1)) for harness in "ab"}
    assert Counter(bars) == cells, "a bar for each cell and revision, never a sum"
    assert "dvc_plots" not in run(tmp_path, "git", "status", "--short").stdout


def test_a_providers_concurrency_holds_and_jobs_go_game_by_game(tmp_path, server):
    games = ["span", "lamp"]
    new_project(tmp_path, served(server, concurrency=1), harnesses=SHORT, studies={"s": study(SHORT, games)})
    said = run(tmp_path, "snakemake", "--cores", 8, "episodes").output
    order = [
        line.rpartition("low/")[2] if "Playing" in line else "done"
        for line in said.splitlines()
        if "Playing m/" in line or "Finished job" in line
    ]
    assert order[:8] == ["a/span", "done", "b/span", "done", "a/lamp", "done", "b/lamp", "done"]


def test_the_fallback_reruns_low_scores_and_is_a_labelled_best_of_two(tmp_path):
    def winning(game):
        return [str(Action(move.id.value, **move.data)) for level in solve(find_games()[game].source) for move in level]

    with StandIn(Replies(*winning("lamp"), "pass")) as first, StandIn(Replies(*winning("sled"))) as second:
        models = {"m": served(first, concurrency=1), "second": served(second)}
        new_project(tmp_path, models=models, studies={"s": study(games=["lamp", "sled"], fallback={"model": "second"})})
        assert "up to 2" in run(tmp_path, "arcbench", "plan").stdout
        run(tmp_path, "snakemake", "--cores", 2)
        calls = first.calls, second.calls
        run(tmp_path, "snakemake", "--cores", 2)
        assert (first.calls, second.calls) == calls
    episodes = table(tmp_path, "episodes")
    assert [(row["model"], row["game"], float(row["rhae"])) for row in episodes] == [
        ("m", "lamp", 100),
        ("m", "sled", 0),
        ("second", "sled", 100),
    ]
    [score], [cost] = table(tmp_path, "scores"), table(tmp_path, "costs")
    assert (float(score["rhae"]), float(score["best_of_two_rhae"]), score["best_of_two_reruns"]) == (50, 100, "1")
    assert float(cost["best_of_two_usd"]) == pytest.approx(sum(float(row["usd"]) for row in episodes))
    assert "best of two" in (tmp_path / "reports/report.md").read_text().lower()


def test_published_plays_score_as_on_arcs_server(tmp_path, shared_data, real_games, request):
    games, models, expected = find_games(real_games), {}, {}
    for line in (shared_data / "plays/pro-long.jsonl").read_text().splitlines():
        play = json.loads(line)
        name, replies = play["game_id"][:4], []
        game = EngineGame(games[name])
        seen = game.reset()
        for action in play["actions"]:
            replies += [] if seen.state == "GAME_OVER" else [str(Action(*action))]  # that RESET is the harness's
            seen = game.step(Action(*action))
        server = StandIn(Replies(*replies, "I stop here.")).__enter__()
        request.addfinalizer(server.__exit__)
        models[name] = served(server)
        expected[name] = json.loads((shared_data / f"scorecards/pro-long/{name}.json").read_text())["environments"][0][
            "score"
        ]
    studies = {name: study(games=[name], models=[name]) for name in models}
    new_project(
        tmp_path,
        models=models,
        games={"dir": real_games},
        studies=studies,
        limits={"usd_per_episode": 1e4, "usd_total": 1e5},
    )
    run(tmp_path, "snakemake", "--cores", 2)
    assert len(expected) == 15
    assert {row["game"]: float(row["rhae"]) for row in table(tmp_path, "episodes")} == pytest.approx(expected, abs=1e-9)


@pytest.mark.slow
def test_the_package_installs_from_git(tmp_path, uv):
    checkout = Path(__file__).parents[2]
    run(checkout, uv, "venv", tmp_path / "venv")
    run(checkout, uv, "pip", "install", "--python", tmp_path / "venv", f"git+{checkout.as_uri()}")
    test_an_installed_package_makes_a_project_that_runs(tmp_path, tmp_path / "venv/bin")


def test_an_installed_package_makes_a_project_that_runs(tmp_path, installed):
    folder, programs = tmp_path / "project", installed
    run(tmp_path, programs / "arcbench", "init", folder)
    params = folder / "params.yaml"
    params.write_text(params.read_text().replace("games: all", "games: [lamp]").replace("[minimal, high]", "[high]"))
    run(folder, programs / "snakemake", "--cores", 2, PATH=os.defpath)
    assert "preserved" in (folder / "reports/report.html").read_text()
    assert "already there" in run(tmp_path, programs / "arcbench", "init", folder, ok=False).output
