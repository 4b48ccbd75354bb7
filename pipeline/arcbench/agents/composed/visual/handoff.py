"""A full context is replaced by one that starts from the model's own notes."""

from collections.abc import Sequence

from arcbench.agents.composed.harness import Harness
from arcbench.agents.composed.parts import GUIDE, WORKING
from arcbench.agents.composed.settings import Settings
from arcbench.agents.composed.visual.notes import GuideText, Notes, WorkingText
from arcbench.core.conversation import Output
from arcbench.runtime.memory import CannotShrink, Memory, Overflow
from arcbench.runtime.tools import Arguments, Tool, ToolError

MOST_IN_A_ROW = 3
CHECKPOINT = "save_compact_checkpoint"
# The tools that are allowed meanwhile, of which the last one saves; and the replies that the model has for it.
WAYS = {"tool": ((CHECKPOINT,), 2), "notes": (("read_working", "write_working"), 4)}


class Checkpoint(Arguments):
    guide: GuideText | None = None
    working_memory: WorkingText


class Handoff(Memory):
    def __init__(self, harness: Harness) -> None:
        super().__init__(harness.chat)
        self.harness, self.pending = harness, False

    @staticmethod
    def tools(settings: Settings) -> Sequence[Tool]:
        # Listed from the start: a change of tools would void the cache and signed reasoning.
        description = (
            f"Save your state, only when you are told that the context is full. `guide` replaces {GUIDE}; null keeps "
            f"it. `working_memory` replaces {WORKING}: give only what the guide and the present frame cannot, such as "
            "your plan, what you expect next, open contradictions and frames worth another look."
        )
        return (
            [Tool(CHECKPOINT, description, Checkpoint, save_checkpoint)]
            if settings.handoff.checkpoint == "tool"
            else []
        )

    def make_room(self) -> None:
        if (self.context.tokens >= self.limit or self.context.crowded) and self._replies():
            self._hand_off()

    def shrink(self) -> None:
        if not self._replies():
            raise CannotShrink(self.harness.episode)
        # The window is smaller than the settings say, so the next hand-off must come sooner.
        self.limit = min(self.limit, self.context.tokens * 3 // 4)
        while replies := self._replies():
            del self.context.turns[replies[-1] :]
            try:
                return self._hand_off()
            except Overflow:
                continue
        return self.harness.part(Notes).start_context("restart", MOST_IN_A_ROW)

    def _hand_off(self) -> None:
        self.pending = True
        try:
            saved = self._ask_for_state()
        finally:
            self.pending = False
        if self.harness.episode.outcome is None:
            self.harness.part(Notes).start_context("handoff" if saved else "restart", MOST_IN_A_ROW)

    def _ask_for_state(self) -> bool:
        harness = self.harness
        allowed, tries = WAYS[harness.settings.handoff.checkpoint]
        request = (
            f"The context is full, and you will go on in a new one with only your notes. Call {allowed[-1]} now with "
            "all that you need to continue. Do not act until then."
        )
        for number in range(tries):
            if number == 0 or isinstance(self.context.turns[-1], Output):
                harness.chat.say([request])
            if (reply := harness.chat.first_usable(harness.controls.usable, "handoff")) is None:
                break
            results = harness.chat.serve(reply, lambda call: None if call.name in allowed else request)
            if any(c.name == allowed[-1] and not r.is_error for c, r in zip(reply.tool_calls, results, strict=True)):
                return True
        return False

    def _replies(self) -> list[int]:
        return [at for at, turn in enumerate(self.context.turns) if isinstance(turn, Output)]


def save_checkpoint(harness: Harness, given: Checkpoint) -> list[str]:
    if not (isinstance(harness.chat.memory, Handoff) and harness.chat.memory.pending):
        raise ToolError("The context is not full, so nothing was saved. You will be told when it is.")
    harness.part(Notes).save(({} if given.guide is None else {GUIDE: given.guide}) | {WORKING: given.working_memory})
    return ["Saved."]
