"""Calls to the model: answered from the tape while it lasts, then made for real and recorded before they are used."""

import logging
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import msgspec
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from arcbench.config.models import ModelChoice
from arcbench.config.params import Accept
from arcbench.core.clock import awake_seconds
from arcbench.core.conversation import Conversation, Model, Picture
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Failure, Reply, Request, Stop
from arcbench.providers.adapter import Adapter
from arcbench.providers.failures import CallFailed, unusable
from arcbench.runtime.doubts import Judge
from arcbench.runtime.probe import Probes
from arcbench.runtime.tape import Diverged, Tape, kind_of

log = logging.getLogger(__name__)

SHORTEST_SECRET = 12  # local servers take keys such as `x`, which any text may hold
LONGEST_BACKOFF, LONGEST_RETRY_AFTER = 300, 3600
FIXES = {
    "account": "Check the API key and the account's quota.",
    "invalid": "The server refuses this request: check the model's settings in params.yaml. If it means that the "
    'context is full, give the model `accept: {overflow_errors: ["some of its words"]}`.',
}


class Stopped(ArcbenchError):
    """The episode cannot go on now. That is not an outcome: its journal stays."""

    def __init__(self, failure: Failure) -> None:
        self.failure, self.fix = failure, FIXES.get(failure.failure, "")
        if failure.failure == "invalid" and "previous_response_id" in failure.text:
            self.fix = "For a server that keeps no history, give the model `chain: false` in params.yaml."
        way_on = "Then run again: the episode resumes." if self.fix else "Run again later: the episode resumes."
        if failure.stream:
            way_on = "It is kept for a release that can read it. To ask again instead, run `arcbench retry KEY`."
        elif failure.failure == "rejected":
            way_on = "It is not asked again by itself; once the cause is gone, run `arcbench retry KEY`."
        super().__init__(" ".join(filter(None, [f"{failure.text}.", self.fix, way_on])))


class Cleared(Exception):
    """The reply that paused this episode can now be used, and should replace the last event of its journal."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


@dataclass(frozen=True)
class Service:
    """All that a real call needs."""

    model: Callable[[], Model]  # opened on first use: a replay needs no SDK and no key
    prepare: Callable[[Sequence[Picture]], None] = lambda pictures: None  # the journal's last word before a call
    afford: Callable[[Conversation], None] = lambda conversation: None
    other_arms: Callable[[str], str | None] = lambda served_model: None
    accept: Accept = field(default_factory=Accept)
    secret: str = ""
    retries: int = 12
    retry_wait: float = 2
    needs_probe: bool = False
    after_rejection: bool = False  # the user asked for another try

    @classmethod
    def of(cls, choice: ModelChoice, model: Callable[[], Model]) -> Self:
        params = choice.params
        return cls(
            model,
            accept=params.accept,
            secret=choice.api_key(),
            retries=params.retries,
            retry_wait=params.retry_wait,
            needs_probe=params.spoken == "openai-chat",
        )


def no_model() -> Model:
    raise AssertionError("a tape that cannot go live makes no call")


class Caller:
    def __init__(self, tape: Tape, line: Service | None = None) -> None:
        self.tape, self.line = tape, line or Service(no_model)
        self.judge = Judge(self.line.accept, self.line.other_arms)
        self.probes = Probes(self._with_retries, trusts_counts=not self.line.accept.odd_counts)

    def reply(self, conversation: Conversation) -> Reply:
        reply = self._recall(conversation) or self._call(conversation)
        self.judge.note(conversation, reply)
        self.probes.note(conversation, reply)
        return reply

    def _recall(self, conversation: Conversation) -> Reply | None:
        request, event = None, None
        while self.tape.upcoming is not None:
            request, event = event if isinstance(event, Request) else None, self.tape.take()
            if isinstance(event, Request):
                continue
            if not isinstance(event, Reply | Failure):
                raise Diverged(self.tape.turn, f"the record has a {kind_of(event)} where a call is due")
            self.probes.recall(request, event)
            if isinstance(event, Reply) and event.purpose != "probe":
                self._require_same(request, conversation)
                return event
        self.tape.require_live("a reply")
        if isinstance(event, Failure) and event.failure == "rejected":
            self._reconsider(conversation, request, event)
        return None

    def _require_same(self, request: Request | None, conversation: Conversation) -> None:
        if request is None:
            raise Diverged(self.tape.turn, "the record has a reply to no request")
        if (request.digest, request.purpose) != (conversation.digest, conversation.purpose):
            raise Diverged(self.tape.turn, "the request differs from the one that was sent")

    def _reconsider(self, conversation: Conversation, request: Request | None, failure: Failure) -> None:
        """Judge again the reply that paused the episode: params.yaml or arcbench may have changed since."""
        try:
            if request and (failure.stream or failure.held):
                if request.purpose == "probe":
                    conversation = replace(conversation, purpose="probe")
                else:
                    self._require_same(request, conversation)
                reply = failure.held or self._reread(conversation, failure.stream or "")
                raise Cleared(self._judged(conversation, reply.__replace__(purpose=request.purpose)))
        except CallFailed as error:
            failure = error.failure if "`accept:" in error.failure.text else failure  # the next doubt, if it is one
        if not self.line.after_rejection:
            raise Stopped(failure)

    def _reread(self, conversation: Conversation, events: str) -> Reply:
        model = self.line.model()
        assert isinstance(model, Adapter)
        return model.reread(conversation, events)

    def _call(self, conversation: Conversation) -> Reply:
        try:
            if self.line.needs_probe and (problem := self.probes.problem(conversation)):
                raise self._note(CallFailed(Failure(failure="rejected", text=problem)))
            try:
                return self._with_retries(conversation)
            except CallFailed as error:
                if error.failure.failure != "chain_lost":
                    raise
            return self._with_retries(replace(conversation, chain=False))
        except CallFailed as error:
            raise Stopped(error.failure) from None

    def _with_retries(self, conversation: Conversation) -> Reply:
        retrying = Retrying(
            retry=retry_if_exception(
                lambda error: isinstance(error, CallFailed) and error.failure.failure == "transient"
            ),
            stop=stop_after_attempt(self.line.retries + 1),
            wait=self._backoff,
            before_sleep=announce_retry,
            reraise=True,
        )
        return retrying(self._attempt, conversation)

    def _attempt(self, conversation: Conversation) -> Reply:
        model, purpose = self.line.model(), conversation.purpose
        self.line.prepare(conversation.pictures)
        self.line.afford(conversation)
        self.tape.record(
            Request(
                digest=conversation.digest,
                messages=len(conversation.turns),
                pictures=len(conversation.pictures),
                estimated_tokens=conversation.estimated_tokens,
                purpose=purpose,
            )
        )
        started = awake_seconds()
        try:
            reply = without_secret(self._answer(model, conversation), self.line.secret)
            reply = reply.__replace__(purpose=purpose, milliseconds=round((awake_seconds() - started) * 1000))
            reply = self._judged(conversation, reply)
        except CallFailed as error:
            raise self._note(error) from None
        self.tape.record(reply)
        return reply

    def _answer(self, model: Model, conversation: Conversation) -> Reply:
        """Some errors are answers that the harness acts on, so a replay needs them as replies."""
        try:
            return model.reply(conversation)
        except CallFailed as error:
            failure, stop = error.failure, self._stop_for(error.failure, conversation)
            if stop is None:
                raise
            return Reply(stop=stop, stop_details=failure.text, usage=failure.usage)

    def _stop_for(self, failure: Failure, conversation: Conversation) -> Stop | None:
        kind, named = failure.failure, self.line.accept.overflow_errors
        if kind == "overflow" or any(words.lower() in failure.text.lower() for words in named):
            return "overflow"
        if kind == "invalid" and conversation.purpose == "compaction":
            return "unsupported"
        return "malformed" if kind == "malformed" else None

    def _judged(self, conversation: Conversation, reply: Reply) -> Reply:
        try:
            reply = self.judge.passed(conversation, reply)
        except ArcbenchError as error:  # from looking at other episodes; the next run looks again
            raise unusable("rejected", f"the reply could not be checked ({error})", reply) from None
        if reply.treatment == "unverified" and self.line.needs_probe and self.probes.proves(conversation):
            return reply.__replace__(treatment="kept")
        return reply

    def _note(self, error: CallFailed) -> CallFailed:
        failure = without_secret(error.failure, self.line.secret)
        failure = failure.__replace__(text=failure.text[:2000].rstrip(". "))
        self.tape.record(failure)
        return CallFailed(failure, error.retry_after)

    def _backoff(self, state: RetryCallState) -> float:
        assert state.outcome is not None
        error = state.outcome.exception()
        asked = error.retry_after if isinstance(error, CallFailed) else 0
        backoff: float = min(LONGEST_BACKOFF, self.line.retry_wait * 2 ** (state.attempt_number - 1))
        # Games seed the global generator, which would make all jobs retry in step.
        return max(min(asked, LONGEST_RETRY_AFTER), backoff * random.SystemRandom().uniform(0.5, 1))


def without_secret[T: (Reply, Failure)](event: T, secret: str) -> T:
    if len(secret) < SHORTEST_SECRET:
        return event
    encoded = msgspec.json.encode(event).replace(msgspec.json.encode(secret)[1:-1], b"[key]")
    return msgspec.json.decode(encoded, type=type(event))


def announce_retry(state: RetryCallState) -> None:
    assert state.outcome is not None
    log.warning("%s; trying again in %.0f s", state.outcome.exception(), state.upcoming_sleep)
