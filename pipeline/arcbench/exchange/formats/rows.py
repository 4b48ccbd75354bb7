"""One row of a table, and its cells as numbers, however they were typed."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from arcbench.exchange.findings import Unreadable
from arcbench.exchange.formats.columns import READ, clean
from arcbench.exchange.formats.grids import Grid
from arcbench.exchange.formats.text import Counts, decode
from arcbench.exchange.runs import MAX_ACTIONS, MAX_LEVELS, Stated

TRUTH = dict.fromkeys(["1", "1.0", "true", "t", "yes", "y", "\u2705", "\u2713", "\u2714"], True)
TRUTH |= dict.fromkeys(["0", "0.0", "false", "f", "no", "n", "\u274c", "\u2717", "\u2718"], False)
SUMMARY = re.compile(r"(?:grand )?(totals?|sum|mean|average|avg|overall|all|median)(?![\w-])", re.IGNORECASE)
COMMENT = re.compile(r"#(?! ?[0-9]+\.?$)")  # and not a rank
SPACED = re.compile(r"(?<=[0-9])[ '\u2019](?=[0-9]{3}(?![0-9]))")  # between thousands
GROUPED = re.compile(r"[0-9]{1,3}[.,][0-9]{3}")
NUMBER = re.compile(r"([0-9]{1,12}(?:[.,][0-9]{1,30})?(?:[eE][-+]?[0-9]{1,2})?) ?%?")


class Row(NamedTuple):
    where: str
    cells: dict[str, str]
    commas_group_thousands: bool
    summary: str = ""  # the label of a row that sums up the others

    def error(self, column: str, problem: str) -> Unreadable:
        return Unreadable(f"{self.where}: {column} is {self.cells[column][:40]!r}, {problem}.")

    def whole(self, column: str, most: int = MAX_ACTIONS) -> int | None:
        if not (text := self.cells.get(column)):
            return None
        if GROUPED.fullmatch(text):
            if not self.commas_group_thousands or "," not in text:
                raise self.error(column, "which could be thousands or a fraction. Write it with digits only")
            text = text.replace(",", "")
        match = NUMBER.fullmatch(SPACED.sub("", text))
        if not match or "%" in text or not (number := float(match[1].replace(",", "."))).is_integer():
            raise self.error(column, "which is not a whole number of 0 or more")
        if number > most:
            raise self.error(column, f"which is past the limit of {most:,}")
        return int(number)

    def score(self, column: str) -> Stated | None:
        if not (text := self.cells.get(column)):
            return None
        if not (match := NUMBER.fullmatch(text)):
            raise self.error(column, "which is not a score")
        return Stated.of(match[1].replace(",", "."))

    def game_score(self) -> Stated | None:
        if fraction := self.score("game_fraction"):
            if (fraction.value > 1 and not self.summary) or "%" in self.cells["game_fraction"]:
                raise self.error("game_fraction", "but must be from 0 to 1")
            return Stated(100 * fraction.value, min(0.5, 100 * fraction.slack))
        return self.score("game_score")

    def completed(self) -> bool:
        if "completed" not in self.cells:
            return bool(self.whole("actions"))
        if not self.cells["completed"] and not self.whole("actions"):
            return False
        if (answer := TRUTH.get(self.cells["completed"].lower().replace(",", ".").rstrip("\ufe0f"))) is None:
            raise self.error("completed", "but must be true or false, yes or no, or 1 or 0")
        return answer

    def counts(self) -> tuple[tuple[int, ...], int] | None:
        """The actions on each level and the levels cleared, where a game's row has both, as [9, 4] and 1 or 1/7."""
        listed, cleared = self.cells.get("actions_per_level", ""), self.cells.get("levels_completed", "")
        if not (listed.startswith("[") and cleared):
            return None
        levels = self._replace(cells={"levels_completed": cleared.partition("/")[0].strip()})
        return decode(self.where, listed, Counts), levels.whole("levels_completed", MAX_LEVELS) or 0


def rows_of(grid: Grid, columns: Sequence[str]) -> Iterator[Row]:
    """Leaves out blank rows, comments and repeats of the header."""
    needed = 1 + max(at for at, name in enumerate(columns) if name in READ)
    heading = clean(grid.headings[columns.index("game")]).lower()
    for place, written in grid.rows:
        cells = list(map(clean, written))
        named = dict(zip(columns, cells + [""] * len(columns), strict=False))
        if not any(cells) or named["game"].lower() == heading or COMMENT.match(cells[0]):
            continue
        label = named["game"] or next(filter(None, cells))
        if SUMMARY.match(label):
            yield Row(place, named, grid.commas_group_thousands, label)
        elif len(cells) < needed or any(cells[len(columns) :]):
            raise Unreadable(
                f"{place} has {len(cells)} cell(s) where the header has {len(columns)}. Is the file cut off, or is "
                "this line a note?"
            )
        else:
            yield Row(place, named, grid.commas_group_thousands)
