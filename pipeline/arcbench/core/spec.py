"""All that decides how an episode plays, and the key that stands for it."""

from typing import Any, Literal

import msgspec

from arcbench.core.conversation import Conversation, ToolSpec, digest_of

OFFLINE, DEFAULT_WIRE = "offline", "openai-responses"
DEFAULT_EFFORT = "default"  # send none
USUAL_OUTPUT_LIMIT = 128_000
LEAST_COMPACTION_LIMIT = 20_000  # OpenAI refuses a request to compact with a lower one


class Spec(msgspec.Struct, frozen=True, kw_only=True):
    pass


class ModelSpec(Spec, frozen=True):
    api: str
    model: str
    wire: str = DEFAULT_WIRE  # the API that is spoken: differs from `api` for the offline model
    endpoint: str | None = None  # None for the vendor's own
    options: dict[str, Any] = {}
    max_output_tokens: int | None = None
    chain: bool = False
    native_compaction: bool = False  # the server compacts by itself, at a threshold
    compacts_on_demand: bool = False
    max_pictures: int | None = None
    reasoning_fields: tuple[str, ...] = ()
    player_revision: int | None = None

    @property
    def offline(self) -> bool:
        return self.api == OFFLINE

    @property
    def choices(self) -> dict[str, Any]:
        """The fields that differ from their defaults, so that one which a later release adds changes no key."""
        usual = ModelSpec(api="", model="")
        return {name: value for name, value in msgspec.structs.asdict(self).items() if value != getattr(usual, name)}

    def output_limit(self, conversation: Conversation | None = None) -> int | None:
        """The one that is sent."""
        limit = (conversation and conversation.max_output_tokens) or self.max_output_tokens
        if limit and conversation and conversation.purpose == "compaction" and self.native_compaction:
            return max(limit, LEAST_COMPACTION_LIMIT)
        return limit

    def longest_output(self, conversation: Conversation | None = None) -> int:
        return self.output_limit(conversation) or USUAL_OUTPUT_LIMIT


class HarnessSpec(Spec, frozen=True):
    preset: str
    settings: dict[str, Any] = {}  # those that differ from `official`
    revision: int = 1
    instructions: str = ""
    tools: tuple[ToolSpec, ...] = ()
    code: dict[str, str] = {}  # the hash of each of the user's modules, and of each file that they read


class GameSpec(Spec, frozen=True):
    id: str
    version: str
    source_sha256: str
    baselines: tuple[int, ...]
    baseline_source: str
    level_budgets: tuple[int, ...] | None = None


class EpisodeSpec(Spec, frozen=True):
    model: ModelSpec
    effort: str
    harness: HarnessSpec
    game: GameSpec
    repeat: int = 1
    # Imported and external episodes were played elsewhere; `provenance` says where, and tells them apart.
    origin: Literal["played", "imported", "external"] = "played"
    provenance: dict[str, Any] = {}
    other_models: dict[str, ModelSpec] = {}  # that the user's code may call, by their names in params.yaml

    def model_named(self, name: str | None) -> ModelSpec:
        return self.model if name is None else self.other_models[name]

    @property
    def offline(self) -> bool:
        """Whether the offline player played it, here or before it was imported."""
        return self.model.offline or "offline" in self.provenance

    @property
    def key(self) -> str:
        """Leaves out names and baselines, which cannot change play except through the budgets."""
        harness, game = self.harness, self.game
        own = [harness.code, {name: model.choices for name, model in self.other_models.items()}]
        return digest_of(
            {
                "model": self.model.choices,
                "effort": self.effort,
                "harness": [harness.settings, harness.revision, harness.instructions, harness.tools],
                "game": [game.id, game.source_sha256, game.level_budgets],
                "repeat": self.repeat,
                "origin": [self.origin, self.provenance],
            }
            | ({"own code": own} if harness.code else {})
        )
