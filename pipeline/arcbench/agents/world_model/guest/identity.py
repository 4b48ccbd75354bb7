"""Tell states apart by their content, whatever order their sets and dicts were filled in.

An identity is a 64-bit hash. A collision may hide a plan, never invent one.
"""

import marshal
import pickle
from collections import OrderedDict, deque
from collections.abc import Callable, Collection, Iterable
from enum import Enum
from itertools import count, repeat
from types import FunctionType
from typing import Any

import numpy as np

from arcbench.agents.world_model.guest.states import ATOMS, Joiner, Saved, is_plain

UNSHARED = 2  # the last version of marshal that writes equal values alike, however their parts are shared
MOST_KNOWN = 200_000

known: dict[int, int] = {}  # identities by the hash of their pickles, since most states are met many times
unique = count()


def identity(saved: Saved) -> int:
    if callable(saved):
        return by_content(saved, next(unique))
    if (found := known.get(exact := hash(saved))) is None:
        if len(known) >= MOST_KNOWN:
            known.clear()
        found = known[exact] = by_content(Joiner(saved[0], [identity((table,)) for table in saved[1:]]).load, exact)
    return found


def by_content(load: Callable[[], Any], otherwise: int) -> int:
    try:
        return digest([outline(load())])
    except MemoryError:
        raise
    except Exception:  # its parts refer to each other, or its own code needs the table that a number stands for
        return otherwise


def digest(outlined: Iterable[Any]) -> int:
    """The same for any order."""
    return sum(map(hash, map(marshal.dumps, outlined, repeat(UNSHARED))))


def outline(value: Any) -> Any:
    """The value as atoms, tuples and lists."""
    if type(value) in ATOMS:
        return value
    if isinstance(value, dict):
        items = zip(outlines(value), outlines(value.values()), strict=True)
        return "dict", list(items) if isinstance(value, OrderedDict) else digest(items)
    if isinstance(value, set | frozenset):
        return "set", digest(outlines(value))
    if isinstance(value, list | tuple | deque):
        return tuple(outlines(value)) if isinstance(value, tuple) else list(outlines(value))
    if isinstance(value, np.generic):
        return outline(value.item())
    if isinstance(value, np.ndarray):
        return value.shape, outline(value.tolist()) if value.dtype.hasobject else value.tobytes()
    if isinstance(value, Enum | type):
        return type(value).__qualname__, repr(value)
    if isinstance(value, FunctionType):
        return hash(value.__code__), outline(held_by(value))
    fields = value.__getstate__()
    return pickle.dumps(value) if fields is None else (type(value).__qualname__, outline(fields))


def held_by(function: FunctionType) -> list[Any]:
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__defaults__, function.__kwdefaults__, vars(function), cells]


def outlines(values: Collection[Any]) -> Iterable[Any]:
    return values if is_plain(values, (tuple, list)) else map(outline, values)
