"""Where journals and sealed logs live first, out of reach of Snakemake and DVC, which both delete outputs."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import Timeout

from arcbench.core import files
from arcbench.store.locks import Lock, make_lock

log = logging.getLogger(__name__)


class Store:
    def __init__(self, root: Path, ignored_by_git: bool = False) -> None:
        self.root, self.ignored_by_git = root, ignored_by_git

    def journal(self, key: str) -> Path:
        return self.root / "journals" / f"{key}.jsonl"

    def journals(self) -> list[Path]:
        return sorted(self.root.glob("journals/*.jsonl"))

    def retry_request(self, key: str) -> Path:
        return self.root / "journals" / f"{key}.retry"

    def served_model(self, key: str) -> Path:
        return self.root / "journals" / f"{key}.served"

    def logs(self) -> dict[str, dict[str, Path]]:
        """For each key, the path of each of its logs by the log's SHA-256."""
        found: dict[str, dict[str, Path]] = {}
        folder = self.root / "logs"
        for entry in os.scandir(folder) if folder.is_dir() else ():
            key, _, rest = entry.name.partition(".")
            if key and rest.endswith(".parquet"):
                found.setdefault(key, {})[rest.removesuffix(".parquet")] = Path(entry.path)
        return found

    def keep(self, key: str, log_file: Path) -> Path:
        """Copy a log in. Logs are named by their content, so none is ever overwritten by another."""
        target = self.root / "logs" / f"{key}.{files.sha256(log_file)}.parquet"
        if not target.exists():
            files.copy(log_file, target, durable=True)
        return target

    def set_aside(self, damaged: Path) -> Path:
        target = self.root / "damaged" / f"{damaged.name.partition('.')[0]}.{files.sha256(damaged)[:16]}.parquet"
        files.copy(damaged, target)
        damaged.unlink()
        return target

    def lock(self, name: str) -> Lock:
        """The system releases it when its holder dies, so none is ever stale."""
        self._hide_from_git()
        return make_lock(self.root / "locks" / f"{name}.lock", [self.root, self.root / "journals", self.root / "logs"])

    def _hide_from_git(self) -> None:
        ignore, head = self.root / ".gitignore", self.root / ".git" / "HEAD"
        if not ignore.exists():
            files.write(ignore, "*\n")
        # `git clean -fdx` spares only a folder that is a repository itself. Unless ignored, one upsets `git add`.
        if self.ignored_by_git and not head.exists():
            for folder in ("objects", "refs"):
                head.with_name(folder).mkdir(parents=True, exist_ok=True)
            files.write(head, "ref: refs/heads/main\n")

    @contextmanager
    def playing(self, key: str) -> Iterator[None]:
        lock = self.lock(key)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.warning("%s is being played by another process; waiting for it", key)
            lock.acquire(poll_interval=0.5)
        try:
            yield
        finally:
            lock.release()

    def is_playing(self, key: str) -> bool:
        try:
            with self.lock(key).acquire(blocking=False):
                return False
        except Timeout:
            return True
