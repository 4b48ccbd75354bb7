"""The list of every paid episode ever finished. It is in git, so a clone knows what not to buy again."""

from operator import attrgetter
from pathlib import Path
from typing import get_args

import msgspec

from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.store.folder import Store
from arcbench.store.header import NewerRelease, require_known_format
from arcbench.store.locks import revalidate


class Keyed(msgspec.Struct, frozen=True, kw_only=True, tag_field="event", tag=str.lower, omit_defaults=True):
    key: str


class Finished(Keyed, frozen=True):
    sha256: str
    intent: str
    model: str
    effort: str
    harness: str
    game: str
    repeat: int
    calls: int
    input_tokens: int
    output_tokens: int
    usd: float  # at the prices in force when it finished, with unmetered calls at their estimate
    # Format 1 has none of these.
    listed_at: str = ""  # UTC; it orders two logs of one key, however their lines were merged
    format: int = 1  # the log's
    served_model: str | None = None
    continues: str | None = None  # the hash of a log whose calls this one holds too


class Released(Keyed, frozen=True):
    """The user gave this log up for lost, and allows a new run."""

    sha256: str


class Upgraded(Keyed, frozen=True):
    """An upgrade gave the same settings a new key, and the user chose."""

    new_key: str
    keep: bool


class Checked(Keyed, frozen=True):
    """`arcbench check` tried a model under a harness; the key stands for the two."""

    model: str
    harness: str
    passed: bool
    usd: float
    listed_at: str


Entry = Finished | Released | Upgraded | Checked
FIELDS = {kind.__name__.lower(): {"event", *kind.__struct_fields__} for kind in get_args(Entry)}  # by event


class Ledger:
    """The project's file and the store's copy are read as one, so deleting or reverting either loses nothing."""

    def __init__(self, path: Path, store: Store) -> None:
        self.paths, self.store = (path, store.root / "ledger.jsonl"), store
        self._stamps: list[object] = []
        self.refresh()

    def refresh(self) -> None:
        revalidate([path.parent for path in self.paths])
        stamps: list[object] = [stamp for path in self.paths if (stamp := _stamp(path))]
        if stamps and stamps == self._stamps:
            return
        self._stamps = stamps
        self._copies = [_read(path) for path in self.paths]
        self.entries = list(dict.fromkeys(entry for copy in self._copies for entry in copy))
        finished = sorted((each for each in self.entries if isinstance(each, Finished)), key=attrgetter("listed_at"))
        self.continued = {entry.continues for entry in finished if entry.continues}
        self.finished: dict[str, dict[str, Finished]] = {}  # by key, then by the log's hash, oldest first
        for entry in finished:
            if entry.sha256 not in self.continued:
                logs = self.finished.setdefault(entry.key, {})
                if entry.sha256 not in logs or not logs[entry.sha256].listed_at:  # the second is a recount
                    logs[entry.sha256] = entry
        self.released = {entry.sha256 for entry in self.entries if isinstance(entry, Released)}
        self.checks = sorted((each for each in self.entries if isinstance(each, Checked)), key=attrgetter("listed_at"))
        self.usd = sum(entry.usd for logs in self.finished.values() for entry in logs.values())
        self.usd += sum(check.usd for check in self.checks)

    def owed(self, key: str) -> list[Finished]:
        """The logs of this key that exist somewhere, as far as anyone has said."""
        return [entry for entry in self.finished.get(key, {}).values() if entry.sha256 not in self.released]

    def add(self, *new: Entry) -> None:
        """Append to both copies, along with whatever only the other one has."""
        with self.store.lock("ledger"):
            self.refresh()
            for path, copy in zip(self.paths, self._copies, strict=True):
                present = set(copy)
                if missing := [entry for entry in dict.fromkeys([*self.entries, *new]) if entry not in present]:
                    # Replaced whole, so that neither a reader nor a crash can meet half a line.
                    with files.replacing(path, durable=True) as scratch:
                        old = path.read_bytes().rstrip() + b"\n" if copy else b""
                        scratch.write_bytes(old + msgspec.json.Encoder().encode_lines(missing))
            self.refresh()


def _stamp(path: Path) -> tuple[int, int, int] | None:
    stat = path.stat() if path.exists() else None
    return stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns)


def _read(path: Path) -> list[Entry]:
    lines = path.read_text("utf-8-sig").splitlines() if path.exists() else []
    return [_parse(line, f"{path}, line {number}") for number, line in enumerate(lines, 1) if line.strip()]


def _parse(line: str, where: str) -> Entry:
    """What is unknown is refused, never skipped: it may be money, and a copy of the line would lose it."""
    try:
        fields = msgspec.json.decode(line, type=dict)
        require_known_format(fields.get("format"), where)
        if isinstance(event := fields.get("event"), str):
            if event not in FIELDS:
                raise NewerRelease(where, f"this one knows no event {event!r}")
            if unknown := fields.keys() - FIELDS[event]:
                raise NewerRelease(where, f"this one knows no field {min(unknown)!r}")
        entry: Entry = msgspec.convert(fields, Entry)
    except msgspec.DecodeError as error:
        raise ArcbenchError(
            f"{where}: {error}. After a merge conflict, keep the lines of both sides and delete the markers."
        ) from error
    return entry
