# Schema (Zeng et al., arXiv:2609.39140) and its ablations; see docs/schema.md.
schema: &schema
  observation: hex
  frames: 1
  reasoning: kept
  chain: true
  context: compact
  acts_by: commit
  level_budget: null
  game_budget: 2000
  hours: 48
  idle_turns: 1000
  tools: [backtest, run_bfs, model_predict, read_history, inspect_grid, read_file, write_file, edit_file, run_python]
schema-no-backtest:
  <<: *schema
  tools: [run_bfs, model_predict, read_history, inspect_grid, read_file, write_file, edit_file, run_python]
schema-no-planner:
  <<: *schema
  tools: [backtest, model_predict, read_history, inspect_grid, read_file, write_file, edit_file, run_python]
schema-prose:
  <<: *schema
  world_model: prose
  tools: [read_history, inspect_grid, read_file, write_file, edit_file, run_python]
schema-no-abort:
  <<: *schema
  abort: false

# VISTA's pictures, archive and notes with checked plans. It is no published harness, and has no published score.
hybrid:
  <<: *schema
  observation: picture
  context: handoff
  context_limit: 200000
  expected_cells: true
  unknown_cells: true
  tools: [backtest, run_bfs, model_predict, read_history, inspect_grid, read_file, write_file, edit_file, run_python,
          history, inspect, read_pixels, read_guide, write_guide, read_working, write_working]
