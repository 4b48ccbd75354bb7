"""A clock that stands still while the process does, as after Ctrl-Z or in a suspended job."""

import threading
import time

TICK = 0.2
LONGEST_TICK = 1  # seconds; a longer gap between two readings was slept through


class AwakeClock:
    """No signal says when a process was stopped, so a thread keeps reading the time, and gaps are left out."""

    def __init__(self) -> None:
        self._lock, self._ticker = threading.Lock(), threading.Thread()
        self._seconds, self._last = 0.0, time.monotonic()

    def __call__(self) -> float:
        with self._lock:
            now = time.monotonic()
            gap, self._last = now - self._last, now
            self._seconds += gap if gap < LONGEST_TICK else TICK
            if not self._ticker.is_alive():
                self._ticker = threading.Thread(target=self._tick, daemon=True)
                self._ticker.start()
            return self._seconds

    def _tick(self) -> None:
        while True:
            time.sleep(TICK)
            self()


awake_seconds = AwakeClock()
