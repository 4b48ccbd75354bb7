"""Keep results/episodes, the store and the ledger in step: adopt what was pulled, restore what was lost.

`log` is imported only where a log is opened: it loads Arrow, which a run with nothing to do never needs.
"""

import logging
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from arcbench.config.plan import Planned
from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.store import journal
from arcbench.store.inventory import Inventory, Logs, refuse_if_newer
from arcbench.store.inventory import is_bought as is_bought
from arcbench.store.ledger import Finished
from arcbench.store.tally import Tally

logger = logging.getLogger(__name__)


class Results(Inventory):
    def settle(self, episode: Planned, thorough: bool = False) -> bool:
        """Put the log that counts at its path, if there is one. Unless `thorough`, the right size is taken as whole."""
        target = self.project.root / episode.path
        if self._awaits_sealing(episode):
            return False
        if not thorough and self._looks_settled(episode, target):
            return True

        at_target = self._adopt_all(episode, target)
        if not self._in_store(episode):
            return False
        self.list_in_ledger(episode)

        spoilt = self.spoilt(episode)
        sound = {sha256: path for sha256, path in self._in_store(episode).items() if sha256 not in spoilt}
        if not sound:
            target.unlink(missing_ok=True)  # or Snakemake would take the episode for finished
            return False
        counted = self._first_paid(episode, spoilt)
        if counted is None:  # none was paid for
            counted = at_target if at_target in sound else min(sound)
        if at_target != counted:
            self._restore(sound[counted], counted, target)
        for sha256, path in sound.items():
            beside = target.with_suffix(f".{sha256[:16]}.parquet")
            if sha256 != counted and not beside.exists():
                self._restore(path, sha256, beside)
        return True

    def keep(self, key: str, log_file: Path) -> None:
        kept = self.store.keep(key, log_file)
        _, sha256, _ = kept.name.split(".")
        self.stored.setdefault(key, {})[sha256] = kept

    def list_in_ledger(self, episode: Planned, tally: Tally | None = None) -> None:
        """List each paid log that the ledger lacks. `tally` spares reading that of the episode that has just ended."""
        from arcbench.store import log

        spec, unlisted = episode.spec, self._unlisted(episode)
        for sha256, path in unlisted.items():
            header = log.read_header(path)
            if tally and len(unlisted) == 1:
                totals = tally
            else:
                totals = Tally(self.project.prices_of(spec, episode.name.model)).of(log.read_events(path))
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

    def _unlisted(self, episode: Planned) -> Logs:
        if not is_bought(episode):
            return {}
        listed = self.ledger.finished.get(episode.key, {})
        unlisted = {}
        for sha256, path in self._in_store(episode).items():
            if sha256 in self.ledger.continued:  # its calls are listed with the log that went on from it
                continue
            entry = listed.get(sha256)
            # The first release, whose entries have no time, listed some logs with too few tokens.
            if entry is None or (not entry.listed_at and is_miscounted(path)):
                unlisted[sha256] = path
        return unlisted

    def _awaits_sealing(self, episode: Planned) -> bool:
        """Whether a job died after it stored the log, but before it removed the finished journal."""
        if episode.key not in self.unfinished:
            return False
        path = self.store.journal(episode.key)
        with suppress(FileNotFoundError):  # sealed meanwhile
            with suppress(journal.Damaged):  # its own job reports that
                journal.read_header(path)  # refuses a newer release's journal, whose events would look damaged
            if self._in_store(episode):
                return Tally().of(journal.read_events(path)).outcome is not None
        return False

    def _looks_settled(self, episode: Planned, target: Path) -> bool:
        stored = list(self._in_store(episode).values())
        if len(stored) != 1 or not same_size(target, stored[0]):
            return False
        return not (self._unlisted(episode) or self.second_logs(episode.key) or self.spoilt(episode))

    def _adopt_all(self, episode: Planned, target: Path) -> str | None:
        """Copy the key's logs from results/ into the store. Gives the hash of the one at `target`, if that is whole."""
        for path in self._in_store(episode).values():
            refuse_if_newer(path)
        at_target = None
        for path in dict.fromkeys([target, *self._in_results(episode)]):
            if not path.exists():
                continue
            sha256 = files.sha256(path)
            is_whole = sha256 in self._in_store(episode) or self._adopt(episode, path)
            if is_whole and path == target:
                at_target = sha256
        return at_target

    def _adopt(self, episode: Planned, path: Path) -> bool:
        """Store a log if it is whole. A damaged one is set aside, unless it is all that is left of a paid episode."""
        from arcbench.store import log

        try:
            if (key := log.read_header(path).key) != episode.key:
                raise log.DamagedLog(path, f"it is the log of another episode, {key}")
            Tally().of(log.read_events(path))  # reading to the end checks the hash chain
        except log.DamagedLog as error:
            if self._in_store(episode):
                cure = "restoring it from the store"
            elif episode.spec.model.offline:
                cure = "playing it again"
            else:
                raise ArcbenchError(
                    f"{error}. The store has no copy, so get one with `dvc pull --force`. "
                    f"If it is lost for good, delete the file and run `arcbench retry {episode.key}`."
                ) from None
            moved_to = self.store.set_aside(path)
            logger.warning("%s; %s. The damaged file is now %s", error, cure, moved_to)
            return False
        self.keep(episode.key, path)
        return True

    def _restore(self, source: Path, sha256: str, target: Path) -> None:
        if files.sha256(source) != sha256:
            raise ArcbenchError(
                f"The store's {source} is damaged. Delete it, and get the log again with `dvc pull --force`."
            )
        files.copy(source, target)


def is_miscounted(log_file: Path) -> bool:
    from arcbench.store import log

    with suppress(log.DamagedLog):  # it is named when it is needed
        return any(usage.whole() is not usage for usage in log.read_usage(log_file))
    return False


def same_size(one: Path, other: Path) -> bool:
    try:
        return one.stat().st_size == other.stat().st_size
    except FileNotFoundError:
        return False
