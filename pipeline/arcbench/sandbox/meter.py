"""The time that a sandbox is charged for: its CPU time, and the time that it chose to sleep.

Waiting for a core, a disk or the host, and being suspended, are free. So a busy machine changes no result.
"""

import time
from collections.abc import Callable
from contextlib import suppress

import psutil

LOOK_EVERY = 0.02  # seconds
LONGEST_GAP = 0.1  # seconds that one look may stand for; in a longer gap the host itself was starved or suspended


class Meter:
    """For one request. The kernel counts CPU time but not sleep, so sleep is sampled."""

    def __init__(self, process: psutil.Process) -> None:
        self._process, self._looked_at = process, time.monotonic()
        self._slept = self._cpu = 0.0
        self._cpu_before = self._read_cpu()

    @property
    def seconds(self) -> float:
        return self._read_cpu() - self._cpu_before + self._slept

    @property
    def until_next_look(self) -> float:
        return self._looked_at + LOOK_EVERY - time.monotonic()

    def look(self, waits_for_host: Callable[[], bool]) -> None:
        now = time.monotonic()
        gap, self._looked_at = now - self._looked_at, now
        # In this order: a process that fell asleep on a full pipe, or after answering, has left the host work to do.
        with suppress(psutil.NoSuchProcess):
            if self._process.status() == psutil.STATUS_SLEEPING and not waits_for_host():
                self._slept += min(gap, LONGEST_GAP)

    def _read_cpu(self) -> float:
        with suppress(psutil.NoSuchProcess):  # once it is gone, the last reading stands
            times = self._process.cpu_times()
            self._cpu = times.user + times.system
        return self._cpu
