"""Run one of the model's scripts. Nothing may be written to disk, so what it saves is handed to the harness."""

import builtins
import io
import os
import sys
from collections.abc import Collection
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from arcbench.agents.world_model.guest.program import MISTAKES, execute, explain
from arcbench.agents.world_model.guest.replay import Record
from arcbench.agents.world_model.history import Transition
from arcbench.agents.world_model.jobs import LONGEST_FILE, MOST_FILES, Result, Script

real_open = builtins.open


class Draft(io.StringIO):
    def write(self, text: str) -> int:
        if self.tell() + len(text) > LONGEST_FILE:
            raise OSError(f"a file may hold at most {LONGEST_FILE:,} characters")
        return super().write(text)

    def close(self) -> None:
        pass  # its text is still needed


class Drafts(dict[str, Draft]):
    def __init__(self, always_saved: Collection[str]) -> None:
        super().__init__()
        self._always_saved = always_saved

    def open(self, file: Any, mode: str = "r", *more: Any, **options: Any) -> Any:
        path = Path() if isinstance(file, int) else Path(os.fsdecode(file))
        if path.name and path.parent in (Path(), Path.cwd()):
            if mode in ("w", "wt", "a", "at"):
                if len(self) >= MOST_FILES and path.name not in (*self, *self._always_saved):
                    raise OSError(f"the workspace may hold at most {MOST_FILES} files")
                kept = self.open(file).read() if "a" in mode and (path.name in self or path.exists()) else ""
                self[path.name] = draft = Draft()
                draft.write(kept)
                return draft
            if mode.strip("rtb"):
                raise OSError("the workspace holds text: open a file with 'r', 'w' or 'a'")
            if path.name in self:
                text = self[path.name].getvalue()
                return io.BytesIO(text.encode()) if "b" in mode else io.StringIO(text)
        return real_open(file, mode, *more, **options)


def run_script(job: Script, record: Record) -> Result:
    level, drafts, problem = record.steps[-1].levels_completed, Drafts(job.always_saved), ""
    history = [Transition.at(record.steps, index) for index in range(len(record.steps))]
    # As built-ins, these also reach a world model that the script imports.
    vars(builtins).update(
        np=np, history=history, CURRENT_LEVEL=level, ENTRY_GRID=record.entry(level).lists(), open=drafts.open
    )
    vars(io).update(open=drafts.open)
    sys.argv, sys.stdin = [job.source.name, *job.args], io.StringIO(job.stdin)
    try:
        execute(job.source, ModuleType("__main__"))
    except MISTAKES as error:
        problem = "" if isinstance(error, SystemExit) and not error.code else explain(error)
    return Result(problem, bool(problem), {name: draft.getvalue() for name, draft in drafts.items()})
