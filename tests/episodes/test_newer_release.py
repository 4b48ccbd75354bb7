"""What a newer release wrote asks for an upgrade on every road. It is never damaged, moved or bought again."""

import hashlib
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arcbench.offline.scripted import Replies
from arcbench.offline.server import StandIn
from arcbench.store.header import FORMAT
from episodes.test_released_project import PROJECT
from faults.rig import arcbench
from kit import play, run, served, study, write_params

PLAY = ("play", "--model", "m", "--effort", "low", "--harness", "h", "--game", "door")


@pytest.fixture(scope="module")
def server():
    with StandIn(Replies("ACTION4")) as server:
        yield server


@pytest.fixture(scope="module")
def finished(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    harnesses = {"h": {"preset": "official", "game_budget": 2}}
    write_params(folder, served(server), harnesses=harnesses, studies={"s": study(["h"], ["door"])})
    shutil.copy(PROJECT / "Snakefile", folder)
    play(folder, "h", "door")
    arcbench(folder, "tables")
    return folder


def newer_header(log):
    header = json.loads(pq.read_metadata(log).metadata[b"arcbench"])
    return json.dumps(header | {"format": FORMAT + 1, "spec": {"agents": [header["spec"]]}}, separators=(",", ":"))


def pulled_log(folder, log):
    """With no copy in the store, and no ledger to say where it came from."""
    old = pq.read_table(log)
    new = pa.table({"kind": ["dream"] * len(old), "turn": ["first"] * len(old), "mood": old["text"]})
    pq.write_table(new.replace_schema_metadata({"arcbench": newer_header(log)}), log)
    shutil.rmtree(folder / ".arcbench")
    (folder / "results/ledger.jsonl").unlink()
    manifest = folder / "results/tables/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"fingerprint": "of other code"}))
    return log


def log_beside_our_own(folder, log):
    shutil.move(folder / ".arcbench", folder / "aside")
    (folder / ".arcbench").mkdir()
    pulled_log(folder, log)
    (folder / "aside").rename(folder / ".arcbench")
    return log


def stored_log(folder, log):
    pulled_log(folder, log)
    (folder / ".arcbench/logs").mkdir(parents=True)
    shutil.copy(log, folder / f".arcbench/logs/{log.stem}.{hashlib.sha256(log.read_bytes()).hexdigest()}.parquet")
    return log


def journal_beside_its_log(folder, log):
    path = folder / f".arcbench/journals/{log.stem}.jsonl"
    path.write_text(newer_header(log) + '\n{"kind":"dream","mood":"odd"}\n')
    return path


def journal(folder, log):
    path = journal_beside_its_log(folder, log)
    for gone in ("results", ".arcbench/logs"):
        shutil.rmtree(folder / gone)
    (folder / ".arcbench/ledger.jsonl").unlink()
    return path


def ledger_line(**changes):
    def write(folder, log):
        path = folder / "results/ledger.jsonl"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes) + "\n")
        return path

    return write


def paid_files(folder):
    paths = [*folder.rglob("*.parquet"), *folder.rglob("*.jsonl")]
    return {path: path.read_bytes() for path in paths}


LOG_ROADS = ("play", "snakemake", "tables", "status", "sql", "audit", "audit FILE", "show FILE", "show KEY")
PROJECT_ROADS = ("play", "snakemake", "tables", "status")
CASES = {
    "pulled log": (pulled_log, LOG_ROADS),
    "log beside our own": (log_beside_our_own, [road for road in LOG_ROADS if road != "status"]),
    "stored log": (stored_log, LOG_ROADS),
    "journal": (journal, (*PROJECT_ROADS, "show FILE", "show KEY")),
    "journal beside its log": (journal_beside_its_log, PROJECT_ROADS),
    "ledger format": (ledger_line(format=FORMAT + 1, usd={"paid": 1}), (*PROJECT_ROADS, "sql", "audit")),
    "ledger format alone": (ledger_line(format=FORMAT + 1), ("play", "status")),
    "ledger event": (ledger_line(event="refunded"), ("play", "status", "audit")),
    "ledger field": (ledger_line(refund=1), ("play", "status", "audit")),
}


@pytest.mark.parametrize(("case", "road"), [(case, road) for case, (_, roads) in CASES.items() for road in roads])
def test_it_asks_for_an_upgrade(case, road, finished, server, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    [log] = tmp_path.glob("results/episodes/*/*/*/*/*.parquet")
    newer = CASES[case][0](tmp_path, log)
    before, calls = paid_files(tmp_path), server.calls
    if road == "snakemake":
        said = run(tmp_path, "snakemake", "--cores", 1, ok=False).output
    else:
        words = road.replace("FILE", str(newer)).replace("KEY", log.stem).split()
        arguments = {"play": PLAY, "sql": ("sql", "SELECT * FROM steps")}.get(road, words)
        said = arcbench(tmp_path, *arguments, code=2 if road.startswith("audit") else 1)
    assert "newer release" in said and "Upgrade arcbench" in said
    assert not any(word in said for word in ("damaged", "merge conflict", "Traceback"))
    assert paid_files(tmp_path).items() >= before.items() and server.calls == calls


@pytest.mark.parametrize("place", [pulled_log, stored_log])
def test_so_does_an_offline_log_which_no_ledger_lists(place, tmp_path):
    write_params(tmp_path, studies={"s": study(games=["lamp"])})
    log = play(tmp_path)
    arcbench(tmp_path, "tables")
    (tmp_path / "results/ledger.jsonl").touch()
    place(tmp_path, log)
    before = paid_files(tmp_path)
    for arguments in (["tables"], ["sql", "SELECT * FROM steps"]):
        assert "Upgrade arcbench" in arcbench(tmp_path, *arguments, code=1)
    assert paid_files(tmp_path) == before


@pytest.mark.parametrize("line", ["<<<<<<< HEAD", '{"event":"finished","key":"cut sho', '{"event":"released"}', "[]"])
def test_a_broken_ledger_line_does_not(line, finished, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    with (tmp_path / "results/ledger.jsonl").open("a") as ledger:
        ledger.write(line + "\n")
    said = arcbench(tmp_path, "status", code=1)
    assert "line 2" in said and "merge conflict" in said and "Upgrade" not in said
