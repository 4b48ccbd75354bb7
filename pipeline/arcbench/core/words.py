"""Wording that the audit, the report and the commands share."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def best_of(runs: int) -> str:
    return f"best of {'two' if runs == 2 else runs}"
