"""The tables in a CSV, Markdown or JSON file, as headings and rows of text."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, pairwise
from typing import NamedTuple

import msgspec
from markdown_it import MarkdownIt
from markdown_it.token import Token

from arcbench.exchange.findings import Unreadable
from arcbench.exchange.formats.columns import SETUP, columns_of, give_scores, plain
from arcbench.exchange.formats.text import Value, decode, items_of, members_of, opens_with

HEADER_WITHIN, MAX_ROWS, MAX_COLUMNS = 50, 500_000, 1_000
MAX_MARKDOWN = 1 << 20
LONGEST_CELL = 10_000  # of JSON, whose rows may also hold frames or transcripts
EMPHASIS_TAGS = {f"<{slash}{tag}>" for slash in ("", "/") for tag in ("b", "strong", "i", "em", "u", "code")}


class Grid(NamedTuple):
    where: str
    headings: list[str]
    rows: Iterable[tuple[str, list[str]]]  # each with its place
    title: str = ""
    commas_group_thousands: bool = False


def from_csv(where: str, text: str, chosen: Mapping[str, str]) -> Grid:
    """The header and the delimiter are those under which an early line has the columns, or comes nearest."""
    early = enumerate(islice(io.StringIO(text[: 1 << 20]), HEADER_WITHIN), 1)
    splits = [
        (number, delimiter, next(_csv_rows(where, [line], delimiter), (0, []))[1][:MAX_COLUMNS])
        for number, line in early
        for delimiter in ",;\t|"
    ]

    def fit(split: tuple[int, str, list[str]]) -> tuple[bool, int]:
        headings = split[2]
        return (True, 0) if give_scores(headings, chosen) else (False, len(headings))

    header, delimiter, headings = max(splits, key=fit, default=(0, ",", []))
    rows = _csv_rows(where, islice(io.StringIO(text), header, None), delimiter)
    placed = ((f"{where}, line {header + line}", cells) for line, cells in rows)
    return Grid(f"{where}, line {header}", headings, placed, commas_group_thousands=delimiter == ",")


def _csv_rows(where: str, lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            if number > MAX_ROWS:
                raise too_many_rows(where)
            yield reader.line_num, cells
    except csv.Error as error:
        raise Unreadable(f"{where} is cut off or is not a table ({error}).") from None


def too_many_rows(where: str) -> Unreadable:
    return Unreadable(f"{where} has more than {MAX_ROWS:,} rows, which is the limit.")


def from_markdown(where: str, text: str) -> Iterator[Grid]:
    """The tables as GitHub shows them, each under its nearest title. One in a code block is not a table."""
    title, rows = "", list[tuple[str, list[str]]]()
    for token, following in pairwise([*MarkdownIt("commonmark").enable("table").parse(text), Token("end", "", 0)]):
        if token.type == "heading_open":
            title = _shown(following)
        elif token.type == "tr_open" and token.map:
            rows.append((f"{where}, line {token.map[0] + 1}", []))
        elif token.type in ("th_open", "td_open"):
            rows[-1][1].append(_shown(following))
        elif token.type == "table_close":
            yield Grid(*rows[0], rows[1:], title)
            rows = []


def _shown(inline: Token) -> str:
    """Other tags stay, so that 3.5<sup>1</sup> is refused and not read as 3.51."""
    parts = (part for part in inline.children or () if part.type != "image")
    return "".join(part.content for part in parts if part.content.lower() not in EMPHASIS_TAGS)


def from_json(where: str, entries: Iterable[Value], chosen: Mapping[str, str]) -> Iterator[Grid]:
    """A list of rows; or one object, which is a row, or holds lists of them and names what they share."""
    entries = iter(entries)
    first, *second = islice(entries, 2)
    members = members_of(*first)
    if not second:
        shared = {name: value for name, value in members.items() if plain(name) in SETUP}
        for name, value in members.items():
            items = items_of(f"{where}, {name[:40]}", value) if opens_with(value, b"[") else iter(())
            if (item := next(items, None)) and members_of(*item):
                yield _json_grid(f"{where}, {name[:40]}", item, items, shared, chosen)._replace(title=name)
    yield _json_grid(where, first, (each for part in (second, entries) for each in part), {}, chosen)


def _json_grid(
    where: str, first: Value, rest: Iterable[Value], shared: dict[str, msgspec.Raw], chosen: Mapping[str, str]
) -> Grid:
    def cells_of(place: str, text: str | msgspec.Raw) -> tuple[str, dict[str, str]]:
        return place, {name: _cell(place, value) for name, value in (shared | members_of(place, text)).items()}

    rows = [cells_of(*first)]
    if "game" in columns_of(list(rows[0][1]), chosen):  # or it is some other log, and may be long
        rows += (cells_of(*entry) for entry in islice(rest, MAX_ROWS))
    if len(rows) > MAX_ROWS:
        raise too_many_rows(where)
    headings = list(dict.fromkeys(name for _, cells in rows for name in cells))[:MAX_COLUMNS]
    return Grid(where, headings, ((place, [cells.get(name, "") for name in headings]) for place, cells in rows))


def _cell(place: str, value: msgspec.Raw) -> str:
    """A number keeps its digits, which say how it was rounded."""
    if len(value) > LONGEST_CELL:
        return "(too long)"
    if opens_with(value, b'"'):
        return decode(place, value, str)
    return "" if bytes(value) == b"null" else bytes(value).decode()
