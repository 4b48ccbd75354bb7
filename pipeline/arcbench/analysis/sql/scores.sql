-- Repeats are averaged within a game, then games are averaged. One missing episode leaves the cell's score blank.

CREATE TABLE entries AS
SELECT
    listed.study, listed.model, listed.effort, listed.harness, listed.game, listed.repeat, listed.offline, listed.origin,
    episodes.* EXCLUDE (model, effort, harness, game, repeat, offline, origin),
    listed.fallback,
    second.key AS fallback_key,
    second.unmetered_calls AS fallback_unmetered_calls,
    -- The only maximum in arcbench, and always named as one. It is charged for the run that it discards.
    CASE
        WHEN listed.fallback IS NULL THEN NULL
        WHEN episodes.rhae >= listed.fallback_below THEN episodes.rhae
        WHEN second.rhae IS NOT NULL THEN greatest(episodes.rhae, second.rhae)
    END AS best_of_two_rhae,
    CASE
        WHEN listed.fallback IS NULL THEN NULL
        WHEN episodes.rhae >= listed.fallback_below THEN episodes.usd
        ELSE episodes.usd + second.usd
    END AS best_of_two_usd,
    CASE
        WHEN listed.fallback IS NULL THEN NULL
        WHEN episodes.rhae >= listed.fallback_below THEN episodes.output_tokens
        ELSE episodes.output_tokens + second.output_tokens
    END AS best_of_two_output_tokens
FROM listed
LEFT JOIN episodes USING (model, effort, harness, game, repeat, key)
LEFT JOIN episodes AS second
    ON episodes.rhae < listed.fallback_below
    AND second.origin = 'played'
    AND (second.model || '/' || second.effort, second.harness, second.game, second.repeat)
        = (listed.fallback, listed.harness, listed.game, listed.repeat)
WHERE listed.study IS NOT NULL
ORDER BY ALL;

CREATE TABLE members AS
SELECT study, model, effort, harness, game, repeat, key, fallback_key FROM entries ORDER BY ALL;

CREATE TABLE games AS
SELECT
    study, model, effort, harness, game,
    count(key) AS episodes,
    whole_mean(rhae) AS rhae,
    whole_mean(actions) AS actions,
    whole_mean(output_tokens) AS output_tokens,
    whole_mean(usd) AS usd,
    whole_mean(best_of_two_rhae) AS best_of_two_rhae,
    whole_mean(rhae_at_official_budget) AS rhae_at_official_budget
FROM entries
GROUP BY ALL
ORDER BY ALL;

CREATE TABLE scores AS
WITH means AS (
    SELECT
        study, model, effort, harness,
        whole_mean(rhae) AS rhae,
        mean_interval(list(games.rhae ORDER BY game), 0, 100) AS ends,
        whole_mean(rhae_at_official_budget) AS rhae_at_official_budget,
        count(*) AS games,
        count(rhae) AS games_played,
        whole_mean(best_of_two_rhae) AS best_of_two_rhae
    FROM games
    GROUP BY study, model, effort, harness
),
counts AS (
    SELECT
        study, model, effort, harness,
        count(key) AS episodes,
        count(*) AS episodes_planned,
        count(*) FILTER (outcome = 'win') AS wins,
        sum(levels_completed)::BIGINT AS levels_completed,
        sum(actions)::BIGINT AS actions,
        CASE
            WHEN bool_or(treatment = 'unverified') OR NOT bool_or(treatment IN ('kept', 'discarded')) IS TRUE THEN 'unverified'
            ELSE 'verified'
        END AS treatment,
        min(origin) AS origin,
        bool_or(offline) AS offline,
        max(fallback) AS best_of_two_with,
        CASE WHEN max(fallback) IS NOT NULL THEN count(fallback_key) END AS best_of_two_reruns,
        in_a_cell(flatten(list(served_models))) AS served_model
    FROM entries
    LEFT JOIN (SELECT key, served_models FROM totals) USING (key)
    GROUP BY ALL
)
SELECT
    study, model, effort, harness, rhae, ends[1] AS rhae_low, ends[2] AS rhae_high, rhae_at_official_budget,
    games, games_played, counts.* EXCLUDE (study, model, effort, harness, served_model), best_of_two_rhae, served_model
FROM means
JOIN counts USING (study, model, effort, harness)
ORDER BY ALL;

-- Sums over the finished episodes. `tokens_*` and `usd_*` split the whole into six parts that do not overlap.
CREATE TABLE costs AS
SELECT
    study, model, effort, harness,
    count(*) AS episodes,
    sum(calls)::BIGINT AS calls,
    sum(unmetered_calls)::BIGINT AS unmetered_calls,
    whole_sum(entries.input_tokens)::BIGINT AS input_tokens,
    whole_sum(entries.cached_tokens)::BIGINT AS cached_tokens,
    whole_sum(entries.cache_write_tokens)::BIGINT AS cache_write_tokens,
    whole_sum(entries.output_tokens)::BIGINT AS output_tokens,
    whole_sum(entries.reasoning_tokens)::BIGINT AS reasoning_tokens,
    whole_sum(entries.usd) AS usd,
    sum(unmetered_calls) > 0 AS usd_is_lower_bound,
    bool_or(offline) AS usd_is_notional,
    whole_mean(entries.output_tokens) AS output_tokens_per_episode,
    whole_mean(entries.usd) AS usd_per_episode,
    whole_sum(COLUMNS('^tokens_'))::BIGINT,
    whole_sum(COLUMNS('^usd_(compaction|uncached|cached|cache_write|reasoning|visible)$')),
    whole_sum(best_of_two_output_tokens)::BIGINT AS best_of_two_output_tokens,
    whole_sum(best_of_two_usd) AS best_of_two_usd,
    CASE WHEN max(fallback) IS NOT NULL THEN sum(unmetered_calls + coalesce(fallback_unmetered_calls, 0)) > 0 END
        AS best_of_two_is_lower_bound
FROM entries
LEFT JOIN spending USING (model, key)
WHERE key IS NOT NULL
GROUP BY study, model, effort, harness
ORDER BY study, model, effort, harness;
