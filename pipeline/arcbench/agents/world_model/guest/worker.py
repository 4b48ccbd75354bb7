"""The sandbox's handler: it keeps a copy of the timeline and does one job at a time."""

import pickle

from arcbench.agents.world_model import jobs
from arcbench.agents.world_model.grids import crop
from arcbench.agents.world_model.guest.backtest import backtest
from arcbench.agents.world_model.guest.board import as_grid
from arcbench.agents.world_model.guest.program import MISTAKES, explain
from arcbench.agents.world_model.guest.replay import Record, Replay
from arcbench.agents.world_model.guest.script import run_script
from arcbench.agents.world_model.guest.search import search
from arcbench.agents.world_model.jobs import Result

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
