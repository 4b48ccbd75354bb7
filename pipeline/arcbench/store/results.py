"""Keep results/episodes, the store and the ledger in step: adopt what was pulled, restore what was lost."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from arcbench.config.plan import Planned
from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.store import journal
from arcbench.store.header import Header
from arcbench.store.ledger import Finished
from arcbench.store.outages import ended_by_outage
from arcbench.store.project import Project
from arcbench.store.tally import Tally

logger = logging.getLogger(__name__)

Logs = dict[str, Path]  # of one key, by their SHA-256


class Results:
    def __init__(self, project: Project) -> None:
        self.project, self.store, self.ledger = project, project.store, project.ledger
        self.stored = self.store.logs()
        self.unfinished = {path.stem for path in self.store.journals()}
        self._of_game = cache(self._find_logs)

    def exists(self, episode: Planned) -> bool:
        """Whether a log that can be scored is anywhere on this machine. Changes nothing."""
        return any(not self.outage_in(episode, path) for path in self._copies(episode))

    def outage_in(self, episode: Planned, log_file: Path) -> str | None:
        """Why this log has no score, if its ending was not the model's doing."""
        listed = self.ledger.finished.get(episode.key, {}).values()
        all_recent = listed and all(entry.format > 1 and not entry.continues for entry in listed)
        if is_bought(episode) and not all_recent:
            with suppress(ArcbenchError, FileNotFoundError):  # a damaged log is named when it is settled
                return ended_by_outage(log_file, log_file.stat().st_mtime_ns)
        return None

    def spoilt(self, episode: Planned) -> Logs:
        """The stored logs that an outage ended."""
        stored = self.stored.get(episode.key, {})
        return {sha256: path for sha256, path in stored.items() if self.outage_in(episode, path)}

    def refuse_to_pay_again(self, episodes: Iterable[Planned]) -> None:
        """For episodes that have no score here. One that has every paid log all the same goes on from them."""
        self.project.refuse_to_pay_again(episode for episode in episodes if not self._has_all_paid_logs(episode))

    def settle(self, episode: Planned, thorough: bool = False) -> bool:
        """Put the log that counts at its path, if there is one. Unless `thorough`, the right size is taken as whole."""
        key, target = episode.key, self.project.root / episode.path
        if key in self.stored and key in self.unfinished and self._awaits_sealing(key):
            return False
        if not thorough and self._looks_settled(episode, target):
            return True
        at_target = self._adopt_all(episode, target)
        if key not in self.stored:
            return False
        self.list_in_ledger(episode)
        spoilt = self.spoilt(episode)
        logs = {sha256: path for sha256, path in self.stored[key].items() if sha256 not in spoilt}
        if not logs:
            target.unlink(missing_ok=True)  # or Snakemake would take the episode for finished
            return False
        counted = self._first_paid(episode, spoilt) or (at_target if at_target in logs else min(logs))
        if at_target != counted:
            self._restore(logs[counted], counted, target)
        for sha256 in logs.keys() - {counted}:
            if not (beside := target.with_suffix(f".{sha256[:16]}.parquet")).exists():
                self._restore(logs[sha256], sha256, beside)
        return True

    def second_logs(self, key: str) -> list[str]:
        """The hashes of all logs of a key that has more than one, from the one that counts."""
        paid = [entry.sha256 for entry in self.ledger.owed(key)]
        hashes = {*self.stored.get(key, ()), *self.ledger.finished.get(key, ())} - self.ledger.continued
        return [*paid, *sorted(hashes.difference(paid))] if len(hashes) > 1 else []

    def keep(self, key: str, log_file: Path) -> None:
        kept = self.store.keep(key, log_file)
        self.stored.setdefault(key, {})[kept.name.split(".")[1]] = kept

    def list_in_ledger(self, episode: Planned, tally: Tally | None = None) -> None:
        """`tally` spares reading the log of the episode that has just ended."""
        from arcbench.store import log

        spec, unlisted = episode.spec, self._unlisted(episode)
        for sha256, path in unlisted.items():
            price, header = self.project.prices_of(spec, episode.name.model), log.read_header(path)
            totals = tally if tally and len(unlisted) == 1 else Tally(price).of(log.read_events(path))
            entry = Finished(
                key=episode.key,
                sha256=sha256,
                intent=episode.intent,
                model=spec.model.model,
                effort=spec.effort,
                harness=spec.harness.preset,
                game=spec.game.id,
                repeat=spec.repeat,
                calls=totals.calls,
                input_tokens=totals.input_tokens,
                output_tokens=totals.output_tokens,
                usd=round(totals.usd, 8),
                listed_at=datetime.now(UTC).isoformat(timespec="microseconds"),
                format=header.format,
                served_model=totals.served_model,
                continues=header.continues,
            )
            self.ledger.add(entry)

    def _has_all_paid_logs(self, episode: Planned) -> bool:
        here = {files.sha256(path) for path in self._copies(episode) if path.exists()}
        return bool(here) and all(entry.sha256 in here for entry in self.ledger.owed(episode.key))

    def _copies(self, episode: Planned) -> list[Path]:
        stored = self.stored.get(episode.key, {})
        if len(stored) == 1 and not self.outage_in(episode, *stored.values()):  # spares a search in the usual case
            return list(stored.values())
        return [*stored.values(), *self._of_game(episode.name.game).get(episode.key, ())]

    def _unlisted(self, episode: Planned) -> Logs:
        """Also a log that the first release listed with too few tokens."""
        listed = self.ledger.finished.get(episode.key, {})
        return {
            sha256: path
            for sha256, path in self.stored.get(episode.key, {}).items()
            if is_bought(episode) and sha256 not in self.ledger.continued
            if sha256 not in listed or (not listed[sha256].listed_at and is_miscounted(path))
        }

    def _looks_settled(self, episode: Planned, target: Path) -> bool:
        stored = list(self.stored.get(episode.key, {}).values())
        if len(stored) != 1 or not same_size(target, stored[0]):
            return False
        return not (self._unlisted(episode) or self.second_logs(episode.key) or self.spoilt(episode))

    def _first_paid(self, episode: Planned, spoilt: Logs) -> str | None:
        """The first log that was paid for counts, whatever its score, and so on every machine the same one."""
        first = next((entry.sha256 for entry in self.ledger.owed(episode.key) if entry.sha256 not in spoilt), None)
        if first and first not in self.stored[episode.key]:
            raise ArcbenchError(
                f"{episode.name} was paid for more than once. The first log counts (SHA-256 {first[:16]}), and it is "
                "not here. Get it with `dvc pull --force` from a commit that has it, or have its owner run "
                f"`dvc repro` and `dvc push` on this one. If it is lost for good, run `arcbench retry {episode.key}`."
            )
        return first

    def _awaits_sealing(self, key: str) -> bool:
        try:
            return Tally().of(journal.read_events(self.store.journal(key))).outcome is not None
        except FileNotFoundError:
            return False

    def _adopt_all(self, episode: Planned, target: Path) -> str | None:
        """Store the key's logs in results/: also a second one, or one under an old label. Gives `target`'s hash."""
        at_target = None
        for path in dict.fromkeys([target, *self._of_game(episode.name.game).get(episode.key, ())]):
            if path.exists():
                sha256 = files.sha256(path)
                is_stored = sha256 in self.stored.get(episode.key, {}) or self._adopt(episode, path)
                at_target = sha256 if is_stored and path == target else at_target
        return at_target

    def _adopt(self, episode: Planned, path: Path) -> bool:
        from arcbench.store import log

        try:
            if (key := log.read_header(path).key) != episode.key:
                raise log.DamagedLog(path, f"it is the log of another episode, {key}")
            Tally().of(log.read_events(path))
        except log.DamagedLog as error:
            if episode.key not in self.stored and episode.spec.model.api != "offline":
                raise ArcbenchError(
                    f"{error}. The store has no copy, so get one with `dvc pull --force`. "
                    f"If it is lost for good, delete the file and run `arcbench retry {episode.key}`."
                ) from None
            cure = "restoring it from the store" if episode.key in self.stored else "playing it again"
            logger.warning("%s; %s. The damaged file is now %s", error, cure, self.store.set_aside(path))
            return False
        self.keep(episode.key, path)
        return True

    def _restore(self, source: Path, sha256: str, target: Path) -> None:
        if files.sha256(source) != sha256:
            raise ArcbenchError(
                f"The store's {source} is damaged. Delete it, and get the log again with `dvc pull --force`."
            )
        files.copy(source, target)

    def _find_logs(self, game: str) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in sorted(self.project.results.glob(f"episodes/*/*/*/{game}/*.parquet")):
            found.setdefault(path.name.partition(".")[0], []).append(path)
        return found


def is_miscounted(log_file: Path) -> bool:
    from arcbench.store import log

    with suppress(log.DamagedLog):  # it is named when it is needed
        return any(usage.whole() is not usage for usage in log.read_usage(log_file))
    return False


def is_bought(episode: Planned | Header) -> bool:
    return episode.spec.origin == "played" and episode.spec.model.api != "offline"


def same_size(one: Path, other: Path) -> bool:
    try:
        return one.stat().st_size == other.stat().st_size
    except FileNotFoundError:
        return False
