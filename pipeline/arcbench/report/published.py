"""What others have published, each claim beside what its own figures come to."""

from collections.abc import Iterator
from typing import Any

import altair as alt

from arcbench.analysis.contrasts import BUDGETS, as_prose, differences
from arcbench.config.harnesses import preset_settings, presets
from arcbench.core.words import count
from arcbench.environments.arc.catalog import public_games
from arcbench.report import phrases
from arcbench.report.data import Panel, Tables, grouped
from arcbench.report.document import Block, Chart, Fold, Group, Link, Paragraph, Section, Span, Table, Text
from arcbench.report.drawing import COLOURS, GRID, INK, Points, dots, plot, rendered
from arcbench.report.figures import BLANK, Row

SETS = {
    "public": "The 25 public games",
    "public-10": "Ten of the public games",
    "semi-private": "The semi-private games",
}
STATUSES = {
    "reproduced": (COLOURS[3], "circle"),
    "reproduced under a caveat": (COLOURS[1], "diamond"),
    "not checkable": (COLOURS[0], "square"),
    "not reproduced": (COLOURS[5], "cross"),
}
SIDES = {"official": (COLOURS[0], "square"), "adapter": (COLOURS[1], "circle")}
NOT_OURS = "Published by others; not measured by arcbench."


def record(tables: Tables) -> Iterator[Section]:
    if not tables.published:
        return
    intro = (
        Span("strong", NOT_OURS),
        " Where a study released actions or scores per level or per game, its total is recomputed with the code that "
        "scores our own episodes. Scores on different sets of games cannot be compared, so each set stands alone.",
    )
    blocks: list[Block] = [Paragraph(intro), *side_by_side(tables)]
    for (name,), claims in grouped(tables.published, "game_set").items():
        blocks.append(Section(f"published~{name}", SETS.get(name, name), list(game_set(name, claims))))
    yield Section("published", "The published record", blocks)


def game_set(name: str, claims: list[Row]) -> Iterator[Block]:
    if name == "public":
        runs = [claim for claim in claims if not claim["axis"]]
        ablations = [claim for claim in claims if claim["axis"]]
        yield Group("pair", list(public_charts(runs, ablations)))
        yield claims_table(runs)
        yield Fold(f"claims~{name}", f"{count(len(ablations), 'ablation')}, with sources", [claims_table(ablations)])
    elif name == "semi-private":
        note = (
            "ARC's own harness against a provider's adapter, which keeps reasoning and compacts. A model's two sides "
            "may be at different efforts. Only totals are on record, at second hand, so none of these can be checked."
        )
        best_first = sorted(claims, key=lambda claim: -float(claim["claimed"]))
        yield Paragraph(note, "note")
        yield Group("pair", [leaderboard_chart(best_first), leaderboard_table(best_first)])
        yield Fold(f"claims~{name}", f"{count(len(claims), 'claim')}, with sources", [claims_table(claims)])
    else:
        yield claims_table(claims)


def status(claim: Row) -> Span:
    if claim["status"].startswith("reproduced"):
        return Span("good", claim["status"])
    return Span("plain" if claim["status"] == "not checkable" else "warn", claim["status"])


def claimed(claim: Row) -> Text:
    return claim.show("claimed"), Span("aside", "best of two") if claim.flag("best_of_two") else ""


def claims_table(claims: list[Row]) -> Table:
    def harness(claim: Row) -> Text:
        name = claim["setting"] or claim["harness"]
        whose = ", ".join(filter(None, (claim["study"], claim["axis"])))
        return name if name.startswith(whose) else (name, Span("aside", whose))

    rows: list[list[Text]] = [
        [
            harness(claim),
            (claim["model"], Span("aside", claim["effort"]) if claim["effort"] else ""),
            claimed(claim),
            claim.show("recomputed"),
            status(claim),
            (claim["caveat"], Span("aside", ("Second-hand: " if claim.flag("second_hand") else "", claim["source"]))),
        ]
        for claim in claims
    ]
    return Table(
        "", ["harness", "model", "claimed", "recomputed", "status", "caveat and source"], rows, "llrrl", "claims"
    )


def dot_plot(name: str, title: str, note: str, points: Points, styles: dict[str, tuple[str, str]], step: int) -> Chart:
    """A row per name, and on it a dot for each point in the style of its `kind`."""
    kinds = [kind for kind in styles if any(point["kind"] == kind for point in points)]
    names = list(dict.fromkeys(point["name"] for point in points))
    axis = alt.Axis(labelColor=INK, labelLimit=260, labelFontSize=10.5, grid=True, labelPadding=9)
    base = plot(points).encode(
        x=alt.X("rhae:Q", title="claimed RHAE", scale=alt.Scale(domain=[0, 100]), axis=alt.Axis(tickCount=5)),
        y=alt.Y("name:N", title=None, scale=alt.Scale(domain=names), axis=axis),
    )
    colours, shapes = (alt.Scale(domain=kinds, range=[styles[kind][at] for kind in kinds]) for at in (0, 1))
    legend = alt.Legend(columns=3, symbolStrokeWidth=0)
    marks = dots(base, 65).encode(
        color=alt.Color("kind:N", scale=colours, legend=legend), shape=alt.Shape("kind:N", scale=shapes, legend=legend)
    )
    if len(names) < len(points):
        marks = base.mark_line(color=GRID, strokeWidth=5).encode(detail="name:N") + marks
    else:
        marks += base.mark_text(dy=-10, color=INK).encode(text="claimed:N")
    return Chart(
        f"published~{name}~chart", title, rendered(marks.properties(height=step * len(names)), title, [note, NOT_OURS])
    )


def point(claim: Row, name: str, kind: str = "status") -> dict[str, Any]:
    about = f"{claim['harness']}, {claim['model']}, {claim['effort']}: {claim['claimed']}, {claim['status']}"
    return {
        "name": name,
        "rhae": claim.number("claimed"),
        "claimed": claim["claimed"],
        "kind": claim[kind],
        "about": about,
    }


def public_charts(runs: list[Row], ablations: list[Row]) -> Iterator[Chart]:
    single = (claim for claim in runs if not claim["same_as"] and not claim.flag("best_of_two"))
    (model, effort), claims = max(grouped(single, "model", "effort").items(), key=lambda group: len(group[1]))
    points = [point(claim, claim["harness"]) for claim in sorted(claims, key=lambda claim: float(claim["claimed"]))]
    note = f"{model} at {effort} effort, on the 25 public games. Action budgets differ."
    yield dot_plot("harnesses", "One model, many harnesses", note, points, STATUSES, 250 // len(points))
    if rungs := [claim for claim in ablations if claim["axis"] == "ladder"]:
        note = (
            f"{rungs[0]['model']} at {rungs[0]['effort']} effort, on the 25 public games. Each rung adds to the last."
        )
        points = [point(claim, claim["setting"]) for claim in rungs]
        yield dot_plot("ladder", "The VISTA ladder, as published", note, points, STATUSES, 250 // len(points))


def leaderboard_chart(claims: list[Row]) -> Chart:
    points = [point(claim, claim["model"], "harness") for claim in claims]
    return dot_plot("semi-private", "Each model under two harnesses", "On the semi-private games.", points, SIDES, 22)


def leaderboard_table(claims: list[Row]) -> Table:
    def side(found: list[Row], harness: str) -> list[Text]:
        claim = next((claim for claim in found if claim["harness"] == harness), None)
        return [claimed(claim), claim.show("usd")] if claim else [BLANK, BLANK]

    rows = [
        [model, *(cell for harness in SIDES for cell in side(found, harness))]
        for (model,), found in grouped(claims, "model").items()
    ]
    header, groups = ["model", *["RHAE", "dollars"] * len(SIDES)], [("", 1), *((harness, 2) for harness in SIDES)]
    return Table("", header, rows, "lr", "dense", groups)


def side_by_side(tables: Tables) -> Iterator[Section]:
    rows = [row for panel in tables.panels for row in matches(panel, tables.published)]
    if rows:
        header = ["study", "harness", "differs from the preset", "RHAE", "claimed", "by", "status"]
        table = Table("", header, rows, "lllrrl", groups=[("measured here", 4), ("published", 3)])
        note = Paragraph("The same model, effort, preset and action budget, on all 25 public games.", "note")
        yield Section("side-by-side", "Beside our measurements", [note, table])


def matches(panel: Panel, claims: list[Row]) -> Iterator[list[Text]]:
    if panel.offline or not panel.params or not panel.public == len(panel.games) == len(public_games()):
        return
    comparable = grouped((claim for claim in claims if claim["game_set"] == "public"), "model_id", "effort", "preset")
    for effort, harness in (cell for cell in panel.complete if cell[1] in panel.played):
        preset, settings = (panel.described[harness][part] for part in ("preset", "settings"))
        found = comparable[panel.model_params["model"], effort, preset]
        if not found or preset not in presets():
            continue
        changes = differences(preset_settings(preset), settings)
        for claim in () if changes.keys() & BUDGETS else found:
            yield [
                panel.title,
                (Link("#" + panel.anchor(effort, harness), harness), Span("aside", f"{claim['model']}, {effort}")),
                as_prose(changes, "→") or "in nothing",
                phrases.estimate(panel, panel.scores[effort, harness], "rhae"),
                claimed(claim),
                (claim["study"], Span("aside", claim["harness"])),
                status(claim),
            ]
