"""From params.yaml to the list of episodes and their keys."""
