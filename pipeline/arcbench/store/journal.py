"""An unfinished episode on disk: a header, then an event a line, then zeros that hold room for the next reply."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Self

import msgspec

from arcbench.core import files
from arcbench.core.conversation import Picture
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import End, Event, Failure, Record, Remembered, Reply, Request
from arcbench.store.folder import Store
from arcbench.store.header import FORMAT, Header

# Taken before a call is made, so that a full disk stops the call and not its reply.
ROOM_FOR_REPLY, GROWTH = 4 << 20, 1 << 20
SYNCED = (Request, Reply, Failure, Remembered, End)  # the rest follows from these


class Png(Record, frozen=True):
    """The bytes that were sent. Signed reasoning is bound to them, and another encoder would write others."""

    digest: str
    base64: str


DECODER = msgspec.json.Decoder(Event | Png)


class Damaged(ArcbenchError):
    def __init__(self, path: Path, line: int) -> None:
        super().__init__(
            f"{path} is damaged at line {line}, and was left as it is. Restore it from a backup, "
            "or cut it off before that line to play on from there."
        )


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        try:
            return Header.parse(file.readline(), path)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise Damaged(path, 1) from error


def read_headers(store: Store) -> Iterator[Header]:
    """Leaves out a damaged journal: its own job reports it, and it must not stop the others."""
    for path in store.journals():
        with suppress(FileNotFoundError, Damaged):  # the first if it was sealed meanwhile
            yield read_header(path)


def read_events(path: Path) -> Iterator[Event]:
    """Safe while the episode runs."""
    return (entry for entry, _, _ in _scan(path) if not isinstance(entry, Png))


def _scan(path: Path) -> Iterator[tuple[Event | Png, int, int]]:
    """Each whole entry with its offset and length. Only the last write can be torn."""
    with path.open("rb") as file:
        offset = len(file.readline())
        for number, line in enumerate(file, 2):
            if not line.endswith(b"\n") or b"\0" in line:
                return
            try:
                yield DECODER.decode(line), offset, len(line)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise Damaged(path, number) from error
            offset += len(line)


def _has_begun(path: Path) -> bool:
    """A journal that was cut inside its header holds no call."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        return file.readline().endswith(b"\n")
    return False


def rewrite(path: Path, header: Header, events: Iterable[Event]) -> None:
    """Replace a journal's events, or begin one with these. The caller holds the key's lock."""
    with files.replacing(path, durable=True) as scratch, scratch.open("wb") as file:
        file.write(msgspec.json.encode(header.__replace__(format=FORMAT)) + b"\n")
        pictures = (entry for entry, _, _ in _scan(path) if isinstance(entry, Png)) if path.exists() else ()
        file.writelines(msgspec.json.encode(entry) + b"\n" for entry in chain(pictures, events))


class Journal:
    """Open for appending; the caller holds the key's lock."""

    def __init__(self, path: Path, header: Header) -> None:
        """`header` is used only if the journal is new."""
        if not _has_begun(path):
            with files.replacing(path, durable=True) as scratch:
                scratch.write_bytes(msgspec.json.encode(header) + b"\n")
        self.path, self.header = path, read_header(path)
        self._pictures: dict[str, tuple[int, int]] = {}
        with path.open("rb") as file:
            self._end, lines = len(file.readline()), 1
            for entry, offset, length in _scan(path):
                self._end, lines = offset + length, lines + 1
                if isinstance(entry, Png):
                    self._pictures[entry.digest] = offset, length
            file.seek(self._end)
            torn = file.read().rstrip(b"\0")
        # An answer is written only after all before it is on disk, so one beyond the tear means damage.
        if any(start in torn[1:] for start in (b'{"kind":"reply"', b'{"kind":"failure"')):
            raise Damaged(path, lines + 1)
        self._past = lines - 1 - len(self._pictures)
        self._descriptor = os.open(path, os.O_RDWR)
        self._write(bytes(len(torn)), self._end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        # Hundreds of episodes can be paused at once. An interrupt can leave an event past `_end`, and that stays.
        with suppress(OSError):
            if os.pread(self._descriptor, 1, self._end) == b"\0":
                os.ftruncate(self._descriptor, self._end)
        try:
            if self._is_unlinked():
                raise self._restore()
        finally:
            os.close(self._descriptor)

    def past(self) -> Iterator[Event]:
        return (event for _, event in zip(range(self._past), read_events(self.path), strict=False))

    def append(self, entry: Event | Png) -> None:
        line = msgspec.json.encode(entry) + b"\n"
        self._write(line, self._end)
        self._end += len(line)
        if isinstance(entry, SYNCED):
            getattr(os, "fdatasync", os.fsync)(self._descriptor)  # the first spares the file's times; macOS lacks it

    def prepare_call(self, pictures: Sequence[Picture]) -> None:
        """Fix the bytes of each picture, and take the room that the reply will need."""
        if self._is_unlinked():
            raise ArcbenchError(f"{self.path} was removed")
        for picture in pictures:
            if picture.digest not in self._pictures:
                start = self._end
                self.append(Png(digest=picture.digest, base64=picture.base64))
                self._pictures[picture.digest] = start, self._end - start
            elif not picture.sent:
                offset, length = self._pictures[picture.digest]
                picture.sent = msgspec.json.decode(os.pread(self._descriptor, length, offset), type=Png).base64
        size = os.fstat(self._descriptor).st_size
        if size < self._end + ROOM_FOR_REPLY:
            self._write(bytes(self._end + ROOM_FOR_REPLY + GROWTH - size), size)

    def _is_unlinked(self) -> bool:
        try:
            return not os.path.samestat(os.fstat(self._descriptor), self.path.stat())
        except FileNotFoundError:
            return True

    def _restore(self) -> ArcbenchError:
        """The open file is now the only copy. The episode's lock has gone too, so it must not play on."""
        taken = self.path.exists()  # by a job that found no journal
        target = self.path.parents[1] / "damaged" / f"{self.path.stem}.{uuid.uuid4().hex}.jsonl" if taken else self.path
        with files.replacing(target, durable=True) as scratch, scratch.open("wb") as copy:
            shutil.copyfileobj(os.fdopen(self._descriptor, "rb", closefd=False), copy)
        return ArcbenchError(
            f"its journal was removed while it ran. It is saved again as {target}, with every reply. "
            + ("Another job has begun the episode anew." if taken else "Run again: the episode resumes.")
        )

    def _write(self, data: bytes, offset: int) -> None:
        done = 0
        while done < len(data):
            done += os.pwrite(self._descriptor, memoryview(data)[done:], offset + done)
