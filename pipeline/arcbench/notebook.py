"""A project's tables and SQL views, for a notebook. docs/sql.md describes them."""

import os
from collections.abc import Iterator
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection
from duckdb import DuckDBPyRelation as Relation

from arcbench.analysis import TABLES
from arcbench.analysis.views import VIEWS, open_views
from arcbench.core.errors import ArcbenchError, suggest
from arcbench.store.project import Project

NAMES = (*TABLES, *VIEWS)


class ProjectData:
    """Each table and view as a DuckDB relation, by attribute or by name. Iterating gives the names.

    A relation's `.df()` gives pandas, `.pl()` Polars, and `.fetchall()` tuples. A view reads the logs only then.
    `sql(query)` gives a relation too, and its query may name a data frame of the caller's. `connection` is DuckDB's.
    """

    episodes: Relation
    levels: Relation
    games: Relation
    scores: Relation
    costs: Relation
    comparisons: Relation
    effects: Relation
    members: Relation
    caveats: Relation
    steps: Relation
    calls: Relation
    tool_calls: Relation
    files: Relation
    marks: Relation
    events: Relation

    def __init__(self, root: Path, connection: Connection) -> None:
        self.root, self.connection = root, connection
        self.sql = connection.sql  # not wrapped, as DuckDB looks for data frames in the frame that calls it
        for name in NAMES:
            setattr(self, name, self[name])

    def __getitem__(self, name: str) -> Relation:
        if name not in NAMES:
            raise KeyError(f"There is no table or view '{name}'. {suggest(name, NAMES)}")
        return self.sql(f"FROM {name}")

    def __iter__(self) -> Iterator[str]:
        return iter(NAMES)

    def __repr__(self) -> str:
        return f"<arcbench project {self.root}: {', '.join(NAMES)}>"


def load(path: str | os.PathLike[str] = ".") -> ProjectData:
    """The project in this folder, as it is now. Writes nothing, and needs no key and no network.

    >>> results = arcbench.load(".")
    >>> results.scores.df()
    >>> results["steps"].pl()
    >>> results.sql("SELECT harness, avg(context_tokens) FROM calls GROUP BY harness").df()

    Raises ArcbenchError if the folder holds no valid params.yaml.
    """
    project = Project(Path(path).expanduser())
    try:
        len(project.studies)
    except ArcbenchError:  # a clone may lack the games or a package, which then count as the tables recorded them
        from arcbench.exchange.recorded import Recorded

        project = Recorded(project.root)
    return ProjectData(project.root, open_views(project))
