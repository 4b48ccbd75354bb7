"""An episode's events as its agent meets them: checked against the record while it lasts, then added to it."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Event, Remembered, Reply, Step, difference, kind_of

PATIENCE = 20  # seconds that a replay waits for another thread to do what the record has next


class Diverged(ArcbenchError):
    def __init__(self, turn: int, problem: str) -> None:
        super().__init__(f"the replay leaves the record at step {turn}: {problem}")
        self.turn, self.problem = turn, problem


class Halted(BaseException):
    """Unwinds an agent whose episode cannot go on. It is no Exception, so that `except Exception` lets it pass."""


class Over(BaseException):
    """Ends an agent that asks or acts when its episode is over."""


class Tape:
    """Threads take turns at it, and a replay makes them do so in the order of the record."""

    def __init__(
        self,
        past: Iterable[Event] = (),
        append: Callable[[Event], None] | None = None,
        watch: Callable[[Event], None] = lambda event: None,
    ) -> None:
        """With no `append` it can only replay. `watch` sees every event, past or new."""
        self.turn = self.milliseconds = 0
        self.lock = threading.Condition()
        self.calls: set[int] = set()  # the numbers of those that a chat has begun
        self.halted_by: BaseException | None = None
        self._past, self._append, self._watch = iter(past), append, watch
        self.upcoming = next(self._past, None)
        self._away = 0
        self._at_work: set[threading.Thread] = set()
        self._bystanders = set(threading.enumerate()) - {threading.current_thread()}

    def take(self, objection: Callable[[Event], str | None], turn: int | None = None) -> Event | None:
        """The record's next event, once there is no objection to it. None when the record is over."""
        with self.lock:
            while (event := self.upcoming) is not None:
                self.require_running()
                if (problem := objection(event)) is None:
                    self.upcoming = next(self._past, None)
                    self._note(event)
                    return event
                if not self._another_thread_moved():
                    raise Diverged(self.turn if turn is None else turn, problem)
            return None

    def record(self, event: Event) -> None:
        with self.lock:
            turn = event.turn if isinstance(event, Step) else None
            if self.take(lambda recorded: difference(recorded, event), turn) is None:
                self.require_live(f"a {kind_of(event)}")
                assert self._append is not None
                self._append(event)
                self._note(event)

    def require_live(self, wanted: str) -> None:
        if self._append is None:
            raise Diverged(self.turn, f"the record ends where {wanted} is due")

    def require_running(self) -> None:
        if self.halted_by:
            raise Halted

    def halt(self, cause: BaseException) -> None:
        """No thread starts another call."""
        with self.lock:
            self.halted_by = self.halted_by or cause
            self.lock.notify_all()

    def sleep(self, seconds: float) -> None:
        with self.lock:
            self.lock.wait_for(lambda: self.halted_by, seconds)
        self.require_running()

    @contextmanager
    def away(self) -> Iterator[None]:
        """Lets other threads on during a call. The caller holds the lock, and records the answer before it lets go."""
        self._away += 1
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()
            self._away -= 1
            self.lock.notify_all()

    def wait_for_calls(self) -> None:
        with self.lock:
            self.lock.wait_for(lambda: not self._away)

    def _another_thread_moved(self) -> bool:
        """Waits for that. A lane that is at work gets all the time that it needs."""
        this = threading.current_thread()
        if set(threading.enumerate()) - self._bystanders <= {this}:
            return False
        with self.lane_at_work(False):
            return self.lock.wait(PATIENCE) or bool(self._at_work)

    @contextmanager
    def lane_at_work(self, is_at_work: bool) -> Iterator[None]:
        this = threading.current_thread()
        before = this in self._at_work
        (self._at_work.add if is_at_work else self._at_work.discard)(this)
        try:
            yield
        finally:
            (self._at_work.add if before else self._at_work.discard)(this)

    def _note(self, event: Event) -> None:
        if isinstance(event, Step):
            self.turn = event.turn
        elif isinstance(event, Reply | Remembered):
            self.milliseconds += event.milliseconds
        self.lock.notify_all()
        self._watch(event)
