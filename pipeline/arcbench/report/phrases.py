"""Wording that several parts of the report share, so that a number never appears without its caveat."""

from collections.abc import Iterator

from arcbench.analysis.statistics import MIN_GAMES
from arcbench.core.words import best_of, count
from arcbench.environments.arc.catalog import public_games
from arcbench.report.data import Panel
from arcbench.report.document import Span, Text, joined
from arcbench.report.figures import Row

OFFLINE = "offline player, not a language model"
OTHER_MODEL = "other model"  # the treatment of a comparison whose sides were not served by one
NOT_PLAYED = "not played: no sandbox"
ORIGINS = {"imported": "imported: not played by arcbench", "external": "driven by an outside agent"}
AT_LEAST = "\N{GREATER-THAN OR EQUAL TO}\N{NO-BREAK SPACE}"


def interval(row: Row, column: str) -> Text:
    if row[f"{column}_low"]:
        return row.show(f"{column}_low"), " to ", row.show(f"{column}_high")
    if row.values.get("best_of") or row.values.get("baseline_best_of"):
        return "no interval for a best of several runs"
    return "too few games for an interval" if int(row["games"]) < MIN_GAMES else "no interval: all games alike"


def chosen(row: Row, column: str = "best_of") -> Text:
    """Follows a score that was imported as the best of several runs."""
    return (" ", Span("warn", best_of(int(row[column])))) if row[column] else ""


def estimate(panel: Panel, row: Row, column: str) -> Text:
    if not row[column]:
        return why_blank(panel, row)
    return Span("strong", row.show(column)), Span("aside", interval(row, column))


def why_blank(panel: Panel, row: Row) -> str:
    """Of a row of scores.csv, comparisons.csv or effects.csv."""
    if row.values.get("treatment") == OTHER_MODEL:
        return "not compared"
    sides = (row.values.get(side, "") for side in ("harness", "baseline", "neither"))
    return NOT_PLAYED if panel.lacks_sandbox(row["effort"], *sides) else "incomplete"


def coverage(score: Row) -> Text:
    return score.show("episodes"), " of ", score.show("episodes_planned"), " episodes"


def spent(row: Row, column: str) -> Text:
    """Tokens or dollars, from a row of episodes.csv or costs.csv."""
    if not row[column]:
        return "unknown"
    return AT_LEAST if int(row["unmetered_calls"]) else "", row.show(column)


def is_rough(panel: Panel, comparison: Row) -> bool:
    """A ratio of lower bounds is not itself a bound."""
    sides = (panel.costs.get((comparison["effort"], comparison[side])) for side in ("harness", "baseline"))
    return any(cost.flag("usd_is_lower_bound") for cost in sides if cost)


def ratio(panel: Panel, comparison: Row, column: str) -> Text:
    return "about " if is_rough(panel, comparison) else "", comparison.show(column)


def why_no_ratio(panel: Panel, comparison: Row, column: str) -> str:
    if not comparison["difference"]:
        return why_blank(panel, comparison)
    if column == "rhae_ratio":
        return "too few games" if int(comparison["games"]) < MIN_GAMES else "baseline is zero"
    total = "usd" if column == "usd_ratio" else "output_tokens"
    return (
        "baseline is zero"
        if panel.costs[comparison["effort"], comparison["baseline"]].number(total) == 0
        else "unknown"
    )


def dollars(panel: Panel) -> str:
    return "notional dollars" if panel.offline else "dollars"


def treatment(row: Row) -> Span:
    return Span("good" if row["treatment"] == "verified" else "warn", row["treatment"])


def scope(panel: Panel) -> str:
    games, public = len(panel.games), len(public_games())
    if panel.public == games:
        return f"all {public} public games" if games == public else f"{games} of the {public} public games"
    return count(games, "game") + (f", {panel.public} of them among the {public} public ones" if panel.public else "")


def warnings(panel: Panel) -> list[str]:
    """What must be said on every table and chart of the panel."""
    found = [OFFLINE] * panel.offline
    for origin, text in ORIGINS.items():
        if names := [harness for harness, own in panel.origins.items() if own == origin]:
            found.append(text if len(names) == len(panel.origins) else f"{text} ({', '.join(names)})")
    return found + list(import_warnings(panel))


def import_warnings(panel: Panel) -> Iterator[str]:
    for (effort, harness), score in panel.scores.items():
        if score["best_of"]:
            name = f"{harness} at {effort} effort" if len(panel.efforts) > 1 else harness
            yield f"{name} is a {best_of(int(score['best_of']))}, not a single run"
    if codes := {code for score in panel.scores.values() for code in score["caveats"].split()} - {"best-of"}:
        yield f"caveats: {', '.join(sorted(codes))}"


def caption(panel: Panel, text: Text) -> Text:
    return joined([text, *(Span("warn", warning) for warning in warnings(panel))])
