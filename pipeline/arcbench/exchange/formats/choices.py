"""What the user says about how to read the files."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Choices:
    only: Mapping[str, str] = field(default_factory=dict)  # --where: the value that each column must have
    columns: Mapping[str, str] = field(default_factory=dict)  # --column: the heading for each column
    table: int | None = None  # --table: which of a file's tables of results, from 1
