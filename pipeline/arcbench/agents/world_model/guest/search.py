"""Search for a plan inside the program: a shortest one first and, if that proves too costly, any."""

import heapq
import json
import math
import time
from itertools import count
from typing import NamedTuple

import numpy as np

from arcbench.agents.world_model.grids import crop
from arcbench.agents.world_model.guest.board import BadAnswer, Board, as_grid
from arcbench.agents.world_model.guest.identity import identity
from arcbench.agents.world_model.guest.program import MISTAKES, NO_FLAGS, Program, explain
from arcbench.agents.world_model.guest.replay import Record, Replay
from arcbench.agents.world_model.guest.states import Saved, restore, save
from arcbench.agents.world_model.jobs import Result, Search
from arcbench.core.game import CLICK, RESET, SIDE, Action

FIRST_SHARE, LEAST_SECONDS = 0.65, 5
CELL_SLOTS = np.arange(SIDE**2) * 16
ADVICE = {
    "exhausted": "no state is left to try. The program, the target or the list of actions and clicks lacks something",
    "depth": "every plan within max_depth was tried. Raise it, or aim at a nearer is_bfs_goal",
    "nodes": "max_nodes was reached. Raise it, give fewer moves, define bfs_heuristic, or aim at a nearer is_bfs_goal",
    "time": "time ran out. Speed the program up, give fewer moves, or aim at a nearer is_bfs_goal",
    "memory": "memory ran out. Give fewer moves, keep the state small, or aim at a nearer is_bfs_goal",
}
Trail = tuple[Action, "Trail"] | None  # the last action first


class Node(NamedTuple):
    depth: int
    cells: bytes
    trail: Trail
    state: Saved = ()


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
        self._frontier: list[tuple[float, float, int, Node]] = []  # a heap, by cost, estimate and order of arrival
        self._arrivals = count()
        self._depths: dict[int, int] = {}
        self._shown = np.zeros(SIDE**2 * 16, bool) if method == "novelty" else None

    def run(self, cells: bytes, state: Saved) -> "Phase":
        try:
            self._begin(Node(0, cells, None, state))
            if self.job.allow_reset and not self.found:
                self._begin(Node(1, self.program.entry.cells, (RESET, None), save(self.program.initial_state())))
            while self._frontier and not self._settled() and self._expand(heapq.heappop(self._frontier)[-1]):
                pass
        except MemoryError:
            self.stop = "memory"
        del self._frontier, self._depths
        return self

    def _begin(self, node: Node) -> None:
        if self._admits(node.cells, node.state, node.depth):
            self._visit(node)

    def _settled(self) -> bool:
        """A* goes on while a shorter plan than the one found could still exist."""
        least_cost = self._frontier[0][0]
        return self.found is not None and (self.method != "A*" or least_cost >= self.found.depth)

    def _expand(self, node: Node) -> bool:
        board, job, depth = Board(node.cells), self.job, node.depth + 1
        for move in job.moves:
            if self.calls >= job.max_nodes or time.process_time() > self.deadline:
                self.stop = "nodes" if self.calls >= job.max_nodes else "time"
                return False
            self.calls += 1
            try:
                cells, flags, after = self.program.advance(restore(node.state), board, move)
                cells = board.fill(cells)
                if flags == NO_FLAGS:
                    state = save(after, node.state)
                    if self._admits(cells, state, depth):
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

    def _admits(self, cells: bytes, state: Saved, depth: int) -> bool:
        key = hash((cells, identity(state)))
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
            cost = estimate if self.method == "greedy" else node.depth + estimate
            heapq.heappush(self._frontier, (cost, estimate, next(self._arrivals), node))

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


def search(job: Search, record: Record) -> Result:
    started = time.process_time()  # CPU time, so that a busy machine does not shorten a search's reach
    replay = Replay.up_to(job.source, record, len(record.steps) - 1)
    program, cells, state = replay.program, record.cells[-1], save(replay.current_state())
    if job.target == "is_goal" and program.is_goal is None:
        raise BadAnswer("the target is_goal needs is_bfs_goal or is_win_condition in the program")
    exact, rough = ("A*", "greedy") if program.heuristic else ("breadth-first", "novelty")
    phases = [Phase(exact, job, program, started + job.seconds * FIRST_SHARE).run(cells, state)]
    deadline = started + job.seconds
    if phases[0].cut_short and not phases[0].found and deadline - time.process_time() >= LEAST_SECONDS:
        phases.append(Phase(rough, job, program, deadline).run(cells, state))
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
