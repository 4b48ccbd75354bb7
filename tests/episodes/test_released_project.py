"""A project that `arcbench init` and `snakemake` of the first release (1c6bda5) left. It is never regenerated.

Its four episodes have six calls each. Two are finished, and a spent quota paused the others after two paid calls.
"""

import shutil
from pathlib import Path

import pytest

from arcbench.core.events import Reply
from arcbench.offline.scripted import Replies
from arcbench.offline.server import StandIn
from faults.rig import arcbench
from kit import events, run, table

PROJECT = Path(__file__).parent / "format-1" / "whole-project"


def test_it_resumes_through_its_own_snakefile_buys_nothing_twice_and_audits(tmp_path):
    shutil.copytree(PROJECT, tmp_path, dirs_exist_ok=True)
    (tmp_path / "store").rename(tmp_path / ".arcbench")
    with StandIn(Replies("ACTION1")) as server:
        params = tmp_path / "params.yaml"
        params.write_text(params.read_text().replace("http://127.0.0.1:1", server.url))
        assert "2 of 4 episodes finished, 2 begun" in arcbench(tmp_path, "status")
        run(tmp_path, "snakemake", "--cores", 1)
        assert "Nothing to be done" in run(tmp_path, "snakemake", "--cores", 1).output

    for old in [*PROJECT.glob("results/episodes/*/*/*/*/*.parquet"), PROJECT / "results/ledger.jsonl"]:
        assert (tmp_path / old.relative_to(PROJECT)).read_bytes().startswith(old.read_bytes())
    for journal in PROJECT.glob("store/journals/*.jsonl"):
        [resumed] = tmp_path.glob(f"results/episodes/*/*/*/sled/{journal.stem}.parquet")
        assert [reply.text for reply in events(resumed, Reply)] == ["ACTION4"] * 2 + ["ACTION1"] * 4
    assert server.calls == 2 * 4 + 1  # one, not billed, finds that this server does not know the old chain
    total = sum(float(episode["usd"]) for episode in table(tmp_path, "episodes"))
    assert float(arcbench(tmp_path, "status").split("$")[1].split()[0]) == pytest.approx(total, abs=0.005)
    said = arcbench(tmp_path, "audit")
    assert "Confirmed" in said and "4 of 4 logs rerun by the harness" in said and "4 of 4 paid logs listed" in said
