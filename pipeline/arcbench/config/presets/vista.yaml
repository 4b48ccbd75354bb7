# VISTA (Han, Hu, Qiu, Wu and He, arXiv:2610.02200). Each rung of its ladder adds to the one before; see docs/vista.md.
vista-1: &pictures
  observation: picture
vista-2: &budget
  <<: *pictures
  level_budget: null
  game_budget: 2000
  hours: 48
vista-3: &conversation
  <<: *budget
  acts_by: play
  reasoning: kept
  chain: true
  context: compact
  context_limit: 200000
vista-4: &notes
  <<: *conversation
  context: handoff
  retry_state: true
  tools: [read_guide, write_guide, read_working, write_working]
vista-5: &archive
  <<: *notes
  frames: 1
  tools: [read_guide, write_guide, read_working, write_working, history, inspect]
vista: &complete
  <<: *archive
  tools: [read_guide, write_guide, read_working, write_working, history, inspect, read_pixels]
vista-claude:
  <<: *complete
  context_limit: 900000
  checkpoint: notes
  retry_state: false
  invalid_plays: 15
  recoveries: 5
