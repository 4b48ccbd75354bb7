"""The database that `arcbench sql` queries: the tables, and views of every listed log."""

import logging
import tempfile
import uuid

from arcbench.analysis import TABLES
from arcbench.analysis.compute import compute, literal
from arcbench.analysis.database import Database, sql
from arcbench.analysis.manifest import is_current
from arcbench.config.plan import Name, Planned
from arcbench.store.inventory import refuse_if_newer
from arcbench.store.project import Project
from arcbench.store.results import Results

VIEWS = ("steps", "calls", "tool_calls", "files", "marks", "events")

logger = logging.getLogger(__name__)


def open_views(project: Project) -> Database:
    """Writes nothing. The saved tables are used while they are current; otherwise the logs that are here are scored."""
    saved = {table: project.results / "tables" / f"{table}.csv" for table in TABLES}
    results = Results(project)
    current = all(path.exists() for path in saved.values()) and is_current(project, results)
    missing: set[str] = set()

    def is_here(path: str) -> bool:
        missing.update([] if (project.root / path).exists() else [path])
        return path not in missing

    def needs_scoring(episode: Planned) -> bool:
        return not current and is_here(episode.path) and not results.outage_in(episode, project.root / episode.path)

    database = compute(project, needs_scoring)  # with no log to score, it still gives each column its type
    for table, file in saved.items() if current else ():
        database.execute(f"TRUNCATE {table}")
        database.execute(f"COPY {table} FROM ? (HEADER, AUTO_DETECT false)", [literal(file)])
    rows = database.execute("SELECT key, model, effort, harness, game FROM episodes").fetchall()
    paths = {key: path for key, *name in rows if is_here(path := Name(*name).path(key))}
    if missing:
        logger.warning("%d listed episode(s) have no log here, so they are left out.", len(missing))
    for path in paths.values() if current else ():
        refuse_if_newer(project.root / path)
    read_logs(database, [literal(project.root / path) for path in paths.values()])
    database.execute(sql("views"))
    database.execute("SET temp_directory = ?", [f"{tempfile.gettempdir()}/arcbench-{uuid.uuid4().hex}"])
    return database


def read_logs(database: Database, paths: list[str]) -> None:
    source = "SELECT *, '' AS filename, 0 AS file_row_number FROM no_logs"  # with the columns that format 1 lacks
    if paths:
        database.execute("SET VARIABLE logs = ?", [paths])
        source += """ UNION ALL BY NAME FROM read_parquet(
            getvariable('logs'), filename = true, file_row_number = true,
            hive_partitioning = false, union_by_name = true
        )"""
    database.execute(
        f"""CREATE VIEW logged AS
        SELECT parse_filename(filename, true) AS key, file_row_number AS event, * EXCLUDE (filename, file_row_number)
        FROM ({source})"""
    )
