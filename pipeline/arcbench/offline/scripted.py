"""Scripted responders, for trying a harness with no model."""

import zlib
from collections.abc import Callable, Sequence

from arcbench.offline.responder import Answer, Call, Prompt


class Pure:
    """A function of the prompt alone, so that a retry or a resume gets the same answer."""

    def __init__(self, reply: Callable[[Prompt], Answer | Call | str]) -> None:
        self._reply = reply

    def answer(self, prompt: Prompt) -> Answer:
        reply = self._reply(prompt)
        if isinstance(reply, Answer):
            return reply
        reasoning = f"Thought {fingerprint(prompt):08x}: " + "I weigh what I have seen so far. " * 4
        return Answer(reply, reasoning) if isinstance(reply, str) else Answer("", reasoning, (reply,))

    def summarise(self, prompt: Prompt) -> str:
        return f"Summary {fingerprint(prompt):08x} of {len(prompt.turns)} turns."


class Replies(Pure):
    """Gives its replies in order, then the last one for ever. A stream that breaks uses one up."""

    def __init__(self, *replies: Answer | Call | str) -> None:
        rest = iter(replies)
        super().__init__(lambda _: next(rest, replies[-1]))


class Wanderer(Pure):
    """Picks a reply by a hash of the prompt, so any change to the history, reasoning included, changes its play."""

    def __init__(self, choices: Sequence[Call | str] = ("ACTION1", "ACTION2", "ACTION3", "ACTION4")) -> None:
        super().__init__(lambda prompt: choices[(fingerprint(prompt) >> 8) % len(choices)])


def fingerprint(prompt: Prompt) -> int:
    """A checksum of all that the model sees."""
    checksum = zlib.crc32(prompt.system.encode())
    for turn in prompt.turns:
        for part in (f"{turn.role}{turn.reasoning}{turn.calls or ''}".encode(), turn.text.encode(), *turn.pictures):
            checksum = zlib.crc32(part, checksum)
    return checksum
