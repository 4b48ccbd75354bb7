"""One file for each value of `api:`, named after it. Each defines `Api`."""
