"""Whether a report on disk says what its tables say."""

import html
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import NamedTuple

from arcbench.analysis.manifest import code_hash
from arcbench.core.errors import ArcbenchError
from arcbench.report.data import Tables
from arcbench.report.figures import Row, read_table
from arcbench.report.markdown import INDEX, NUMBER

CELL = r"[a-z_]+:\d+:[a-z_]+"
IDENTITY = ("study", "model", "effort", "harness", "game", "effect")


class Mismatch(NamedTuple):
    file: str
    line: int
    problem: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.problem}"


class Checked(NamedTuple):
    figures: int
    redrawn: bool  # whether all else was compared too, which needs the code and libraries that made it
    mismatches: list[Mismatch]


class Shown(NamedTuple):
    line: int
    cell: str
    text: str


def check_report(results: Path, reports: Path) -> Checked:
    table = cache(lambda name: read_table(results / "tables", name))
    figures, mismatches = 0, []
    for name, find in (("report.html", shown_in_html), ("report.md", shown_in_markdown)):
        shown = list(find(read(reports / name)))
        if not shown:
            mismatches.append(Mismatch(name, 1, "is missing, or holds no figure from the tables"))
        figures += len(shown)
        for line, cell, text in shown:
            source, number, column = cell.split(":")
            try:
                row = table(source)[int(number) - 2]
                problem = contradiction(row, column, text)
            except (OSError, LookupError, ValueError):
                problem = f"shows {text}, but {source}.csv, line {number} has no number in a column {column}"
            mismatches += [Mismatch(name, line, problem)] if problem else []
    fresh = None if mismatches else redraw(results, read(reports / "report.html"))
    for name, text in (fresh or {}).items():
        mismatches += differences(name, read(reports / name), text)
    return Checked(figures, fresh is not None, mismatches)


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def shown_in_html(page: str) -> Iterator[Shown]:
    for number, line in enumerate(page.split("\n"), start=1):
        for cell, text in re.findall(rf'<data value="({CELL})">(.*?)</data>', line):
            yield Shown(number, cell, html.unescape(text))


def shown_in_markdown(page: str) -> Iterator[Shown]:
    body, _, index = page.rpartition(INDEX)
    lines = dict(enumerate(body.split("\n"), start=1))
    for number, cells in re.findall(r"^(\d+) (.*)$", index, re.MULTILINE):
        found = dict(enumerate(NUMBER.findall(lines.get(int(number), ""))))
        for place, cell in re.findall(rf"(\d+)=({CELL})", cells):
            yield Shown(int(number), cell, found.get(int(place), "nothing"))


def contradiction(row: Row, column: str, shown: str) -> str | None:
    expected = row.spelt(column)
    if NUMBER.findall(shown) == NUMBER.findall(expected) != []:
        return None
    name = "/".join(row[part] for part in IDENTITY if row.values.get(part))
    return f"shows {shown}, but {row.table}.csv, line {row.line} ({name}), column {column} gives {expected}"


def redraw(results: Path, page: str) -> dict[str, str] | None:
    """None where it cannot be done; the audit of the tables and the logs says what is wrong with those."""
    from arcbench.report.build import render
    from arcbench.report.provenance import libraries

    if f">{libraries()}<" not in page:
        return None
    try:
        tables = Tables(results / "tables", results)
        return render(tables) if tables.manifest["code_hash"] == code_hash() else None
    except (ArcbenchError, LookupError, ValueError):
        return None


def differences(name: str, found: str, expected: str) -> Iterator[Mismatch]:
    if not found:
        yield Mismatch(name, 1, "is missing")
    elif found != expected:
        ours, theirs = expected.split("\n"), found.split("\n")
        for change, start, end, first, last in SequenceMatcher(None, ours, theirs).get_opcodes():
            if change != "equal":
                right, wrong = "\n".join(ours[start:end]), "\n".join(theirs[first:last])
                same = next((n for n, pair in enumerate(zip(right, wrong, strict=False)) if pair[0] != pair[1]), 0)
                at = max(0, same - 20)
                yield Mismatch(
                    name, first + 1, f"has {wrong[at : at + 60]!r} where the tables give {right[at : at + 60]!r}"
                )
