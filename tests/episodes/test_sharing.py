"""Git and DVC move and remove files under arcbench. None of that may lose a reply, buy one twice or change a score."""

import json
import shutil

import pytest

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Request
from arcbench.offline.scripted import Replies
from arcbench.offline.server import StandIn
from arcbench.store.project import Project
from faults.rig import BRAIN, GAME, arcbench, configure
from kit import commit, new_project, play, run, table


def during_call(number, action):
    done = []

    def watch(event, tally):
        if isinstance(event, Request) and tally.calls == number and not done:
            done.append(action())

    return watch


def test_git_clean_spares_the_store(tmp_path):
    with StandIn(BRAIN) as server:
        new_project(tmp_path)
        configure(tmp_path, server)
        commit(tmp_path)
        play(tmp_path, "h", GAME, watch=during_call(2, lambda: run(tmp_path, "git", "clean", "-fdx")))
        run(tmp_path, "git", "clean", "-fdx")
        play(tmp_path, "h", GAME)
    run(tmp_path, "git", "add", "--all")
    assert server.calls == 4 and ".arcbench" not in run(tmp_path, "git", "ls-files").output


@pytest.mark.parametrize("call", [2, 4])
def test_a_job_whose_store_is_removed_saves_its_journal_again_and_stops(call, tmp_path):
    with StandIn(BRAIN) as server:
        store = configure(tmp_path, server, preset="vista").store
        with pytest.raises(ArcbenchError, match=r"removed while it ran.*saved again"):
            play(tmp_path, "h", GAME, watch=during_call(call, lambda: shutil.rmtree(store.root)))
        assert server.calls == call
        play(tmp_path, "h", GAME)
    assert server.calls == 4


@pytest.mark.parametrize("folder", [".", "studies/one"])
def test_worktrees_share_one_store_and_one_total(folder, tmp_path):
    first, second = tmp_path / "first" / folder, tmp_path / "second" / folder
    with StandIn(BRAIN) as server:
        run(tmp_path, "git", "init", "first")
        new_project(first)
        configure(first, server)
        commit(first)
        run(first, "git", "worktree", "add", tmp_path / "second")
        assert play(second, "h", GAME).read_bytes() == play(first, "h", GAME).read_bytes()
        play(first, "h", GAME, repeat=2)
    assert server.calls == 8 and Project(second).ledger.usd == Project(first).ledger.usd


def test_a_worktree_that_has_a_store_of_its_own_keeps_it(tmp_path):
    new_project(tmp_path / "first")
    commit(tmp_path / "first")
    run(tmp_path / "first", "git", "worktree", "add", tmp_path / "second")
    (tmp_path / "second/.arcbench/locks").mkdir(parents=True)
    assert Project(tmp_path / "second").store.root == tmp_path / "second/.arcbench"


@pytest.fixture
def paid_twice(tmp_path):
    """Two people's copies of one project. The first to pay scored 0, the second 10; their ledgers are then merged."""
    folders = tmp_path / "early", tmp_path / "late"
    with StandIn(Replies(*["ACTION1"] * 4, "ACTION4")) as server:
        for folder in folders:
            new_project(folder)
            configure(folder, server)
            play(folder, "h", GAME)
    run(folders[1], "snakemake", "--cores", 1)
    lines = [(folder / "results/ledger.jsonl").read_text() for folder in reversed(folders)]
    (folders[1] / "results/ledger.jsonl").write_text("".join(lines))
    return *folders, json.loads(lines[0])["key"]


def test_the_first_log_counts_however_the_ledgers_were_merged(paid_twice):
    early, late, _ = paid_twice
    assert "The first log counts" in run(late, "snakemake", "--cores", 1, ok=False).output
    assert not (late / "results/tables/scores.csv").exists()
    shutil.copytree(early / "results/episodes", late / "results/episodes", dirs_exist_ok=True)  # dvc pull --force
    run(late, "snakemake", "--cores", 1)
    assert table(late, "scores")[0]["rhae"] == "0.0" and "the first counts" in arcbench(late, "audit")


def test_the_tables_follow_when_the_other_log_comes_to_count(paid_twice):
    early, late, key = paid_twice
    assert "the log that is here" in arcbench(late, "retry", key)
    run(late, "snakemake", "--cores", 1)
    assert table(late, "scores")[0]["rhae"] == "10.0" and "a LATER one counts" in arcbench(late, "audit")
    for ledger in (late / "results/ledger.jsonl", late / ".arcbench/ledger.jsonl"):
        ledger.write_text("".join(line for line in ledger.read_text().splitlines(True) if "released" not in line))
    shutil.copytree(early / "results/episodes", late / "results/episodes", dirs_exist_ok=True)
    run(late, "snakemake", "--cores", 1)
    assert table(late, "scores")[0]["rhae"] == "0.0"
