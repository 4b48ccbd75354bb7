"""The first screen: for each study, the finding in one sentence and the scores that it comes from."""

from collections.abc import Iterator

from arcbench.analysis.contrasts import BUDGETS
from arcbench.core.words import best_of, count
from arcbench.report import imports, phrases
from arcbench.report.data import Panel, Tables, changes
from arcbench.report.document import Bar, Block, Group, Link, Paragraph, Section, Span, Table, Text, joined
from arcbench.report.figures import Row
from arcbench.report.phrases import interval

RATIOS = ("output_token_ratio", "usd_ratio")


def opening(tables: Tables) -> Iterator[Block]:
    lede = (
        "The same model plays the same games under different harnesses. Scores are ARC-AGI-3's Relative Human Action "
        "Efficiency (RHAE), from 0 to 100, with ",
        Link("#method", "95% intervals over games"),
        ".",
    )
    yield Paragraph(lede, "lede")
    yield from (Paragraph((Span("strong", title), " ", text), "notice") for title, text in notices(tables))
    yield from map(card, tables.panels)


def notices(tables: Tables) -> Iterator[tuple[str, Text]]:
    if tables.manifest["partial"]:
        listed = [row for rows in tables.by_study["members"].values() for row in rows]
        done = sum(bool(row["key"]) for row in listed)
        yield (
            "Partial report.",
            f"{done:,} of the studies' {count(len(listed), 'episode')} have finished. A cell has no score until all of "
            "its episodes have.",
        )
    if names := sorted({harness for *_, harness in tables.not_played}):
        yield (
            "Not played here.",
            f"The machine that made this report has no sandbox for model-written code, so {', '.join(names)} could "
            f"not play {count(len(tables.manifest['not_played']), 'episode')}. Run again where there is one (Linux).",
        )
    if offline := dict.fromkeys(panel.model for panel in tables.panels if panel.offline):
        yield (
            "Not a language model.",
            (
                "Results for ",
                joined((Span("code", model) for model in offline), ", "),
                " come from the offline player, a small search algorithm that exercises the pipeline. They say nothing "
                "about any language model, and its dollars are notional.",
                (" For real models, see ", Link("#published", "the published record"), ".") if tables.published else "",
            ),
        )
    details = Link("#disclosures", "Which ones")
    if several := tables.manifest["keys_with_several_logs"]:
        text = f"{count(len(several), 'episode')} had more than one run. The first counts, whatever its score. "
        yield "Played more than once.", (text, details, ".")
    if kept := tables.manifest["kept_from_before_an_upgrade"]:
        text = f"{count(len(kept), 'episode')} ran under an earlier revision of a harness. "
        yield "Kept from before an upgrade.", (text, details, ".")


def card(panel: Panel) -> Section:
    comparison = panel.comparisons.get((panel.effort, panel.challenger))
    finding: list[Block] = [Paragraph(sentence(panel, comparison), "finding")]
    if comparison and comparison["difference"]:
        finding += [Group("tiles", list(tiles(panel, comparison))), Paragraph(reading(comparison), "note")]
        finding.append(Paragraph((Link("#method", "Treatment"), " ", phrases.treatment(comparison)), "note"))
    table = score_table(panel)
    halves = Group("pair" if len(table.header) <= 5 else "stack", [Group("", finding), Group("", [table])])
    return Section(
        f"summary~{panel.id}", panel.title, [Paragraph(facts(panel), "facts"), halves, *imports.origins(panel)], "card"
    )


def facts(panel: Panel) -> Text:
    model = panel.model_params.get("model", panel.model)
    repeats = panel.params.get("repeats", 1)
    parts: list[Text] = [Span("code", model), phrases.scope(panel)]
    if repeats > 1:
        parts.append(count(repeats, "repeat") + (" of what arcbench played" if panel.played != panel.harnesses else ""))
    served = sorted({name for score in panel.scores.values() for name in score["served_model"].split()})
    if served not in ([], [model]) and panel.params:
        parts.insert(1, ("served by ", joined((Span("code", name) for name in served), ", ")))
    parts += [f"baselines: {source}" for source in panel.baseline_sources]
    return joined([*parts, Link(f"#study~{panel.id}", "details")], " · ")


def sentence(panel: Panel, comparison: Row | None) -> Text:
    lead = "" if panel.effort == "default" else f"At {panel.effort} effort, "
    name = Span("strong", panel.challenger)
    if comparison is None:
        score = panel.scores[next(cell for cell in panel.cells if cell[0] == panel.effort)]
        name = Span("strong", score["harness"])
        if not score["rhae"]:
            return lead, name, " has no score: it has ", phrases.coverage(score), "."
        how = f"as a {best_of(int(score['best_of']))}, not in a single run" if score["best_of"] else ""
        return (
            lead,
            name,
            " scores ",
            Span("strong", score.show("rhae")),
            " RHAE ",
            how or bracketed(score, "rhae"),
            ".",
        )
    baseline = Span("strong", panel.baseline)
    if comparison["treatment"] == phrases.OTHER_MODEL:
        return lead, name, " and ", baseline, " cannot be compared: they were not served by the same model."
    if not comparison["difference"]:
        why = f" ({phrases.NOT_PLAYED})" if panel.lacks_sandbox(panel.effort, panel.challenger, panel.baseline) else ""
        return lead, name, " and ", baseline, f" cannot be compared until both have played every game{why}."
    nouns = dict(zip(RATIOS, ("output tokens", phrases.dollars(panel)), strict=True))
    costs = [(phrases.ratio(panel, comparison, each), f" the {nouns[each]}") for each in RATIOS if comparison[each]]
    gaps = [
        f"; no ratio of {nouns[each]} ({phrases.why_no_ratio(panel, comparison, each)})"
        for each in RATIOS
        if not comparison[each]
    ]
    return (
        (lead, name, " scores ", comparison.show("rhae"), phrases.chosen(comparison)),
        (" against ", comparison.show("baseline_rhae"), phrases.chosen(comparison, "baseline_best_of")),
        (" for ", baseline, ", a change of ", comparison.show("difference"), " RHAE points "),
        bracketed(comparison, "difference"),
        (", with ", joined(costs, " and ")) if costs else "",
        (*gaps, "."),
    )


def bracketed(row: Row, column: str) -> Text:
    return "(", "95% interval " if row[f"{column}_low"] else "", interval(row, column), ")"


def tiles(panel: Panel, comparison: Row) -> Iterator[Paragraph]:
    for column, label in zip(
        ("difference", *RATIOS), ("RHAE points", "output tokens", phrases.dollars(panel)), strict=True
    ):
        if comparison[column]:
            rough = "≈" if column in RATIOS and phrases.is_rough(panel, comparison) else ""
            ends = Span("aside", interval(comparison, column)) if comparison[f"{column}_low"] else ""
            yield Paragraph((Span("strong", (rough, comparison.show(column))), " ", label, ends))


def reading(comparison: Row) -> Text:
    low, high = comparison.number("difference_low"), comparison.number("difference_high")
    verdict = ""
    if low is not None and high is not None:
        verdict = "The interval includes zero, so these games do not settle it. " if low <= 0 <= high else ""
    wins, ties, losses = map(comparison.show, ("wins", "ties", "losses"))
    cut = "difference_at_official_budget"
    budgets = changes(comparison).keys() & BUDGETS or comparison[cut] != comparison["difference"]
    return (
        (verdict, "Games: ", wins, " better, ", ties, " tied, ", losses, " worse."),
        (" Cut at the official action budget, the change is ", comparison.show(cut), ".") if budgets else "",
    )


def score_table(panel: Panel) -> Table:
    """The longer of efforts and harnesses runs down the side."""
    rows: list[list[Text]] = [["", *(f"{effort} effort" for effort in panel.efforts)]]
    for harness in panel.harnesses:
        scores = [panel.scores.get((effort, harness)) for effort in panel.efforts]
        rows.append([panel.swatch(harness), *(score_cell(panel, score) if score else "" for score in scores)])
        if panel.params.get("fallback") and harness in panel.played:
            best = [best_of_two(panel, score) if score else "" for score in scores]
            rows.append([(panel.swatch(harness), ", best of two"), *best])
    header, *body = zip(*rows, strict=True) if len(rows[0]) > len(rows) else rows
    return Table(phrases.caption(panel, "RHAE by harness and effort"), header, body, "l", "scores")


def score_cell(panel: Panel, score: Row) -> Text:
    value, href = score.number("rhae"), "#" + panel.anchor(score["effort"], score["harness"])
    if value is None:
        return phrases.why_blank(panel, score), Span("aside", phrases.coverage(score))
    ends = Span("aside", interval(score, "rhae")) if score["rhae_low"] else ""
    if score["best_of"]:
        ends = Span("aside", best_of(int(score["best_of"])))
    return Link(href, Span("strong", score.show("rhae"))), ends, Bar(value, panel.series(score["harness"]))


def best_of_two(panel: Panel, score: Row) -> Text:
    if not score["best_of_two_rhae"]:
        return phrases.why_blank(panel, score)
    return Link(f"#best-of-two~{panel.id}", score.show("best_of_two_rhae")), Span("aside", "best of two")
