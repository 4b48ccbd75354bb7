"""Two processes on the same footing predict alike, even if the program writes to more than its state and grid."""

import inspect
import io
import pickle
from contextlib import suppress
from typing import Any

from arcbench.harnesses.world.guest.identity import held_by
from arcbench.harnesses.world.guest.program import MISTAKES, MODULE, Program


def footing(program: Program) -> int | None:
    """A hash of all that its globals lead to, or None if that cannot be pickled."""
    with suppress(*MISTAKES):
        names = {name: value for name, value in program.names.items() if not name.startswith("__")}
        if type(entry := names.get("ENTRY_GRID")) is list and entry == program.entry.rows:
            del names["ENTRY_GRID"]  # as a rule, most of what there is to compare
        Inventory(listed := io.BytesIO()).dump(names)
        return hash(listed.getvalue())
    return None


class Inventory(pickle.Pickler):
    """Writes what the program's functions and classes hold, where a pickle has only their names. It is never loaded."""

    def reducer_override(self, value: Any) -> Any:
        if inspect.ismodule(value):
            return str, (value.__name__,)
        if inspect.isfunction(value) and value.__module__ == MODULE:
            return str, (value.__qualname__,), held_by(value)
        if inspect.isclass(value) and value.__module__ == MODULE:
            own = [each for name, each in vars(value).items() if not name.startswith(("__", "_abc"))]
            return str, (value.__qualname__,), [each for each in own if not hasattr(each, "__get__")]
        return NotImplemented
