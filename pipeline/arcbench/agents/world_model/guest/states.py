"""Save a program's hidden state, which may be any value, so that no branch of a search can change another's.

A large dict or set of immutable things, such as the map of a level, is a table. It is saved apart from the rest, so
that states share it while it is unchanged, and a shallow copy restores it.
"""

import copy
import io
import pickle
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import chain
from operator import is_
from typing import Any

ATOMS = frozenset({int, bool, float, str, bytes, type(None)})
TABLES, LEAST_TABLE = frozenset({dict, set, frozenset}), 200
MOST_PARTS, PLAIN_LEVELS = 32, 4

Saved = tuple[bytes, ...] | Callable[[], Any]  # the pickles of a state and its tables or, failing that, a copier


def save(state: Any, earlier: Saved = ()) -> Saved:
    """`earlier` is the state that this one came from."""
    try:
        if not (tables := tables_in(state, earlier)):
            return (pickle.dumps(state),)
        Splitter(rest := io.BytesIO(), list(tables)).dump(state)
        return rest.getvalue(), *tables.values()
    except (pickle.PicklingError, AttributeError):  # it holds a lambda or a local class
        kept = copy.deepcopy(state)
        return lambda: copy.deepcopy(kept)


def restore(saved: Saved) -> Any:
    if callable(saved):
        return saved()
    if len(saved) == 1:
        return pickle.loads(saved[0])
    return Joiner(saved[0], [original(table).copy() for table in saved[1:]]).load()


def tables_in(state: Any, earlier: Saved) -> dict[int, bytes]:
    """Those near the top of the state, pickled, by their ids."""
    tables, parts = {}, [state]
    for part in parts:
        if (kind := type(part)) in ATOMS:
            continue
        if kind in TABLES and len(part) >= LEAST_TABLE:
            known = () if callable(earlier) else earlier[1:]
            if same := next((table for table in known if unchanged(part, original(table))), None):
                tables[id(part)] = same
            elif (kind is not dict or is_plain(part.values())) and is_plain(part):
                tables[id(part)] = pickle.dumps(part)
        elif len(parts) + len(inside := members(part)) <= MOST_PARTS:
            parts += inside
    return tables


def members(part: Any) -> Collection[Any]:
    if isinstance(part, dict):
        return part.values()
    return part if isinstance(part, list | tuple) else getattr(part, "__dict__", {}).values()


@lru_cache(maxsize=16)
def original(table: bytes) -> Any:
    """Shared, so never handed out."""
    return pickle.loads(table)


def unchanged(part: Any, table: Any) -> bool:
    if type(part) is dict is type(table):
        return list(part) == list(table) and all(map(is_, part.values(), table.values()))
    return type(part) is type(table) and part == table


def is_plain(values: Collection[Any], holders: Collection[type] = (tuple,)) -> bool:
    """Are there only atoms, and a few levels of these holders? A list may hold itself."""
    for _ in range(PLAIN_LEVELS):
        kinds = set(map(type, values))
        if kinds <= ATOMS or not (kinds - ATOMS).issubset(holders):
            break
        inner = values if kinds.isdisjoint(ATOMS) else [each for each in values if type(each) not in ATOMS]
        values = list(chain.from_iterable(inner))
    return kinds <= ATOMS


class Splitter(pickle.Pickler):
    def __init__(self, file: io.BytesIO, table_ids: Sequence[int]) -> None:
        super().__init__(file)
        self._places = {table_id: place for place, table_id in enumerate(table_ids)}

    def persistent_id(self, value: Any) -> int | None:
        return self._places.get(id(value))


class Joiner(pickle.Unpickler):
    def __init__(self, rest: bytes, tables: Sequence[Any]) -> None:
        super().__init__(io.BytesIO(rest))
        self._tables = tables

    def persistent_load(self, place: int) -> Any:
        return self._tables[place]
