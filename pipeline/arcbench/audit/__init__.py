"""Checks of a project's own logs, tables and report."""
