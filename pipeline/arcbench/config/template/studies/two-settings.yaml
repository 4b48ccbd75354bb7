# OpenAI's study of 2026-07-29: GPT-5.6 Sol under ARC's harness, and with reasoning kept and the context compacted.
# It reported 13.3 against 38.3 at effort max. This is 250 episodes, and one cell can pass $10,000.
# Run `arcbench games download`, then `arcbench plan`, and set the limits to what you mean to spend.

games:
  dir: environment_files

models:
  sol:
    api: openai-responses
    model: gpt-5.6-sol
    concurrency: 16
    # service_tier: flex # half the price, and slower

harnesses: # the study predates ARC's JSON action parser
  official-july: {preset: official, parser: july}
  preserved-july: {preset: preserved, parser: july}

studies:
  two-settings:
    models: [sol]
    efforts: [low, medium, high, xhigh, max]
    harnesses: [official-july, preserved-july]
    games: all

limits: {usd_per_episode: 2500, usd_total: 5000} # reaching one pauses; raising it resumes
prices: {as_of: "2027-01-02"}
