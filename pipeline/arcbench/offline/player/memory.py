"""Rebuild what the player knows from one request: its notes, then the latest moves that no note covers."""

import re
from collections.abc import Sequence
from itertools import pairwise
from zlib import crc32

from arcbench.core.game import CLICK
from arcbench.offline.player import notes
from arcbench.offline.player.learning import observe, refused, state_name
from arcbench.offline.player.reading import Sight, sights
from arcbench.offline.responder import Turn

SAID = re.compile(r"RESET|ACTION([1-7])(?: (\d+) (\d+))?")


class Memory:
    def __init__(self, turns: Sequence[Turn], moves: int) -> None:
        """`moves` is how many of the latest moves it may work out again from the visible history."""
        self._turns = turns
        self._replies = [index for index, turn in enumerate(turns) if turn.role == "assistant"]
        self.noted: notes.Facts = {}
        covered = -1
        for index, turn in enumerate(turns):
            if note := notes.read(turn.reasoning if turn.role == "assistant" else turn.text):
                self.noted.update(note)
                covered = index
        self.facts = dict(self.noted)
        unnoted = [index for index in self._replies if index > covered]
        # Where it has no notes, at least its ties fall differently after a different history.
        self.seed = crc32(" ".join(turns[index].text for index in unnoted).encode())
        if len(unnoted) > moves:
            self.facts["move"] = ""
            covered, unnoted = unnoted[-moves - 1], unnoted[-moves:]
        start = covered + 1 if covered < 0 or turns[covered].role == "assistant" else covered
        for reply in unnoted:
            self._take_in(start, reply)
            self.facts["move"] = self._moves_in(turns[reply].text)
            start = reply + 1
        self._take_in(start, len(turns))

    def frame_of(self, state: str, end: int | None = None) -> bytes | None:
        """The newest frame of a state of this level, if one is still in view before the turn `end`."""
        end = len(self._turns) if end is None else end
        for stop, reply in pairwise([end, *(index for index in reversed(self._replies) if index < end), -1]):
            for sight in reversed(sights(self._turns[reply + 1 : stop]) if reply + 1 < stop else []):
                if state_name(sight) == state:
                    return sight.frame
                if sight.level < int(state.partition(".")[0]):
                    return None
        return None

    def _take_in(self, start: int, stop: int) -> None:
        incoming = self._turns[start:stop]
        seen: list[Sight] = sights(incoming)
        for sight in seen:
            observe(self.facts, sight, lambda state: self.frame_of(state, start))
        if not seen and any(turn.role == "tool" for turn in incoming):
            refused(self.facts)

    def _moves_in(self, text: str) -> str:
        scale = int(self.facts.get("scale", 1))
        said = SAID.findall(text)
        return " ".join(f"{CLICK},{int(x) // scale},{int(y) // scale}" if x else key or "0" for key, x, y in said)
