-- Relative Human Action Efficiency, 0 to 100, by the ARC Prize Foundation's rules. Everything is scored through these.

CREATE MACRO level_score(baseline, actions, completed, cap := 115) AS
    CASE WHEN completed AND actions > 0 THEN least(cap, pow(baseline / actions, 2) * 100) ELSE 0 END::DOUBLE;

-- Over all levels of one play, cleared or not. Level k weighs k, and no play beats the share that it cleared.
CREATE MACRO game_score(level, score) AS
    least(
        sum(score * level ORDER BY level) / sum(level),
        sum(CASE WHEN score > 0 THEN level ELSE 0 END) / sum(level) * 100
    );

-- A mean that one missing value leaves blank, and whose last digit does not depend on the order of the rows.
CREATE MACRO whole_mean(value) AS CASE WHEN count(value) = count(*) THEN avg(value ORDER BY value) END;
CREATE MACRO whole_sum(value) AS CASE WHEN count(value) = count(*) THEN sum(value ORDER BY value) END;
