"""What plays an episode: the presets' harness, a user's function, or an agent behind MCP."""
