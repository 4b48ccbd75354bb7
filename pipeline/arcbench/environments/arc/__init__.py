"""ARC-AGI-3: finding its games, stepping and drawing them, and its metric."""
