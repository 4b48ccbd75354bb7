"""Charts of a study's scores and costs. Each gives None when it has nothing to show."""

from math import log as ln
from typing import Any

import altair as alt

from arcbench.report import phrases
from arcbench.report.data import LADDER, Panel
from arcbench.report.document import Chart
from arcbench.report.drawing import (
    COLOURS,
    INK,
    MUTED,
    PAPER,
    Points,
    amounts_axis,
    by_harness,
    dots,
    drawn,
    plot,
    rendered,
    source,
)
from arcbench.report.figures import Row

PARTS = {
    "uncached": ("uncached input", COLOURS[1]),
    "cached": ("cache read", COLOURS[6]),
    "cache_write": ("cache write", COLOURS[4]),
    "reasoning": ("reasoning", COLOURS[2]),
    "visible": ("visible output", COLOURS[5]),
    "compaction": ("compaction", COLOURS[3]),
}
NAMES = alt.Axis(labelColor=INK, labelLimit=190, grid=False)


def frontier(panel: Panel, measure: str) -> Chart | None:
    noun, column = phrases.dollars(panel) if measure == "usd" else "output tokens", f"{measure}_per_episode"
    points: list[dict[str, Any]] = [
        {"harness": harness, "effort": effort, "rank": panel.efforts.index(effort)}
        | {"x": cost.number(column), "rhae": score.number("rhae")}
        | {"about": f"{harness}, {effort}: RHAE {score.spelt('rhae')}, {cost.spelt(column)} an episode"}
        for effort, harness in panel.complete
        if (score := panel.scores[effort, harness]) and (cost := panel.costs[effort, harness])[column]
    ]
    amounts = [point["x"] for point in points]
    if not any(amounts):
        return None
    log = min(amounts) > 0 and max(amounts) > 20 * min(amounts)
    left, right = (min(amounts) / 1.5, max(amounts) * 1.5) if log else (0, max(amounts) * 1.1)
    top = max(1, *(point["rhae"] for point in points)) * 1.1
    scale = alt.Scale(type="log" if log else "linear", domain=[left, right], nice=False)
    ticks = {"values": [step * 10.0**power for power in range(-6, 12) for step in (1, 3)]} if log else {"tickCount": 5}
    base = plot(points).encode(
        x=alt.X(
            "x:Q",
            title=f"{noun} per episode" + " (log scale)" * log,
            scale=scale,
            axis=amounts_axis(measure == "usd", **ticks),
        ),
        y=alt.Y("rhae:Q", title="RHAE", scale=alt.Scale(domain=[0, top], nice=False), axis=alt.Axis(tickCount=5)),
    )
    series = by_harness(panel, points)
    marks, note = dots(base, 110).encode(**series), f"At {panel.efforts[0]} effort."
    if len(panel.efforts) > 1:
        for point in points:
            across = ln(point["x"] / left) / ln(right / left) if log else point["x"] / right
            point["place"] = across, point["rhae"] / top
        sizes = alt.Size("rank:Q", scale=alt.Scale(range=[35, 130]), legend=None)
        names = (
            plot(uncrowded(points))
            .mark_text(dy=alt.ExprRef("datum.rank ? -12 : 12"))
            .encode(x="x:Q", y="rhae:Q", text="effort:N")
        )
        marks, note = marks.encode(size=sizes) + names, "A line per harness; larger marks are higher efforts."
    chart = base.mark_line(strokeWidth=2).encode(color=series["color"], order="rank:Q") + marks
    return drawn(panel, f"rhae-{measure}", chart.properties(height=220), f"RHAE against {noun}", note, bound(panel))


def uncrowded(points: Points) -> Points:
    """Those with room for a label: below where a line starts, else above. `place` is in shares of the chart."""
    taken, labelled = [point["place"] for point in points], []
    for point in sorted(points, key=lambda point: -point["rank"]):
        across, up = point["place"]
        up += 0.055 if point["rank"] else -0.055
        if up > 0 and all(abs(across - x) > 0.09 or abs(up - y) > 0.045 for x, y in taken):
            taken.append((across, up))
            labelled.append(point)
    return labelled


def bound(panel: Panel) -> str:
    rough = [", ".join(cell[::-1]) for cell in panel.complete if panel.costs[cell].flag("usd_is_lower_bound")]
    return f"Lower bounds: {'; '.join(rough)}." if rough else ""


def label(panel: Panel, effort: str, harness: str) -> str:
    return f"{harness}, {effort}" if len(panel.efforts) > 1 else harness


def estimated(row: Row, column: str, name: str) -> dict[str, Any]:
    low, high = f"{column}_low", f"{column}_high"
    ends = f" ({row.spelt(low)} to {row.spelt(high)})" if row[low] else ""
    return {"harness": row["harness"], "name": name, "text": row.spelt(column)} | {
        "value": row.number(column),
        "low": row.number(low),
        "high": row.number(high),
        "about": f"{name}: {row.spelt(column)}{ends}",
    }


def forest(panel: Panel, points: Points, title: str, scale: Any) -> Any:
    series = by_harness(panel, points)
    colour, shape = (series[channel].legend(None) for channel in ("color", "shape"))
    order = alt.Scale(domain=[point["name"] for point in points])
    base = plot(points).encode(y=alt.Y("name:N", title=None, scale=order, axis=NAMES))
    at_value = base.encode(x=alt.X("value:Q", title=title, scale=scale, axis=alt.Axis(tickCount=6)))
    ends = base.mark_rule(strokeWidth=2.5, opacity=0.55, strokeCap="round").encode(x="low:Q", x2="high:Q", color=colour)
    marks = dots(at_value).encode(color=colour, shape=shape) + at_value.mark_text(dy=-11, color=INK).encode(
        text="text:N"
    )
    return (ends + marks).properties(height=30 * len(points))


def differences(panel: Panel, comparisons: list[Row]) -> Chart | None:
    points = [
        estimated(row, "difference", label(panel, row["effort"], row["harness"]))
        for row in comparisons
        if row["difference"]
    ]
    if not points:
        return None
    zero = plot([{"value": 0}]).mark_rule(color=MUTED, strokeDash=[3, 3]).encode(x="value:Q")
    chart = zero + forest(panel, points, "RHAE points", alt.Scale())
    title = f"Change from {panel.baseline}"
    return drawn(panel, "differences", chart, title, "Paired by game, with 95% intervals.", wide=True)


def ranking(panel: Panel, name: str, title: str, note: str, harnesses: list[str]) -> Chart | None:
    scores = [panel.scores[panel.effort, harness] for harness in harnesses if (panel.effort, harness) in panel.scores]
    points = [estimated(score, "rhae", score["harness"]) for score in scores if score["rhae"]]
    if len(points) < 2:
        return None
    chart = forest(panel, points, "RHAE", alt.Scale(domain=[0, 100]))
    return drawn(panel, name, chart, title, f"{note} At {panel.effort} effort, with 95% intervals.")


def ladder(panel: Panel) -> Chart | None:
    if not panel.rungs:
        return None
    rungs = [panel.baseline] * (panel.baseline not in panel.rungs) + panel.rungs
    return ranking(panel, "ladder", "The VISTA ladder", "Each rung adds to the one before.", rungs)


def ablations(panel: Panel) -> Chart | None:
    """Harnesses that vary one preset, as `schema-prose` varies `schema`, beside each other."""
    families: dict[str, list[str]] = {}
    for name, described in panel.described.items():
        preset = described["preset"]
        families.setdefault(preset if preset in LADDER else preset.partition("-")[0], []).append(name)
    varied = {preset: names for preset, names in families.items() if len(names) > 1}
    harnesses = [name for names in varied.values() for name in names]
    return ranking(panel, "ablations", "Ablations", f"Variants of {', '.join(varied)}.", harnesses)


def split(panel: Panel, measure: str) -> Chart | None:
    noun = phrases.dollars(panel) if measure == "usd" else "tokens"
    points = [
        {"name": label(panel, *cell), "part": name, "rank": at, "value": panel.costs[cell].number(column)}
        | {"about": f"{label(panel, *cell)}, {name}: {panel.costs[cell].spelt(column)}"}
        for cell in panel.complete
        for at, (part, (name, _)) in enumerate(PARTS.items())
        if panel.costs[cell][column := f"{measure}_{part}"]
    ]
    if not any(point["value"] for point in points):
        return None
    names = list(dict.fromkeys(point["name"] for point in points))
    parts, colours = map(list, zip(*PARTS.values(), strict=True))
    axis = amounts_axis(measure == "usd", tickCount=4)
    chart = (
        plot(points)
        .mark_bar(height=15, aria=True)
        .encode(
            x=alt.X("value:Q", title=f"{noun}, all episodes", axis=axis),
            y=alt.Y("name:N", title=None, scale=alt.Scale(domain=list(map(str, names))), axis=NAMES),
            color=alt.Color("part:N", scale=alt.Scale(domain=parts, range=colours), legend=alt.Legend(columns=3)),
            order="rank:Q",
            description="about:N",
        )
    )
    return drawn(
        panel,
        f"split-{measure}",
        chart.properties(height=23 * len(names)),
        f"{noun.capitalize()} by kind",
        bound(panel),
    )


def heat_map(panel: Panel) -> Chart | None:
    points = [
        {"game": game, "name": label(panel, effort, harness), "rhae": row.number("rhae"), "text": row.spelt("rhae")}
        for (effort, harness, game), row in panel.game_scores.items()
        if row["rhae"]
    ]
    if not points:
        return None
    names = [label(panel, *cell) for cell in panel.cells]
    base = plot(points).encode(
        x=alt.X("game:N", title=None, axis=alt.Axis(orient="top", labelAngle=0, labelColor=INK)),
        y=alt.Y("name:N", title=None, scale=alt.Scale(domain=names), axis=NAMES),
    )
    shade = alt.Color("rhae:Q", scale=alt.Scale(domain=[0, 100], range=["#f4f9fd", "#4aa3df"]), legend=None)
    chart = base.mark_rect(stroke=PAPER).encode(color=shade) + base.mark_text(color=INK).encode(text="text:N")
    chart = chart.properties(width=max(36 * len(panel.games), 280), height=24 * len(names))
    svg = rendered(chart, "RHAE per game", [source(panel)], fit=False)
    return Chart(f"{panel.id}~games", "RHAE per game", svg, on_page=False)
