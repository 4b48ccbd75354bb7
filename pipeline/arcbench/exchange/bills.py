"""What a log's own counts and ending show, whatever the tables make of them."""

from collections.abc import Iterator, Sequence

from arcbench.analysis.database import Database, records
from arcbench.core.events import Event, Failure, Reply
from arcbench.core.words import count
from arcbench.exchange.findings import Finding
from arcbench.store.header import Header
from arcbench.store.outages import find_outage
from arcbench.store.tally import Tally, is_dearer


def check_events(header: Header, events: Sequence[Event], where: str) -> Iterator[Finding]:
    if header.format == 1 and (outage := find_outage(header.spec, events)):
        text = f"its score is not the model's doing: {outage.cause}. `snakemake` goes on from its last good turn"
        yield Finding("contradicted", "outage", text, where)
    passes = [usage for event in events if isinstance(event, Reply | Failure) for usage in event.usage or ()]
    if any(
        min(usage.cached_tokens, usage.cache_write_tokens, usage.reasoning_tokens, usage.output_tokens) < 0
        for usage in passes
    ):
        yield Finding("contradicted", "tokens", "it has a negative count of tokens", where)
    elif miscounted := Tally().of(events).miscounted:
        text = (
            f"in {count(miscounted, 'call')}, reasoning or cached tokens are more than their whole, so the server "
            "counted them beside it. The tables add them, and give tokens and dollars as lower bounds"
        )
        yield Finding("caveat", "tokens", text, where)
    if header.spec.model.wire == "anthropic-messages" and header.spec.model.native_compaction:  # noqa: SIM102
        if blind := sum(event.compactions for event in events if isinstance(event, Reply) and event.purpose == "play"):
            text = f"{count(blind, 'move')} followed a compaction that had summarised the newest frame too"
            yield Finding("caveat", "blind-moves", text, where)


def check_totals(database: Database) -> Iterator[Finding]:
    for row in records(database, "FROM episodes WHERE stated_usd IS NOT NULL AND usd IS NOT NULL"):
        if is_dearer(row["stated_usd"], row["usd"]) or is_dearer(row["usd"], row["stated_usd"]):
            text = f"the server states ${row['stated_usd']:,.4f}, but the prices in params.yaml give ${row['usd']:,.4f}"
            yield Finding(
                "caveat", "bill", text, "/".join(row[part] for part in ("model", "effort", "harness", "game"))
            )
    for row in records(database, "FROM comparisons WHERE treatment = 'other model'"):
        text = f"it was served by another model than {row['baseline']}, so the two are not compared"
        yield Finding("caveat", "served-model", text, "/".join(row[part] for part in ("model", "effort", "harness")))
