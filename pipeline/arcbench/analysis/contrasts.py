"""Which harnesses of a study are compared, and how they differ."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from arcbench.analysis.selection import Selection
from arcbench.config.harnesses import all_settings
from arcbench.core.conversation import digest_of
from arcbench.core.escapes import printable
from arcbench.core.spec import EpisodeSpec

PAIRS = "study TEXT, harness TEXT, baseline TEXT, differs TEXT, changes TEXT"
SQUARES = "study TEXT, neither TEXT, reasoning_only TEXT, compaction_only TEXT, both_switches TEXT"
CORNERS = [(reasoning, context) for context in ("truncate", "compact") for reasoning in ("discarded", "kept")]
SWITCHES = ("reasoning", "context", "chain")  # a chain only carries what the other two keep
BUDGETS = {"level_budget", "game_budget"}
LONGEST_VALUE = 1_000  # characters; the manifest has longer ones in full
BARE_WORD = re.compile(r"(?!(true|false|none|unset)$)[A-Za-z_][\w.:/-]*")

Settings = Mapping[str, Any]
Change = dict[str, Any]  # a setting's value for "baseline" and for "harness"; a side that lacks the setting is absent
Studies = dict[str, dict[str, EpisodeSpec]]  # an episode of each harness, from the baseline on


def harnesses_by_study(selection: Selection) -> Studies:
    studies: Studies = {}
    for study, (name, spec, *_) in [*selection.planned, *selection.external]:
        harnesses = studies.setdefault(str(study), {})
        if name.harness not in harnesses or spec.origin == "imported":
            harnesses[name.harness] = spec
    return studies


def known_settings(spec: EpisodeSpec) -> Settings:
    if spec.origin == "played":
        return all_settings(spec.harness)
    from arcbench.agents.mcp.agent import CONTEXT_SETTINGS

    # An outside agent keeps its own context, whatever the harness says.
    return all_settings(spec.harness) | dict.fromkeys([*CONTEXT_SETTINGS, *SWITCHES], "unknown")


def pairs(studies: Studies) -> Iterator[tuple[str, str, str, str, str | None]]:
    for study, harnesses in studies.items():
        (baseline, first), *others = harnesses.items()
        for harness, spec in others:
            if "imported" in (first.origin, spec.origin):
                yield study, harness, baseline, "not known", None
            else:
                changes = differences(known_settings(first), known_settings(spec))
                yield study, harness, baseline, as_prose(changes), as_json(changes)


def squares(studies: Studies) -> Iterator[tuple[str, ...]]:
    """Each four harnesses that have every combination of the two switches and are otherwise the same."""
    for study, harnesses in studies.items():
        played = {harness: all_settings(spec.harness) for harness, spec in harnesses.items() if spec.origin == "played"}
        alike: dict[str, dict[tuple[str, str], str]] = {}
        for harness, settings in played.items():
            if (corner := (settings.get("reasoning"), settings.get("context"))) in CORNERS:
                rest = {name: value for name, value in settings.items() if name not in SWITCHES}
                alike.setdefault(as_json(rest), {}).setdefault(corner, harness)
        for found in alike.values():
            if len(found) == len(CORNERS):
                yield study, *(found[corner] for corner in CORNERS)


def differences(baseline: Settings, harness: Settings) -> dict[str, Change]:
    """Every setting on which two harnesses differ, by name."""
    sides, changes = {"baseline": baseline, "harness": harness}, {}
    for name in sorted({*baseline, *harness}):
        values = {side: settings[name] for side, settings in sides.items() if name in settings}
        # To Python, true equals 1.
        if len(values) == 1 or baseline[name] != harness[name] or spelt(baseline[name]) != spelt(harness[name]):
            changes[name] = {side: abridged(value) for side, value in values.items()}
    return changes


def abridged(value: object) -> object:
    return value if len(as_json(value)) <= LONGEST_VALUE else f"a long value, hash {digest_of(value)}"


def as_prose(changes: Mapping[str, Change], arrow: str = "->") -> str:
    """For people. Nothing reads it back."""
    return "; ".join(
        name if name == "instructions" else f"{name}: {f' {arrow} '.join(both_sides(change))}"
        for name, change in changes.items()
    )


def both_sides(change: Change) -> tuple[str, str]:
    before, after = (spelt(change[side]) if side in change else "unset" for side in ("baseline", "harness"))
    return (before, after) if before != after else (as_json(change["baseline"]), as_json(change["harness"]))


def spelt(value: object) -> str:
    """Words and lists of words as they are, and as JSON whatever could be taken for something else."""
    words: list[Any] = value if isinstance(value, list) else [] if value is None else [value]
    if all(isinstance(word, str) and BARE_WORD.fullmatch(word) for word in words):
        return " ".join(map(str, words)) or "none"
    return f"{value:g}" if isinstance(value, float) else as_json(value)


def as_json(value: object) -> str:
    return printable(json.dumps(value, ensure_ascii=False, sort_keys=True))
