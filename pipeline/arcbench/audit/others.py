"""Audit someone else's files: read, replay, rescore, and compare with every figure that they state."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from arcbench.audit import caveats, formats
from arcbench.audit.baselines import CHANGED, baselines_of
from arcbench.audit.findings import Audit
from arcbench.audit.replay import count_runs
from arcbench.audit.rules import CANDIDATES, TODAY, Rules, Scored, mismatches, score_plays, total
from arcbench.audit.runs import Evidence, Stated, may_be_one
from arcbench.games.catalog import GameInfo
from arcbench.words import count

CANNOT_PROVE = [
    "who or what chose the actions, and what it had seen of the games",
    "that no other play was made and left out",
    "that a scorecard came from ARC's server: it carries no signature",
]


def audit_files(
    paths: Sequence[Path],
    games: Sequence[GameInfo],
    claim: Stated | None = None,
    only: Mapping[str, str] | None = None,
    cores: int | None = None,
) -> tuple[Audit, list[Scored]]:
    """Also gives the distinct plays."""
    audit = Audit(cannot_prove=CANNOT_PROVE)
    sources = [formats.read(path, only or {}) for path in formats.find(paths)]
    audit.findings += [finding for source in sources for finding in source.findings]
    if any(run.offline for source in sources for run in source.runs):
        audit.add("caveat", "offline", "played by the offline player, which is not a language model")
    audit.checks["files"] = ", ".join(count(n, kind) for kind, n in Counter(each.kind for each in sources).items())
    count_runs([run for source in sources for run in source.runs], games, cores, audit)

    files = [(source, [Scored(run, baselines_of(run, games)) for run in source.runs]) for source in sources]
    every = [play for _, plays in files for play in plays]
    score_plays(every)
    holding = [check_stated(source, plays, audit) for source, plays in files]
    rules = next((rules for rules in CANDIDATES if all(rules in each for each in holding)), TODAY)
    stated = sum(bool(play.run.score) + sum(map(bool, play.run.level_scores)) for play in every if play.run.is_counted)
    stated += sum(bool(source.total) for source in sources) + bool(claim)
    audit.checks["scores"] = (
        f"{sum(bool(play.scores) for play in every):,} of {count(len(every), 'play')} scored; "
        f"{count(stated, 'stated figure')} compared" + ("" if stated else " (--claim checks a total)")
    )

    plays = distinct(files)
    for play in plays:
        if not play.scores:
            why = "its baselines are not known" if play.run.is_counted else "only a replay can tell what it cleared"
            audit.add("not checkable", "unscored", f"cannot be scored: {why}", play.run.where)
    if all(play.scores for play in plays):
        rules = check_claim(claim, plays, rules, audit) if claim else rules
        audit.rhae, audit.rules = total(plays, rules), str(rules)
        others = {str(each): total(plays, each) for each in alternatives(plays, rules)}
        audit.other_rules = {name: value for name, value in others.items() if abs(value - audit.rhae) > 1e-9}
    audit.findings += caveats.impossibilities(every)
    audit.findings += caveats.caveats(plays, rules)
    audit.scores = [row(play, rules) for play in plays]
    return audit, plays


def check_stated(source: Evidence, plays: list[Scored], audit: Audit) -> list[Rules]:
    """Gives the rules under which all of one file's figures hold."""
    wrong = {rules: list(mismatches(plays, source.total, source.where, rules)) for rules in CANDIDATES}
    holding = [rules for rules in CANDIDATES if not wrong[rules]]
    if not holding:
        fitting = (rules for rules in CANDIDATES if caveats.is_dated(plays) or not rules.are_former)
        audit.findings += wrong[min(fitting, key=lambda rules: len(wrong[rules]))]
    elif holding[0].are_former and not accept_former(holding[0], plays, "its figures hold", source.where, audit):
        return []
    return holding


def check_claim(claim: Stated, plays: list[Scored], usual: Rules, audit: Audit) -> Rules:
    order = [usual, *sorted(CANDIDATES, key=lambda rules: rules.are_former)]
    rules = next((rules for rules in order if claim.agrees(total(plays, rules))), None)
    if rules is None:
        text = f"the claim is {claim}, but under {usual} it is {total(plays, usual):.7g}; no other rules give it"
        audit.add("contradicted", "claim", text)
        return usual
    if rules != usual and rules.are_former and not accept_former(rules, plays, f"the claim {claim} holds", "", audit):
        return usual
    if abs((value := total(plays, rules)) - claim.value) > 0.05:
        audit.add("caveat", "rounded", f"the claim {claim} is {value:.7g}, rounded")
    return rules


def accept_former(rules: Rules, plays: list[Scored], what: str, where: str, audit: Audit) -> bool:
    """Former rules confirm a figure only if the files show that they date from those rules."""
    dated = caveats.is_dated(plays)
    text = f"{what} only under {rules}"
    if all(play.scores for play in plays):
        text += f"; today's rules give {total(plays, rules._replace(former_cap=False, old_baselines=False)):.7g}"
    if not dated:
        text += f", and nothing in the files shows that they are from before the change of {CHANGED}"
    audit.add("caveat" if dated else "contradicted", "former-cap" if rules.former_cap else "old-baselines", text, where)
    return dated


def alternatives(plays: list[Scored], rules: Rules) -> list[Rules]:
    found = [TODAY, Rules(best=True), Rules(whole_set=True), Rules(within_budget=True)]
    return found + [Rules(former_cap=True, old_baselines=True)] * (caveats.is_dated(plays) and not rules.are_former)


def distinct(files: list[tuple[Evidence, list[Scored]]]) -> list[Scored]:
    """A play that files of two kinds both tell, such as a scorecard and its recording, counts once."""
    every = [(source.kind, play) for source, plays in files for play in plays]
    counted = {play.run.counts for _, play in every if play.run.cleared}
    kept = [play for _, play in every if not play.run.is_counted and play.run.counts not in counted]
    untold: dict[tuple[str, object], list[dict[str, str]]] = {}  # kept plays that files of this kind have not told
    kinds = {kind for kind, _ in every}
    for kind, play in sorted(every, key=lambda each: detail(each[1]), reverse=True):
        if not play.run.is_counted:
            continue
        marks, waiting = play.run.marks(), untold.get((kind, play.run.counts), [])
        if same := next((others for others in waiting if may_be_one(marks, others)), None):
            waiting.remove(same)
            continue
        kept.append(play)
        for other in kinds - {kind}:
            untold.setdefault((other, play.run.counts), []).append(marks)
    return sorted(kept, key=lambda play: play.run.game)


def detail(play: Scored) -> tuple[bool, bool, bool]:
    return bool(play.scores), play.run.replayed, any(move.reply for move in play.run.moves or ())


def row(play: Scored, rules: Rules) -> dict[str, Any]:
    run = play.run
    return {
        "game": run.game,
        "levels_completed": run.cleared,
        "actions": None if run.level_actions is None else sum(run.level_actions),
        "rhae": play.under(rules).game if play.scores else None,
        "replayed": run.replayed,
        "level_actions": run.level_actions,
        "where": run.where,
    }
