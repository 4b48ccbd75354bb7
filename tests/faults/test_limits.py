"""Limits hold over all jobs and all that was ever spent. Reaching one pauses, and raising it resumes."""

import os
import pty
import re
import subprocess
import termios

import pytest
from msgspec import structs

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Failure, Reply
from arcbench.core.spec import ModelSpec
from arcbench.offline.server import StandIn
from arcbench.store.accounts import read_accounts
from arcbench.store.header import Header
from arcbench.store.journal import Journal
from arcbench.store.project import Project
from faults.rig import BRAIN, GAME, PLAY, Gate, arcbench, configure, finish, journalled, start
from kit import environment, new_project, play, run, table


class Dear(StandIn):
    """Every call reports the same output: under `limit`, by default $1, about the most that it could cost."""

    def exchange(self, *request):
        exchange, reply = super().exchange(*request)
        for event in reply.ending:
            if event.get("response", {}).get("usage"):
                usage = event["response"]["usage"]
                usage |= {
                    "output_tokens": self.output_tokens,
                    "total_tokens": usage["input_tokens"] + self.output_tokens,
                }
        return exchange, reply

    output_tokens = 1_000


def limit(folder, server, total=1000, each=1000, repeats=1, actions=4):
    rates = {"input": 0, "cached": 0, "cache_write": 0, "output": 1_000}
    money = {
        "limits": {"usd_per_episode": each + 0.002, "usd_total": total + 0.002},
        "prices": {"as_of": "2027-01-02", "overrides": {"m": rates}},
    }
    model = {
        "max_output_tokens": 1_001
    }  # a reply that meets its limit counts as cut; the limits allow for the extra token
    return configure(folder, server, preset="official", actions=actions, repeats=repeats, model=model, **money)


def paused(folder, name="usd_total", **options):
    with pytest.raises(ArcbenchError, match=f"paused at limits.{name}"):
        play(folder, "h", GAME, **options)


def test_the_limit_of_an_episode_covers_all_its_resumes(tmp_path):
    with Dear(BRAIN) as server:
        for each, calls in ((0.99, 0), (2, 2), (2.99, 2), (3, 3)):
            project = limit(tmp_path, server, each=each)
            paused(tmp_path, "usd_per_episode")
            assert server.calls == calls
        assert project.store.journals()[0].stat().st_size < 100_000  # the room held for a reply is given back
        limit(tmp_path, server, each=4)
        play(tmp_path, "h", GAME)
    assert (server.calls, Project(tmp_path).ledger.usd) == (4, 4)


@pytest.mark.parametrize(("output_tokens", "total", "calls"), [(1_000, 13.5, 13), (125, 3.3, 19)])
def test_parallel_jobs_use_the_total_up_and_never_pass_it(tmp_path, output_tokens, total, calls):
    with Dear(BRAIN, latency=0.02) as server:
        server.output_tokens = output_tokens
        limit(tmp_path, server, total, repeats=4, actions=6)
        assert 1 in [finish(job) for job in [start(tmp_path, repeat) for repeat in range(1, 5)]]
        assert server.calls == calls
        assert "paused at limits.usd_total" in (tmp_path / "said").read_text()
        assert f"${calls * output_tokens / 1000:.2f} counts against" in arcbench(tmp_path, "status")
        limit(tmp_path, server, 24, repeats=4, actions=6)
        assert [finish(job) for job in [start(tmp_path, repeat) for repeat in range(1, 5)]] == [0] * 4
    assert (server.calls, Project(tmp_path).ledger.usd) == (24, 24 * output_tokens / 1000)


def test_what_a_job_takes_ahead_stays_within_the_total(tmp_path):
    with Dear(BRAIN) as server:
        server.output_tokens = 125
        project, reserved = limit(tmp_path, server, 100, actions=30), set()

        def watch(event, tally):
            if isinstance(event, Reply):
                [account] = read_accounts(project.store).values()
                reserved.add(account.usd)
                assert tally.usd <= account.usd + account.reserved <= 100

        play(tmp_path, "h", GAME, watch=watch)
    assert 1 < len(reserved) < 10


@pytest.mark.parametrize("harm", ["none", "accounts deleted", "accounts garbled", "journal removed", "ledger reverted"])
def test_the_total_covers_all_that_was_spent(tmp_path, harm):
    with Dear(BRAIN) as server:
        limit(tmp_path, server, actions=2)  # an episode that no study lists any more
        play(tmp_path, "h", GAME)
        store = limit(tmp_path, server, total=7, each=3).store
        paused(tmp_path, "usd_per_episode")
        {
            "none": lambda: None,
            "accounts deleted": (store.root / "spending.json").unlink,
            "accounts garbled": lambda: (store.root / "spending.json").write_bytes(bytes(40)),
            "journal removed": store.journals()[0].unlink,
            "ledger reverted": (tmp_path / "results/ledger.jsonl").unlink,
        }[harm]()
        paused(tmp_path, repeat=1 if harm == "journal removed" else 2)
    assert server.calls == 7
    assert "$7.00 counts against" in arcbench(tmp_path, "status")


def test_a_killed_jobs_call_counts_at_its_estimate_and_blocks_nobody(tmp_path):
    with Dear(gate := Gate(at=2)) as server:
        server.output_tokens = 250
        limit(tmp_path, server, total=2.25)
        job = start(tmp_path)
        gate.reached()
        row = arcbench(tmp_path, "status").splitlines()[1].split()
        assert [row[2], row[3], *row[5:]] == ["0/4", "1", "250", "$0.25", "running"]
        job.kill()
        finish(job)
        gate.is_open = True
        play(tmp_path, "h", GAME, repeat=2)
        assert "$1.50 counts against" in arcbench(tmp_path, "status")
        paused(tmp_path, repeat=3)
    assert server.calls == 6


def test_calls_that_never_report_their_usage_still_reach_the_limit(tmp_path):
    with Dear(BRAIN, faults=lambda number: "cut" if number > 1 else None) as server:
        limit(tmp_path, server, each=3)
        paused(tmp_path, "usd_per_episode")
    assert (len(journalled(tmp_path, Reply)), len(journalled(tmp_path, Failure))) == (1, 2)


@pytest.mark.parametrize("through", ["play", pytest.param("snakemake", marks=pytest.mark.slow)])
def test_a_paused_study_has_no_score_and_a_partial_report_says_why(tmp_path, through):
    with Dear(BRAIN) as server:
        new_project(tmp_path)
        limit(tmp_path, server, total=6, repeats=2)
        if through == "snakemake":
            assert "paused at limits.usd_total" in run(tmp_path, "snakemake", "--cores", 1, ok=False).output
        else:
            play(tmp_path, "h", GAME)
            paused(tmp_path, repeat=2)
        assert "1 episode(s) have no log" in arcbench(tmp_path, "tables", code=1)
        assert not list(tmp_path.glob("results/tables/[esc]*.csv"))
        arcbench(tmp_path, "report", "--partial")
        partial = tmp_path / "reports/partial"
        text = re.sub(r"<!--.*?-->", "", (partial / "report.md").read_text())
        assert "Partial report" in text and "1 of 2 episodes" in text
        assert (partial / "tables/scores.csv").read_text().splitlines()[1].startswith("s,m,low,h,,")

        limit(tmp_path, server, total=8, repeats=2)
        if through == "snakemake":
            run(tmp_path, "snakemake", "--cores", 2)
        else:
            play(tmp_path, "h", GAME, repeat=2)
            arcbench(tmp_path, "tables")
    assert (server.calls, table(tmp_path, "costs")[0]["usd"]) == (8, "8.0")


def test_status_names_episodes_that_no_study_lists(tmp_path):
    with Dear(BRAIN) as server:
        project = limit(tmp_path, server, each=1)
        paused(tmp_path, "usd_per_episode", repeat=2)
    spec = structs.replace(project.studies["s"][0].spec, origin="external", model=ModelSpec(api="mcp", model="agent"))
    with Journal(project.store.journal(spec.key), Header.new(spec)):
        said = arcbench(tmp_path, "status")
    assert re.search(r"(?m)^m/low/official/door .* \$1\.00 +in no study", said)
    assert re.search(r"(?m)^agent/.*( +unknown){3} +waiting for its agent", said)


def test_play_shows_its_progress_in_a_terminal(tmp_path):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    with Dear(gate := Gate(at=3)) as server:
        limit(tmp_path, server)
        variables = environment(TERM="xterm", COLUMNS="80", LINES="24")
        with subprocess.Popen(["arcbench", *PLAY], cwd=tmp_path, env=variables, stderr=theirs) as job:
            os.close(theirs)
            shown = b""
            while not re.search(rb"0 of 4 levels, 2 actions, [\d,]+ tokens in, 2,000 out, \$2\.00", shown):
                assert len(shown) < 5_000, shown[-300:]
                shown += os.read(ours, 4096)
            gate.is_open = True
            job.wait(120)
    os.close(ours)
    assert job.returncode == 0
