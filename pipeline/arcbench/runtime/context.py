"""The turns that the model is shown, and how much room they take."""

from collections.abc import Sequence

from arcbench.agents.composed.settings import Settings
from arcbench.core.conversation import Conversation, Input, Output, Picture, Turn
from arcbench.core.events import Purpose, Reply
from arcbench.core.spec import EpisodeSpec
from arcbench.providers.capabilities import capabilities

SPARE_PICTURES = 40  # room for what one reply's tool calls show
# For each pixel of a picture's longer side, in base64: more than a board of noise takes. Bounds, not sizes, since a
# replay must not depend on the PNG encoder.
PICTURE_BYTES = {"picture": 80, "scene": 176}


class Context:
    def __init__(self, spec: EpisodeSpec, settings: Settings) -> None:
        self.turns: list[Turn] = []
        self.limits = capabilities(spec.model)
        self.truncated = False
        self.compact_at = settings.context_limit if spec.model.native_compaction else None  # left to the server
        self._spec, self._settings = spec, settings
        self._preamble = Input([spec.harness.instructions, *map(str, spec.harness.tools)]).tokens

    def add(self, turn: Input) -> None:
        self.turns.append(turn)

    def accept(self, reply: Reply) -> None:
        if reply.compactions:  # it stands for everything before it
            self.turns.clear()
        self.turns.append(Output(reply))

    def conversation(self, purpose: Purpose) -> Conversation:
        settings, model = self._settings, self._spec.model
        return Conversation(
            system=self._spec.harness.instructions,
            turns=tuple(self.turns),
            tools=self._spec.harness.tools,
            keep_reasoning=settings.reasoning == "kept",
            chain=model.chain,
            rolling=settings.context == "truncate",
            truncated=self.truncated,
            compact_at=self.compact_at,
            purpose=purpose,
            estimated_tokens=self.tokens,
        )

    @property
    def tokens(self) -> int:
        """The server's last count, plus a high estimate of what has come since."""
        since = 0
        for turn in reversed(self.turns):
            since += turn.tokens
            if isinstance(turn, Output) and turn.reply.context_tokens:
                return turn.reply.context_tokens + since
        return self._preamble + since

    @property
    def pictures(self) -> list[Picture]:
        return [picture for turn in self.turns if isinstance(turn, Input) for picture in turn.pictures]

    def fits(self, more: Sequence[Picture] = (), spare: int = 0) -> bool:
        """Whether these pictures, and `spare` more like the last, stay within the provider's limits."""
        pictures = [*self.pictures, *more]
        pictures += pictures[-1:] * spare
        size = sum(max(each.width, each.height) * PICTURE_BYTES[self._settings.observation] for each in pictures)
        size += sum(len(turn.reply.native if isinstance(turn, Output) else turn.text) for turn in self.turns)
        return len(pictures) <= self.limits.max_pictures and size <= self.limits.max_request_bytes * 0.85

    @property
    def crowded(self) -> bool:
        return not self.fits(spare=min(SPARE_PICTURES, self.limits.max_pictures // 5))
