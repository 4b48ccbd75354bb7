"""Which plays count, and whose they are: each once, none that never began, and no two models' together."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from arcbench.exchange.findings import Audit
from arcbench.exchange.rules import CANDIDATES, Scored
from arcbench.exchange.runs import Evidence, may_be_one

NOT_NAMED = "(not named)"
Told = tuple[str, Scored]  # the kind of file, and the play that it tells


def distinct(files: list[tuple[Evidence, list[Scored]]], audit: Audit) -> list[Scored]:
    """A play that files of two kinds both tell, such as a scorecard and its recording, counts once."""
    every = list(begun(files, audit))
    counted = {play.run.counts for _, play in every if play.run.cleared}
    kept = [
        play for _, play in every if not (play.run.is_counted or play.run.is_bare_score or play.run.counts in counted)
    ]
    kept += told_once([(kind, play) for kind, play in every if play.run.is_counted])
    kept += not_restated([(kind, play) for kind, play in every if play.run.is_bare_score], kept, audit)
    return sorted(kept, key=lambda play: play.run.game)


def begun(files: list[tuple[Evidence, list[Scored]]], audit: Audit) -> Iterator[Told]:
    """A start that was given up is no play. But a scorecard or table that lists an unplayed game means it as a 0."""
    played = {(run.game, *run.setup.values()) for source, _ in files for run in source.runs if not run.is_idle}
    for source, plays in files:
        is_all_idle = all(run.is_idle for run in source.runs)
        for play in plays:
            run = play.run
            was_started_again = is_all_idle and (run.game, *run.setup.values()) in played
            if not run.finished and (run.moves == [] or was_started_again):
                audit.add("caveat", "not-begun", "has no action, so it is not counted as a play", run.where)
            else:
                yield source.kind, play


def told_once(every: list[Told]) -> Iterator[Scored]:
    untold: dict[tuple[str, object], list[dict[str, str]]] = {}  # kept plays that files of this kind have not told
    kinds = {kind for kind, _ in every}
    for kind, play in sorted(every, key=lambda each: detail(each[1]), reverse=True):
        marks, waiting = play.run.marks(), untold.get((kind, play.run.counts), [])
        if same := next((others for others in waiting if may_be_one(marks, others)), None):
            waiting.remove(same)
            continue
        yield play
        for other in kinds - {kind}:
            untold.setdefault((other, play.run.counts), []).append(marks)


def detail(play: Scored) -> tuple[bool, bool, bool]:
    return bool(play.scores), play.run.replayed, any(move.reply for move in play.run.moves or ())


def not_restated(bare: list[Told], fuller: list[Scored], audit: Audit) -> list[Scored]:
    """A score alone, beside fuller files of the same game and model, sums those up and is not one more play."""
    by_game: dict[str, list[Told]] = {}
    for play in fuller:
        by_game.setdefault(play.run.game, []).append(("", play))
    kept = []
    for kind, play in bare:
        others = [
            other
            for other_kind, other in by_game.get(play.run.game, [])
            if other_kind != kind and other.scores and may_be_one(play.run.setup, other.run.setup)
        ]
        if restates(play, others):
            continue
        if any(not other.run.is_bare_score for other in others):
            text = f"gives the score {play.run.score}, which no play of that game here has; it is left out"
            audit.add("caveat", "unmatched", text, play.run.where)
            continue
        kept.append(play)
        by_game.setdefault(play.run.game, []).append((kind, play))
    return kept


def restates(play: Scored, others: Sequence[Scored]) -> bool:
    """As the score of one of them, or as their mean."""
    assert play.run.score is not None
    under_each = ([other.under(rules).game for other in others] for rules in CANDIDATES if others)
    return any(play.run.score.agrees(value) for scores in under_each for value in (*scores, fmean(scores)))


def by_setup(plays: Sequence[Scored]) -> dict[str, list[Scored]]:
    """Grouped by whatever tells their models and harnesses apart, written as for --where; under "" if nothing does."""
    names = dict.fromkeys(name for play in plays for name in play.run.setup)
    telling = [name for name in names if len({play.run.setup.get(name, "").lower() for play in plays} - {""}) > 1]
    groups: dict[str, list[Scored]] = {}
    for play in plays:
        label = ", ".join(f"{name}={play.run.setup.get(name) or NOT_NAMED}" for name in telling)
        groups.setdefault(label, []).append(play)
    return groups
