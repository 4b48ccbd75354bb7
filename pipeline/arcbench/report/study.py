"""A study in full: by how much, on which games, at what cost, and why."""

from collections.abc import Iterator

from arcbench.analysis.contrasts import both_sides
from arcbench.report import charts, phrases, series
from arcbench.report.data import Panel, changes, grouped
from arcbench.report.document import Block, Chart, Group, Heat, Link, Paragraph, Section, Span, Table, Text, joined
from arcbench.report.figures import BLANK, Row
from arcbench.report.phrases import caption, estimate, spent
from arcbench.viewer import link

EFFECTS = {"reasoning": "keeping reasoning", "compaction": "compacting", "interaction": "interaction"}


def section(panel: Panel) -> Section:
    parts = {
        "Score and its price": [row_of(*(charts.frontier(panel, measure) for measure in ("output_tokens", "usd")))],
        f"Against {panel.baseline}": comparisons(panel),
        "The two switches": effects(panel),
        "Ladder and ablations": [row_of(charts.ladder(panel), charts.ablations(panel))],
        "At the official budget": official_budget(panel),
        "Best of two": best_of_two(panel),
        "Game by game": games(panel),
        "Where tokens and dollars go": costs(panel),
        "What the context held": [series.context_chart(panel)],
    }
    sections = [
        Section(f"{title.lower().replace(' ', '-')}~{panel.id}", title, present)
        for title, blocks in parts.items()
        if (present := [block for block in blocks if block])
    ]
    return Section(f"study~{panel.id}", panel.title, sections, "study")


def row_of(*drawn: Chart | None) -> Group | None:
    return Group("pair", present) if (present := [chart for chart in drawn if chart]) else None


def comparisons(panel: Panel) -> Iterator[Block | None]:
    compared = [panel.comparisons[cell] for cell in panel.cells if cell in panel.comparisons]
    if not compared:
        return
    yield charts.differences(panel, compared)
    header = ["harness", "effort", "change in RHAE", "better / tied / worse", "RHAE ratio", "output tokens"]
    rows = [
        [
            Link("#" + panel.anchor(row["effort"], row["harness"]), panel.swatch(row["harness"])),
            row["effort"],
            estimate(panel, row, "difference"),
            joined(map(row.show, ("wins", "ties", "losses")), " / ") if int(row["games"]) else BLANK,
            row.show("rhae_ratio") if row["rhae_ratio"] else phrases.why_no_ratio(panel, row, "rhae_ratio"),
            *(cost_ratio(panel, row, column) for column in ("output_token_ratio", "usd_ratio")),
            phrases.treatment(row),
        ]
        for row in compared
    ]
    title = caption(panel, "Paired by game, with 95% intervals")
    yield Table(title, [*header, phrases.dollars(panel), "treatment"], rows, "llr")
    if any(row["treatment"] == "unverified" for row in compared):
        yield Paragraph(
            "Unverified: on at least one side, the model wrote no reasoning, or nothing shows that it got it back.",
            "note",
        )
    by_harness = {row["harness"]: row for row in compared}
    if known := {harness: row for harness, row in by_harness.items() if row["changes"]}:
        yield settings_table(panel, known)
    if len(known) < len(by_harness):
        yield Paragraph("The settings of an imported run are not known, so the sides may differ in anything.", "note")


def settings_table(panel: Panel, compared: dict[str, Row]) -> Block:
    found: dict[str, dict[str, Text]] = {}
    for harness, comparison in compared.items():
        for name, change in changes(comparison).items():
            before, after = ("its own", "another text") if name == "instructions" else both_sides(change)
            found.setdefault(name, {panel.baseline: before})[harness] = Span("strong", after)
    if not found:
        return Paragraph(f"The same settings as {panel.baseline}: {', '.join(compared)}.", "note")
    names = [panel.baseline, *compared]
    rows = [[Span("code", axis), *(found[axis].get(name, "unchanged") for name in names)] for axis in sorted(found)]
    title = f"Every setting that differs from {panel.baseline}"
    return Table(title, ["setting", *map(panel.swatch, names)], rows, "l", "axes dense")


def cost_ratio(panel: Panel, comparison: Row, column: str) -> Text:
    if not comparison[column]:
        return phrases.why_no_ratio(panel, comparison, column)
    ends = Span("aside", phrases.interval(comparison, column)) if comparison[f"{column}_low"] else ""
    return phrases.ratio(panel, comparison, column), ends


def effects(panel: Panel) -> Iterator[Block]:
    for corners, found in grouped(
        panel.effects, "neither", "reasoning_only", "compaction_only", "both_switches"
    ).items():
        by_name = {(row["effort"], row["effect"]): row for row in found}
        rows = [
            [effort, *(estimate(panel, by_name[effort, effect], "difference") for effect in EFFECTS)]
            for effort in panel.efforts
            if (effort, "reasoning") in by_name
        ]
        neither, reasoning, compaction, both = map(panel.swatch, corners)
        explanation = (
            ("From four harnesses: ", neither, " has neither switch, ", reasoning, " keeps reasoning, ", compaction),
            (" compacts, and ", both, " does both. Each effect is averaged over the other switch's two settings. "),
            "The interaction is what the two together add beyond the sum of each alone.",
        )
        table = Table(caption(panel, "Effect on RHAE, with 95% intervals"), ["effort", *EFFECTS.values()], rows, "lr")
        yield Group("pair", [table, Paragraph(explanation, "note")])


def official_budget(panel: Panel) -> Iterator[Block]:
    if not panel.budgets_differ:
        return
    yield Paragraph(
        "More actions can buy score. Here each episode is scored again as if it had ended where ARC's harness ends "
        "it: at the first level that needs more than 5 times its baseline.",
        "note",
    )
    rows: list[list[Text]] = []
    for cell in panel.cells:
        score, comparison = panel.scores[cell], panel.comparisons.get(cell)
        change = estimate(panel, comparison, "difference_at_official_budget") if comparison else ""
        rows.append([panel.swatch(cell[1]), cell[0], score.show("rhae"), score.show("rhae_at_official_budget"), change])
    header = [
        "harness",
        "effort",
        "as played",
        "at the official budget",
        f"change from {panel.baseline} at that budget",
    ]
    yield Table(caption(panel, "RHAE"), header, rows, "llr")


def best_of_two(panel: Panel) -> Iterator[Block]:
    rule = panel.params.get("fallback")
    if rule is None:
        return
    yield Paragraph(
        f"Each game that scored under {rule.get('below', 80):g} was played again, and the higher score kept. A best of "
        "two is not comparable with a single run. Its cost includes the runs that were discarded.",
        "note",
    )
    rows = []
    for cell in (cell for cell in panel.complete if cell[1] in panel.played):
        score, cost = panel.scores[cell], panel.costs[cell]
        bound = phrases.AT_LEAST if cost.flag("best_of_two_is_lower_bound") else ""
        totals = ("best_of_two_output_tokens", "best_of_two_usd")
        rows.append(
            [
                *(panel.swatch(cell[1]), cell[0], score.show("rhae"), spent(cost, "output_tokens"), spent(cost, "usd")),
                *(score["best_of_two_with"], score.show("best_of_two_reruns"), score.show("best_of_two_rhae")),
                *((bound, cost.show(column)) if cost[column] else "unknown" for column in totals),
            ]
        )
    measures = ["RHAE", "output tokens", phrases.dollars(panel)]
    header = ["harness", "effort", *measures, "second run by", "reruns", *measures]
    groups = [("", 2), ("single run", 3), ("best of two", 5)]
    yield Table(caption(panel, "Single run and best of two"), header, rows, "llr", groups=groups)


def games(panel: Panel) -> Iterator[Block | None]:
    def pair(game: str, effort: str, harness: str, text: Text) -> Text:
        sides = dict.fromkeys([panel.baseline, panel.challenger if harness == panel.baseline else harness])
        keys = [episode["key"] for side in sides if (episode := panel.first_episode(effort, side, game))]
        return Link(link(keys[0], keys[1] if keys[1:] else None), text) if keys else text

    def cell(game: str, effort: str, harness: str) -> Text | Heat:
        row = panel.game_scores.get((effort, harness, game))
        value = row.number("rhae") if row else None
        return Heat(pair(game, effort, harness, row.show("rhae")), value) if row and value is not None else BLANK

    cells = sorted(panel.cells, key=lambda each: panel.efforts.index(each[0]))
    rows = [
        [pair(game, panel.effort, panel.challenger, game), *(cell(game, *each) for each in cells)]
        for game in panel.games
    ]
    efforts = [effort for effort, _ in cells]
    groups = [("", 1), *((f"{effort} effort", efforts.count(effort)) for effort in panel.efforts)]
    title = caption(panel, f"RHAE per game. Click one to watch it beside {panel.baseline}.")
    yield charts.heat_map(panel)
    yield Table(title, ["game", *(harness for _, harness in cells)], rows, "lr", "heat", groups)
    yield series.progress_chart(panel)


def costs(panel: Panel) -> Iterator[Block | None]:
    found = [(cell, panel.costs[cell]) for cell in panel.cells if cell in panel.costs]
    if not found:
        return
    yield row_of(*(charts.split(panel, measure) for measure in ("tokens", "usd")))
    columns = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "usd", "usd_per_episode")
    rows = [
        [
            Link("#" + panel.anchor(*cell), panel.swatch(cell[1])),
            cell[0],
            cost.show("episodes") if panel.scores[cell]["rhae"] else phrases.coverage(panel.scores[cell]),
            cost.show("calls"),
            *(spent(cost, column) for column in columns),
        ]
        for cell, cost in found
    ]
    header = ["harness", "effort", "episodes", "calls", "all", "cached", "all", "reasoning", "all", "per episode"]
    groups = [("", 4), ("input tokens", 2), ("output tokens", 2), (phrases.dollars(panel), 2)]
    yield Table(caption(panel, "Totals"), header, rows, "llr", groups=groups)
    if notes := " ".join(cost_notes(panel, [cost for _, cost in found])):
        yield Paragraph(notes, "note")


def cost_notes(panel: Panel, costs: list[Row]) -> Iterator[str]:
    if unmetered := sum(int(cost["unmetered_calls"]) for cost in costs):
        yield f"≥ marks a lower bound: no usage came back for {unmetered:,} of the calls, which may still be billed."
    if not all(cost["usd"] for cost in costs):
        yield "Unknown means that usage was not reported or has no known price; it does not mean free."
    if panel.offline:
        yield "Notional dollars use round rates that are no vendor's; nothing was paid."
    model = panel.model_params
    wire = model.get("wire", "openai-responses") if panel.offline else model.get("api")
    compacts = any(each["settings"].get("context") == "compact" for each in panel.described.values())
    if compacts and wire == "openai-responses" and model.get("compaction") != "summary":
        yield (
            "OpenAI's API does not itemise its compaction passes, so whatever it reports for them is inside the other "
            "parts, and an empty compaction share does not mean that compaction is free."
        )
