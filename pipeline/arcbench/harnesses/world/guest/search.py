"""Search for a plan inside the program: a shortest one first and, if that proves too costly, any."""

import json
import math
import time
from collections.abc import Sequence

import numpy as np

from arcbench.games.game import CLICK, RESET, SIDE
from arcbench.harnesses.world.grids import crop
from arcbench.harnesses.world.guest.board import BadAnswer, Board, as_grid
from arcbench.harnesses.world.guest.forecast import Forecast, position, successor
from arcbench.harnesses.world.guest.frontier import Frontier, Node
from arcbench.harnesses.world.guest.program import MISTAKES, NO_FLAGS, Program, explain
from arcbench.harnesses.world.guest.replay import Record, Replay
from arcbench.harnesses.world.guest.states import Saved, save
from arcbench.harnesses.world.jobs import Result, Search
from arcbench.sandbox.helpers import Helper

FIRST_SHARE, LEAST_SECONDS = 0.65, 5
CELL_SLOTS = np.arange(SIDE**2) * 16
ADVICE = {
    "exhausted": "no state is left to try. The program, the target or the list of actions and clicks lacks something",
    "depth": "every plan within max_depth was tried. Raise it, or aim at a nearer is_bfs_goal",
    "nodes": "max_nodes was reached. Raise it, give fewer moves, define bfs_heuristic, or aim at a nearer is_bfs_goal",
    "time": "time ran out. Speed the program up, give fewer moves, or aim at a nearer is_bfs_goal",
    "memory": "memory ran out. Give fewer moves, keep the state small, or aim at a nearer is_bfs_goal",
}


class Phase:
    """One best-first search: breadth-first, A*, greedy or novelty."""

    def __init__(self, method: str, job: Search, program: Program, deadline: float) -> None:
        self.method, self.job, self.program, self.deadline = method, job, program, deadline
        self.goal_test = {"advance": program.is_won, "is_goal": program.is_goal}.get(job.target)
        self.heuristic = program.heuristic
        self.found: Node | None = None
        self.closest: tuple[float, Node] | None = None
        self.calls = self.states = self.errors = 0
        self.stop, self.first_error, self.heuristic_error = "exhausted", "", ""
        self._depths: dict[int, int] = {}
        self._shown = np.zeros(SIDE**2 * 16, bool) if method == "novelty" else None

    def run(self, cells: bytes, state: Saved, helpers: Sequence[Helper]) -> "Phase":
        self._frontier = Frontier(self.program, self.job.moves, helpers)
        try:
            self._begin(Node(0, cells, None, state))
            if self.job.allow_reset and not self.found:
                self._begin(Node(1, self.program.entry.cells, (RESET, None), save(self.program.initial_state())))
            while self._frontier and not self._settled() and self._expand(*self._frontier.pop()):
                pass
        except MemoryError:
            self.stop = "memory"
        del self._frontier, self._depths
        return self

    def _begin(self, node: Node) -> None:
        if self._admits(position(node.cells, node.state), node.depth):
            self._visit(node)

    def _settled(self) -> bool:
        """A* goes on while a shorter plan than the one found could still exist."""
        return self.found is not None and (self.method != "A*" or self._frontier.least_cost >= self.found.depth)

    def _expand(self, node: Node, forecast: Forecast | None) -> bool:
        board, job, depth = None, self.job, node.depth + 1
        for number, move in enumerate(job.moves):
            if self.calls >= job.max_nodes or time.monotonic() > self.deadline:
                self.stop = "nodes" if self.calls >= job.max_nodes else "time"
                return False
            self.calls += 1
            try:
                if not forecast or not (known := forecast[number]):
                    board = board or Board(node.cells)
                    known = successor(self.program, board, node.state, move)
                cells, flags, state, key = known
                if flags == NO_FLAGS:
                    if self._admits(key, depth):
                        self._visit(Node(depth, cells, (move, node.trail), state))
                elif flags.win or (flags.level_up and not flags.dead and job.target in ("advance", "level_up")):
                    self._reach(Node(depth, cells, (move, node.trail)))
            except MemoryError:
                raise
            except MISTAKES as error:
                self.errors += 1
                self.first_error = self.first_error or explain(error)
            if self.found and self.method != "A*":
                break
        return True

    def _admits(self, key: int, depth: int) -> bool:
        known = self._depths.get(key)
        if known is not None and (known <= depth or self.method != "A*"):
            return False
        self._depths[key] = depth
        self.states += known is None
        return True

    def _visit(self, node: Node) -> None:
        board = Board(node.cells) if self.goal_test or self.heuristic else None
        if self.goal_test and board and self.goal_test(node.state, board):
            self._reach(node)
            return
        estimate = self._estimate(node, board) if self.heuristic and board else 0
        if node.depth >= self.job.max_depth:
            self.stop = "depth"
        elif self._novel(node.cells) or node.depth == 0:
            self._frontier.push(estimate if self.method == "greedy" else node.depth + estimate, estimate, node)

    def _reach(self, node: Node) -> None:
        if self.found is None or node.depth < self.found.depth:
            self.found = node

    def _estimate(self, node: Node, board: Board) -> float:
        assert self.heuristic is not None
        try:
            estimate = float(self.heuristic(node.state, board))
            if math.isnan(estimate):
                raise BadAnswer("it returned NaN")
        except MISTAKES as error:
            self.heuristic, self.heuristic_error = None, explain(error)
            return 0
        if self.closest is None or estimate < self.closest[0]:
            self.closest = estimate, node
        return max(estimate, 0)

    def _novel(self, cells: bytes) -> bool:
        if self._shown is None:
            return True
        slots = CELL_SLOTS + np.frombuffer(cells, np.uint8)
        novel = not self._shown[slots].all()
        self._shown[slots] = True
        return novel

    @property
    def cut_short(self) -> bool:
        return self.stop in ("nodes", "time", "memory")

    def report(self) -> list[str]:
        lines = [f"Search ({self.method}): {self.calls:,} nodes, {self.states:,} distinct states."]
        if self.errors:
            lines.append(f"{self.errors:,} moves were dropped as the program failed, first with:\n{self.first_error}")
        if self.heuristic_error:
            lines.append(f"bfs_heuristic failed, and was taken as 0 from then on:\n{self.heuristic_error}")
        return lines


def search(job: Search, record: Record, helpers: Sequence[Helper] = ()) -> Result:
    started = time.monotonic()
    replay = Replay.up_to(job.source, record, len(record.steps) - 1)
    program, cells, state = replay.program, record.cells[-1], save(replay.current_state())
    if job.target == "is_goal" and program.is_goal is None:
        raise BadAnswer("the target is_goal needs is_bfs_goal or is_win_condition in the program")
    exact, rough = ("A*", "greedy") if program.heuristic else ("breadth-first", "novelty")
    phases = [Phase(exact, job, program, started + job.seconds * FIRST_SHARE).run(cells, state, helpers)]
    deadline = started + job.seconds
    if phases[0].cut_short and not phases[0].found and deadline - time.monotonic() >= LEAST_SECONDS:
        phases.append(Phase(rough, job, program, deadline).run(cells, state, helpers))
    return Result("\n".join([*(line for phase in phases for line in phase.report()), *conclusion(phases)]))


def conclusion(phases: list[Phase]) -> list[str]:
    first, found = phases[0], phases[-1].found
    if found and not found.depth:
        return ["The current grid already meets the target.", "Plan: []"]
    if found:
        sure = {"A*": "the shortest if bfs_heuristic never overestimates"}.get(first.method, "the shortest")
        quality = "possibly not the shortest" if first.cut_short else sure
        last = crop(as_grid(found.cells))
        return [f"Found {found.depth} action(s), {quality}.", f"Plan: {plan(found)}", f"Predicted last grid:\n{last}"]
    lines = [f"No plan: {ADVICE[first.stop]}."]
    if near := [phase.closest for phase in phases if phase.closest]:
        estimate, node = min(near, key=lambda each: each[0])
        lines.append(f"Closest, with bfs_heuristic {estimate:g}, after {plan(node)}:\n{crop(as_grid(node.cells))}")
    return lines


def plan(node: Node) -> str:
    actions, trail = [], node.trail
    while trail:
        action, trail = trail
        actions.append({"action": action.id} | ({"x": action.x, "y": action.y} if action.id == CLICK else {}))
    return json.dumps(actions[::-1], separators=(",", ":"))
