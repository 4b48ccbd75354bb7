"""Proof of kept reasoning from a server that says nothing of it: one that renders it counts more tokens with it."""

import re
from collections.abc import Callable
from dataclasses import replace

from arcbench.core.conversation import Conversation, Output, Turn, is_user_message
from arcbench.core.events import Failure, Reply, Request
from arcbench.providers.adapter import to_json
from arcbench.providers.failures import CallFailed

PROBE_TOKENS = 16
INSISTS = re.compile(r"reasoning|thinking", re.IGNORECASE)  # as DeepSeek does, in its refusal of a prompt without


class Probes:
    """Many chat templates keep reasoning between tool calls and drop it at a user message, so each has its verdict."""

    def __init__(self, ask: Callable[[Conversation], Reply], trusts_counts: bool) -> None:
        self.ask, self.trusts_counts = ask, trusts_counts
        self._proven: dict[bool, bool] = {}
        self._answers: dict[str, Reply | Failure] = {}  # by the probe's digest

    def recall(self, request: Request | None, answer: Reply | Failure) -> None:
        if request is None:  # the probes' own verdict, and the server may have been mended since
            self._answers.clear()
        elif request.purpose == "probe" and (isinstance(answer, Reply) or answer.failure == "invalid"):
            self._answers[request.digest] = answer

    def note(self, conversation: Conversation, reply: Reply) -> None:
        if reply.treatment in ("kept", "unverified") and has_reasoning_fields(conversation):
            self._proven[is_user_message(conversation.turns[-1])] = reply.treatment == "kept"

    def problem(self, conversation: Conversation) -> str | None:
        """Makes the two calls, unless they are not needed or are on record."""
        if is_user_message(conversation.turns[-1]) in self._proven or not has_reasoning_fields(conversation):
            return None
        full, bare = both_prompts(conversation)
        if not isinstance(self._answers.get(full.digest), Reply):
            self._answers[full.digest] = self.ask(full)
        try:
            self._answers[bare.digest] = self._answers.get(bare.digest) or self.ask(bare)
        except CallFailed as error:
            if error.failure.failure != "invalid":
                raise
            self._answers[bare.digest] = error.failure
        with_reasoning, without = self._count(full), self._count(bare)
        if 0 < with_reasoning <= without:
            return (
                "earlier reasoning must be kept, but the prompt did not grow with it "
                f"({with_reasoning} tokens with, {without} without). Set the model's "
                "`reasoning_fields`, or turn on the server's option to preserve reasoning"
            )
        return None

    def proves(self, conversation: Conversation) -> bool:
        if conversation.purpose == "probe":
            return False
        if (known := self._proven.get(is_user_message(conversation.turns[-1]))) is not None:
            return known
        full, bare = both_prompts(conversation)
        if isinstance(refusal := self._answers.get(bare.digest), Failure):
            return bool(INSISTS.search(refusal.text))
        return self._count(full) > self._count(bare) > 0

    def _count(self, probe: Conversation) -> int:
        answer = self._answers.get(probe.digest)
        return answer.context_tokens if isinstance(answer, Reply) and self.trusts_counts else 0


def has_reasoning_fields(conversation: Conversation) -> bool:
    """A signature on a tool call cannot be probed: its server refuses the call without it."""
    return any(isinstance(turn, Output) and turn.native and turn.native[0] for turn in conversation.turns)


def both_prompts(conversation: Conversation) -> tuple[Conversation, Conversation]:
    full = replace(conversation, purpose="probe", max_output_tokens=PROBE_TOKENS)
    return full, replace(full, turns=[without_reasoning(turn) for turn in full.turns])


def without_reasoning(turn: Turn) -> Turn:
    if not isinstance(turn, Output):
        return turn
    signatures = turn.native[1:]
    return Output(turn.reply.__replace__(native=to_json([{}, *signatures] if signatures else [])))
