# Schema (Zeng et al., arXiv:2609.39140): the paper's runs, its ablations, and the fallback pairs of its July blog post.
# The paper reports 86.1 for Opus 4.8, 99.2 for Fable 5, and 91.8 and 96.7 for GPT-5.6 Sol at xhigh and max; the post,
# 98.98 and 95.35 as a best of two. A cell that several studies share is played once. Run `arcbench games download`,
# then `arcbench plan`; delete the studies that you do not want, and set the limits to what you mean to spend.

games:
  dir: environment_files

models:
  opus:
    api: anthropic-messages
    model: claude-opus-4-8
    concurrency: 8
  fable:
    api: anthropic-messages
    model: claude-fable-5
    concurrency: 8
  sol:
    api: openai-responses
    model: gpt-5.6-sol
    concurrency: 8

harnesses:
  schema-july: {preset: schema, game_budget: 3000} # the July runs' cap, by third-party accounts

studies: # the first harness of each is its baseline
  paper-claude: {models: [opus, fable], efforts: [max], harnesses: [official, schema], games: all}
  paper-sol: {models: [sol], efforts: [xhigh, max], harnesses: [official, schema], games: all}
  ablations: # on the ten games with the most human actions: 72.9, 62.3, 59.2, 58.8 and 52.4 in the paper
    models: [opus]
    efforts: [max]
    harnesses: [schema, schema-no-backtest, schema-no-planner, schema-prose, schema-no-abort]
    games: [ar25, cn04, dc22, g50t, lf52, ls20, m0r0, re86, sk48, wa30]
  july-claude:
    models: [opus]
    efforts: [max]
    harnesses: [schema-july]
    games: all
    fallback: {model: fable, effort: max, below: 80}
  july-sol:
    models: [sol]
    efforts: [xhigh]
    harnesses: [schema-july]
    games: all
    fallback: {model: sol, effort: max, below: 80}

limits: {usd_per_episode: 1500, usd_total: 5000} # reaching one pauses; raising it resumes
prices: {as_of: "2027-01-02"}
