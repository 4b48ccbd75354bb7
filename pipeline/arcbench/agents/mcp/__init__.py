"""Episodes that another program plays, over MCP."""
