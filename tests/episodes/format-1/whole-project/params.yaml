models:
  m: {api: openai-responses, model: gpt-5.6-sol, base_url: "http://127.0.0.1:1/v1", identity: lab, retry_wait: 0}
harnesses:
  plain: {preset: official, game_budget: 6}
  kept: {preset: preserved, game_budget: 6}
studies:
  s: {models: [m], efforts: [low], harnesses: [plain, kept], games: [door, sled]}
limits: {usd_per_episode: 10, usd_total: 100}
prices: {as_of: "2027-01-02"}
