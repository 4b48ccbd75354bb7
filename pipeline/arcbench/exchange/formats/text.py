"""Bounded reading of text and JSON, plain or gzipped, with errors that name the place."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TextIO

import msgspec

from arcbench.exchange.findings import NoResults, Unreadable
from arcbench.exchange.runs import MAX_ACTIONS, MAX_LEVELS

GZIP = ".gz"
MAX_DOCUMENT = 64 << 20  # a table, a JSON file, or a line of a recording
MAX_RECORDING, MAX_LINES = 4 << 30, 1_000_000

Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_ACTIONS)]
Levels = Annotated[int, msgspec.Meta(ge=0, le=MAX_LEVELS)]
Counts = Annotated[tuple[Count, ...], msgspec.Meta(max_length=MAX_LEVELS)]
Percent = Annotated[float, msgspec.Meta(ge=0, le=1_000)]
Value = tuple[str, str | msgspec.Raw]  # where it is, and its JSON


class NotJson(Unreadable):
    """As with a NaN or a comment in it."""


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == GZIP


def suffix_of(path: Path) -> str:
    """The ending that tells the format, under any .gz."""
    return (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()


def too_large(path: Path, limit: int) -> Unreadable:
    return Unreadable(f"{path} holds more than {limit >> 20:,} MB, which is the limit for such a file.")


@contextmanager
def unpacked(path: Path, limit: int) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """The size on disk says nothing of what a gzipped file holds, so its reader must stop at the limit too."""
    if not path.is_file():
        raise Unreadable(f"{path} is not a file.")
    if path.stat().st_size > limit:
        raise too_large(path, limit)
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            if not file.peek(1):
                raise NoResults(f"{path} is empty.")
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Unreadable(f"{path} is cut off or is not gzipped ({error}).") from None
    except OSError as error:
        raise Unreadable(f"{path}: {error.strerror}.") from None


@contextmanager
def opened(path: Path, limit: int) -> Iterator[TextIO]:
    with unpacked(path, limit) as file:
        # All that is scored is ASCII, so a legacy code page can only garble notes.
        yield io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="replace")


def text_of(path: Path, limit: int = MAX_DOCUMENT) -> str:
    with opened(path, limit) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise too_large(path, limit)
    return text


def decode[T](where: str, text: str | msgspec.Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=shape, strict=False)
    except RecursionError:
        raise Unreadable(f"{where} is nested too deeply.") from None
    except msgspec.ValidationError as error:
        raise Unreadable(f"{where}: {error}.") from None
    except msgspec.DecodeError as error:
        if "truncated" in str(error):
            raise Unreadable(f"{where} is cut off ({error}).") from None
        raise NotJson(f"{where} is not JSON ({error}).") from None


def document[T](path: Path, shape: type[T]) -> T:
    return decode(str(path), text_of(path), shape)


def members_of(where: str, text: str | msgspec.Raw) -> dict[str, msgspec.Raw]:
    """Of a JSON object. Any other JSON has none."""
    value = decode(where, text, msgspec.Raw)
    return decode(where, value, dict[str, msgspec.Raw]) if opens_with(value, b"{") else {}


def opens_with(value: msgspec.Raw | None, bracket: bytes) -> bool:
    return value is not None and memoryview(value)[:1] == bracket


def values(path: Path) -> Iterator[Value]:
    """The object, or each item of the list, in a JSON file or on each line of a JSON Lines file."""
    if suffix_of(path) == ".json":
        yield from _items(str(path), text_of(path))
        return
    size = 0
    with opened(path, MAX_RECORDING) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_DOCUMENT), ""), 1):
            if len(line) == MAX_DOCUMENT:
                raise Unreadable(f"{path}, line {number} is longer than the limit of {MAX_DOCUMENT >> 20} MB.")
            if number > MAX_LINES:
                raise Unreadable(f"{path} has more than {MAX_LINES:,} lines, which is the limit.")
            if (size := size + len(line)) > MAX_RECORDING:
                raise too_large(path, MAX_RECORDING)
            if not line.isspace():
                yield from _items(f"{path}, line {number}", line)


def items_of(where: str, text: str | msgspec.Raw) -> Iterator[Value]:
    return ((f"{where}, item {at}", item) for at, item in enumerate(decode(where, text, list[msgspec.Raw]), 1))


def _items(where: str, text: str) -> Iterator[Value]:
    if (text := text.strip()).startswith("["):
        yield from items_of(where, text)
    elif text:
        yield where, text
