"""Calls to the model: answered from the tape while it lasts, then made for real and recorded before they are used."""

import logging
import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import msgspec
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from arcbench.core.clock import awake_seconds
from arcbench.core.conversation import Conversation, Model, Sender
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import Event, Failure, Reply, Request, Stop, kind_of
from arcbench.providers.failures import CallFailed, unusable
from arcbench.runtime.doubts import Judge
from arcbench.runtime.probe import Probes
from arcbench.runtime.service import Service
from arcbench.runtime.tape import Diverged, Tape

log = logging.getLogger(__name__)

SHORTEST_SECRET = 12  # local servers take keys such as `x`, which any text may hold
LONGEST_BACKOFF, LONGEST_RETRY_AFTER = 300, 3600
DIFFERS = "the request differs from the one that was sent"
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


class Cleared(ArcbenchError):
    """The reply that paused this episode can now be used, and should replace its failure in the journal."""

    def __init__(self, failure: Failure, reply: Reply) -> None:
        self.failure, self.reply = failure, reply


class Callers:
    """One for each model and effort that an episode's chats use."""

    def __init__(self, tape: Tape, service_for: Callable[[Sender], Service] = lambda sender: Service()) -> None:
        self.tape, self.service_for = tape, service_for
        self._callers: dict[Sender, Caller] = {}

    def reply(self, conversation: Conversation) -> Reply:
        sender = conversation.sender._replace(chat=None)
        with self.tape.lock:
            if sender not in self._callers:
                self._callers[sender] = Caller(self.tape, self.service_for(sender))
        return self._callers[sender].reply(conversation)


class Caller:
    def __init__(self, tape: Tape, service: Service) -> None:
        self.tape, self.service = tape, service
        self.judge = Judge(service.accept, service.other_arms)
        self.probes = Probes(self._with_retries, trusts_counts=not service.accept.odd_counts)

    def reply(self, conversation: Conversation) -> Reply:
        with self.tape.lock:
            conversation, reply = self._recall(conversation)
            reply = reply or self._call(conversation)
            self.judge.note(conversation, reply)
            self.probes.note(conversation, reply)
        return reply

    def _recall(self, conversation: Conversation) -> tuple[Conversation, Reply | None]:
        """Follow the call through its recorded tries. Gives it with its number, and its reply if that came."""
        request: Request | None = None
        last: Event | None = None
        while event := self.tape.take(partial(self._objection, conversation)):
            assert isinstance(event, Request | Reply | Failure)
            request, last = last if isinstance(last, Request) else None, event
            conversation = self._numbered(conversation, event.call)
            if not isinstance(event, Request):
                self.probes.recall(request, event)
            if isinstance(event, Reply) and event.purpose != "probe":
                self._require_same(request, conversation)
                return conversation, event
        self.tape.require_live("a reply")
        if isinstance(last, Failure) and last.failure == "rejected":
            self._reconsider(conversation, request, last)
        return self._numbered(conversation, conversation.call or max(self.tape.calls, default=0) + 1), None

    def _objection(self, conversation: Conversation, event: Event) -> str | None:
        """Why this recorded event is no part of this call."""
        if not isinstance(event, Request | Reply | Failure):
            return f"the record has a {kind_of(event)} where a call is due"
        if conversation.sender.chat is None or conversation.call is not None:
            return None if event.call == conversation.call else DIFFERS
        if event.call is None or event.call in self.tape.calls:
            return DIFFERS
        if not isinstance(event, Request):  # the verdict of probes that an earlier call made
            return None
        is_same = event.purpose == "probe" or event.digest == conversation.digest
        return None if is_same and event.chat == conversation.sender.chat else DIFFERS

    def _numbered(self, conversation: Conversation, call: int | None) -> Conversation:
        if conversation.sender.chat is None or call is None or call == conversation.call:
            return conversation
        self.tape.calls.add(call)
        return replace(conversation, call=call)

    def _require_same(self, request: Request | None, conversation: Conversation) -> None:
        if request is None:
            raise Diverged(self.tape.turn, "the record has a reply to no request")
        if (request.digest, request.purpose) != (conversation.digest, conversation.purpose):
            raise Diverged(self.tape.turn, DIFFERS)

    def _reconsider(self, conversation: Conversation, request: Request | None, failure: Failure) -> None:
        """Judge again the reply that paused the episode: params.yaml or arcbench may have changed since."""
        try:
            if request and (failure.stream or failure.held):
                if request.purpose == "probe":
                    conversation = replace(conversation, purpose="probe")
                else:
                    self._require_same(request, conversation)
                reply = failure.held or self.service.model().reread(conversation, failure.stream or "")
                reply = self._judged(conversation, reply.__replace__(purpose=request.purpose))
                raise Cleared(failure, labelled(reply, conversation))
        except CallFailed as error:
            failure = error.failure if "`accept:" in error.failure.text else failure  # the next doubt, if it is one
        if not self.service.after_rejection:
            raise Stopped(failure)

    def _call(self, conversation: Conversation) -> Reply:
        try:
            if self.service.needs_probe and (problem := self.probes.problem(conversation)):
                raise self._note(conversation, CallFailed(Failure(failure="rejected", text=problem)))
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
            retry=retry_if_exception(is_transient),
            stop=stop_after_attempt(self.service.retries + 1),
            wait=self._backoff,
            sleep=self.tape.sleep,
            before_sleep=announce_retry,
            reraise=True,
        )
        return retrying(self._attempt, conversation)

    def _attempt(self, conversation: Conversation) -> Reply:
        """Money and room on disk come first, then the request is journalled, and only then is it sent."""
        self.tape.require_running()
        model = self.service.model()
        self.service.prepare(conversation.pictures)
        self.service.afford(conversation)
        self.tape.record(request_for(conversation))
        try:
            with self.tape.away():
                started = awake_seconds()
                reply = without_secret(self._answer(model, conversation), self.service.secret)
                milliseconds = round((awake_seconds() - started) * 1000)
            reply = reply.__replace__(purpose=conversation.purpose, milliseconds=milliseconds)
            reply = labelled(self._judged(conversation, reply), conversation)
        except CallFailed as error:
            raise self._note(conversation, error) from None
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
        kind, named = failure.failure, self.service.accept.overflow_errors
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
        if reply.treatment == "unverified" and self.service.needs_probe and self.probes.proves(conversation):
            return reply.__replace__(treatment="kept")
        return reply

    def _note(self, conversation: Conversation, error: CallFailed) -> CallFailed:
        failure = labelled(without_secret(error.failure, self.service.secret), conversation)
        failure = failure.__replace__(text=failure.text[:2000].rstrip(". "))
        self.tape.record(failure)
        return CallFailed(failure, error.retry_after)

    def _backoff(self, state: RetryCallState) -> float:
        assert state.outcome is not None
        error = state.outcome.exception()
        asked = error.retry_after if isinstance(error, CallFailed) else 0
        backoff: float = min(LONGEST_BACKOFF, self.service.retry_wait * 2 ** (state.attempt_number - 1))
        # Games seed the global generator, which would make all jobs retry in step.
        return max(min(asked, LONGEST_RETRY_AFTER), backoff * random.SystemRandom().uniform(0.5, 1))


def request_for(conversation: Conversation) -> Request:
    return Request(
        digest=conversation.digest,
        messages=len(conversation.turns),
        pictures=len(conversation.pictures),
        estimated_tokens=conversation.estimated_tokens,
        purpose=conversation.purpose,
        call=conversation.call,
        chat=conversation.sender.chat,
        other_model=conversation.sender.model,
        other_effort=conversation.sender.effort,
    )


def labelled[T: (Reply, Failure)](answer: T, conversation: Conversation) -> T:
    return answer.__replace__(call=conversation.call, other_model=conversation.sender.model)


def is_transient(error: BaseException) -> bool:
    return isinstance(error, CallFailed) and error.failure.failure == "transient"


def without_secret[T: (Reply, Failure)](event: T, secret: str) -> T:
    if len(secret) < SHORTEST_SECRET:
        return event
    encoded = msgspec.json.encode(event).replace(msgspec.json.encode(secret)[1:-1], b"[key]")
    return msgspec.json.decode(encoded, type=type(event))


def announce_retry(state: RetryCallState) -> None:
    assert state.outcome is not None
    log.warning("%s; trying again in %.0f s", state.outcome.exception(), state.upcoming_sleep)
