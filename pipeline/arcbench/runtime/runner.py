"""Make one episode's log exist, paying only for what no journal, store or ledger already holds."""

import errno
import gc
import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from arcbench.config.models import ModelChoice
from arcbench.config.plan import Planned
from arcbench.core.conversation import Conversation, Sender
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Event, Failure, Reply
from arcbench.core.spec import ModelSpec
from arcbench.runtime.caller import Callers, Cleared, Stopped
from arcbench.runtime.loop import run_episode
from arcbench.runtime.memory import CannotShrink
from arcbench.runtime.served import OtherArms
from arcbench.runtime.service import Service
from arcbench.runtime.spending import Wallet, dearest_cost, require_true_prices
from arcbench.runtime.tape import Diverged, Tape
from arcbench.store import outages
from arcbench.store.accounts import accounts
from arcbench.store.header import FORMAT, Header
from arcbench.store.journal import Journal, read_events, read_header, rewrite
from arcbench.store.project import Project
from arcbench.store.results import Results, is_bought
from arcbench.store.tally import Tally

logger = logging.getLogger(__name__)

PLAYS_DIFFERENTLY = "This arcbench or game plays differently from the one that began the episode. Go back to that one"
UNREPEATABLE = (
    "Your code did not repeat itself, and nothing more was spent. Draw random numbers from `episode.random`, sort "
    "sets, and get the time or any other outside result through `episode.remember`"
)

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
        cause = UNREPEATABLE if episode.spec.harness.code else PLAYS_DIFFERENTLY
        way_on = f"move {project.store.journal(episode.key)} away to start afresh"
        raise ArcbenchError(f"{episode.name}: {error}. {cause}, or {way_on}.") from None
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
            events = list(read_events(path))
            events[-1 - events[::-1].index(cleared.failure)] = cleared.reply
            rewrite(path, read_header(path), events)
        except CannotShrink:
            rewrite(path, read_header(path), outages.before_overflows(list(read_events(path))))
            if sitting.went_live:
                raise


class Sitting:
    """One pass over an episode: its journal replayed, then calls until it ends or pauses."""

    def __init__(self, project: Project, episode: Planned, watch: Watch, after_rejection: bool) -> None:
        self.project, self.episode, self.watch, self.after_rejection = project, episode, watch, after_rejection
        self.models = project.plan.models_of(episode.name.model, episode.name.harness)
        self.tally = Tally(project.prices_of(episode.spec, episode.name.model))
        self.wallet: Wallet | None = None
        self.other_arms, self.went_live = OtherArms(project, episode), False

    def play(self) -> Tally:
        project, episode, limits = self.project, self.episode, self.project.plan.params.limits
        with ExitStack() as self._opened:
            header = Header.new(episode.spec, episode.intent)
            self.journal = journal = self._opened.enter_context(Journal(project.store.journal(episode.key), header))
            self.tape = Tape(journal.past(), journal.append, self._note)
            if limits and project.plan.is_paid(episode.name.model, episode.name.harness):
                self.wallet = Wallet(project, journal.header, self.tally, limits, self.tape.sleep)
                self._opened.callback(self._settle)
                self._opened.callback(self.wallet.in_flight.clear)
            game = project.plan.benchmark.environment(episode.name.game)
            run_episode(journal.header.spec, game, Callers(self.tape, self._service), self.tape)
        return self.tally

    def _service(self, sender: Sender) -> Service:
        spec = self.journal.header.spec
        choice, model = self.models[sender.model], spec.model_named(sender.model)
        service = Service.of(choice, model, sender.effort or spec.effort, self._opened)
        if sender.model is None and is_bought(self.episode):
            service = replace(service, other_arms=self.other_arms)
        afford = partial(self._afford, choice, model)
        return replace(service, prepare=self.journal.prepare_call, afford=afford, after_rejection=self.after_rejection)

    def _afford(self, choice: ModelChoice, model: ModelSpec, conversation: Conversation) -> None:
        require_true_prices(self.tally, choice)
        if self.wallet and choice.params.paid:
            self.wallet.afford(conversation.call, dearest_cost(conversation, model, choice, self.tally))
        self.went_live = True

    def _note(self, event: Event) -> None:
        self.tally.add(event)
        if self.wallet and isinstance(event, Reply | Failure):
            self.wallet.in_flight.pop(event.call, None)
        if isinstance(event, Reply) and is_bought(self.episode):
            self.other_arms.claim(self.tally.served_model)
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
