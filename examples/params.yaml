# To try these: `arcbench init DIR`, copy this folder's files there, and run `snakemake --cores all`.
models:
  offline: {api: offline} # a small search algorithm, not a language model

harnesses:
  changes: {preset: official, observation: [numbers, "changes:changes"]}
  objects: {preset: vista, add_tools: ["objects:list_objects"]}
  duo: {agent: "duo:duo", plan_every: 5}

studies:
  examples:
    models: [offline]
    harnesses: [official, changes, objects, duo]
    games: [door, lamp, sled]
