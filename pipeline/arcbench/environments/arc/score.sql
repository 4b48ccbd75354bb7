-- Relative Human Action Efficiency, 0 to 100, by the ARC Prize Foundation's rules. Everything is scored through these.

CREATE MACRO level_score(baseline, actions, completed, cap := 115) AS
    CASE WHEN completed AND actions > 0 THEN least(cap, pow(baseline / actions, 2) * 100) ELSE 0 END::DOUBLE;

-- Over all levels of one play, cleared or not. Level k weighs k, and no play beats the share that it cleared.
CREATE MACRO game_score(level, score) AS
    least(
        sum(score * level ORDER BY level) / sum(level),
        sum(CASE WHEN score > 0 THEN level ELSE 0 END) / sum(level) * 100
    );

-- `levels` names a table with a row for each level of each play: play, level, baseline, actions, score.
-- The official harness ends the game at the first level that needs more than 5 times its baseline.
CREATE MACRO play_scores(levels) AS TABLE
SELECT
    play,
    game_score(level, score) AS rhae,
    list(score ORDER BY level) AS level_scores,
    game_score(level, if(level >= first_over_budget, 0, score)) AS rhae_at_official_budget,
    first_over_budget
FROM (
    SELECT *, min(level) FILTER (actions > 5 * baseline) OVER (PARTITION BY play) AS first_over_budget
    FROM query_table(levels)
)
GROUP BY play, first_over_budget;

-- A mean that one missing value leaves blank, and whose last digit does not depend on the order of the rows.
CREATE MACRO whole_mean(value) AS CASE WHEN count(value) = count(*) THEN avg(value ORDER BY value) END;
CREATE MACRO whole_sum(value) AS CASE WHEN count(value) = count(*) THEN sum(value ORDER BY value) END;
