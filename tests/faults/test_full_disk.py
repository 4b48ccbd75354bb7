"""A full disk stops the next call, says so, and loses no reply."""

import errno
import os
import resource
import shutil
import subprocess
from contextlib import suppress
from functools import partial

import pytest

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Request
from arcbench.offline.responder import Answer
from arcbench.offline.scripted import Pure
from arcbench.offline.server import StandIn
from arcbench.store import log
from arcbench.store.journal import GROWTH, ROOM_FOR_REPLY
from arcbench.store.project import Project
from faults.rig import BRAIN, GAME, arcbench, configure, finish, journalled, start, wander
from kit import events, play, run


def test_a_limit_on_file_size_stops_the_call_and_not_its_reply(tmp_path):
    size = ROOM_FOR_REPLY + GROWTH + 100_000
    with StandIn(Pure(lambda prompt: Answer("ACTION1 " + "." * 400_000))) as server:
        configure(tmp_path, server, preset="official")
        assert finish(start(tmp_path, before=partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size)))) == 1
        said = (tmp_path / "said").read_text()
        assert "the disk is full" in said and "Traceback" not in said
        assert 0 < len(journalled(tmp_path)) == server.calls < 4
        assert len(events(play(tmp_path, "h", GAME), Request)) == server.calls == 4


def test_no_room_for_any_one_file_loses_nothing(tmp_path, monkeypatch):
    def replace(*paths, real=os.replace):
        if next(countdown, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(*paths)

    with StandIn(BRAIN) as server:
        for allowed in range(100):
            folder, before, countdown = tmp_path / str(allowed), server.calls, iter(range(allowed))
            configure(folder, server, actions=1)
            try:
                with monkeypatch.context() as patch:
                    patch.setattr(os, "replace", replace)
                    play(folder, "h", GAME)
                break
            except ArcbenchError as error:
                assert "the disk is full" in str(error)
            assert len(events(play(folder, "h", GAME), Request)) == server.calls - before == 1
            assert f"${Project(folder).ledger.usd:,.2f} counts against" in arcbench(folder, "status")
    assert 5 < allowed < 99


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs needs root on Linux")
    yield folder
    run(tmp_path, "umount", "--lazy", folder)


@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_real_disk_that_fills_during_a_call(small_disk, at):
    def fill():
        with suppress(OSError):
            (small_disk / "ballast").write_bytes(bytes(16 << 20))

    def reply(prompt):
        if server.calls == at:
            fill()
        return Answer(wander(prompt) + " ." * 300_000)

    with StandIn(Pure(reply)) as server:
        configure(small_disk, server, preset="official")
        if not at:
            fill()
        with pytest.raises(ArcbenchError, match="the disk is full"):
            play(small_disk, "h", GAME)
        assert len(journalled(small_disk)) == server.calls >= at
        (small_disk / "ballast").unlink()
        assert len(events(play(small_disk, "h", GAME), Request)) == server.calls == 4


def test_a_real_disk_with_no_room_to_seal(small_disk, monkeypatch):
    def fill_then_write(*arguments, real=log.write_log):
        with suppress(OSError):
            (small_disk / "ballast").write_bytes(bytes(16 << 20))
        real(*arguments)

    with StandIn(BRAIN) as server:
        configure(small_disk, server)
        with monkeypatch.context() as patch, pytest.raises(ArcbenchError, match="the disk is full"):
            patch.setattr(log, "write_log", fill_then_write)
            play(small_disk, "h", GAME)
        (small_disk / "ballast").unlink()
        assert len(events(play(small_disk, "h", GAME), Request)) == server.calls == 4
