"""Which logs of an episode are on this machine, and which of them counts. Nothing here changes a file."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from arcbench.config.plan import Planned
from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.store.header import Header, NewerRelease
from arcbench.store.outages import ended_by_outage
from arcbench.store.project import Project

Logs = dict[str, Path]  # of one key, by their SHA-256


def is_bought(episode: Planned | Header) -> bool:
    return episode.spec.origin == "played" and not episode.spec.model.offline


def refuse_if_newer(log_file: Path) -> None:
    from arcbench.store import log

    with suppress(log.DamagedLog):  # it is named when it is settled
        log.read_header(log_file)


class Inventory:
    """A log can be in the store, in results/episodes, and listed in the ledger, in any combination."""

    def __init__(self, project: Project) -> None:
        self.project, self.store, self.ledger = project, project.store, project.ledger
        self.stored = self.store.logs()
        self.unfinished = {path.stem for path in self.store.journals()}
        self._results_of_game = cache(self._search_results)

    def exists(self, episode: Planned) -> bool:
        """Whether a log that can be scored is anywhere on this machine."""
        return any(not self._outage(episode, path) for path in self._copies(episode))

    def outage_in(self, episode: Planned, log_file: Path) -> str | None:
        """For a log that is about to be scored: why it has no score, if its ending was not the model's doing."""
        refuse_if_newer(log_file)
        return self._outage(episode, log_file)

    def spoilt(self, episode: Planned) -> Logs:
        """The stored logs that an outage ended."""
        return {sha256: path for sha256, path in self._in_store(episode).items() if self._outage(episode, path)}

    def second_logs(self, key: str) -> list[str]:
        """The hashes of all logs of a key that has more than one, from the one that counts."""
        known = {*self.stored.get(key, ()), *self.ledger.finished.get(key, ())} - self.ledger.continued
        if len(known) <= 1:
            return []
        paid = [entry.sha256 for entry in self.ledger.owed(key)]
        return paid + sorted(known.difference(paid))

    def refuse_to_pay_again(self, episodes: Iterable[Planned]) -> None:
        """For episodes that have no score here. One that has every paid log all the same goes on from them."""
        self.project.refuse_to_pay_again(episode for episode in episodes if not self._has_all_paid_logs(episode))

    def _has_all_paid_logs(self, episode: Planned) -> bool:
        here = {files.sha256(path) for path in self._copies(episode) if path.exists()}
        paid = {entry.sha256 for entry in self.ledger.owed(episode.key)}
        return bool(here) and paid <= here

    def _first_paid(self, episode: Planned, spoilt: Logs) -> str | None:
        """The first log that was paid for counts, whatever its score, and so on every machine the same one."""
        paid = [entry.sha256 for entry in self.ledger.owed(episode.key) if entry.sha256 not in spoilt]
        if not paid:
            return None
        if paid[0] not in self._in_store(episode):
            raise ArcbenchError(
                f"{episode.name} was paid for more than once. The first log counts (SHA-256 {paid[0][:16]}), and it is "
                "not here. Get it with `dvc pull --force` from a commit that has it, or have its owner run "
                f"`dvc repro` and `dvc push` on this one. If it is lost for good, run `arcbench retry {episode.key}`."
            )
        return paid[0]

    def _outage(self, episode: Planned, log_file: Path) -> str | None:
        """Only the first release sealed a log after an outage, so where the ledger rules that out, none is opened."""
        if not is_bought(episode):
            return None
        listed = self.ledger.finished.get(episode.key, {}).values()
        if listed and all(entry.format > 1 and not entry.continues for entry in listed):
            return None
        try:
            return ended_by_outage(log_file, log_file.stat().st_mtime_ns)
        except NewerRelease:
            raise
        except (ArcbenchError, FileNotFoundError):  # a damaged log is named when it is settled
            return None

    def _copies(self, episode: Planned) -> list[Path]:
        stored = list(self._in_store(episode).values())
        if len(stored) == 1 and not self._outage(episode, stored[0]):  # spares a search in the usual case
            return stored
        return stored + self._in_results(episode)

    def _in_store(self, episode: Planned) -> Logs:
        return self.stored.get(episode.key, {})

    def _in_results(self, episode: Planned) -> list[Path]:
        """Also a second log, or one under a model's or a harness's old name."""
        return self._results_of_game(episode.name.game).get(episode.key, [])

    def _search_results(self, game: str) -> dict[str, list[Path]]:
        by_key: dict[str, list[Path]] = {}
        for path in sorted(self.project.results.glob(f"episodes/*/*/*/{game}/*.parquet")):
            key = path.name.partition(".")[0]
            by_key.setdefault(key, []).append(path)
        return by_key
