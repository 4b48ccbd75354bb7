"""What makes a score mislead though its arithmetic is right, and what cannot be so at all."""

from collections import Counter
from collections.abc import Iterator, Sequence

from arcbench.core.words import count
from arcbench.environments.arc.catalog import public_games
from arcbench.exchange.baselines import CHANGED, has_former_version, has_unknown_version
from arcbench.exchange.findings import Finding, some
from arcbench.exchange.rules import TODAY, Rules, Scored, total
from arcbench.exchange.scoring import CAP


def impossibilities(plays: Sequence[Scored]) -> list[Finding]:
    return [Finding("contradicted", "impossible", text, play.run.where) for play in plays for text in _impossible(play)]


def caveats(plays: Sequence[Scored], rules: Rules) -> list[Finding]:
    return [Finding("caveat", code, text) for code, text in _caveats(plays, rules)]


def _impossible(play: Scored) -> Iterator[str]:
    run, spent, cleared = play.run, play.run.level_actions or (), play.run.cleared or 0
    if run.level_actions is not None:
        if run.actions not in (None, sum(spent)):
            yield f"has {run.actions} actions in all, but {sum(spent)} in its levels"
        if run.cleared is not None and run.moves is None:
            if len(spent) < cleared or not all(spent[:cleared]):
                yield "clears a level with no action"
            if any(spent[cleared + 1 :]):
                yield f"has actions on a level after level {cleared + 1}, which it did not clear"
    if run.score and run.score.value > 100 + 1e-9:
        yield f"scores {run.score}, and no game scores above 100"
    if not run.is_counted and any(each and each.value > CAP for each in run.level_scores):
        yield f"has a level score above the cap of {CAP}"
    if play.baselines:
        levels = len(play.baselines.today)
        if (most := max(len(spent), cleared, len(run.level_scores))) > levels:
            yield f"has {most} levels, but the game has {levels}"
        # The former cn04 was won after five levels, though it had six baselines.
        elif None not in (run.won, run.cleared) and run.won != (cleared == levels) and not has_former_version(run):
            yield f"is given as {'won' if run.won else 'not won'} with {cleared} of {levels} levels cleared"
        if play.baselines.source == "wrong":
            yield f"its baselines {list(run.baselines)} are neither ARC's {list(play.baselines.today)} nor the old ones"


def is_dated(plays: Sequence[Scored]) -> bool:
    """Whether the files themselves show that they are from before the rules changed."""
    return any(has_former_version(play.run) or source_of(play) == "former" for play in plays)


def has_blank_levels(play: Scored) -> bool:
    run = play.run
    given = len(run.level_actions or ()) or sum(map(bool, run.level_scores))
    return run.moves is None and play.baselines is not None and 0 < given < len(play.baselines.today)


def source_of(play: Scored) -> str | None:
    return play.baselines.source if play.baselines else None


def _caveats(plays: Sequence[Scored], rules: Rules) -> Iterator[tuple[str, str]]:
    def under(**change: bool) -> str:
        if not all(play.scores for play in plays):
            return "unknown"
        return f"{total(plays, rules._replace(**change)):.2f}"

    games = Counter(play.run.game for play in plays)
    if several := [f"{game} ({number})" for game, number in games.items() if number > 1]:
        best, mean = under(best=True), under(best=False)
        yield "best-of", f"several plays of {some(several)}: keeping the best gives {best}, and their mean is {mean}"
    if restarted := [play.run.game for play in plays if play.run.restarted]:
        yield "whole-game-reset", f"a whole-game reset in {some(restarted)}: the later play knew the levels already"

    public, others = games.keys() & public_games().keys(), sorted(games.keys() - public_games().keys())
    if others:
        mixed = "; the mean mixes them with public ones" if public else ""
        yield "game-set", f"not among the public games: {some(others)}{mixed}"
    elif absent := sorted(public_games().keys() - public):
        yield (
            "partial-set",
            f"only {len(public)} of the {len(public_games())} public games (missing: {some(absent)}); over all of "
            f"them, with the absent as 0, the score is {under(whole_set=True)}",
        )

    def games_where(chosen: Iterator[bool]) -> str:
        return some(play.run.game for play, is_chosen in zip(plays, chosen, strict=True) if is_chosen)

    if names := games_where(has_former_version(play.run) for play in plays):
        yield "old-versions", f"old game versions, replaced on {CHANGED}: {names}"
    if names := games_where(has_unknown_version(play.run) for play in plays):
        yield "unknown-versions", f"versions that are neither today's nor the ones before: {names}"
    if names := games_where(source_of(play) == "former" for play in plays):
        yield "old-baselines", f"old baselines, replaced on {CHANGED}: {names}"
    if names := games_where(source_of(play) == "unverified" for play in plays):
        yield "own-baselines", f"the baselines and the number of levels are the file's own word: {names}"
    if names := games_where(has_blank_levels(play) for play in plays):
        yield "blank-levels", f"levels that have no figure count as not cleared: {names}"
    for basis in ("level", "game"):
        given = (
            bool(play.scores) and not play.run.is_counted and bool(play.under(rules).levels) == (basis == "level")
            for play in plays
        )
        if names := games_where(given):
            yield "re-aggregated", f"re-aggregated from the given {basis} scores, with no actions behind them: {names}"

    ends = ((play.run.game, play.under(TODAY).first_over_budget) for play in plays if play.scores)
    if over := [f"{game} level {level}" for game, level in ends if level]:
        yield (
            "over-budget",
            f"{count(len(over), 'play')} went beyond the official budget of 5 times the baseline "
            f"({some(over)}); stopped there, today's rules give "
            f"{under(within_budget=True, former_cap=False, old_baselines=False)}",
        )
