"""The turns that the model is shown, and how much room they take."""

from collections.abc import Sequence

from arcbench.core.conversation import Conversation, Input, Output, Picture, Sender, ToolSpec, Turn
from arcbench.core.events import Purpose, Reply
from arcbench.core.settings import MemorySettings
from arcbench.core.spec import ModelSpec
from arcbench.providers.capabilities import capabilities

SPARE_PICTURES = 40  # room for what one reply's tool calls show


class Context:
    def __init__(
        self, model: ModelSpec, system: str, tools: Sequence[ToolSpec], settings: MemorySettings, sender: Sender
    ) -> None:
        self.model, self.system, self.tools, self.settings, self.sender = model, system, tools, settings, sender
        self.turns: list[Turn] = []
        self.limits = capabilities(model)
        self.truncated = False
        server_compacts = model.native_compaction and settings.context == "compact"
        self.compact_at = settings.context_limit if server_compacts else None
        self._preamble = Input([system, *map(str, tools)]).tokens

    def add(self, turn: Input) -> None:
        self.turns.append(turn)

    def accept(self, reply: Reply) -> None:
        if reply.compactions:  # it stands for everything before it
            self.turns.clear()
        self.turns.append(Output(reply))

    def conversation(self, purpose: Purpose) -> Conversation:
        settings, chain = self.settings, self.model.chain and self.settings.chained
        return Conversation(
            system=self.system,
            turns=tuple(self.turns),
            tools=self.tools,
            keep_reasoning=settings.reasoning == "kept",
            chain=chain,
            may_store=chain,
            rolling=settings.context == "truncate",
            truncated=self.truncated,
            compact_at=self.compact_at,
            purpose=purpose,
            sender=self.sender,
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
        size = sum(each.most_bytes for each in pictures)
        size += sum(len(turn.reply.native if isinstance(turn, Output) else turn.text) for turn in self.turns)
        return len(pictures) <= self.limits.max_pictures and size <= self.limits.max_request_bytes * 0.85

    @property
    def crowded(self) -> bool:
        return not self.fits(spare=min(SPARE_PICTURES, self.limits.max_pictures // 5))
