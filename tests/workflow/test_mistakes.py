"""What people get wrong at the command line gives one clear line, and an exit code that is no verdict."""

import os
import shutil
import signal
import subprocess
import sys
import time
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from arcbench.cli import main
from arcbench.config.scaffold import TEMPLATE
from arcbench.environments.arc.catalog import BUILTIN
from kit import new_project, play, study, write_params


def arcbench(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def project(tmp_path, monkeypatch):
    write_params(tmp_path, harnesses={"a": {"preset": "official", "game_budget": 1}}, studies={"s": study(["a"])})
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("command", ["plan", "status", "report", "audit", "sql", "export", "show 8e3f", "retry 8e3f"])
def test_a_command_run_in_a_subfolder_names_the_project(project, monkeypatch, command):
    (project / "results").mkdir()
    monkeypatch.chdir(project / "results")
    done = arcbench(*command.split())
    assert done.exit_code and f"Run this in {project}." in done.output


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("init file/new", "file/new"),
        ("published --out file/table.csv", "file/table.csv"),
        ("tables", "results/tables/episodes.csv"),
    ],
)
def test_a_path_that_cannot_be_written_is_named(project, command, path):
    play(project, "a")
    (project / "file").touch()
    (project / "results/tables").touch()
    done = arcbench(*command.split())
    assert (done.exit_code, done.output.endswith(f"{path}: Not a directory.\n")) == (1, True), done.output


def test_a_closed_pipe_is_not_a_contradiction(tmp_path):
    (tmp_path / "levels.csv").write_text("game,level,actions,completed\nls20,1,25,true\n")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "arcbench", "audit", tmp_path / "levels.csv"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_ends_a_long_query_at_once(project):
    query = "COPY (SELECT 1) TO 'begun.csv'; SELECT sum(hash(range)) FROM range(1_000_000_000_000)"
    with subprocess.Popen([sys.executable, "-m", "arcbench", "sql", query], stderr=subprocess.PIPE) as process:
        try:
            while not (project / "begun.csv").exists() and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=20)[1].count(b"Traceback"), process.returncode) == (0, -signal.SIGINT)
        finally:
            process.kill()


@pytest.mark.parametrize("interruption", [KeyboardInterrupt(), RuntimeError("Query interrupted")])
def test_an_interrupted_audit_is_not_a_contradiction(project, monkeypatch, interruption):
    monkeypatch.setattr("arcbench.audit.project.audit_project", Mock(side_effect=interruption))
    done = arcbench("audit")
    assert (done.exit_code, done.output.strip()) == (130, "Interrupted.")


def test_a_clone_with_no_games_can_be_queried(project):
    shutil.copytree(BUILTIN / "lamp", project / "games/lamp")
    write_params(project, games={"dir": "games"}, studies={"s": study()})
    play(project)
    arcbench("tables")
    query = ["sql", "SELECT rhae, count(*) FROM episodes JOIN steps USING (key) GROUP BY ALL", "--format", "json"]
    with_games = arcbench(*query).output
    shutil.rmtree(project / "games")
    assert "rhae" in with_games and arcbench(*query).output == with_games


def test_a_project_with_no_results_is_audited_as_a_project(tmp_path):
    new_project(tmp_path, studies={"s": study()})
    done = arcbench("audit", tmp_path)
    assert done.exit_code == 3 and "dvc pull" in done.output
    assert "audited whole" in arcbench("audit", tmp_path, "--where", "model=m").output


def test_games_alone_lists_them(project):
    listed = arcbench("games").output
    assert "lamp" in listed and listed == arcbench("games", "list").output


def test_dvc_finds_no_second_pipeline_in_the_package():
    assert not list(TEMPLATE.parent.rglob("dvc.yaml"))
