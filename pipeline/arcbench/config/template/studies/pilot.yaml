# A first real comparison for a few dollars: a small model, three games, 40 actions each.
# It tries your key, the caching and the proof of treatment. It is too short to say much about scores.
# Set ARC_API_KEY and OPENAI_API_KEY, and run `arcbench games download`, `arcbench plan`, `arcbench check`
# and `snakemake --cores 6`.

games:
  dir: environment_files

models:
  luna:
    api: openai-responses
    model: gpt-5.6-luna

harnesses:
  official-40: {preset: official, game_budget: 40}
  preserved-40: {preset: preserved, game_budget: 40}

studies:
  pilot:
    models: [luna]
    efforts: [low]
    harnesses: [official-40, preserved-40]
    games: [lp85, ls20, vc33]

limits: {usd_per_episode: 3, usd_total: 10}
prices: {as_of: "2027-01-02"}
