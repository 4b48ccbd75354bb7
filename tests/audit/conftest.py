import json
import shutil
from contextlib import chdir
from functools import cache

import pytest
from click.testing import CliRunner

from arcbench.cli import main
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.solver import solve
from kit import play, study, write_params


@pytest.fixture(scope="session")
def arcbench():
    """Runs the command in this process. Only the built-in games are at hand, unless --games names more."""

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), env={"ARC_GAMES": None}, catch_exceptions=False)
        assert code is None or result.exit_code == code, result.output
        return result

    return invoke


class Verdict(dict):
    def found(self, code):
        return [finding for finding in self["findings"] if finding["code"] == code]

    def only(self, code):
        [finding] = self.found(code)
        return finding

    @property
    def contradictions(self):
        return [finding for finding in self["findings"] if finding["level"] == "contradicted"]


@pytest.fixture
def audit(arcbench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def check(*arguments, code=0):
        return Verdict(json.loads(arcbench("audit", "--json", "--cores=1", *arguments, code=code).stdout))

    return check


@pytest.fixture(scope="session")
def solution():
    """A built-in game's shortest win, level by level, in the form of an action list."""

    @cache
    def levels(game):
        return [[[each.id.value, *each.data.values()] for each in level] for level in solve(find_games()[game].source)]

    return levels


@pytest.fixture(scope="session")
def finished(arcbench, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    project = write_params(folder, studies={"s": study(["official", "preserved"], ["lamp", "door"])})
    for episode in project.studies["s"]:
        play(folder, episode.name.harness, episode.name.game)
    with chdir(folder):
        for command in ("tables", "published", "report"):
            arcbench(command)
    return folder


@pytest.fixture
def project(finished, tmp_path, monkeypatch):
    """A reviewer's copy of a finished project, with no store, as the working directory."""
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".arcbench"))
    monkeypatch.chdir(tmp_path)
    return tmp_path
