"""Whose doing it is when an agent's text names no action: the model's costs a try, and the code's is an error."""

import re
from collections import deque

WORD = re.compile(r"\w+")
RECENT_REPLIES = 1_000
LINES_PER_REPLY = 1_000  # more misses than this with no new reply are the same words, tried again and again


class Misses:
    def __init__(self) -> None:
        self.in_a_row = 0
        self._replies: deque[str] = deque(maxlen=RECENT_REPLIES)
        self._free_misses = 0

    def note_reply(self, text: str) -> None:
        if text.strip():
            self._replies.appendleft(text.strip())
        self._free_misses = 0

    def note_action(self) -> None:
        self.in_a_row, self._free_misses = 0, LINES_PER_REPLY

    def note_miss(self) -> None:
        """It counts once for each reply, however many of its lines are tried."""
        if self._free_misses:
            self._free_misses -= 1
        else:
            self.in_a_row, self._free_misses = self.in_a_row + 1, LINES_PER_REPLY

    def is_from_a_reply(self, text: str) -> bool:
        words = set(WORD.findall(text.casefold()))
        return any(reply in text or words.issubset(WORD.findall(reply.casefold())) for reply in list(self._replies))
