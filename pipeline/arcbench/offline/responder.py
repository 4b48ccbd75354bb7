"""What the stand-in server shows to whatever plays behind it, in no API's format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Turn:
    """One message as the model would see it: reasoning that the service withholds is empty."""

    role: Literal["user", "assistant", "tool", "summary"]  # a summary is what a compaction left
    text: str = ""
    pictures: Sequence[bytes] = ()  # PNG files
    reasoning: str = ""
    calls: Sequence[Call] = ()


@dataclass(frozen=True)
class Prompt:
    system: str
    turns: Sequence[Turn]
    tools: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # name to JSON schema of its arguments
    effort: str | None = None


@dataclass(frozen=True)
class Answer:
    text: str = ""
    reasoning: str = ""
    calls: Sequence[Call] = ()


class Responder(Protocol):
    def answer(self, prompt: Prompt) -> Answer: ...

    def summarise(self, prompt: Prompt) -> str:
        """What a compaction keeps of these turns."""
        ...
