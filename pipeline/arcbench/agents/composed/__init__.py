"""Harnesses: what the model sees, remembers and may do. Each is a choice on every axis of the settings."""
