"""What an import keeps of its audit: for each play, its file and the caveats that concern it."""

import os
from collections.abc import Sequence
from pathlib import Path

from arcbench.exchange.findings import Finding
from arcbench.exchange.runs import Run
from arcbench.store.listings import Caveat, Origin

# The tables work these out themselves, over all that has been imported and not only these files.
SAID_BY_THE_TABLES = {"partial-set", "game-set", "offline", "several-setups"}
MOST_OF_A_KIND = 5


def origins_of(runs: Sequence[Run], findings: Sequence[Finding], paths: Sequence[Path], root: Path) -> list[Origin]:
    """A caveat about no play that was kept, such as a scorecard that its recording stands for, concerns them all."""
    by_place: dict[str, list[Caveat]] = {place: [] for run in runs for place in (run.where, str(run.source))}
    general: dict[str, list[str]] = {}
    for finding in dict.fromkeys(findings):
        if finding.where in by_place:
            by_place[finding.where].append(Caveat(finding.code, shortened(finding.text, paths, root)))
        elif finding.code not in SAID_BY_THE_TABLES:
            # Plays that are all here become repeats, so the tables show their mean and not a best.
            code = "several-plays" if finding.code == "best-of" else finding.code
            general.setdefault(code, []).append(shortened(str(finding), paths, root))
    shared = [Caveat(code, text) for code, texts in general.items() for text in the_first(texts)]
    return [
        Origin(
            source=shortened(str(run.source), paths, root),
            played_by=run.model,
            best_of=run.best_of,
            caveats=tuple(dict.fromkeys([*by_place[run.where], *by_place[str(run.source)], *shared])),
        )
        for run in runs
    ]


def the_first(texts: list[str]) -> list[str]:
    rest = len(texts) - MOST_OF_A_KIND
    return texts[:MOST_OF_A_KIND] + [f"{rest:,} more of this kind, which an audit of the files lists"] * (rest > 0)


def shortened(text: str, paths: Sequence[Path], root: Path) -> str:
    """Reports are published, so a path starts at the project or at what was imported, and not at someone's home."""
    for path in paths:
        if path.is_absolute():
            start = root if path.is_relative_to(root) else path.parent
            text = text.replace(f"{start}{os.sep}", "")
    return text


def merged(known: Origin | None, again: Origin) -> Origin:
    """Importing a play again can add caveats, and never takes one away."""
    if known is None:
        return again
    codes = {caveat.code for caveat in known.caveats}
    caveats = known.caveats + tuple(caveat for caveat in again.caveats if caveat.code not in codes)
    return Origin(known.source, known.played_by or again.played_by, max(known.best_of, again.best_of), caveats)
