"""Episodes that are compared must have been served by one model, or a change of model passes for a harness's effect."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from arcbench.config.plan import Planned
from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.store.project import Project
from arcbench.store.tally import Tally


class OtherArms:
    def __init__(self, project: Project, episode: Planned) -> None:
        self.project, self.episode = project, episode
        self._claimed = self._cleared = ""

    def __call__(self, served: str) -> str | None:
        """What is wrong with this episode being served by that model. It only reads: the reply is not on disk yet."""
        if served == self._cleared:
            return None
        with suppress(OSError):
            if problem := self._conflict(served):
                return problem
            if served == self._claimed:  # so an arm that began at the same moment has seen it, or was seen
                self._cleared = served
        return None

    def claim(self, served: str) -> None:
        """Hold the other arms to this model."""
        if served not in ("", self._claimed):
            with suppress(OSError):
                files.write(self.project.store.served_model(self.episode.key), served)
                self._claimed = served

    def _conflict(self, served: str) -> str | None:
        accepted = self.project.plan.models[self.episode.name.model].params.accept.served_models
        suspects = {key: other for key, other in self._on_record() if other not in (served, "", *accepted)}
        stored = self.project.store.logs() if suspects else {}
        for peer in self._peers() if suspects else ():
            other = suspects.get(peer.key, "")
            if other is None:  # a ledger of format 1 does not say
                other = next((served_in(Path(path)) for path in stored.get(peer.key, {}).values()), "")
            if other not in (served, "", *accepted):
                return f"it is served by {served}, but {peer.name}, in the same study, was served by {other}"
        return None

    def _on_record(self) -> Iterator[tuple[str, str | None]]:
        store, ledger = self.project.store, self.project.ledger
        for journal in store.journals():
            with suppress(FileNotFoundError):
                yield journal.stem, store.served_model(journal.stem).read_text()
        ledger.refresh()  # after the journals: an episode is listed here before its journal goes
        for key in ledger.finished:
            for entry in ledger.owed(key)[:1]:
                if entry.model == self.episode.spec.model.model:
                    yield key, entry.served_model

    def _peers(self) -> Iterator[Planned]:
        own = self.episode
        with suppress(ArcbenchError):  # one episode can be played while a study is still wrong
            for study in self.project.studies.values():
                if any(each.key == own.key for each in study):
                    yield from (each for each in study if each.name.model == own.name.model and each.key != own.key)


def served_in(log_file: Path) -> str:
    from arcbench.store import log

    return Tally().of(log.read_events(log_file)).served_model
