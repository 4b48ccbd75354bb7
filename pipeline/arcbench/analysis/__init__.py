"""From logs to tables. Scoring is SQL, in sql/."""

TABLES = ("episodes", "levels", "games", "scores", "costs", "comparisons", "effects", "members", "caveats")
