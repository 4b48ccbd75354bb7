"""Charts that follow single episodes: levels against actions, and the size of the context."""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from math import ceil
from pathlib import Path
from typing import Any

import altair as alt
import pyarrow as pa
import pyarrow.parquet as pq

from arcbench.core.errors import ArcbenchError
from arcbench.report.data import NAME, Panel
from arcbench.report.document import Chart
from arcbench.report.drawing import COLOURS, INK, MUTED, WIDE, WIDTH, amounts_axis, by_harness, dots, rendered, source
from arcbench.report.figures import Row

BUCKETS = 150  # a panel has about two pixels for each
SHRINKS = {
    "truncation": "M0,-1V1",
    "compaction": "triangle-down",
    "summary": "diamond",
    "handoff": "circle",
    "restart": "cross",
}


def small_multiples(
    panel: Panel, name: str, title: str, note: str, draw: Callable[[int, int], Any], columns: int
) -> Chart:
    """`draw` takes the whole width and the number of columns."""
    layouts = ((WIDE, columns), (WIDTH - 60, min(columns, 2)))
    wide, narrow = (rendered(draw(width, n), title, [note, source(panel)], width, fit=False) for width, n in layouts)
    return Chart(f"{panel.id}~{name}", title, wide, narrow)


def staircase(actions: Iterable[tuple[int, bool]]) -> Iterator[dict[str, int]]:
    spent = cleared = 0
    yield {"actions": 0, "levels": 0}
    for count, completed in actions:
        if count or completed:
            spent, cleared = spent + count, cleared + completed
            yield {"actions": spent, "levels": cleared}


def progress_chart(panel: Panel) -> Chart | None:
    points: list[dict[str, Any]] = []
    for game in panel.games:
        levels: list[Row] = []
        for at, harness in enumerate(panel.harnesses):
            apart = (2 * at - len(panel.harnesses) + 1) * min(0.9, 4 / len(panel.harnesses))
            if episode := panel.first_episode(panel.effort, harness, game):
                levels = panel.tables.levels[tuple(episode[name] for name in NAME)]
                steps = staircase((int(level["actions"]), level.flag("completed")) for level in levels)
                points += [{"game": game, "harness": harness, "apart": apart, **step} for step in steps]
                points[-1]["about"] = (
                    f"{game}, {harness}: {episode['levels_completed']} of {len(levels)} levels in "
                    f"{episode.spelt('actions')} actions ({episode['outcome']})"
                )
        if levels:
            points += [{"game": game, **step} for step in staircase((int(level["baseline"]), True) for level in levels)]
    if not points:
        return None

    def draw(width: int, columns: int) -> Any:
        series, top = by_harness(panel, points, width), 1.07 * max(point["levels"] for point in points)
        apart = alt.ExprRef("datum.apart")  # in pixels, so that lines that coincide can all be seen
        base = alt.Chart().encode(
            x=alt.X("actions:Q", title="actions", axis=amounts_axis(tickCount=3, grid=False)),
            y=alt.Y(
                "levels:Q",
                title="levels cleared",
                scale=alt.Scale(domain=[0, top], nice=False),
                axis=alt.Axis(tickMinStep=1, format="d", tickCount=5),
            ),
        )
        baseline = base.transform_filter("!datum.harness").mark_line(
            interpolate="step-after", color=INK, strokeDash=[3, 2], strokeWidth=1.2
        )
        played = base.transform_filter("datum.harness").mark_line(
            interpolate="step-after", strokeWidth=1.7, xOffset=apart, yOffset=apart
        )
        ends = dots(base.transform_filter("datum.about"), 50, xOffset=apart, yOffset=apart).encode(**series)
        layers = alt.layer(baseline, played.encode(color=series["color"]), ends, data={"values": points})
        sized = layers.properties(width=(width - 55) // columns - 18, height=115)
        return sized.facet(alt.Facet("game:N", title=None), columns=columns, spacing=18).resolve_scale(x="independent")

    note = f"At {panel.effort} effort, first repeat. Dashed: the baseline ({'; '.join(panel.baseline_sources)})."
    return small_multiples(
        panel, "levels", "Levels cleared against actions", note, draw, columns=min(len(panel.games), 5)
    )


def context_series(log: Path) -> list[dict[str, Any]]:
    """The prompt's size at each call and where it shrank, thinned so as to keep every peak and trough."""
    try:
        with pq.ParquetFile(log) as file:
            events = file.read(["kind", "name", "purpose", "context_tokens"], use_threads=False).to_pylist()
    except (OSError, pa.ArrowException) as error:
        raise ArcbenchError(f"{log} cannot be read ({error}). Run `snakemake` to restore it.") from error
    sizes: list[dict[str, Any]] = []
    marks: list[dict[str, Any]] = []
    for event in events:
        if event["kind"] == "reply" and event["purpose"] != "probe" and event["context_tokens"]:
            sizes.append({"call": len(sizes) + 1, "tokens": event["context_tokens"]})
        elif event["kind"] == "mark" and sizes:
            marks.append(sizes[-1] | {"shrink": event["name"]})
    step = max(1, ceil(len(sizes) / BUCKETS))
    kept = {
        point["call"]: point
        for bucket in batched(sizes, step)
        for point in (pick(bucket, key=lambda size: size["tokens"]) for pick in (min, max))
    }
    return [*kept.values(), *{(mark["call"] // step, mark["shrink"]): mark for mark in marks}.values()]


def context_chart(panel: Panel) -> Chart | None:
    def episodes(game: str) -> list[Row]:
        return [row for name in panel.harnesses if (row := panel.first_episode(panel.effort, name, game))]

    game = max(panel.games, key=lambda game: (len(episodes(game)), sum(int(row["calls"]) for row in episodes(game))))
    points = [
        {"harness": row["harness"], **point}
        for row in episodes(game)
        for point in context_series(panel.tables.log_of(row))
    ]
    if not points:
        return None
    names = list(dict.fromkeys(point["harness"] for point in points))
    kinds = [kind for kind in SHRINKS if any(point.get("shrink") == kind for point in points)]
    for point in points:
        if "shrink" in point:
            point["about"] = f"{point['shrink']} after call {point['call']:,}, at {point['tokens']:,} tokens"

    def draw(width: int, columns: int) -> Any:
        top = 1.12 * max(point["tokens"] for point in points)
        colours = alt.Scale(domain=names, range=[COLOURS[panel.series(name)] for name in names])
        base = alt.Chart().encode(
            x=alt.X(
                "call:Q",
                title="model calls",
                scale=alt.Scale(nice=False),
                axis=alt.Axis(tickCount=4, tickMinStep=1, grid=False),
            ),
            y=alt.Y(
                "tokens:Q",
                title="tokens in the prompt",
                stack=None,
                scale=alt.Scale(domain=[0, top], nice=False),
                axis=amounts_axis(tickCount=4),
            ),
        )
        sizes = base.transform_filter("!datum.shrink").encode(color=alt.Color("harness:N", scale=colours, legend=None))
        layers = [sizes.mark_area(opacity=0.18), sizes.mark_line(strokeWidth=1.6)]
        if kinds:
            shapes = alt.Shape("shrink:N", scale=alt.Scale(domain=kinds, range=[SHRINKS[kind] for kind in kinds]))
            marks = base.transform_filter("datum.shrink").mark_point(
                size=36, stroke=MUTED, fill=INK, strokeWidth=0.8, opacity=1, yOffset=-7, aria=True
            )
            layers.append(marks.encode(shape=shapes, description="about:N"))
        sized = alt.layer(*layers, data={"values": points}).properties(width=(width - 75) // columns - 18, height=125)
        return sized.facet(alt.Facet("harness:N", title=None, sort=names), columns=columns, spacing=18)

    note = f"On {game}, the game with the most calls, at {panel.effort} effort. Marks show where the context was cut."
    return small_multiples(
        panel, "context", "Context size over an episode", note, draw, columns=ceil(len(names) / ceil(len(names) / 5))
    )
