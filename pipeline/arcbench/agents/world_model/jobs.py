"""What an episode asks of its sandbox, and the answer."""

from collections.abc import Sequence

import msgspec

from arcbench.core.events import Step
from arcbench.core.game import Action

PROGRAM = "world_model.py"
MOST_FILES, LONGEST_FILE, LONGEST_WORKSPACE = 200, 500_000, 4_000_000  # the lengths are in characters


class Source(msgspec.Struct, frozen=True):
    name: str
    text: str
    unknown_cells: bool = False


class Load(msgspec.Struct, frozen=True):
    source: Source


class Check(msgspec.Struct, frozen=True):
    """Did the program foresee the newest step?"""

    source: Source


class Predict(msgspec.Struct, frozen=True):
    source: Source
    action: Action
    show_state: bool = False


class Backtest(msgspec.Struct, frozen=True):
    source: Source
    steps: frozenset[int]  # those to report on
    max_details: int = 5
    search_seconds: float | None = None


class Search(msgspec.Struct, frozen=True):
    source: Source
    moves: tuple[Action, ...]
    target: str = "advance"
    max_depth: int = 50
    max_nodes: int = 20_000
    allow_reset: bool = True
    seconds: float = 600


class Script(msgspec.Struct, frozen=True):
    source: Source
    args: tuple[str, ...] = ()
    stdin: str = ""
    always_saved: tuple[str, ...] = ()  # names that it may write, however many other files it has written


Job = Load | Check | Predict | Backtest | Search | Script


class Order(msgspec.Struct, frozen=True):
    job: Job
    steps: Sequence[Step]  # those that this sandbox has not seen yet


class Result(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str = ""
    failed: bool = False
    files: dict[str, str] = {}  # what a script wrote
