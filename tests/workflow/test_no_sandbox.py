"""A first run on a machine that cannot confine model-written code."""

import json
import os
import shutil
from pathlib import Path

import pytest

from arcbench import sandbox
from arcbench.analysis.manifest import is_current
from arcbench.store.project import Project
from arcbench.store.results import Results
from kit import play, run, study, table, write_params
from report_kit import arcbench, markdown

REPOSITORY = Path(__file__).parents[2]
HARNESSES = {"plain": {"preset": "official", "game_budget": 2}, "coder": {"preset": "schema", "game_budget": 2}}
AS_ON_A_MAC = """
import types, arcbench.sandbox.host
arcbench.sandbox.host.sys = types.SimpleNamespace(platform="darwin")
"""


def scored(root):
    return {row["harness"]: row["rhae"] != "" for row in table(root, "scores")}


def test_the_report_is_written_and_a_machine_with_a_sandbox_completes_it(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(AS_ON_A_MAC)
    mac = {"PYTHONPATH": os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))}
    root, studies = tmp_path / "project", {"s": study(HARNESSES, fallback={"effort": "high"})}
    write_params(root, harnesses=HARNESSES, studies=studies)
    shutil.copy(REPOSITORY / "Snakefile", root)
    shutil.copytree(REPOSITORY / "profiles", root / "profiles")
    assert "1 episode(s) are left out" in run(root, "snakemake", "--cores", 1, **mac).output
    assert scored(root) == {"plain": True, "coder": False}
    assert "| not played: no sandbox (0 of 1 episodes) |" in markdown(root)
    assert "Not played here." in markdown(root)
    assert "for want of a sandbox" in arcbench(root, "audit", "--cores=1")

    run(root, "snakemake", "--cores", 1)
    assert scored(root) == {"plain": True, "coder": True}
    assert "no sandbox" not in (whole := markdown(root))
    shutil.rmtree(root / "results")
    run(root, "snakemake", "--cores", 1, **mac)
    assert markdown(root) == whole


@pytest.fixture
def unplayed(tmp_path, monkeypatch):
    write_params(tmp_path, harnesses=HARNESSES, studies={"s": study(HARNESSES, ["lamp", "door"])})
    monkeypatch.setattr(sandbox, "why_unavailable", lambda: "this is darwin")
    for game in ("lamp", "door"):
        play(tmp_path, "plain", game)
    arcbench(tmp_path, "tables")
    return tmp_path


def test_the_tables_stay_current_only_while_there_is_no_sandbox(unplayed, monkeypatch):
    project = Project(unplayed)
    assert is_current(project, Results(project))
    monkeypatch.setattr(sandbox, "why_unavailable", lambda: "")
    assert not is_current(project, Results(project))
    assert "2 episode(s) have no log" in arcbench(unplayed, "tables", ok=False)


def test_a_log_that_arrives_later_is_used(unplayed):
    play(unplayed, "coder")
    assert "have logs now" in arcbench(unplayed, "audit", "--cores=1", ok=False)
    arcbench(unplayed, "report")
    assert "not played: no sandbox (1 of 2 episodes)" in markdown(unplayed)


def test_the_audit_excuses_only_an_episode_that_runs_code(unplayed):
    log = next(unplayed.glob("results/episodes/m/low/plain/door/*"))
    log.unlink()
    episodes, manifest = (unplayed / "results/tables" / name for name in ("episodes.csv", "manifest.json"))
    episodes.write_text("".join(line for line in episodes.read_text().splitlines(True) if log.stem not in line))
    stated = json.loads(manifest.read_text())
    stated["not_played"].append(str(log.relative_to(unplayed)))
    manifest.write_text(json.dumps(stated))
    assert "the log of m/low/plain/door is missing" in arcbench(unplayed, "audit", "--cores=1", ok=False)


def test_no_game_counts_as_won_tied_or_lost(unplayed):
    arcbench(unplayed, "report")
    assert "| not played: no sandbox | \N{EN DASH} |" in markdown(unplayed)
