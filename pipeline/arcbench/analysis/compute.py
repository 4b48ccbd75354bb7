"""Compute the tables from the logs."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

from arcbench.analysis import statistics
from arcbench.analysis.contrasts import PAIRS, SQUARES, harnesses_by_study, pairs, squares
from arcbench.analysis.database import Database, connect, create, records, sql
from arcbench.analysis.imports import add_imports
from arcbench.analysis.selection import Member, Selection, distinct
from arcbench.config.plan import Name, Planned
from arcbench.core.events import Usage
from arcbench.providers.prices import Price
from arcbench.store.log import SCHEMA
from arcbench.store.project import Project

FILES_PER_SCAN = 250
TOKENS = [name for name in Usage.__struct_fields__ if name.endswith("_tokens")]
TOKEN_COLUMNS = ", ".join(f"{name} BIGINT" for name in TOKENS)
FACTS = f"""key TEXT, level INTEGER, other_model TEXT, tier TEXT, compaction BOOLEAN, above INTEGER,
    actions BIGINT, levels_completed INTEGER, outcome TEXT, calls BIGINT, metered_calls BIGINT, compactions BIGINT,
    kept BIGINT, discarded BIGINT, unverified BIGINT, {TOKEN_COLUMNS},
    served_models TEXT[], stated_usd DOUBLE, unstated_calls BIGINT"""
LISTED = """study TEXT, model TEXT, effort TEXT, harness TEXT, game TEXT, repeat INTEGER, key TEXT, baselines INTEGER[],
    origin TEXT, offline BOOLEAN, fallback TEXT, fallback_below DOUBLE"""
PRICED = f"""model TEXT, key TEXT, compaction BOOLEAN, {TOKEN_COLUMNS},
    uncached DOUBLE, cached DOUBLE, cache_write DOUBLE, reasoning DOUBLE, visible DOUBLE"""


def compute(project: Project, has_log: Callable[[Planned], bool]) -> Database:
    """Every table in TABLES, from the logs in results/episodes. Writes nothing."""
    selection = Selection(project)
    seconds = selection.fallbacks(member for member in selection.may_fall_back if has_log(member.episode))
    members = [*selection.planned, *selection.external, *(Member(None, episode) for episode in seconds)]
    found = {member.episode.path for member in members if has_log(member.episode)}
    listed = [listed_row(project, member, member.episode.path in found) for member in members]
    finished = [member.episode for member in members if member.episode.path in found]
    database = score(project, finished, [*listed, *unplayed_rows(selection)])
    studies = harnesses_by_study(selection)
    create(database, "pairs", PAIRS, list(pairs(studies)))
    create(database, "squares", SQUARES, list(squares(studies)))
    statistics.register(database)
    database.execute(sql("scores"))
    database.execute(sql("comparisons"))
    models = project.plan.models.items()
    accepted = [(label, served) for label, model in models for served in model.params.accept.served_models]
    create(database, "accepted", "model TEXT, id TEXT", accepted)
    database.execute(sql("served"))
    add_imports(database, selection.listings)
    return database


def score_episodes(project: Project, episodes: Sequence[Planned]) -> dict[Name, float]:
    database = score(project, episodes, [listed_row(project, Member(None, episode), True) for episode in episodes])
    rows = database.execute("SELECT model, effort, harness, game, repeat, rhae FROM episodes").fetchall()
    return {Name(*row[:-1]): row[-1] for row in rows}


def score(project: Project, episodes: Sequence[Planned], listed: list[tuple[Any, ...]]) -> Database:
    database = connect()
    create(database, "listed", LISTED, listed)
    setups = {(episode.name.model, episode.name.harness): episode.spec for episode in episodes}
    prices = {
        (model, other_model): price
        for (model, _), spec in setups.items()
        for other_model, price in project.prices_of(spec, model).items()
    }
    thresholds = sorted({threshold for price in prices.values() for threshold in price.thresholds})
    create(database, "facts", FACTS, [])
    database.from_arrow(SCHEMA.empty_table()).create("no_logs")
    paths = {episode.key: literal(project.root / episode.path) for episode in distinct(episodes)}
    for batch in batched(paths.values(), FILES_PER_SCAN):
        database.execute(sql("facts"), {"paths": list(batch), "thresholds": thresholds})
    create(database, "priced", PRICED, list(priced_rows(database, prices)))
    database.execute(sql("episodes"))
    return database


def literal(path: Path) -> str:
    """DuckDB reads a path as a pattern."""
    return "".join(f"[{character}]" if character in "*?[" else character for character in str(path))


def priced_rows(database: Database, prices: dict[tuple[str, str | None], Price]) -> Iterator[tuple[Any, ...]]:
    query = "FROM facts JOIN (SELECT DISTINCT model, key FROM listed) USING (key) WHERE tier IS NOT NULL"
    for row in records(
        database, f"SELECT model, other_model, key, tier, compaction, above, {', '.join(TOKENS)} {query}"
    ):
        price, tokens = prices[row["model"], row["other_model"]], {name: row[name] for name in TOKENS}
        cost = price.cost(Usage(tier=row["tier"], **tokens), bisect_right(price.thresholds, row["above"] or 0))
        yield row["model"], row["key"], row["compaction"], *tokens.values(), *(cost or [None] * 5)


def listed_row(project: Project, member: Member, found: bool) -> tuple[Any, ...]:
    name, spec, key, _ = member.episode
    fallback: tuple[str | None, float | None] = None, None
    if member.study and spec.origin == "played" and (rule := project.plan.params.studies[member.study].fallback):
        fallback = f"{rule.model or name.model}/{rule.effort or name.effort}", rule.below
    return member.study, *name, key if found else None, spec.game.baselines, spec.origin, spec.offline, *fallback


def unplayed_rows(selection: Selection) -> Iterator[tuple[Any, ...]]:
    """The games that a run from elsewhere left out, so that its mean cannot pass for a whole one."""
    cells: dict[tuple[str, str, str, str], set[str]] = {}
    origins = {}
    for study, episode in selection.external:
        cell = (str(study), *episode.name[:3])
        cells.setdefault(cell, set()).add(episode.name.game)
        origins[cell] = episode.spec.origin
    for cell, games in cells.items():
        for game in sorted(selection.games_of(cell[0]) - games):
            yield *cell, game, 1, None, None, origins[cell], False, None, None
