-- A difference is a harness's effect only if one model served both sides. `accepted` has the ids that the user vouches for.

CREATE TABLE served AS
SELECT study, model, effort, harness, unnest(served_models) AS id
FROM entries
JOIN totals USING (key)
WHERE origin = 'played';

CREATE MACRO several_models(of_study, of_model, of_effort, harnesses) AS (
    SELECT count(DISTINCT id) > 1
    FROM served ANTI JOIN accepted USING (model, id)
    WHERE (served.study, served.model, served.effort) = (of_study, of_model, of_effort) AND served.harness IN harnesses
);

UPDATE comparisons
SET treatment = 'other model', wins = NULL, ties = NULL, losses = NULL,
    difference = NULL, difference_low = NULL, difference_high = NULL, rhae_ratio = NULL,
    output_token_ratio = NULL, output_token_ratio_low = NULL, output_token_ratio_high = NULL,
    usd_ratio = NULL, usd_ratio_low = NULL, usd_ratio_high = NULL, difference_at_official_budget = NULL,
    difference_at_official_budget_low = NULL, difference_at_official_budget_high = NULL
WHERE several_models(comparisons.study, comparisons.model, comparisons.effort, [comparisons.harness, baseline]);

UPDATE effects
SET difference = NULL, difference_low = NULL, difference_high = NULL
WHERE several_models(effects.study, effects.model, effects.effort, [neither, reasoning_only, compaction_only, both_switches]);
