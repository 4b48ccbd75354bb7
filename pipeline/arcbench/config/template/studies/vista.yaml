# VISTA (Han, Hu, Qiu, Wu and He, arXiv:2610.02200): its main runs and its ablations. The paper reports 99.00 for
# GPT-5.6 Sol and 100.00 for Opus 5. A cell that several studies share is played once. With Sol, a game took about
# 30 million tokens, and up to 105 million in the ablations. Run `arcbench games download`, then `arcbench plan`;
# delete the studies that you do not want, and set the limits to what you mean to spend.

games:
  dir: environment_files

models:
  sol:
    api: openai-responses
    model: gpt-5.6-sol
    concurrency: 16
  opus:
    api: anthropic-messages
    model: claude-opus-5
    concurrency: 8
  glm:
    api: openai-chat
    model: GLM-5.3-Flash
    base_url: https://api.z.ai/api/paas/v4
    api_key_env: ZAI_API_KEY
    concurrency: 4

harnesses:
  vista-text: {preset: vista, observation: numbers}
  vista-3d: {preset: vista, observation: scene} # arcbench's own scene, so not comparable with the paper's 84.12
  vista-100k: {preset: vista, context_limit: 100000}
  vista-500k: {preset: vista, context_limit: 500000}
  vista-780k: {preset: vista, context_limit: 780000}
  vista-2x: {preset: vista, scale: 2}
  vista-4x: {preset: vista, scale: 4}
  vista-16x: {preset: vista, scale: 16}
  vista-3000: {preset: vista, game_budget: 3000}
  vista-3000-no-inspection:
    preset: vista
    game_budget: 3000
    tools: [history, read_guide, write_guide, read_working, write_working]

studies: # the first harness of each is its baseline
  main-sol: {models: [sol], efforts: [max], harnesses: [official, vista], games: all}
  main-opus: {models: [opus], efforts: [xhigh], harnesses: [official, vista-claude], games: all}
  ladder:
    models: [sol]
    efforts: [max]
    harnesses: [official, vista-1, vista-2, vista-3, vista-4, vista-5, vista]
    games: all
  observation: {models: [sol], efforts: [max], harnesses: [vista, vista-text, vista-3d], games: all}
  context: {models: [sol], efforts: [max], harnesses: [vista, vista-100k, vista-500k, vista-780k], games: all}
  scale: {models: [sol], efforts: [max], harnesses: [vista, vista-2x, vista-4x, vista-16x], games: all}
  open-weights: {models: [glm], harnesses: [official, vista-3000-no-inspection, vista-3000], games: all}

limits: {usd_per_episode: 2500, usd_total: 5000} # reaching one pauses; raising it resumes
prices: {as_of: "2027-01-02"}
