-- What `arcbench sql` offers besides the tables; docs/sql.md describes each. `logged` has every row of every listed log.
-- `step` is the step that an event is or led to, as in the viewer.

CREATE VIEW events AS
SELECT
    model, effort, harness, game, repeat, logged.key,
    CASE WHEN kind IN ('step', 'end') THEN turn ELSE turn + 1 END AS step,
    logged.* EXCLUDE (key, turn, chain)
FROM logged
JOIN episodes USING (key);

CREATE VIEW steps AS
SELECT
    model, effort, harness, game, repeat, key, step, level,
    CASE WHEN action_id = 0 THEN 'RESET' WHEN action_id > 0 THEN 'ACTION' || action_id END AS action,
    x, y, forced, state, levels_completed,
    levels_completed >= level AS cleared_level,
    frame_count,
    CASE WHEN frame_count > 0 THEN lower(regexp_replace(hex(frames[-4096:]), '.(.)', '\1', 'g')) END AS board
FROM events
WHERE kind = 'step';

CREATE MACRO tokens(usage, field) AS
    CASE WHEN usage IS NOT NULL THEN coalesce(list_sum(list_transform(usage, lambda pass: pass[field])), 0) END::BIGINT;

-- An answer follows its request among the events of one `call`. A request may have none, and runs from elsewhere may
-- log answers alone.
CREATE VIEW calls AS
WITH exchanged AS (
    SELECT *, lead({'kind': kind, 'event': event, 'step': step}) OVER (PARTITION BY key, call ORDER BY event) AS next
    FROM (SELECT * FROM events WHERE kind IN ('request', 'reply', 'failure'))
),
requests AS (
    SELECT
        model, effort, harness, game, repeat, key, purpose, messages, pictures, chat, other_model,
        if(next.kind <> 'request', next.step, step) AS step,
        if(next.kind <> 'request', next.event, event) AS event
    FROM exchanged
    WHERE kind = 'request'
),
answers AS (
    SELECT * EXCLUDE (messages, pictures, chat, other_model) FROM events WHERE kind IN ('reply', 'failure')
)
SELECT
    model, effort, harness, game, repeat, key, step, event,
    coalesce(requests.purpose, answers.purpose) AS purpose,
    CASE WHEN kind = 'failure' THEN 'failed' ELSE coalesce(stop, 'unanswered') END AS stop,
    failure, treatment, messages, pictures, context_tokens,
    tokens(usage, 'input_tokens') AS input_tokens,
    tokens(usage, 'cached_tokens') AS cached_tokens,
    tokens(usage, 'cache_write_tokens') AS cache_write_tokens,
    tokens(usage, 'output_tokens') AS output_tokens,
    tokens(usage, 'reasoning_tokens') AS reasoning_tokens,
    milliseconds, served_model, stated_usd, stop_details, text, reasoning, chat, other_model
FROM requests
FULL JOIN answers USING (model, effort, harness, game, repeat, key, step, event);

-- A reply's calls are answered in order, before the next reply of its `call`. Ids cannot pair them: some servers repeat theirs.
CREATE VIEW tool_calls AS
WITH asked AS (
    SELECT
        model, effort, harness, game, repeat, key, step, event,
        generate_subscripts(tool_calls, 1) AS position,
        unnest(tool_calls).name AS name,
        unnest(tool_calls).arguments AS arguments
    FROM events
    WHERE kind = 'reply'
    UNION ALL
    SELECT model, effort, harness, game, repeat, key, step, event, 1, native ->> 0, native ->> 1
    FROM events
    WHERE kind = 'external' AND name = 'call'
),
results AS (
    SELECT key, event, kind, text, is_error, max(event) FILTER (kind <> 'tool') OVER (PARTITION BY key, call ORDER BY event) AS asker
    FROM logged
    WHERE kind IN ('reply', 'tool') OR (kind = 'external' AND name = 'call')
),
answered AS (
    SELECT key, asker AS event, row_number() OVER (PARTITION BY key, asker ORDER BY results.event) AS position, text, is_error
    FROM results
    WHERE kind = 'tool'
)
SELECT asked.*, text AS result, is_error
FROM asked
LEFT JOIN answered USING (key, event, position);

CREATE VIEW files AS
SELECT model, effort, harness, game, repeat, key, step, event, name, text FROM events WHERE kind = 'file';

CREATE VIEW marks AS
SELECT model, effort, harness, game, repeat, key, step, event, name FROM events WHERE kind = 'mark';
