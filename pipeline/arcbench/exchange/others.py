"""Audit someone else's files: read, replay, rescore, and compare with every figure that they state."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from arcbench.core.words import count
from arcbench.environments.arc.catalog import GameInfo
from arcbench.exchange import caveats
from arcbench.exchange.baselines import CHANGED, baselines_of
from arcbench.exchange.findings import Audit, some
from arcbench.exchange.formats.choices import Choices
from arcbench.exchange.plays import by_setup, distinct
from arcbench.exchange.replay import count_runs
from arcbench.exchange.rules import CANDIDATES, TODAY, Rules, Scored, mismatches, score_plays, total
from arcbench.exchange.runs import Evidence, Stated
from arcbench.exchange.sources import read_all

CANNOT_PROVE = [
    "who or what chose the actions, and what it had seen of the games",
    "that no other play was made and left out",
    "that a scorecard came from ARC's server: it carries no signature",
]


def audit_files(
    paths: Sequence[Path],
    games: Sequence[GameInfo],
    claim: Stated | None = None,
    choices: Choices | None = None,
    cores: int | None = None,
) -> tuple[Audit, list[Scored]]:
    """Also gives the distinct plays."""
    audit = Audit(cannot_prove=CANNOT_PROVE)
    sources = read_all(paths, choices or Choices(), audit)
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

    plays = distinct(files, audit)
    if not plays:
        audit.add("not checkable", "unscored", "no play in these files has an action")
    for play in plays:
        if not play.scores and not play.run.game_failed:
            why = "its baselines are not known" if play.run.is_counted else "only a replay can tell what it cleared"
            audit.add("not checkable", "unscored", f"cannot be scored: {why}", play.run.where)
    audit.findings += caveats.impossibilities(every)
    if len(groups := by_setup(plays)) > 1:
        conclude_each(groups, claim, rules, audit)
    elif plays:
        conclude(plays, claim, rules, audit)
    return audit, plays


def conclude(plays: list[Scored], claim: Stated | None, rules: Rules, audit: Audit) -> None:
    if all(play.scores for play in plays):
        rules = check_claim(claim, plays, rules, audit) if claim else rules
        audit.rhae, audit.rules = total(plays, rules), str(rules)
        others = {str(each): total(plays, each) for each in alternatives(plays, rules)}
        audit.other_rules = {name: value for name, value in others.items() if abs(value - audit.rhae) > 1e-9}
    audit.findings += caveats.caveats(plays, rules)
    audit.scores = [row(play, rules) for play in plays]


def conclude_each(groups: dict[str, list[Scored]], claim: Stated | None, rules: Rules, audit: Audit) -> None:
    """Different models or harnesses have a score each, and none together."""
    for label, plays in groups.items():
        conclude(plays, None, rules, part := Audit())
        audit.by_setup[label] = part.rhae
        audit.scores += [{"setup": label} | each for each in part.scores]
        audit.findings += [finding._replace(where=label) for finding in part.findings]
    text = f"the files are from different setups ({some(groups)}), so each has its own score; --where chooses one"
    audit.add("not checkable" if claim else "caveat", "several-setups", text + " for --claim" * bool(claim))


def check_stated(source: Evidence, plays: list[Scored], audit: Audit) -> list[Rules]:
    """Gives the rules under which all of one file's figures hold."""
    wrong = {rules: list(mismatches(plays, source.total, source.where, rules)) for rules in CANDIDATES}
    possible = [rules for rules in CANDIDATES if could_apply(rules, plays)]
    holding = sorted((rules for rules in CANDIDATES if not wrong[rules]), key=lambda rules: rules not in possible)
    if not holding:
        audit.findings += wrong[min(possible, key=lambda rules: len(wrong[rules]))]
    elif holding[0].are_former and not accept_former(holding[0], plays, "its figures hold", source.where, audit):
        return []
    return [rules for rules in holding if rules in possible]


def check_claim(claim: Stated, plays: list[Scored], usual: Rules, audit: Audit) -> Rules:
    order = [usual, *sorted(CANDIDATES, key=lambda rules: (not could_apply(rules, plays), rules.are_former))]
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


def could_apply(rules: Rules, plays: list[Scored]) -> bool:
    """Toolkits before 0.9.7 cap levels at 100 whichever baselines they fetch, and that cap never raises a score."""
    return not rules.old_baselines or caveats.is_dated(plays)


def accept_former(rules: Rules, plays: list[Scored], what: str, where: str, audit: Audit) -> bool:
    text = f"{what} only under {rules}"
    if all(play.scores for play in plays):
        text += f"; today's rules give {total(plays, rules._replace(former_cap=False, old_baselines=False)):.7g}"
    if not could_apply(rules, plays):
        text += f", and nothing in the files shows that they are from before the change of {CHANGED}"
        audit.add("contradicted", "old-baselines", text, where)
        return False
    audit.add("caveat", "former-cap" if rules.former_cap else "old-baselines", text, where)
    return True


def alternatives(plays: list[Scored], rules: Rules) -> list[Rules]:
    found = [TODAY, Rules(best=True), Rules(whole_set=True), Rules(within_budget=True)]
    return found + [Rules(former_cap=True, old_baselines=True)] * (caveats.is_dated(plays) and not rules.are_former)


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
