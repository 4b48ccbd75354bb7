-- All that the tables need from a batch of logs, in one pass: per episode, a row for each level and each kind of usage.
INSERT INTO facts BY NAME
WITH logged AS (
    -- `no_logs` lends the columns that logs of format 1 lack.
    FROM read_parquet($paths, filename = true, hive_partitioning = false, union_by_name = true)
    UNION ALL BY NAME FROM no_logs
),
passes AS (
    SELECT
        parse_filename(filename, true) AS key,
        kind, level, levels_completed, action_id, outcome, purpose, treatment, stop, name, served_model, stated_usd,
        other_model, usage IS NOT NULL AS has_usage,
        -- One row per billed pass; the first also stands for the event.
        unnest(CASE WHEN len(usage) > 0 THEN usage ELSE [NULL] END) AS pass,
        unnest(range(greatest(len(usage), 1))) = 0 AS is_event
    FROM logged
),
events AS (
    -- Format 1 can hold a part that is larger than its whole. As in `Usage.whole`, it was counted beside it.
    SELECT
        *,
        pass.cached_tokens + pass.cache_write_tokens AS from_cache,
        pass.input_tokens + if(from_cache > pass.input_tokens, from_cache, 0) AS inputs,
        pass.output_tokens + if(pass.reasoning_tokens > 2 * pass.output_tokens, pass.reasoning_tokens, 0) AS outputs,
        has_usage AND (from_cache > pass.input_tokens OR pass.reasoning_tokens > pass.output_tokens) IS NOT TRUE AS metered
    FROM passes
)
SELECT
    key,
    level,
    other_model,
    pass.tier,
    pass.compaction OR purpose IN ('summary', 'handoff', 'compaction') IS TRUE AS compaction,
    -- Requests between the same price thresholds can be summed and priced as one.
    list_max(list_filter($thresholds::INTEGER[], lambda threshold: threshold < inputs)) AS above,
    count(action_id) AS actions,
    max(levels_completed) AS levels_completed,
    max(outcome) AS outcome,
    count(*) FILTER (kind = 'request') AS calls,
    count(*) FILTER (is_event AND metered) AS metered_calls,
    count(*) FILTER (kind = 'mark' AND name <> 'truncation') AS compactions,
    count(*) FILTER (is_event AND purpose <> 'probe' AND treatment = 'kept') AS kept,
    count(*) FILTER (is_event AND purpose <> 'probe' AND treatment = 'discarded') AS discarded,
    count(*) FILTER (is_event AND purpose <> 'probe' AND treatment = 'unverified') AS unverified,
    sum(inputs) AS input_tokens,
    sum(pass.cached_tokens) AS cached_tokens,
    sum(pass.cache_write_tokens) AS cache_write_tokens,
    sum(pass.cache_write_long_tokens) AS cache_write_long_tokens,
    sum(outputs) AS output_tokens,
    sum(least(pass.reasoning_tokens, outputs)) AS reasoning_tokens,
    list(DISTINCT served_model) FILTER (served_model <> '' AND other_model IS NULL) AS served_models,
    sum(stated_usd) FILTER (is_event) AS stated_usd,
    count(*) FILTER (is_event AND pass IS NOT NULL AND stated_usd IS NULL) AS unstated_calls
FROM events
GROUP BY ALL;
