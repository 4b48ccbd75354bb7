# What to run; docs/params.md describes every key. As it stands this needs no key and no network:
# the offline player, a small search algorithm and not a language model, plays the built-in games.

models:
  offline:
    api: offline

studies: # each is a cross product, and a section of the report
  memory:
    models: [offline]
    efforts: [minimal, high]
    harnesses: [official, preserved, reasoning-only, compaction-only] # the first is the baseline
    games: all
  harnesses:
    models: [offline]
    efforts: [high]
    harnesses: [official, vista, schema, hybrid, preserved] # schema and hybrid need Linux: see docs/schema.md#the-sandbox
    games: all
