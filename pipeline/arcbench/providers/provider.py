"""What arcbench needs of a model API."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

from arcbench.core.conversation import Conversation
from arcbench.core.events import Reply
from arcbench.core.spec import ModelSpec
from arcbench.providers.connection import Connection


@dataclass(frozen=True)
class Traits:
    """An API's defaults, and what it can do whichever model it serves."""

    vendor: str = "OPENAI"  # how the names of its environment variables begin
    home: str = "https://api.openai.com/v1"
    path_added_by_sdk: str = ""
    chains: bool = False  # it can hold the history
    compaction: Literal["threshold", "on demand"] | None = None
    needs_output_limit: bool = False
    needs_probe: bool = False  # it never says what became of earlier reasoning
    takes_cache_ttl: bool = False


class Provider(Protocol):
    traits: ClassVar[Traits]
    revision: ClassVar[int | None] = None  # of a model that ships with arcbench; it is in the key

    def __init__(self, spec: ModelSpec, effort: str, connection: Connection) -> None: ...

    def reply(self, conversation: Conversation) -> Reply:
        """Raises CallFailed."""
        ...

    def reread(self, conversation: Conversation, kept: str) -> Reply:
        """A reply from the events that were kept because an earlier release could not read them."""
        ...

    def close(self) -> None: ...
