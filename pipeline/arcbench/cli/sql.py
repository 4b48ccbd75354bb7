"""arcbench sql"""

import csv
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import count, islice
from typing import Any

import click
import duckdb
import msgspec

from arcbench.analysis.database import Database
from arcbench.core.errors import ArcbenchError
from arcbench.core.escapes import no_formula, one_line, printable
from arcbench.notebook import NAMES, load

TABLE_ROWS, TABLE_CELL = 200, 200  # CSV and JSON have no limit
JSON = msgspec.json.Encoder(decimal_format="number", enc_hook=str)

Rows = Iterable[Sequence[Any]]


@click.command()
@click.argument("query", required=False)
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"], case_sensitive=False), default="table")
def command(query: str | None, form: str) -> None:
    """Query the tables and all listed logs in DuckDB's SQL.

    With no QUERY, list the tables and views with their columns. With `-`, read the query from standard input.
    """
    if query == "-":
        query = read_query()
    if query is not None and not query.strip():
        raise ArcbenchError("The query is empty.")
    # Nothing here needs saving, and DuckDB would hold a KeyboardInterrupt until its longest task had finished.
    usual = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        database = load().connection
        if query is None:
            list_views(database)
        elif description := database.execute(query).description:
            write = {"table": write_table, "csv": write_csv, "json": write_json}[form]
            write(distinct_names(column[0] for column in description), fetch(database))
    except duckdb.Error as error:
        hint = "\n`arcbench sql` with no query lists the views and their columns."
        unknown_name = isinstance(error, duckdb.CatalogException | duckdb.BinderException)
        raise ArcbenchError(printable(str(error)) + (hint if unknown_name else "")) from None
    finally:
        signal.signal(signal.SIGINT, usual)


def read_query() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ArcbenchError("The query is not UTF-8 text; save it as that.") from None


def list_views(database: Database) -> None:
    for name in NAMES:
        columns = click.wrap_text(", ".join(database.table(name).columns), 100, "  ", "  ")
        click.echo(f"{click.style(name, bold=True)}\n{columns}")


def distinct_names(names: Iterable[str]) -> list[str]:
    taken: list[str] = []
    for name in names:
        taken.append(next(free for at in count() if (free := f"{name}_{at}" if at else name) not in taken))
    return taken


def fetch(database: Database) -> Iterator[Sequence[Any]]:
    while rows := database.fetchmany(1000):
        yield from rows


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return str(value) if is_number(value) else JSON.encode(value).decode().strip('"')


def write_table(columns: list[str], rows: Rows) -> None:
    from arcbench.cli.terminal import print_table

    def shown(value: object) -> str:
        text = one_line(f"{value:.10g}" if isinstance(value, float) else as_text(value)[: TABLE_CELL + 1])
        return text if len(text) <= TABLE_CELL else f"{text[:TABLE_CELL]}..."

    first = list(islice(rows, TABLE_ROWS + 1))
    numeric = [any(is_number(row[at]) for row in first) for at in range(len(columns))]
    titles = [
        one_line(name) + (">" if right else " " * name.endswith(">"))
        for name, right in zip(columns, numeric, strict=True)
    ]
    print_table(titles, [list(map(shown, row)) for row in first[:TABLE_ROWS]])
    if len(first) > TABLE_ROWS:
        click.echo(f"Only the first {TABLE_ROWS} rows are shown; --format csv or json gives all.", err=True)


def write_csv(columns: list[str], rows: Rows) -> None:
    on_screen = sys.stdout.isatty()

    def cell(value: object) -> object:
        if value is None or type(value) in (int, float, Decimal):
            return value
        return no_formula(printable(as_text(value)) if on_screen else as_text(value))

    writer = csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_STRINGS)
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in rows)


def write_json(columns: list[str], rows: Rows) -> None:
    before = "[\n"
    for row in rows:
        sys.stdout.write(before + printable(JSON.encode(dict(zip(columns, row, strict=True))).decode()))
        before = ",\n"
    sys.stdout.write("\n]\n" if before == ",\n" else "[]\n")
