-- Each episode scored alone. `listed` has every episode that a study names; `key` is NULL where it has no log.

-- A server's own words, which a spreadsheet must not take for a formula.
CREATE MACRO in_a_cell(names) AS nullif(
    regexp_replace(regexp_replace(array_to_string(list_sort(list_distinct(names)), ' '), '\p{C}', ' ', 'g'), '^(\s*[-=+@\x{ff0d}\x{ff1d}\x{ff0b}\x{ff20}])', '''\1'),
    ''
);

CREATE TABLE played AS
SELECT DISTINCT model, effort, harness, game, repeat, key, baselines, origin, offline
FROM listed
WHERE key IS NOT NULL;

CREATE TABLE totals AS
SELECT
    key,
    max(outcome) AS outcome,
    max(levels_completed) AS levels_completed,
    sum(actions)::BIGINT AS actions,
    sum(calls)::BIGINT AS calls,
    sum(calls - metered_calls)::BIGINT AS unmetered_calls,
    sum(compactions)::BIGINT AS compactions,
    list_sort(list_distinct(flatten(list(served_models)))) AS served_models,
    CASE WHEN sum(unstated_calls) = 0 THEN sum(stated_usd ORDER BY stated_usd) END AS stated_usd,
    CASE
        WHEN sum(unverified) > 0 THEN 'unverified'
        WHEN sum(kept) > 0 THEN 'kept'
        WHEN sum(discarded) > 0 THEN 'discarded'
        ELSE 'none'
    END AS treatment
FROM facts
GROUP BY key;

CREATE TABLE levels AS
WITH numbered AS (
    SELECT *, unnest(baselines) AS baseline, generate_subscripts(baselines, 1) AS level FROM played
),
spent AS (
    SELECT key, level, sum(actions)::BIGINT AS actions FROM facts GROUP BY ALL
)
SELECT
    model, effort, harness, game, repeat, key, level, baseline,
    coalesce(spent.actions, 0) AS actions,
    level <= levels_completed AS completed,
    level_score(baseline, spent.actions, level <= levels_completed) AS score
FROM numbered
JOIN totals USING (key)
LEFT JOIN spent USING (key, level)
ORDER BY ALL;

-- `priced` has a row per (model, key, tier, price band, compaction), with NULL dollars where a rate is unknown.
CREATE TABLE spending AS
SELECT
    model,
    key,
    sum(COLUMNS('_tokens$'))::BIGINT,
    whole_sum(uncached + cached + cache_write + reasoning + visible) AS usd,
    sum(CASE WHEN compaction THEN input_tokens + output_tokens ELSE 0 END)::BIGINT AS tokens_compaction,
    sum(CASE WHEN compaction THEN 0 ELSE input_tokens - cached_tokens - cache_write_tokens END)::BIGINT AS tokens_uncached,
    sum(CASE WHEN compaction THEN 0 ELSE cached_tokens END)::BIGINT AS tokens_cached,
    sum(CASE WHEN compaction THEN 0 ELSE cache_write_tokens END)::BIGINT AS tokens_cache_write,
    sum(CASE WHEN compaction THEN 0 ELSE reasoning_tokens END)::BIGINT AS tokens_reasoning,
    sum(CASE WHEN compaction THEN 0 ELSE output_tokens - reasoning_tokens END)::BIGINT AS tokens_visible,
    whole_sum(compaction::INTEGER * (uncached + cached + cache_write + reasoning + visible)) AS usd_compaction,
    whole_sum((NOT compaction)::INTEGER * uncached) AS usd_uncached,
    whole_sum((NOT compaction)::INTEGER * cached) AS usd_cached,
    whole_sum((NOT compaction)::INTEGER * cache_write) AS usd_cache_write,
    whole_sum((NOT compaction)::INTEGER * reasoning) AS usd_reasoning,
    whole_sum((NOT compaction)::INTEGER * visible) AS usd_visible
FROM priced
GROUP BY model, key;

-- An episode that reported no usage at all has blank tokens and dollars, never 0.
CREATE TABLE episodes AS
WITH by_play AS (SELECT *, struct_pack(model, effort, harness, game, repeat, key) AS play FROM levels),
scored AS (SELECT play.*, rhae, rhae_at_official_budget FROM play_scores(by_play))
SELECT
    model, effort, harness, game, repeat, key, outcome, levels_completed, actions, rhae, calls, unmetered_calls,
    input_tokens, cached_tokens, cache_write_tokens, output_tokens, reasoning_tokens, usd,
    compactions, treatment, origin, offline, rhae_at_official_budget, in_a_cell(served_models) AS served_model, stated_usd
FROM played
JOIN scored USING (model, effort, harness, game, repeat, key)
JOIN totals USING (key)
LEFT JOIN spending USING (model, key)
ORDER BY ALL;
