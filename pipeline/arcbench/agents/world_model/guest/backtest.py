"""Replay the whole history through a program, and report where it is wrong."""

import math
import time
from collections import defaultdict

from arcbench.agents.world_model.grids import UNKNOWN, around, crop, listing
from arcbench.agents.world_model.guest.board import UNKNOWN_CELL, as_grid
from arcbench.agents.world_model.guest.program import MISTAKES, explain
from arcbench.agents.world_model.guest.replay import Record, Replay, Verdict
from arcbench.agents.world_model.guest.states import save
from arcbench.agents.world_model.history import Transition
from arcbench.agents.world_model.jobs import Backtest, Result
from arcbench.core.game import SIDE

QUICK = 0.01  # seconds; a finer figure for quick programs would only make equal plays read differently


def backtest(job: Backtest, record: Record) -> Result:
    replay, estimates = Replay(job.source, record), Estimates()
    failures: list[Verdict] = []
    checked = unknown = 0
    started, last = time.process_time(), max(job.steps, default=0)
    for index in range(1, last + 1):
        if index in job.steps:
            estimates.note(replay)
        if (verdict := replay.next(judge_wins=True)) and index in job.steps:
            checked += 1
            unknown += verdict.predicted.count(UNKNOWN_CELL) if verdict.predicted and job.source.unknown_cells else 0
            failures += [verdict] if verdict.problems else []
    seconds = (time.process_time() - started) / max(last, 1)
    lines = [f"{checked - len(failures)} of {checked} steps correct; {len(job.steps) - checked} skipped (RESET)."]
    if unknown:
        lines.append(f"{unknown / checked / SIDE**2:.1%} of the cells were left unknown.")
    lines += [*kinds(failures), *estimates.report(), *speed(seconds, job.search_seconds)]
    details = [detail(verdict, record) for verdict in failures[max(len(failures) - job.max_details, 0) :]]
    return Result("\n\n".join(["\n".join(lines), *details]))


def kinds(failures: list[Verdict]) -> list[str]:
    steps = defaultdict(list)
    for verdict in failures:
        steps["+".join(verdict.problems)].append(str(verdict.index))
    return [f"Wrong in {kind}: steps {', '.join(indices)}." for kind, indices in steps.items()]


def speed(seconds: float, search_seconds: float | None) -> list[str]:
    if search_seconds is None:
        return []
    taken = f"under {QUICK * 1000:.0f} ms" if seconds < QUICK else f"about {seconds * 1000:,.0f} ms"
    return [f"A prediction takes {taken}, so a search has time for {search_seconds / max(seconds, QUICK):,.0f}+ nodes."]


def detail(verdict: Verdict, record: Record) -> str:
    step = Transition.at(record.steps, verdict.index)
    lines = [f"{step}:", *(f"{kind}: {problem}" for kind, problem in verdict.problems.items())]
    if verdict.predicted and "grid" in verdict.problems:
        predicted = as_grid(verdict.predicted)
        region = around((predicted != UNKNOWN) & ((predicted != step.after) | (step.before != step.after)))
        for title, grid in (("Before", step.before), ("Actual", step.after), ("Predicted", predicted)):
            lines.append(f"{title}:\n{crop(grid, region)}")
    return "\n".join(lines)


class Estimates:
    """What the heuristic said of the recorded positions."""

    def __init__(self) -> None:
        self.count, self.problem = 0, ""
        self.before_clearing: list[str] = []

    def note(self, replay: Replay) -> None:
        if replay.program.heuristic is None or self.problem:
            return
        self.count += 1
        try:
            state = save(replay.current_state())
            value = float(replay.program.heuristic(state, replay.board))
        except MISTAKES as error:
            self.problem = f"fails after step {replay.position}: {explain(error)}"
            return
        if not math.isfinite(value) or value < 0:
            self.problem = f"is {value:g} after step {replay.position}; it should be finite and not negative."
        if replay.record.steps[replay.position + 1].cleared_level:
            self.before_clearing.append(f"{value:g}")

    def report(self) -> list[str]:
        if not self.count or self.problem:
            return [f"bfs_heuristic {self.problem}"] if self.problem else []
        values = listing(self.before_clearing, len(self.before_clearing))
        near = f" One action before a level was cleared it gave {values} (1 is exact)." if values else ""
        return [f"bfs_heuristic was always finite and not negative.{near}"]
