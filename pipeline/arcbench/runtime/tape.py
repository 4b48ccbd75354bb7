"""An episode's events as the loop meets them: checked against the record while it lasts, then added to it."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Event, Remembered, Reply, Step


class Diverged(ArcbenchError):
    def __init__(self, turn: int, problem: str) -> None:
        super().__init__(f"the replay leaves the record at step {turn}: {problem}")
        self.turn, self.problem = turn, problem


class Tape:
    def __init__(
        self,
        past: Iterable[Event] = (),
        append: Callable[[Event], None] | None = None,
        watch: Callable[[Event], None] = lambda event: None,
    ) -> None:
        """With no `append` it can only replay. `watch` sees every event, past or new."""
        self.turn = self.milliseconds = 0
        self._past, self._append, self._watch = iter(past), append, watch
        self.upcoming = next(self._past, None)

    def take(self) -> Event:
        event = self.upcoming
        assert event is not None
        self.upcoming = next(self._past, None)
        self._note(event)
        return event

    def record(self, event: Event) -> None:
        if self.upcoming is None:
            self.require_live(f"a {kind_of(event)}")
            assert self._append is not None
            self._append(event)
            self._note(event)
        elif problem := difference(self.upcoming, event):
            raise Diverged(event.turn if isinstance(event, Step) else self.turn, problem)
        else:
            self.take()

    def admits(self, event: Event) -> bool:
        """Whether `record` would take this now: it is new, or it is what the record has next."""
        return self.upcoming is None or difference(self.upcoming, event) is None

    def external(self, name: str, compute: Callable[[], Any], clock: Callable[[], float] = time.monotonic) -> Any:
        if self.upcoming is None:
            self.require_live(f"the result of {name}")
            started = clock()
            native = msgspec.json.encode(compute()).decode()
            result = Remembered(name=name, native=native, milliseconds=round((clock() - started) * 1000))
            self.record(result)
        elif isinstance(self.upcoming, Remembered) and self.upcoming.name == name:
            result = self.upcoming
            self.take()
        else:
            raise Diverged(self.turn, f"the record has a {kind_of(self.upcoming)} where {name} runs")
        return msgspec.json.decode(result.native)

    def require_live(self, wanted: str) -> None:
        if self._append is None:
            raise Diverged(self.turn, f"the record ends where {wanted} is due")

    def _note(self, event: Event) -> None:
        if isinstance(event, Step):
            self.turn = event.turn
        elif isinstance(event, Reply | Remembered):
            self.milliseconds += event.milliseconds
        self._watch(event)


def difference(recorded: Event, replayed: Event) -> str | None:
    if recorded == replayed:
        return None
    if type(recorded) is not type(replayed):
        return f"the record has a {kind_of(recorded)} where a {kind_of(replayed)} is due"
    fields = [name for name in recorded.__struct_fields__ if getattr(recorded, name) != getattr(replayed, name)]
    if isinstance(recorded, Step) and isinstance(replayed, Step) and recorded.pixels == replayed.pixels:
        fields = [name for name in fields if name != "frames"]  # only the compression differs
    return f"the {kind_of(recorded)} differs in {', '.join(fields)}" if fields else None


def kind_of(event: Event) -> str:
    return str(event.__struct_config__.tag)


def milliseconds_since(started: float) -> int:
    return round((time.monotonic() - started) * 1000)
