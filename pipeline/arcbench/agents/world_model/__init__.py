"""The world model, its backtest and search, and checked plans."""
