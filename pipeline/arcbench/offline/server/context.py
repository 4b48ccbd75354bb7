"""A conversation as a list of items: its tokens, digests and cache, and what the model sees of it."""

import base64
import hashlib
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, groupby
from typing import Any, Literal

import msgspec

from arcbench.offline.responder import Prompt, Turn

Kind = Literal["system", "user", "result", "summary", "reasoning", "text", "call"]
ASSISTANT = ("reasoning", "text", "call")


def count_tokens(text: str) -> int:
    """One for every four characters and one for each comma: a 64 by 64 number list is about 7,000."""
    return -(-len(text) // 4) + text.count(",")


def digest(*parts: Any) -> int:
    return int.from_bytes(hashlib.sha256(msgspec.msgpack.encode(parts, order="sorted")).digest()[:8])


def extend(prefix: int, item: "Item") -> int:
    """The digest of a prefix and one more item; a polynomial, as it runs for every item of every request."""
    return (prefix * 0x9E3779B97F4A7C15 + item.digest) % (2**61 - 1)


class Secret(msgspec.Struct, array_like=True):
    """What an encrypted blob or a signature holds, so that any server instance can open it."""

    text: str
    family: str = ""
    prefix: int = 0  # digest of all that came before, reasoning aside
    previous: str = ""  # id of the reasoning before this one
    id: str = ""
    shown: str = ""  # what goes with it: the visible thinking, or a compacted system prompt

    def seal(self) -> str:
        payload = msgspec.msgpack.encode(self)
        return base64.b64encode(hashlib.sha256(payload).digest()[:12] + payload).decode()


def unseal(blob: str) -> Secret | None:
    try:
        secret = msgspec.msgpack.decode(base64.b64decode(blob)[12:], type=Secret)
    except (ValueError, msgspec.DecodeError):
        return None
    return secret if secret.seal() == blob else None


class Item(msgspec.Struct, gc=False):
    kind: Kind
    turn: Turn
    tokens: int
    digest: int
    id: str = ""
    call_id: str = ""
    secret: Secret | None = None
    breakpoint: str = ""  # the lifetime of a cache entry that ends here


def item(kind: Kind, turn: Turn, picture_tokens: int = 0, **fields: Any) -> Item:
    calls = "".join(call.name + msgspec.json.encode(call.arguments).decode() for call in turn.calls)
    tokens = count_tokens(turn.text) + count_tokens(turn.reasoning) + count_tokens(calls) + picture_tokens
    identity = digest(kind, turn.text, turn.reasoning, turn.pictures, calls, fields.get("id"), fields.get("call_id"))
    return Item(kind, turn, tokens, identity, **fields)


def since_summary(items: Sequence[Item]) -> list[Item]:
    """The newest compaction stands for all before it, bar the system prompt."""
    start = next((index for index in reversed(range(len(items))) if items[index].kind == "summary"), 0)
    system = {each.digest: each for each in items[:start] if each.kind == "system"}
    return [*system.values(), *items[start:]]


def turn_start(items: Sequence[Item]) -> int:
    """A user's message starts a turn; a tool's result continues it."""
    return next((index for index in reversed(range(len(items))) if items[index].kind == "user"), 0)


def to_prompt(items: Iterable[Item], tools: Mapping[str, Mapping[str, Any]], effort: str | None) -> Prompt:
    system: list[str] = []
    turns: list[Turn] = []
    for is_assistant, group in groupby(items, lambda each: each.kind in ASSISTANT):
        if is_assistant:
            turns.append(merge([each.turn for each in group]))
            continue
        for each in group:
            if each.kind != "system":
                turns.append(each.turn)
            elif each.turn.text not in system:
                system.append(each.turn.text)
    return Prompt("\n\n".join(system), turns, tools, effort)


def merge(parts: Sequence[Turn]) -> Turn:
    if len(parts) == 1:
        return parts[0]
    return Turn(
        parts[0].role,
        "\n".join([part.text for part in parts if part.text]),
        tuple([picture for part in parts for picture in part.pictures]),
        "\n".join([part.reasoning for part in parts if part.reasoning]),
        tuple([call for part in parts for call in part.calls]),
    )


class Recent[K, V]:
    """A mapping that forgets its least recently used entries once their weights pass a limit."""

    def __init__(self, limit: int) -> None:
        self._room = self._limit = limit
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        if entry is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: K, value: V, weight: int = 1) -> None:
        if key in self._entries:
            self._room += self._entries.pop(key)[1]
        self._entries[key] = value, weight
        self._room -= weight
        while self._room < 0:
            self._room += self._entries.popitem(last=False)[1][1]

    def clear(self) -> None:
        self._entries.clear()
        self._room = self._limit


def use_cache(
    cache: Recent[int, bool],
    settings: int,
    fixed: int,
    items: Sequence[Item],
    breakpoints: Sequence[int],
    minimum: int,
    lookback: int,
) -> tuple[int, int]:
    """Tokens read and written. A breakpoint is a count of items; `fixed` tokens come before them all."""
    prefixes = list(accumulate(items, extend, initial=settings))
    tokens = list(accumulate((each.tokens for each in items), initial=fixed))
    ends = [end for end in breakpoints if tokens[end] >= minimum]
    near = sorted({index for end in ends for index in range(max(end - lookback, 0), end + 1)}, reverse=True)
    read = next((tokens[index] for index in near if cache.get(prefixes[index])), 0)
    for end in ends:
        cache.put(prefixes[end], True)
    return read, max((tokens[end] for end in ends), default=0) - read
