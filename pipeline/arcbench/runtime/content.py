"""Turn what a user's code returns into the parts of a message."""

import hashlib
import io
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import msgspec
import numpy as np

from arcbench.core.conversation import Part, Picture

NOTHING = "(nothing)"  # servers refuse a blank message


@runtime_checkable
class Image(Protocol):
    """Pillow's, which is slow to import."""

    def convert(self, mode: str, /) -> Any: ...

    def getpixel(self, place: tuple[int, int], /) -> Any: ...


type Content = str | Picture | Image | Sequence[Content]


def parts_of(value: object) -> list[Part]:
    """Text and pictures stay as they are, and other data becomes JSON."""
    return [part for part in flatten(value) if not isinstance(part, str) or part.strip()] or [NOTHING]


def flatten(value: object) -> list[Part]:
    if isinstance(value, str | Picture):
        return [str(value) if isinstance(value, str) else value]
    if value is None:
        raise TypeError("expected text, a picture or a list of them, but got None. Is a `return` missing?")
    if isinstance(value, list | tuple) and any(isinstance(each, str | Picture | Image) for each in value):
        return [part for each in value for part in flatten(each)]
    return [picture_from(value) if isinstance(value, Image) else as_json(value)]


def picture_from(image: Image) -> Picture:
    pixels, file = image.convert("RGB"), io.BytesIO()
    pixels.save(file, "PNG")
    digest = hashlib.sha256(b"%dx%d" % pixels.size + pixels.tobytes()).hexdigest()[:16]
    return Picture(digest, pixels.width, pixels.height, file.getvalue, most_bytes=file.tell() * 4 // 3)


def as_json(value: object) -> str:
    return msgspec.json.encode(value, enc_hook=from_numpy).decode()


def from_numpy(value: object) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"a {type(value).__name__} is not text, a picture or plain data")
    return value.tolist()
