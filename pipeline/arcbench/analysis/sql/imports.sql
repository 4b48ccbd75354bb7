-- An imported score never stands without its caveats. `imported` has a row for each imported episode of a study.

CREATE MACRO in_words(names, separator) AS nullif(array_to_string(list_sort(list_distinct(names)), separator), '');

CREATE TABLE imported_members AS
SELECT * FROM listed JOIN imported USING (study, key);

CREATE TABLE imported_cells AS
SELECT
    study, model, effort, harness,
    max(best_of) AS best_of,
    flatten(list(caveats)) AS codes,
    CASE
        WHEN count(DISTINCT source) > 3 THEN min(source) || ' and ' || (count(DISTINCT source) - 1) || ' more'
        ELSE in_words(list(source), '; ')
    END AS source
FROM imported_members
GROUP BY ALL;

CREATE OR REPLACE TABLE episodes AS
SELECT episodes.*, best_of, codes AS caveats, source
FROM episodes
LEFT JOIN (
    SELECT key, max(best_of) AS best_of, in_words(flatten(list(caveats)), ' ') AS codes, min(source) AS source
    FROM imported
    GROUP BY key
) USING (key)
ORDER BY ALL;

CREATE OR REPLACE TABLE games AS
SELECT games.*, best_of
FROM games
LEFT JOIN (
    SELECT study, model, effort, harness, game, max(best_of) AS best_of FROM imported_members GROUP BY ALL
) USING (study, model, effort, harness, game)
ORDER BY ALL;

CREATE OR REPLACE TABLE scores AS
SELECT scores.*, best_of, in_words(codes, ' ') AS caveats, source
FROM scores
LEFT JOIN imported_cells USING (study, model, effort, harness)
ORDER BY ALL;

CREATE OR REPLACE TABLE comparisons AS
SELECT
    comparisons.* EXCLUDE (changes),
    other.best_of,
    base.best_of AS baseline_best_of,
    in_words(list_concat(other.codes, base.codes), ' ') AS caveats,
    changes
FROM comparisons
LEFT JOIN imported_cells AS other USING (study, model, effort, harness)
LEFT JOIN imported_cells AS base
    ON (base.study, base.model, base.effort, base.harness)
        = (comparisons.study, comparisons.model, comparisons.effort, comparisons.baseline)
ORDER BY ALL;

-- An interval would pass a chosen maximum off as a measurement. A best of two that is played here has none either.
UPDATE scores SET rhae_low = NULL, rhae_high = NULL WHERE best_of IS NOT NULL;

UPDATE comparisons
SET difference_low = NULL, difference_high = NULL,
    difference_at_official_budget_low = NULL, difference_at_official_budget_high = NULL
WHERE coalesce(best_of, baseline_best_of) IS NOT NULL;
