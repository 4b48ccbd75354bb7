"""Models and their prices: the only code that knows an API or an SDK."""
