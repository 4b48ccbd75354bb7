"""The store, the ledger and the upgrade guard: what was paid for is found, and never bought again unasked."""

import shutil
from pathlib import Path
from typing import get_args

import pytest
from click.testing import CliRunner

from arcbench.agents.composed.text import TextControls
from arcbench.cli import main
from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import End, Event, Reply, Step
from arcbench.offline.scripted import Pure
from arcbench.offline.server import StandIn
from arcbench.store import journal, log
from arcbench.store.project import Project
from arcbench.store.results import Results
from kit import events, play, served, study, table, write_params

STORED = Path(__file__).parent / "format-1"
SECTIONS = {"harnesses": {"short": {"preset": "preserved", "game_budget": 3}}, "studies": {"s": study(["short"])}}


@pytest.fixture
def server(tmp_path, monkeypatch):
    with StandIn(Pure(lambda prompt: "ACTION6 0 0")) as running:
        write_params(tmp_path, served(running), **SECTIONS)
        monkeypatch.chdir(tmp_path)
        yield running


def arcbench(*arguments, code=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def stop_at(turn):
    def watch(event, tally):
        if isinstance(event, Step) and event.turn == turn:
            raise KeyboardInterrupt

    return watch


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:-50]),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:40] + bytes(200) + path.read_bytes()[240:]),
    ],
)
def test_a_harmed_log_is_restored_from_the_store(tmp_path, server, harm, caplog):
    path = play(tmp_path, "short")
    whole = path.read_bytes()
    harm(path)
    damaged = path.exists()
    arcbench("tables")
    assert (path.read_bytes(), server.calls) == (whole, 3)
    assert (f"{path} is damaged" in caplog.text) == damaged


def test_a_listed_episode_that_is_not_here_is_played_only_on_request(tmp_path, server):
    path = play(tmp_path, "short")
    assert "its log is here" in arcbench("retry", path.stem, code=1)
    first = path.rename(tmp_path / "elsewhere")
    shutil.rmtree(tmp_path / ".arcbench")
    with pytest.raises(ArcbenchError, match=rf"(?s){path.stem}.*dvc pull.*arcbench retry"):
        play(tmp_path, "short")
    assert "no log" in arcbench("tables", code=1)
    assert server.calls == 3

    arcbench("retry", path.stem)
    server.latency = 0.02  # so that the second log's bytes differ
    second = play(tmp_path, "short").read_bytes()
    assert server.calls == 6
    shutil.copy(first, path)  # the first turns up after all
    arcbench("tables")
    assert {each.read_bytes() for each in path.parent.iterdir()} == {first.read_bytes(), second}
    assert files.sha256(first) in (tmp_path / "results/tables/manifest.json").read_text()
    assert len(Project().ledger.finished[path.stem]) == 2


def test_a_pulled_log_is_found_under_an_old_label(tmp_path, server):
    key = play(tmp_path, "short").stem
    shutil.rmtree(tmp_path / ".arcbench")
    write_params(tmp_path, models={"renamed": served(server)}, harnesses=SECTIONS["harnesses"])
    assert (play(tmp_path, "short", model="renamed").stem, server.calls) == (key, 3)


@pytest.mark.parametrize("step", [(log, "write_log"), (Results, "list_in_ledger"), (Results, "_restore")])
def test_a_crash_while_sealing_costs_nothing_and_counts_once(tmp_path, server, monkeypatch, step):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(*step, lambda *arguments: 1 / 0)
        play(tmp_path, "short")
    monkeypatch.setattr(log, "GROUP_BYTES", 5000)  # as after an upgrade: the same events in other bytes
    assert events(play(tmp_path, "short"))[-1] == End(outcome="budget")
    assert len((tmp_path / "results/ledger.jsonl").read_text().splitlines()) == 1
    arcbench("tables")
    assert (server.calls, Project().store.journals()) == (3, [])
    assert f"${float(table(tmp_path, 'episodes')[0]['usd']):,.2f} counts against" in arcbench("status")


@pytest.mark.parametrize(("choice", "calls"), [("keep", 3), ("replay", 6)])
def test_an_upgrade_that_changes_a_paid_key_stops_until_the_user_chooses(tmp_path, server, monkeypatch, choice, calls):
    old = play(tmp_path, "short")
    monkeypatch.setattr(TextControls, "revision", 2)
    with pytest.raises(ArcbenchError, match="arcbench upgrade keep"):
        play(tmp_path, "short")
    assert server.calls == 3
    arcbench("upgrade", choice)
    assert (play(tmp_path, "short") == old) == (choice == "keep")
    assert server.calls == calls and old.exists()

    monkeypatch.setattr(TextControls, "revision", 3)  # one choice does not cover the next upgrade
    assert "arcbench upgrade keep" in arcbench("plan", code=1)


def test_the_guard_covers_an_unfinished_episode(tmp_path, server, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        play(tmp_path, "short", watch=stop_at(2))
    monkeypatch.setattr(TextControls, "revision", 2)
    with pytest.raises(ArcbenchError, match="arcbench upgrade keep"):
        play(tmp_path, "short")
    arcbench("upgrade", "keep")
    assert len(events(play(tmp_path, "short"), Reply)) == 3


def test_a_resume_that_would_send_other_requests_stops(tmp_path, server, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        play(tmp_path, "short", watch=stop_at(2))
    monkeypatch.setattr(TextControls, "opening", lambda self: ["Something else"])
    with pytest.raises(ArcbenchError, match="at step 0: the request differs"):
        play(tmp_path, "short")
    assert server.calls == 2


def test_plan_and_status_follow_an_episode(tmp_path, server):
    assert "0 cached, 1 pending" in arcbench("plan")
    with pytest.raises(KeyboardInterrupt):
        play(tmp_path, "short", watch=stop_at(2))
    assert "1 (1 begun)" in arcbench("plan")
    row = arcbench("status").splitlines()[1].split()
    assert (row[0], row[2], row[3], row[-1]) == ("m/low/short/lamp", "0/4", "2", "paused")

    play(tmp_path, "short")
    limits = {"usd_per_episode": 1, "usd_total": Project().ledger.usd * 2}
    write_params(
        tmp_path, served(server), **SECTIONS | {"studies": {"s": study(["short"], repeats=4)}, "limits": limits}
    )
    said = arcbench("plan")
    assert f"Likely still to spend: ${3 * Project().ledger.usd:,.2f}" in said and "1 finished" in said
    assert "likely to cut the study short" in said and "likely to cut 3 episode(s) short" in said


def test_format_1_still_opens_whole():
    """Files written by the first release. They are never regenerated."""
    sealed, unsealed = (
        list(log.read_events(STORED / "log.parquet")),
        list(journal.read_events(STORED / "journal.jsonl")),
    )
    assert len(sealed) == len(unsealed) == 52
    assert {type(event) for event in sealed} == set(get_args(Event))
    assert [e.pixels if isinstance(e, Step) else e for e in sealed] == [
        e.pixels if isinstance(e, Step) else e for e in unsealed
    ]
    assert log.read_header(STORED / "log.parquet") == journal.read_header(STORED / "journal.jsonl")
