"""Whose doing it is when an agent's text names no action: the model's costs a try, and the code's is an error."""

import re
from collections import deque

WORD = re.compile(r"\w+")
RECENT_REPLIES = 1_000


class Misses:
    def __init__(self) -> None:
        self.in_a_row = 0
        self._replies: deque[str] = deque(maxlen=RECENT_REPLIES)
        self._has_new_reply = False  # since the last action or miss

    def note_reply(self, text: str) -> None:
        if text.strip():
            self._replies.appendleft(text.strip())
        self._has_new_reply = True

    def note_action(self) -> None:
        self.in_a_row, self._has_new_reply = 0, False

    def note_miss(self) -> None:
        """It counts once for each reply, however many of its lines are tried."""
        self.in_a_row, self._has_new_reply = self.in_a_row + self._has_new_reply, False

    def is_from_a_reply(self, text: str) -> bool:
        words = set(WORD.findall(text.casefold()))
        return any(reply in text or words.issubset(WORD.findall(reply.casefold())) for reply in list(self._replies))
