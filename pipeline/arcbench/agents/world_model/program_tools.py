"""Tools that read the history, and tools that run the program."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from arcbench.agents.composed.harness import Harness
from arcbench.agents.composed.settings import Settings
from arcbench.agents.world_model import jobs
from arcbench.agents.world_model.grids import WHOLE, around, changes, crop
from arcbench.agents.world_model.history import Transition, entry_step
from arcbench.agents.world_model.runner import CodeRunner
from arcbench.agents.world_model.workspace import existing
from arcbench.core.game import CLICK, RESET, SIDE, Action, Grid
from arcbench.runtime.tools import Arguments, Tool, ToolError

Coordinate = Annotated[int, Field(ge=0, le=SIDE - 1)]
Candidate = Annotated[str | None, Field(description="A workspace file to try in place of the installed program.")]
LONGEST_HISTORY, LISTED_CHANGES = 50_000, 400
STEPS_PER_TOOL = 11  # a backtest or a prediction may take this many times step_seconds


class Move(Arguments):
    action: Annotated[int, Field(ge=0, le=7)]
    x: Annotated[Coordinate | None, Field(description="Column of the cell; only for action 6.")] = None
    y: Annotated[Coordinate | None, Field(description="Row of the cell; only for action 6.")] = None

    def resolved(self) -> Action:
        if self.action != CLICK:
            return Action(self.action)
        if self.x is None or self.y is None:
            raise ToolError("Action 6 is a click, and needs x and y.")
        return Action(CLICK, self.x, self.y)


class Scope(Arguments):
    start: Annotated[int | None, Field(description="First step. Negative numbers count from the end.")] = None
    end: Annotated[int | None, Field(description="Last step, inclusive.")] = None
    indices: Annotated[list[int] | None, Field(description="Only these steps.")] = None

    def steps(self, count: int) -> list[int]:
        first, last = (at + count if at < 0 else at for at in (self.start or 0, -1 if self.end is None else self.end))
        chosen = sorted({step_at(index, count) for index in self.indices}) if self.indices else range(count)
        return [index for index in chosen if first <= index <= last]


def step_at(index: int, count: int) -> int:
    if not -count <= index < count:
        raise ToolError(f"There is no step {index}: the steps run from 0 to {count - 1}.")
    return index % count


def level_of(harness: Harness, level: int | Literal["current"] | None) -> int:
    current = harness.episode.last_step.levels_completed
    if isinstance(level, int) and not 0 <= level <= current:
        raise ToolError(f"Level {level} has not been seen: the levels so far are 0 to {current}.")
    return level if isinstance(level, int) else current


def program_of(harness: Harness, path: str | None = None) -> jobs.Source:
    runner = harness.part(CodeRunner)
    source = runner.source(existing(harness, path)) if path else runner.program
    if source is None:
        raise ToolError(f"No program is installed. Write {jobs.PROGRAM} first.")
    return source


def run_job(harness: Harness, job: jobs.Job, seconds: float | None = None) -> Sequence[str]:
    result = harness.part(CodeRunner).run(job, seconds or harness.settings.program.step_seconds * STEPS_PER_TOOL)
    if result.failed:
        raise ToolError(result.text)
    return [result.text]


class Backtest(Scope):
    path: Candidate = None
    level: int | Literal["current"] | None = None
    max_details: Annotated[int, Field(ge=0, le=20, description="How many of the latest failures to show.")] = 5


def backtest(settings: Settings) -> Tool:
    def run(harness: Harness, call: Backtest) -> Sequence[str]:
        source, timeline = program_of(harness, call.path), harness.episode.steps
        steps = [index for index in call.steps(len(timeline)) if index]
        if call.level is not None:
            level = level_of(harness, call.level)
            steps = [index for index in steps if timeline[index].level - 1 == level]
        if not steps:
            raise ToolError("There is no recorded action to check in that range.")
        search_seconds = settings.program.search_seconds if "run_bfs" in settings.tools else None
        return run_job(harness, jobs.Backtest(source, frozenset(steps), call.max_details, search_seconds))

    description = (
        "Replay the recorded history through the program and report each step that it gets wrong. Every prediction "
        "starts from the real grid, so errors do not pile up. The flags must always match, and the grid unless a flag "
        "was raised. The arguments narrow only the report."
    )
    return Tool("backtest", description, Backtest, run)


class Click(Arguments):
    x: Coordinate
    y: Coordinate


class Search(Arguments):
    target: Literal["advance", "level_up", "win", "is_goal"] = "advance"
    max_depth: Annotated[int, Field(ge=1, le=10_000)] = 50
    max_nodes: Annotated[int, Field(ge=1, description="Calls to the program.")] = 20_000
    actions: Annotated[list[int] | None, Field(description="Only these of the legal actions.")] = None
    clicks: Annotated[list[Click] | None, Field(description="The cells to click. No others are tried.")] = None
    allow_reset: Annotated[bool, Field(description="Whether a plan may begin with RESET.")] = True


def run_bfs(settings: Settings) -> Tool:
    def run(harness: Harness, call: Search) -> Sequence[str]:
        source, legal = program_of(harness), harness.episode.last_step.available_actions
        clicks = [Action(CLICK, click.x, click.y) for click in call.clicks or ()]
        wanted = legal if call.actions is None else call.actions
        if illegal := {*wanted, *(click.id for click in clicks)} - {RESET.id, *legal}:
            raise ToolError(f"Action {min(illegal)} is not legal now.")
        moves = tuple(dict.fromkeys([*(Action(each) for each in wanted if each not in (RESET.id, CLICK)), *clicks]))
        if not moves:
            raise ToolError("There is no move to try: give legal actions, or the cells to click.")
        seconds = settings.program.search_seconds
        job = jobs.Search(source, moves, call.target, call.max_depth, call.max_nodes, call.allow_reset, seconds)
        return run_job(harness, job, seconds + settings.program.step_seconds)

    description = (
        "Search inside the program, from the current position, for a shortest plan: breadth-first, or A* if it defines "
        "bfs_heuristic. If that runs out of nodes or time, a rougher search follows. No action is spent. Targets: "
        "advance (level_up, win or is_win_condition), level_up, win, is_goal (is_bfs_goal)."
    )
    return Tool("run_bfs", description, Search, run)


class Predict(Move):
    path: Candidate = None
    show_state: bool = False


def model_predict(settings: Settings) -> Tool:
    def run(harness: Harness, call: Predict) -> Sequence[str]:
        if call.action == RESET.id:
            raise ToolError("A program does not predict RESET: it leads to the level's entry grid.")
        return run_job(harness, jobs.Predict(program_of(harness, call.path), call.resolved(), call.show_state))

    description = "Show what the program predicts for one action from the current position. No action is spent."
    return Tool("model_predict", description, Predict, run)


class History(Scope):
    limit: Annotated[int, Field(ge=1, description="Show the latest this many of the matching steps.")] = 10
    action: int | None = None
    flags: Annotated[list[Literal["level_up", "dead", "win"]] | None, Field(description="Steps with any.")] = None
    detail: Literal["full", "brief", "animation"] = "full"


def read_history(settings: Settings) -> Tool:
    def run(harness: Harness, call: History) -> Sequence[str]:
        timeline = harness.episode.steps
        steps = [Transition.at(timeline, index) for index in call.steps(len(timeline))]
        steps = [step for step in steps if call.action in (None, step.action)]
        steps = [step for step in steps if not call.flags or any(getattr(step, flag) for flag in call.flags)]
        shown: list[str] = []
        room = LONGEST_HISTORY
        for step in reversed(steps[-call.limit :]):
            text = told(step, call.detail)
            if len(text) > room and shown:
                break
            shown.append(text[:room] + "\n[Cut: run_python has every frame.]" * (len(text) > room))
            room -= len(text)
        resets, deaths = sum(s.action == RESET for s in timeline), sum(s.state == "GAME_OVER" for s in timeline)
        totals = (
            f"{len(timeline) - 1} actions, {resets} resets, {deaths} deaths, {timeline[-1].levels_completed} levels "
            f"cleared. {len(steps)} steps match; the latest {len(shown)} follow."
        )
        return ["\n".join([totals, *reversed(shown)])]

    description = (
        "List recorded steps. `full` adds the part of the grid that changed, before and after; `animation` shows what "
        "each frame of a step changed; `brief` gives one line a step."
    )
    return Tool("read_history", description, History, run)


def told(step: Transition, detail: str) -> str:
    changed = step.before != step.after
    counts = f"{changed.sum()} cells changed, {step.step.frame_count} frame(s)"
    lines = [f"{step}: {counts}, {step.state}, flags: {step.flags}"]
    if detail == "animation":
        for number, (last, frame) in enumerate(zip([step.before, *step.frames], step.frames, strict=False)):
            if (moved := last != frame).any():
                lines.append(f"Frame {number}:\n{crop(frame, around(moved))}")
    elif detail == "full" and changed.any():
        lines += [f"Before:\n{crop(step.before, around(changed))}", f"After:\n{crop(step.after, around(changed))}"]
    return "\n".join(lines)


class Inspect(Arguments):
    source: Literal["current", "history", "entry"] = "current"
    index: Annotated[int, Field(description="The step, for source history.")] = -1
    which: Literal["before", "after"] = "after"
    level: Annotated[int | None, Field(description="For source entry; the current level if left out.")] = None
    region: Annotated[
        list[Coordinate] | None, Field(min_length=4, max_length=4, description="Cells x0, y0, x1, y1, inclusive.")
    ] = None
    mode: Literal["grid", "counts", "diff"] = "grid"


def inspect_grid(settings: Settings) -> Tool:
    def run(harness: Harness, call: Inspect) -> Sequence[str]:
        timeline = harness.episode.steps
        x0, y0, x1, y1 = region = call.region or WHOLE
        if x0 > x1 or y0 > y1:
            raise ToolError("A region is [x0, y0, x1, y1], with x0 <= x1 and y0 <= y1.")
        if call.source == "entry":
            index = entry_step(timeline, level_of(harness, call.level)).turn
        else:
            index = step_at(call.index, len(timeline))
        step, inside = Transition.at(timeline, index), np.zeros((SIDE, SIDE), bool)
        inside[y0 : y1 + 1, x0 : x1 + 1] = True
        if call.mode == "diff":
            changed = inside & (step.before != step.after)
            cells = changes(step.before, step.after, changed, LISTED_CHANGES)
            return [f"{step} changed {changed.sum()} cells there, as (x,y) before>after: {cells}"]
        which = "after" if call.source == "entry" else call.which
        grid: Grid = getattr(step, which)
        counts = ", ".join(f"{colour:x}: {count}" for colour, count in enumerate(np.bincount(grid[inside])) if count)
        return [f"{step}, {which}:\n{crop(grid, region) if call.mode == 'grid' else counts}"]

    description = (
        "Show a grid or a region of it as hex digits with rulers (x reads downwards in the two top lines), count its "
        "colours, or list the cells that a step changed."
    )
    return Tool("inspect_grid", description, Inspect, run)
