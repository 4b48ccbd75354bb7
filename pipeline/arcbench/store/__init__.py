"""What is kept on disk: journals, logs, the ledger and results/."""
