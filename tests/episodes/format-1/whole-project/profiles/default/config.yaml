# Snakemake reads this by itself. An episode mostly waits for its model, so --cores may be far above the real count.
cores: all
keep-going: true # one failed episode does not stop the rest
rerun-incomplete: true
nolock: true # the store locks each episode, and its locks do not outlive a kill
rerun-triggers: [mtime] # keys and the tables' manifest decide what is out of date
scheduler: greedy
quiet: [reason]
max-jobs-per-timespan: 1000/1s
