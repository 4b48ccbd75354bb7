"""The sandbox's handler: it keeps a copy of the timeline and does one job at a time."""

import pickle

from arcbench.harnesses.world import jobs
from arcbench.harnesses.world.grids import crop
from arcbench.harnesses.world.guest.backtest import backtest
from arcbench.harnesses.world.guest.board import as_grid
from arcbench.harnesses.world.guest.program import MISTAKES, explain
from arcbench.harnesses.world.guest.replay import Record, Replay
from arcbench.harnesses.world.guest.script import run_script
from arcbench.harnesses.world.guest.search import search
from arcbench.harnesses.world.jobs import Result

LONGEST_STATE = 4_000


class Worker:
    def __init__(self) -> None:
        self.record = Record()
        self._following: Replay | None = None  # so that a long plan does not rebuild the state at each step

    def __call__(self, request: bytes) -> Result:
        order: jobs.Order = pickle.loads(request)
        self.record.extend(order.steps)
        try:
            result = self._do(order.job)
        except MISTAKES as error:
            result = Result(explain(error), failed=True)
        files = {valid(name): valid(text) for name, text in result.files.items()}
        return Result(valid(result.text), result.failed, files)

    def _do(self, job: jobs.Job) -> Result:
        following, self._following = self._following, None
        now = len(self.record.steps) - 1
        match job:
            case jobs.Load():
                replay = Replay(job.source, self.record, now)
                return Result("predict" if replay.program.stateful else "step")
            case jobs.Check():
                if not following or (following.program.source, following.position) != (job.source, now - 1):
                    following = Replay.up_to(job.source, self.record, now - 1)
                verdict, self._following = following.next(), following
                problems = verdict.problems if verdict else {}
                return Result("\n".join(f"{kind}: {text}" for kind, text in problems.items()), bool(problems))
            case jobs.Predict():
                replay = Replay.up_to(job.source, self.record, now)
                cells, flags, state = replay.program.advance(replay.current_state(), replay.board, job.action)
                shown = f"\nState: {repr(state)[:LONGEST_STATE]}" if job.show_state else ""
                return Result(f"Flags: {flags}{shown}\nPredicted grid:\n{crop(as_grid(cells))}")
            case jobs.Backtest():
                return backtest(job, self.record)
            case jobs.Search():
                return search(job, self.record)
            case jobs.Script():
                return run_script(job, self.record)


def valid(text: str) -> str:
    return text.encode(errors="replace").decode()
