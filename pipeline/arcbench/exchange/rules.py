"""Score plays under every set of rules that has been in use, and find those under which stated figures hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from statistics import fmean
from typing import NamedTuple

from arcbench.environments.arc.catalog import public_games
from arcbench.exchange.baselines import Baselines
from arcbench.exchange.findings import Finding
from arcbench.exchange.runs import Run, Stated
from arcbench.exchange.scoring import CAP, FORMER_CAP, Score, Sheet, mean_over_games, score


class Rules(NamedTuple):
    """Each field is a departure from arcbench's own way of scoring."""

    former_cap: bool = False
    old_baselines: bool = False
    best: bool = False
    whole_set: bool = False
    within_budget: bool = False

    def __str__(self) -> str:
        names = (
            f"the former level cap of {FORMER_CAP}",
            "the old baselines",
            "the best play of each game",
            f"all {len(public_games())} public games, the absent ones as 0",
            "the official action budget",
        )
        return " and ".join(name for name, used in zip(names, self, strict=True) if used) or "today's rules"

    @property
    def for_one_play(self) -> "Rules":
        return self._replace(best=False, whole_set=False, within_budget=False)

    @property
    def are_former(self) -> bool:
        return self.former_cap or self.old_baselines


TODAY = Rules()
CANDIDATES = sorted((Rules(*choice) for choice in product((False, True), repeat=4)), key=sum)
PER_PLAY = list(dict.fromkeys(rules.for_one_play for rules in CANDIDATES))


@dataclass(eq=False)
class Scored:
    run: Run
    baselines: Baselines | None
    scores: dict[Rules, Score] = field(default_factory=dict)  # empty if it cannot be scored

    def sheet(self, rules: Rules) -> Sheet | None:
        run = self.run
        if self.baselines is None or run.game_failed:
            return None
        baselines = self.baselines.old if rules.old_baselines else self.baselines.today
        if run.level_actions is not None and run.cleared is not None:
            return Sheet(baselines, run.level_actions, run.cleared, FORMER_CAP if rules.former_cap else CAP)
        if any(run.level_scores):
            return Sheet(baselines, level_scores=tuple(each.value if each else 0 for each in run.level_scores))
        return None

    def under(self, rules: Rules) -> Score:
        result = self.scores[rules.for_one_play]
        return result._replace(game=result.within_budget) if rules.within_budget else result


def score_plays(plays: Sequence[Scored]) -> None:
    sheets = [(play, rules, sheet) for play in plays for rules in PER_PLAY if (sheet := play.sheet(rules))]
    for (play, rules, _), result in zip(sheets, score([sheet for *_, sheet in sheets]), strict=True):
        play.scores[rules] = result
    for play in plays:
        if not play.scores and play.run.score and play.run.moves is None and not play.run.is_counted:
            play.scores = dict.fromkeys(PER_PLAY, Score(play.run.score.value, [], play.run.score.value))


def total(plays: Sequence[Scored], rules: Rules) -> float:
    scores = [(play.run.game, play.under(rules).game) for play in plays]
    if rules.whole_set and (games := {game for game, _ in scores}) <= public_games().keys():
        scores += [(game, 0) for game in public_games() if game not in games]
    return mean_over_games(scores, rules.best)


def mismatches(plays: Sequence[Scored], stated_total: Stated | None, where: str, rules: Rules) -> Iterator[Finding]:
    """Every stated figure that these rules do not give."""
    for play in (play for play in plays if play.scores):
        run, result = play.run, play.under(rules)
        figures = [
            (f"level {at}'s score", *pair)
            for at, pair in enumerate(zip(run.level_scores, result.levels, strict=False), 1)
        ]
        # A score made from rounded ones is as uncertain as they are.
        rounding = 0 if run.is_counted else max((each.slack for each in run.level_scores if each), default=0)
        figures.append(("the score", run.score and Stated(run.score.value, run.score.slack + rounding), result.game))
        for name, stated, value in figures:
            if stated and not stated.agrees(value):
                yield Finding("contradicted", "score", f"{name} is given as {stated}, but is {value:.7g}", run.where)
    if stated_total and all(play.scores for play in plays):
        rounding = fmean(play.run.score.slack if play.run.score and play.run.is_bare_score else 0 for play in plays)
        if not Stated(stated_total.value, stated_total.slack + rounding).agrees(value := total(plays, rules)):
            text = f"the total is given as {stated_total}, but is {value:.7g}"
            yield Finding("contradicted", "total", text, where)
