"""Score plays that are not logs, through the same SQL as the tables."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import duckdb
import msgspec

from arcbench.analysis.database import connect

CAP, FORMER_CAP = 115, 100

SCORES = """
WITH plays AS (
    SELECT unnest(from_json($plays,
        '[{"play": "INTEGER", "baselines": ["BIGINT"], "actions": ["BIGINT"], "cleared": "INTEGER", "cap": "INTEGER",
           "level_scores": ["DOUBLE"]}]'), max_depth := 2)
),
numbered AS (SELECT *, generate_subscripts(baselines, 1) AS level FROM plays),
scored AS (
    SELECT play, level, baselines[level] AS baseline, actions[level] AS actions, coalesce(
        level_scores[level], level_score(baselines[level], actions[level], level <= cleared, cap := cap)
    ) AS score
    FROM numbered
)
SELECT * EXCLUDE (play) FROM play_scores(scored) ORDER BY play
"""
TOTAL = """
WITH plays AS (SELECT unnest(from_json($plays, '[{"game": "TEXT", "rhae": "DOUBLE"}]'), max_depth := 2))
SELECT whole_mean(rhae) FROM (SELECT if($best, max(rhae), whole_mean(rhae)) AS rhae FROM plays GROUP BY game)
"""


class Sheet(NamedTuple):
    """One play: the actions spent on each level or, where only those were published, the levels' scores."""

    baselines: tuple[int, ...]
    actions: tuple[int, ...] = ()
    cleared: int = 0
    cap: int = CAP
    level_scores: tuple[float, ...] = ()


class Score(NamedTuple):
    game: float
    levels: list[float]
    within_budget: float
    first_over_budget: int | None = None  # the level on which ARC's own harness would have ended this play


@cache
def database() -> duckdb.DuckDBPyConnection:
    return connect()


def score(sheets: Sequence[Sheet]) -> list[Score]:
    distinct = list(dict.fromkeys(sheets))
    plays = msgspec.json.encode([{"play": at} | sheet._asdict() for at, sheet in enumerate(distinct)]).decode()
    rows = database().execute(SCORES, {"plays": plays}).fetchall()
    scores = {sheet: Score(*row) for sheet, row in zip(distinct, rows, strict=True)}
    return [scores[sheet] for sheet in sheets]


def mean_over_games(scores: Iterable[tuple[str, float]], best: bool = False) -> float:
    """Each play is a game and a score. A game counts once, with the mean of its plays or the best of them."""
    return _total(msgspec.json.encode([{"game": game, "rhae": rhae} for game, rhae in scores]).decode(), best)


@cache  # most of the rules that an audit tries give the same scores
def _total(plays: str, best: bool) -> float:
    return float(database().execute(TOTAL, {"plays": plays, "best": best}).fetchall()[0][0])
