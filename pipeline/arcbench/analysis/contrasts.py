"""Which harnesses of a study are compared, and how they differ."""

from collections.abc import Iterator, Mapping
from typing import Any

from arcbench.analysis.selection import Selection
from arcbench.config.harnesses import all_settings

NOT_KNOWN = "not known"
PAIRS = "study TEXT, harness TEXT, baseline TEXT, differs TEXT"
SQUARES = "study TEXT, neither TEXT, reasoning_only TEXT, compaction_only TEXT, both_switches TEXT"
CORNERS = [(reasoning, context) for context in ("truncate", "compact") for reasoning in ("discarded", "kept")]
SWITCHES = ("reasoning", "context", "chain")  # a chain only carries what the other two keep

Axes = Mapping[str, Any]
Studies = dict[str, dict[str, Axes | None]]  # the settings of an imported run are not known


def harnesses_by_study(selection: Selection) -> Studies:
    studies: Studies = {}
    for study, (name, spec, *_) in [*selection.planned, *selection.external]:
        harnesses = studies.setdefault(str(study), {})
        if spec.origin == "imported":
            harnesses[name.harness] = None
        elif name.harness not in harnesses:
            harnesses[name.harness] = all_settings(spec.harness)
    return studies


def pairs(studies: Studies) -> Iterator[tuple[str, str, str, str]]:
    for study, harnesses in studies.items():
        (baseline, first), *others = harnesses.items()
        yield from ((study, harness, baseline, differences(first, axes)) for harness, axes in others)


def squares(studies: Studies) -> Iterator[tuple[str, ...]]:
    """Each four harnesses that have every combination of the two switches and are otherwise the same."""
    for study, harnesses in studies.items():
        alike: dict[str, dict[tuple[str, str], str]] = {}
        for harness, axes in harnesses.items():
            if axes:
                rest = repr([value for name, value in axes.items() if name not in SWITCHES])
                alike.setdefault(rest, {}).setdefault((axes["reasoning"], axes["context"]), harness)
        for found in alike.values():
            if found.keys() >= set(CORNERS):
                yield study, *(found[corner] for corner in CORNERS)


def differences(one: Axes | None, other: Axes | None) -> str:
    """Every axis on which two harnesses differ."""
    if one is None or other is None:
        return NOT_KNOWN
    return "; ".join(
        name if name == "instructions" else f"{name}: {spelt(one[name])} -> {spelt(other[name])}"
        for name in sorted(one)
        if one[name] != other[name]
    )


def spelt(value: object) -> str:
    if isinstance(value, list):
        return " ".join(value) or "none"
    return f"{value:g}" if isinstance(value, float) else str(value) if isinstance(value, str) else str(value).lower()
