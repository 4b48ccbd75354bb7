"""Where a study's imported runs came from, and what their audit warned of."""

from collections.abc import Iterator

from arcbench.report.data import Panel
from arcbench.report.document import Block, Paragraph, Span, Text, joined
from arcbench.report.figures import Row

MOST_ON_A_CARD = 8


def origins(panel: Panel) -> Iterator[Block]:
    for effort, harness in panel.cells:
        score = panel.scores[effort, harness]
        if score["origin"] != "imported":
            continue
        name = Span("strong", f"{harness}, {effort}" if len(panel.efforts) > 1 else harness)
        source = ("from ", Span("code", score["source"])) if score["source"] else "from files that were not recorded"
        yield Paragraph((name, " was imported ", source, "."), "note")
        caveats = panel.caveats[effort, harness]
        yield from (Paragraph(caveat(row, score), "note") for row in caveats[:MOST_ON_A_CARD])
        if rest := dict.fromkeys(row["code"] for row in caveats[MOST_ON_A_CARD:]):
            codes = joined((Span("warn", code) for code in rest), " ")
            yield Paragraph((codes, " More caveats are in ", Span("code", "caveats.csv"), "."), "note")


def caveat(row: Row, score: Row) -> Text:
    is_of_some = int(row["episodes"]) < int(score["episodes"])
    share = (" (", row.show("episodes"), " of ", score.show("episodes"), " episodes)") if is_of_some else ""
    return Span("warn", row["code"]), " ", row["text"], share, "."
