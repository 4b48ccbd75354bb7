"""The events of one answer, as they came."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from arcbench.core.conversation import Json
from arcbench.providers.failures import CallFailed

KEEP_ALIVES = ("ping", "keepalive")
OUTPUT_BEGINS = ("response.output_item.added", "content_block_start")


@dataclass
class Stream:
    lines: list[str] = field(default_factory=list)  # the data of each
    said: list[str] = field(default_factory=list)  # the text, reasoning and arguments among them
    began: bool = False  # whether the model set to work
    error: object = None  # the one that the server ended it with
    broken: CallFailed | None = None  # what became of the connection

    def events(self) -> Iterator[Json]:
        return map(parse, self.lines)

    def add(self, data: str) -> bool:
        """Whether this event shows progress, and not just that the connection is open."""
        self.lines.append(data.replace("\n", " "))
        try:
            event = parse(data)
            deltas = [choice.get("delta") for choice in event.get("choices") or ()] or [event.get("delta")]
        except (AttributeError, TypeError, ValueError):  # the adapter will say what is wrong with it
            return True
        if event.get("error") or event.get("type") == "error":
            self.error = event
        text = "".join(texts_in(deltas))
        self.said.append(text)
        self.began = self.began or bool(text) or event.get("type") in OUTPUT_BEGINS
        return bool(text) or not ("choices" in event or event.get("type") in KEEP_ALIVES)


def parse(data: str) -> Json:
    try:
        return msgspec.json.decode(data, type=Json)
    except msgspec.DecodeError:  # JSON can carry half of a surrogate pair, which no file or later request could hold
        return msgspec.json.decode(json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace"), type=Json)


def texts_in(delta: object) -> Iterator[str]:
    if isinstance(delta, str):
        yield delta
    elif isinstance(delta, list):
        for each in delta:
            yield from texts_in(each)
    elif isinstance(delta, dict):
        yield from texts_in([value for name, value in delta.items() if name not in ("type", "role")])
