"""What an audit found, and the verdict that follows from it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from arcbench.core.errors import ArcbenchError

Level = Literal["unreadable", "contradicted", "not checkable", "caveat"]
EXIT_CODES = {"unreadable": 2, "contradicted": 1, "not checkable": 3, "confirmed": 0}  # the gravest first


class Finding(NamedTuple):
    level: Level
    code: str
    text: str
    where: str = ""
    step: int | None = None

    def __str__(self) -> str:
        place = self.where + ("" if self.step is None else f", step {self.step}")
        return f"{place}: {self.text}" if place else self.text


class Unreadable(ArcbenchError):
    exit_code = EXIT_CODES["unreadable"]


class NoResults(Unreadable):
    """The file is sound, but is about something else. In a folder it is skipped; a damaged one never is."""

    def __init__(self, problem: str, advice: str = "") -> None:
        super().__init__(f"{problem} {advice}".strip())
        self.problem, self.advice = problem, advice


class DoubtfulResults(NoResults):
    """It has a game and a `score`, and cannot be read as RHAE. That matters only beside other tables of scores."""


class NotChosen(NoResults):
    """--where leaves nothing of the file."""


@dataclass
class Audit:
    rhae: float | None = None
    rules: str = ""  # those under which `rhae` was computed
    other_rules: dict[str, float] = field(default_factory=dict)
    by_setup: dict[str, float | None] = field(default_factory=dict)  # where files name several models or harnesses
    scores: list[dict[str, Any]] = field(default_factory=list)  # by play for files, by cell for a project
    checks: dict[str, str] = field(default_factory=dict)  # how deep each went, and why
    findings: list[Finding] = field(default_factory=list)
    cannot_prove: list[str] = field(default_factory=list)

    def add(self, level: Level, code: str, text: str, where: str = "", step: int | None = None) -> None:
        self.findings.append(Finding(level, code, text, where, step))

    @property
    def verdict(self) -> str:
        levels = {finding.level for finding in self.findings}
        return next((level for level in EXIT_CODES if level in levels), "confirmed")

    def gravest_first(self) -> list[Finding]:
        order = [*EXIT_CODES, "caveat"]
        return sorted(dict.fromkeys(self.findings), key=lambda finding: order.index(finding.level))

    def as_json(self) -> dict[str, Any]:
        return {"verdict": self.verdict} | vars(self) | {"findings": [each._asdict() for each in self.gravest_first()]}


def some(names: Iterable[object], most: int = 6) -> str:
    listed = [str(name) for name in dict.fromkeys(names)]
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")
