"""A finished episode: one Parquet file with a row per event, each chained to the one before by a hash."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from arcbench.core.errors import ArcbenchError
from arcbench.core.events import End, Event, Step, Usage, difference, pack_frames
from arcbench.store.header import Header

Row = dict[str, Any]

COUNTS = ("input", "cached", "cache_write", "cache_write_long", "output", "reasoning")
USAGE = pa.struct(
    [*((f"{name}_tokens", pa.int32()) for name in COUNTS), ("tier", pa.string()), ("compaction", pa.bool_())]
)
TOOL_CALL = pa.struct([(name, pa.string()) for name in ("id", "name", "arguments")])
LABELS = ["kind", "state", "purpose", "served_model", "stop", "treatment", "failure", "name", "outcome"]
LABELS += ["chat", "other_model", "other_effort"]
TEXTS = ["digest", "text", "reasoning", "native", "response_id", "call_id", "stop_details", "odd_counts", "stream"]
NUMBERS = ["turn", "level", "levels_completed", "frame_count", "action_id", "x", "y", "messages", "pictures"]
NUMBERS += ["estimated_tokens", "context_tokens", "compactions", "milliseconds", "call"]
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in LABELS + TEXTS),
        *((name, pa.int32()) for name in NUMBERS),
        *((name, pa.bool_()) for name in ("forced", "holds_reasoning", "is_error")),
        ("stated_usd", pa.float64()),
        ("available_actions", pa.list_(pa.int8())),
        ("tool_calls", pa.list_(TOOL_CALL)),
        ("usage", pa.list_(USAGE)),
        ("frames", pa.binary()),
        ("chain", pa.binary(4)),
    ]
)
GROUP_BYTES = 2 << 20  # bounds memory on both sides


class DamagedLog(ArcbenchError):
    def __init__(self, path: Path, problem: str, turn: int | None = None) -> None:
        super().__init__(f"{path} is damaged{'' if turn is None else f' at step {turn}'}: {problem}")
        self.problem, self.turn = problem, turn


def write_log(path: Path, header: Header, events: Iterable[Event]) -> None:
    described = msgspec.json.encode(header)
    chain = hashlib.sha256(described).digest()
    rows: list[Row] = []
    size = turn = 0
    with pq.ParquetWriter(
        path,
        SCHEMA,
        compression="zstd",
        compression_level=6,
        data_page_size=GROUP_BYTES // 4,
        write_batch_size=64,
        use_dictionary=LABELS,
        column_encoding={"turn": "DELTA_BINARY_PACKED", "digest": "DELTA_LENGTH_BYTE_ARRAY"},
        write_statistics=False,
        store_schema=False,
    ) as writer:
        for event in events:
            row = msgspec.to_builtins(event, builtin_types=(bytes,))
            if isinstance(event, Step):
                turn, row["frames"] = event.turn, event.pixels
            row["turn"] = turn
            chain = link(chain, row)
            rows.append(row | {"chain": chain[:4]})
            size += 300 + sum(len(row.get(name) or "") for name in ("frames", "text", "reasoning", "native", "stream"))
            if size >= GROUP_BYTES:
                writer.write_batch(pa.RecordBatch.from_pylist(rows, SCHEMA))
                rows, size = [], 0
        if rows:
            writer.write_batch(pa.RecordBatch.from_pylist(rows, SCHEMA))
        writer.add_key_value_metadata({"arcbench": described, "chain": chain.hex()})


def link(chain: bytes, row: Row) -> bytes:
    fields = {name: value for name, value in row.items() if value is not None and name not in ("frames", "chain")}
    digest = hashlib.sha256(chain + msgspec.json.encode(fields, order="sorted"))
    digest.update(row.get("frames") or b"")
    return digest.digest()


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with pq.ParquetFile(path) as file:
            if b"arcbench" not in (file.metadata.metadata or {}):
                raise DamagedLog(path, "it is not an arcbench log")
            yield file
    except FileNotFoundError:
        raise ArcbenchError(f"{path} is not there.") from None
    except (pa.ArrowException, OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise DamagedLog(path, f"it is cut short or not a log ({error})") from error


def read_header(path: Path) -> Header:
    with _opened(path) as file:
        return Header.parse(file.metadata.metadata[b"arcbench"], path)


def read_outcome(path: Path) -> str | None:
    with _opened(path) as file:
        outcomes = file.read_row_group(file.num_row_groups - 1, ["outcome"], use_threads=False)["outcome"]
        return outcomes[-1].as_py() if len(outcomes) else None


def read_usage(path: Path) -> list[Usage]:
    with _opened(path) as file:
        passes = file.read(["usage"], use_threads=False)["usage"].combine_chunks().flatten()
        return msgspec.convert(passes.to_pylist(), list[Usage])


def holds(path: Path, events: Iterable[Event]) -> bool:
    """Whether this log is of these very events, whichever release or Parquet writer stored them."""
    return all(one and other and not difference(one, other) for one, other in zip_longest(read_events(path), events))


def read_events(path: Path, check_chain: bool = True) -> Iterator[Event]:
    """Every event in order. The chain shows an edit and where it is; it cannot show a forgery."""
    with _opened(path) as file:
        metadata = file.metadata.metadata
        Header.parse(metadata[b"arcbench"], path)
        chain, event = hashlib.sha256(metadata[b"arcbench"]).digest(), None
        for group in range(file.num_row_groups):
            for row in file.read_row_group(group, use_threads=False).to_pylist():
                if check_chain and (chain := link(chain, row))[:4] != row.get("chain"):
                    what = f"a {row.get('kind')}" if event else "the header or the opening step"
                    raise DamagedLog(path, f"{what} was changed after it was written", row.get("turn"))
                if row.get("frames") is not None:
                    row["frames"] = pack_frames(row["frames"])
                event = msgspec.convert({name: value for name, value in row.items() if value is not None}, Event)
                yield event
        if not isinstance(event, End) or (check_chain and chain.hex().encode() != metadata.get(b"chain")):
            raise DamagedLog(path, "its last events are missing")
