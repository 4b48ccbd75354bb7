"""Pictures, the frame archive, notes and the `play` tool."""
