"""What every other package shares: events, conversations, specs and keys, and the protocols."""
