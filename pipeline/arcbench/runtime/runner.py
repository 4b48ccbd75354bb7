"""Make one episode's log exist, paying only for what no journal, store or ledger already holds."""

import errno
import gc
import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

from arcbench.config.plan import Planned
from arcbench.core.conversation import Conversation
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Event, Failure
from arcbench.environments.arc.engine import EngineGame
from arcbench.providers.connect import connect
from arcbench.runtime.caller import Caller, Cleared, Service, Stopped
from arcbench.runtime.loop import run_episode
from arcbench.runtime.memory import CannotShrink
from arcbench.runtime.served import OtherArms
from arcbench.runtime.spending import Wallet, accounts, require_true_prices
from arcbench.runtime.tape import Diverged, Tape
from arcbench.store import outages
from arcbench.store.header import FORMAT, Header
from arcbench.store.journal import Journal, read_events, read_header, rewrite
from arcbench.store.project import Project
from arcbench.store.results import Results, is_bought
from arcbench.store.tally import Tally

logger = logging.getLogger(__name__)

Watch = Callable[[Event, Tally], None]


def ensure(project: Project, episode: Planned, watch: Watch = lambda event, tally: None) -> Path:
    try:
        with project.store.playing(episode.key):
            project.ledger.refresh()
            results = Results(project)
            if not results.settle(episode, thorough=True):
                results.refuse_to_pay_again([episode])
                reopen(results, episode)
                seal(results, episode, play(project, episode, watch))
    except Diverged as error:
        raise ArcbenchError(
            f"{episode.name}: {error}. This arcbench or game plays differently from the one that began the "
            f"episode. Go back to that one, or move {project.store.journal(episode.key)} away to start afresh."
        ) from None
    except ArcbenchError as error:
        text = str(error).replace("retry KEY`", f"retry {episode.key}`") if isinstance(error, Stopped) else error
        raise ArcbenchError(f"{episode.name}: {text}") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise ArcbenchError(
            f"{episode.name}: the disk is full ({error.strerror}). Every reply so far is saved. "
            f"Make room for {project.store.root} and run again: the episode resumes."
        ) from None
    return project.root / episode.path


def reopen(results: Results, episode: Planned) -> None:
    """Turn a log that an outage ended back into a journal. The log itself stays in the store."""
    journal, spoilt = results.store.journal(episode.key), results.spoilt(episode)
    if journal.exists() or not spoilt:
        return
    from arcbench.store import log

    sha256, path = next(iter(spoilt.items()))
    header = log.read_header(path)
    outage = outages.find_outage(header.spec, list(log.read_events(path)))
    assert outage is not None
    logger.warning("%s: going on from its last good turn, since %s.", episode.name, outage.cause)
    rewrite(journal, header.__replace__(continues=sha256), outage.events)


def play(project: Project, episode: Planned, watch: Watch) -> Tally:
    """Plays to the end, mending the journal first where the cause of its last pause is gone."""
    project.plan.check_ready(episode.name.model, episode.name.harness)
    path, retry_request = project.store.journal(episode.key), project.store.retry_request(episode.key)
    after_rejection = retry_request.exists()
    retry_request.unlink(missing_ok=True)
    while True:
        sitting = Sitting(project, episode, watch, after_rejection)
        try:
            return sitting.play()
        except Cleared as cleared:
            rewrite(path, read_header(path), [*list(read_events(path))[:-1], cleared.reply])
        except CannotShrink:
            rewrite(path, read_header(path), outages.before_overflows(list(read_events(path))))
            if sitting.went_live:
                raise


class Sitting:
    """One pass over an episode: its journal replayed, then calls until it ends or pauses."""

    def __init__(self, project: Project, episode: Planned, watch: Watch, after_rejection: bool) -> None:
        self.project, self.episode, self.watch, self.after_rejection = project, episode, watch, after_rejection
        self.choice = project.plan.models[episode.name.model]
        self.tally = Tally(self.choice.price)
        self.wallet: Wallet | None = None
        self.went_live = False

    def play(self) -> Tally:
        project, episode, choice = self.project, self.episode, self.choice
        connection, limits = choice.connection(), project.plan.params.limits
        with ExitStack() as stack:
            header = Header.new(episode.spec, episode.intent)
            journal = stack.enter_context(Journal(project.store.journal(episode.key), header))
            spec = journal.header.spec
            self.tape = Tape(journal.past(), journal.append, self._note)
            if choice.params.paid and limits:
                self.wallet = Wallet(project, journal.header, self.tally, limits, choice.tier)
            stack.callback(self._settle)
            line = replace(
                Service.of(choice, cache(lambda: stack.enter_context(connect(spec.model, spec.effort, connection)))),
                prepare=journal.prepare_call,
                afford=self._afford,
                other_arms=OtherArms(project, episode) if is_bought(episode) else lambda served_model: None,
                after_rejection=self.after_rejection,
            )
            run_episode(spec, EngineGame(project.plan.games[episode.name.game]), Caller(self.tape, line), self.tape)
        return self.tally

    def _afford(self, conversation: Conversation) -> None:
        require_true_prices(self.tally, self.choice)
        if self.wallet:
            self.wallet.afford(conversation)
        self.went_live = True

    def _note(self, event: Event) -> None:
        self.tally.add(event)
        if isinstance(event, Failure):  # a long wait may follow
            self._settle()
        self.watch(event, self.tally)

    def _settle(self) -> None:
        if self.wallet and self.tape.upcoming is None:  # halfway through a replay, the tally is short
            self.wallet.settle()


def seal(results: Results, episode: Planned, tally: Tally | None = None) -> None:
    """Turn a finished journal into the episode's log. Safe to repeat after a crash at any point."""
    gc.collect()  # Arrow can then reuse the memory of the game and the client
    from arcbench.store.log import holds, write_log

    journal = results.store.journal(episode.key)
    scratch = journal.with_suffix(".sealing")
    try:
        if not any(holds(path, read_events(journal)) for path in results.stored.get(episode.key, {}).values()):
            write_log(scratch, read_header(journal).__replace__(format=FORMAT), read_events(journal))
            results.keep(episode.key, scratch)
    finally:
        scratch.unlink(missing_ok=True)
    if is_bought(episode):
        with accounts(results.store) as unfinished:
            results.list_in_ledger(episode, tally)
            unfinished.pop(episode.key, None)
    journal.unlink()
    results.store.served_model(episode.key).unlink(missing_ok=True)
    results.settle(episode, thorough=True)
