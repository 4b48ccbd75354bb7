"""An episode's way to the sandbox. Every result is journalled, so a replay starts none and runs no model's code."""

import pickle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import msgspec

from arcbench.agents.composed.harness import Harness
from arcbench.agents.world_model.jobs import PROGRAM, Job, Load, Order, Result, Script, Source
from arcbench.sandbox.host import Fault, Sandbox

WORKER = "arcbench.agents.world_model.guest.worker:Worker"
LONGEST_REPORT, LONGEST_PRINTOUT = 100_000, 2_000  # characters; a script's printout may be longer


class CodeRunner:
    def __init__(self, harness: Harness) -> None:
        self.harness, self.settings = harness, harness.settings
        self.program: Source | None = None  # the last version that loaded
        self._sandbox: Sandbox | None = None
        self._sent = 0
        self._charged = 0.0  # seconds, over all sandboxes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._sandbox:
            self._sandbox.close()

    def source(self, name: str) -> Source:
        return Source(name, self.harness.episode.files[name], self.settings.program.unknown_cells)

    def install(self) -> Result:
        source = self.source(PROGRAM)
        result = self.run(Load(source), self.settings.program.step_seconds)
        if result.failed:
            rest = "The last version that loaded is still installed." if self.program else "No program is installed."
            return Result(f"It does not load:\n{result.text}\n{rest}", failed=True)
        self.program = source
        return Result(f"It is installed, and predicts with {result.text}().")

    def run(self, job: Job, seconds: float) -> Result:
        compute = self._run_script if isinstance(job, Script) else self._run_program
        name = type(job).__name__.lower()
        recorded = self.harness.episode.remember(name, lambda: compute(job, seconds), clock=lambda: self._charged)
        return msgspec.convert(recorded, Result)

    def _run_program(self, job: Job, seconds: float) -> Result:
        if self._sandbox is None or not self._sandbox.alive:
            self.__exit__()
            self._sandbox, self._sent = Sandbox(WORKER, self.settings.program.memory_mb), 0
        timeline = self.harness.episode.steps
        order, self._sent = Order(job, timeline[self._sent :]), len(timeline)
        result = self._ask(self._sandbox, order, seconds)
        if result.failed and "MemoryError" in result.text:
            self._sandbox.close()  # the next job must not inherit a full heap
        printed = self._sandbox.output()[-LONGEST_PRINTOUT:]
        return Result(result.text + (f"\nThe program printed:\n{printed}" if printed else ""), result.failed)

    def _run_script(self, job: Job, seconds: float) -> Result:
        """In a process of its own, so that a script cannot upset the world model's."""
        with TemporaryDirectory(prefix="workspace-") as folder:
            for name, text in self.harness.episode.files.items():
                Path(folder, name).write_bytes(text.encode())
            with Sandbox(WORKER, self.settings.program.memory_mb, Path(folder)) as sandbox:
                result = self._ask(sandbox, Order(job, self.harness.episode.steps), seconds)
                text = "\n".join(filter(None, [sandbox.output().rstrip("\n"), result.text]))
                return Result(text.replace(folder, "."), result.failed, result.files)

    def _ask(self, sandbox: Sandbox, order: Order, seconds: float) -> Result:
        try:
            # A pickle carries any argument, however large or odd. It only goes in: the answer is JSON.
            result = sandbox.ask(pickle.dumps(order), Result, seconds)
        except Fault as fault:
            result = Result(f"The code was stopped: {fault}.", failed=True)
        self._charged += sandbox.charged
        cut = "\n[The rest is cut.]" * (len(result.text) > LONGEST_REPORT)
        return Result(result.text[:LONGEST_REPORT] + cut, result.failed, result.files)
