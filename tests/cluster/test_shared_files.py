"""File systems whose locks do not hold across nodes are refused before any call."""

import errno
import fcntl
import os
from types import SimpleNamespace

import psutil
import pytest

from arcbench.core.errors import ArcbenchError
from arcbench.offline.scripted import Wanderer
from arcbench.offline.server import StandIn
from kit import play, served, write_params


@pytest.fixture
def server(tmp_path):
    with StandIn(Wanderer()) as running:
        write_params(tmp_path, served(running), harnesses={"short": {"preset": "official", "game_budget": 2}})
        yield running


def mount(monkeypatch, *mounts):
    listed = [SimpleNamespace(mountpoint=str(place), opts=options) for place, options in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)
    monkeypatch.setenv("SLURM_JOB_ID", "1")


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_with_no_locks_is_refused(tmp_path, server, monkeypatch, number):
    def flock(descriptor, operation):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(ArcbenchError, match=r"cannot be locked.*ARCBENCH_STORE"):
        play(tmp_path, "short", "door")
    assert server.calls == 0


@pytest.mark.parametrize("option", ["nolock", "local_lock=flock", "local_lock=all", "localflock"])
def test_a_job_refuses_locks_that_hold_on_one_node(tmp_path, server, monkeypatch, option):
    mount(monkeypatch, (tmp_path, "rw,indirect"), (tmp_path, f"rw,{option},hard"), ("/", "rw"))
    with pytest.raises(ArcbenchError, match=f"mounted with `{option}`"):
        play(tmp_path, "short", "door")
    assert server.calls == 0
    monkeypatch.setenv("ARCBENCH_ONE_NODE", "1")
    assert play(tmp_path, "short", "door").exists()


def test_only_the_mount_that_holds_the_store_counts(tmp_path, server, monkeypatch):
    mount(monkeypatch, ("/", "nolock"), (tmp_path, "rw,flock,local_lock=none"), (tmp_path / ".arc", "nolock"))
    assert play(tmp_path, "short", "door").exists()
