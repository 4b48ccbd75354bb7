"""One folder for each kind of benchmark."""
