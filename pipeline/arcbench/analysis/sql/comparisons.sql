-- Each harness against its study's first, paired by game. `pairs` names them and the axes on which they differ.

CREATE TABLE comparisons AS
WITH paired AS (
    SELECT
        other.study, other.model, other.effort, other.harness, pairs.baseline, differs, changes,
        count(other.rhae - base.rhae) AS games,
        whole_mean(base.rhae) AS baseline_rhae,
        whole_mean(other.rhae) AS rhae,
        whole_mean(other.rhae - base.rhae) AS difference,
        mean_interval(list(other.rhae - base.rhae ORDER BY other.game), -100, 100) AS ends,
        count(*) FILTER (other.rhae - base.rhae > 1e-9) AS wins,
        count(*) FILTER (abs(other.rhae - base.rhae) <= 1e-9) AS ties,
        count(*) FILTER (base.rhae - other.rhae > 1e-9) AS losses,
        whole_sum(other.output_tokens) / nullif(whole_sum(base.output_tokens), 0) AS output_token_ratio,
        ratio_interval(
            list(other.output_tokens ORDER BY other.game), list(base.output_tokens ORDER BY other.game)
        ) AS token_ends,
        whole_sum(other.usd) / nullif(whole_sum(base.usd), 0) AS usd_ratio,
        ratio_interval(list(other.usd ORDER BY other.game), list(base.usd ORDER BY other.game)) AS usd_ends,
        whole_mean(other.rhae_at_official_budget - base.rhae_at_official_budget) AS cut,
        mean_interval(
            list(other.rhae_at_official_budget - base.rhae_at_official_budget ORDER BY other.game), -100, 100
        ) AS cut_ends
    FROM pairs
    JOIN games AS other USING (study, harness)
    JOIN games AS base
        ON (base.study, base.model, base.effort, base.harness, base.game)
            = (other.study, other.model, other.effort, pairs.baseline, other.game)
    GROUP BY other.study, other.model, other.effort, other.harness, pairs.baseline, differs, changes
)
SELECT
    paired.study, paired.model, paired.effort, paired.harness, baseline, paired.games, baseline_rhae, paired.rhae,
    difference, ends[1] AS difference_low, ends[2] AS difference_high,
    paired.wins, ties, losses,
    CASE WHEN paired.games >= min_games() THEN paired.rhae / nullif(baseline_rhae, 0) END AS rhae_ratio,
    output_token_ratio, token_ends[1] AS output_token_ratio_low, token_ends[2] AS output_token_ratio_high,
    usd_ratio, usd_ends[1] AS usd_ratio_low, usd_ends[2] AS usd_ratio_high,
    cut AS difference_at_official_budget,
    cut_ends[1] AS difference_at_official_budget_low,
    cut_ends[2] AS difference_at_official_budget_high,
    CASE WHEN other.treatment = 'verified' AND base.treatment = 'verified' THEN 'verified' ELSE 'unverified' END AS treatment,
    other.offline OR base.offline AS offline,
    differs, changes
FROM paired
JOIN scores AS other USING (study, model, effort, harness)
JOIN scores AS base
    ON (base.study, base.model, base.effort, base.harness) = (paired.study, paired.model, paired.effort, paired.baseline)
ORDER BY ALL;

-- `squares` names four harnesses that differ only in the two switches. An effect is a weighted sum of their scores.
CREATE TABLE effects AS
WITH weights (effect, corner_weights, bound) AS (
    VALUES
        ('reasoning', [-0.5, 0.5, -0.5, 0.5], 100),
        ('compaction', [-0.5, -0.5, 0.5, 0.5], 100),
        ('interaction', [1, -1, -1, 1], 200)
),
corners AS (
    SELECT *, unnest([neither, reasoning_only, compaction_only, both_switches]) AS harness, unnest(corner_weights) AS weight
    FROM squares, weights
),
per_game AS (
    SELECT
        study, model, effort, effect, neither, reasoning_only, compaction_only, both_switches, bound, game,
        CASE WHEN count(*) = 4 THEN whole_sum(weight * rhae) END AS contrast
    FROM corners
    JOIN games USING (study, harness)
    GROUP BY ALL
),
estimated AS (
    SELECT
        study, model, effort, neither, reasoning_only, compaction_only, both_switches, effect,
        count(contrast) AS games,
        whole_mean(contrast) AS difference,
        mean_interval(list(contrast ORDER BY game), -max(bound), max(bound)) AS ends
    FROM per_game
    GROUP BY study, model, effort, neither, reasoning_only, compaction_only, both_switches, effect
)
SELECT * EXCLUDE (ends), ends[1] AS difference_low, ends[2] AS difference_high
FROM estimated
ORDER BY ALL;
