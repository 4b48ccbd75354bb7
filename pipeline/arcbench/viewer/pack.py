"""One episode as a script, the only kind of file that a page opened from disk may load. page/episode.js reads it."""

import base64
import zlib
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from arcbench.core.events import File, Step
from arcbench.core.game import SIDE
from arcbench.core.settings import MemorySettings
from arcbench.viewer.replay import Entry, Replay, action_name

FRAMES_PER_REEL = 256  # the page unpacks one reel at a time: an episode's frames can fill gigabytes


def pack(replay: Replay, name: str) -> bytes:
    """All text is compressed and in base64, so none of it can be read as code or markup."""
    spec = replay.header.spec
    lines: dict[str, int] = {}  # versions of a file share most of their lines

    def packed(entry: Entry) -> object:
        if not isinstance(entry, File) or entry.text is None:
            return entry
        numbers = [lines.setdefault(line, len(lines)) for line in entry.text.removesuffix("\n").split("\n")]
        return {"kind": "file", "name": entry.name, "lines": numbers}

    reels = list(split(replay.steps))
    described = {
        "key": replay.header.key,
        "model": spec.model.model,
        "offline": replay.offline,
        "origin": spec.origin,
        "outcome": replay.outcome,
        "baselines": spec.game.baselines,
        "instructions": spec.harness.instructions,
        "tools": [[tool.name, tool.description] for tool in spec.harness.tools],
        "limit": context_limit(replay),
        "steps": [describe(step, reel) for reel, steps in enumerate(reels) for step in steps],
        "entries": [list(map(packed, entries)) for entries in replay.entries],
        "lines": list(lines),
    }
    arguments = [name, deflate(msgspec.json.encode(described)), [deflate(changes(steps)) for steps in reels]]
    return b"arcbenchReplay(" + msgspec.json.encode(arguments)[1:-1] + b");\n"


def describe(step: Step, reel: int) -> dict[str, Any]:
    return {
        "action": action_name(step).removesuffix(f" {step.x} {step.y}"),
        "click": None if step.x is None else [step.x, step.y],
        "forced": step.forced,
        "state": step.state,
        "level": step.level,
        "cleared": step.levels_completed,
        "frames": step.frame_count,
        "reel": reel,
    }


def context_limit(replay: Replay) -> int | None:
    """In tokens. Truncation counts characters, and other people's harnesses have limits that no log holds."""
    spec = replay.header.spec
    settings = MemorySettings().model_dump() | spec.harness.settings
    has_one_chat = spec.origin == "played" and "agent" not in settings
    return settings["context_limit"] if has_one_chat and settings["context"] != "truncate" else None


def split(steps: list[Step]) -> Iterator[list[Step]]:
    start = frames = 0
    for end, step in enumerate(steps, 1):
        frames += step.frame_count
        if frames >= FRAMES_PER_REEL or end == len(steps):
            yield steps[start:end]
            start, frames = end, 0


def changes(steps: list[Step]) -> bytes:
    """Each frame XORed with the one before, which leaves mostly zeros."""
    frames = np.frombuffer(bytearray().join(step.pixels for step in steps), np.uint8).reshape(-1, SIDE * SIDE)
    frames[1:] ^= frames[:-1]
    return frames.tobytes()


def deflate(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data)).decode()
