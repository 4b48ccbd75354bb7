"""The nodes that a search has yet to expand. Helpers forecast the coming ones, which changes nothing but the speed."""

import heapq
import time
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from arcbench.games.game import Action
from arcbench.harnesses.world.guest.footing import footing
from arcbench.harnesses.world.guest.forecast import Answer, Forecast, brief_for, forecast_batch
from arcbench.harnesses.world.guest.program import Program
from arcbench.harnesses.world.guest.states import Saved
from arcbench.sandbox.helpers import MAILBOXES, Helper

BATCH_SECONDS = 0.005
MOST_LENT_MOVES = 8_000  # each forecast holds a grid until its node's turn comes
MOST_REFUSALS = 12  # in a row
FOOTING_SHARE = 0.05  # of a search's time, since a program's globals may be large

Trail = tuple[Action, "Trail"] | None  # the last action first


class Node(NamedTuple):
    depth: int
    cells: bytes
    trail: Trail
    state: Saved = ()


Entry = tuple[float, float, int, Node]  # the cost, the estimate, a serial number and the node
serials = count()  # never reused, since a helper may answer after its search has ended


class Frontier:
    def __init__(self, program: Program, moves: Sequence[Action], helpers: Sequence[Helper]) -> None:
        self._program, self._moves, self._helpers, self._brief = program, moves, helpers, brief_for(program, moves)
        self._waiting: list[Entry] = []
        self._lent: list[Entry] = []
        self._forecasts: dict[int, Forecast | None] = {}  # by the serial of each node that is lent
        self._started, self._footing_seconds = time.monotonic(), 0.0
        self._unaided = self._refusals = 0

    def __bool__(self) -> bool:
        return bool(self._waiting or self._lent)

    def push(self, cost: float, estimate: float, node: Node) -> None:
        heapq.heappush(self._waiting, (cost, estimate, next(serials), node))

    @property
    def least_cost(self) -> float:
        return self._best()[0][0]

    def pop(self) -> tuple[Node, Forecast | None]:
        for helper in self._helpers:
            for batch, answer in helper.answers():
                self._accept(batch, answer)
            if helper.has_room and (size := self._batch_size()):
                self._lend(helper, size)
        _, _, serial, node = heapq.heappop(self._best())
        forecast = self._forecasts.pop(serial, None)
        self._unaided += forecast is None
        return node, forecast

    def _best(self) -> list[Entry]:
        lent_first = self._lent and (not self._waiting or self._lent[0] < self._waiting[0])
        return self._lent if lent_first else self._waiting

    def _batch_size(self) -> int:
        """Zero if a batch is not worth its cost."""
        seconds = time.monotonic() - self._started
        if (
            self._refusals >= MOST_REFUSALS
            or self._footing_seconds > FOOTING_SHARE * seconds
            or len(self._lent) * len(self._moves) > MOST_LENT_MOVES
        ):
            return 0
        spare = (len(self._waiting) - 1) // (MAILBOXES + len(self._helpers))
        return max(min(spare, int(BATCH_SECONDS * self._unaided / seconds) + 1), 0)

    def _lend(self, helper: Helper, size: int) -> None:
        """Enough of the best nodes stay here for the batch to be done when the search comes to it."""
        kept = [heapq.heappop(self._waiting) for _ in range(MAILBOXES * size + 1)]
        lent = [heapq.heappop(self._waiting) for _ in range(size)]
        for entries, heap in ((kept, self._waiting), (lent, self._lent)):
            for entry in entries:
                heapq.heappush(heap, entry)
        batch = [serial for _, _, serial, _ in lent]
        self._forecasts |= dict.fromkeys(batch)
        helper.submit(batch, forecast_batch, self._brief, [(node.cells, node.state) for *_, node in lent])

    def _accept(self, batch: list[int], answer: Answer) -> None:
        started = time.monotonic()
        if answer and answer[0] == footing(self._program):
            self._refusals = 0
            self._forecasts |= {n: each for n, each in zip(batch, answer[1], strict=True) if n in self._forecasts}
        else:
            self._refusals += 1
        self._footing_seconds += time.monotonic() - started
