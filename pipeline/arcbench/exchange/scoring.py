"""Score plays that are not logs, through the same SQL as the tables."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import duckdb
import msgspec

from arcbench.analysis.database import connect

CAP, FORMER_CAP = 115, 100
OFFICIAL_BUDGET = 5  # times the level's baseline

QUERY = """
WITH plays AS (
    SELECT unnest(from_json($plays,
        '[{"play": "INTEGER", "baselines": ["BIGINT"], "actions": ["BIGINT"], "cleared": "INTEGER", "cap": "INTEGER",
           "level_scores": ["DOUBLE"]}]'), max_depth := 2)
),
numbered AS (SELECT *, generate_subscripts(baselines, 1) AS level FROM plays),
scored AS (
    SELECT play, level, coalesce(
        level_scores[level], level_score(baselines[level], actions[level], level <= cleared, cap := cap)
    ) AS score
    FROM numbered
)
SELECT game_score(level, score), list(score ORDER BY level) FROM scored GROUP BY play ORDER BY play
"""


class Sheet(NamedTuple):
    """One play: the actions spent on each level or, where only those were published, the levels' scores."""

    baselines: tuple[int, ...]
    actions: tuple[int, ...] = ()
    cleared: int = 0
    cap: int = CAP
    level_scores: tuple[float, ...] = ()

    @property
    def first_over_budget(self) -> int | None:
        """The level on which ARC's own harness would have ended this play."""
        spent = enumerate(zip(self.actions, self.baselines, strict=False), 1)
        return next((level for level, (actions, baseline) in spent if actions > OFFICIAL_BUDGET * baseline), None)

    def within_budget(self) -> "Sheet":
        level = self.first_over_budget
        return self if level is None else self._replace(cleared=min(self.cleared, level - 1))


class Score(NamedTuple):
    game: float
    levels: list[float]


@cache
def database() -> duckdb.DuckDBPyConnection:
    return connect()


def score(sheets: Sequence[Sheet]) -> list[Score]:
    distinct = list(dict.fromkeys(sheets))
    plays = msgspec.json.encode([{"play": at} | sheet._asdict() for at, sheet in enumerate(distinct)]).decode()
    rows = database().execute(QUERY, {"plays": plays}).fetchall()
    scores = {sheet: Score(*row) for sheet, row in zip(distinct, rows, strict=True)}
    return [scores[sheet] for sheet in sheets]
