"""The player: recall what the request holds, choose a move, and note what is new."""

import re
from typing import NamedTuple

from arcbench.offline.player import notes
from arcbench.offline.player.acting import act
from arcbench.offline.player.memory import Memory
from arcbench.offline.player.search import plan
from arcbench.offline.responder import Answer, Call, Prompt


class Effort(NamedTuple):
    states: int  # searched for each move
    moves: int  # worked out again from the visible history, where no note covers them


EFFORTS = {
    "none": Effort(1, 1),
    "minimal": Effort(2, 2),
    "low": Effort(4, 3),
    "medium": Effort(8, 4),
    "high": Effort(16, 6),
    "xhigh": Effort(32, 8),
    "max": Effort(64, 12),
}
RESTATED = ("here", "move", "scale", "mover", "stride", "goal")  # in every note, so they outlive the oldest turns
HAND_OFF = re.compile(r"The context is full\b.* Call (\w+) now")


class Player:
    def answer(self, prompt: Prompt) -> Answer:
        request = next((turn.text for turn in prompt.turns[-1:] if turn.role == "user"), "")
        if request.startswith("Summarise"):
            return Answer(self.summarise(prompt))
        if (asked := HAND_OFF.match(request)) and asked[1] in prompt.tools:
            return Answer(
                calls=[Call(asked[1], dict.fromkeys(prompt.tools[asked[1]]["required"], self.summarise(prompt)))]
            )
        effort = EFFORTS.get(prompt.effort or "", EFFORTS["medium"])
        memory = Memory(prompt.turns, effort.moves)
        actions, calls = act(prompt, memory, plan(memory.facts, effort.states, memory.seed))
        news = {name: fact for name, fact in memory.facts.items() if name in RESTATED or memory.noted.get(name) != fact}
        return Answer(", ".join(map(str, actions)), notes.write(news), calls)

    def summarise(self, prompt: Prompt) -> str:
        return notes.condense(Memory(prompt.turns, len(prompt.turns)).facts)
