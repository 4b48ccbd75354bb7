"""A DuckDB connection that knows the scoring rules."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from arcbench.environments.arc.benchmark import Arc

Database = duckdb.DuckDBPyConnection


def sql(name: str) -> str:
    return (Path(__file__).parent / "sql" / f"{name}.sql").read_text()


def connect() -> Database:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    database.execute(Arc.metric.read_text())
    return database


def create(database: Database, table: str, columns: str, rows: Sequence[Sequence[Any]]) -> None:
    """A table of these rows; `columns` is its SQL definition. Values never pass through SQL text."""
    database.execute(f"CREATE OR REPLACE TABLE {table} ({columns})")
    if rows:
        values = [pa.array(column) for column in zip(*rows, strict=True)]
        database.from_arrow(pa.table(values, names=[f"c{at}" for at in range(len(values))])).insert_into(table)


def records(database: Database, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[dict[str, Any]]:
    result = database.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
