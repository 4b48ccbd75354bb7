"""Read the game's state out of messages, in whichever form they give it."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from arcbench.core.game import SIDE
from arcbench.environments.arc.pictures import COLOURS
from arcbench.offline.responder import Turn

LISTING = re.compile(r"State: ([A-Z_]+)\nLevels completed: (\d+)")
RECORD = re.compile(r'"state":"([A-Z_]+)","progress":\{"completed":(\d+)[^[]*\[([^]]*)\]')
POSITION = re.compile(r"State: ([A-Z_]+)\nLevel: (\d+).*\nLegal actions: (.*)")
FRAME_TITLE = re.compile(r"Frame \d+:")
RAN = re.compile(r"Ran (\d+) of")
ACTION = re.compile(r"RESET|ACTION([1-7])")
HEX_ROWS = re.compile(rf"{SIDE}x{SIDE}\n((?:[0-9a-f]{{{SIDE}}}\n?){{{SIDE}}})")
HEX_VALUES = bytes.maketrans(b"0123456789abcdef", bytes(range(16)))
PUNCTUATION = bytes.maketrans(b"[],", b"   ")
BLANK = 16  # a pixel that is no shade of any cell's colour
SHADES = {rgb: index % 16 for index, rgb in reversed(list(enumerate(COLOURS[:-1])))}


class Sight(NamedTuple):
    frame: bytes  # the settled one
    level: int
    lost: bool
    actions: tuple[int, ...]
    scale: int = 1  # of click coordinates
    ran: int = 1  # how many of the planned moves led here


def sights(turns: Sequence[Turn]) -> list[Sight]:
    """What the messages between two replies show. Some APIs send a tool's pictures in a message after its text."""
    return _sights("\n\n".join(turn.text for turn in turns), tuple(png for turn in turns for png in turn.pictures))


@lru_cache(maxsize=512)
def _sights(text: str, pictures: tuple[bytes, ...]) -> list[Sight]:
    return [*_listings(text, pictures)] or [*_position(text, pictures)] or [*_record(text, pictures)]


def _listings(text: str, pictures: Sequence[bytes]) -> Iterator[Sight]:
    parts, shown = LISTING.split(text), 0
    for state, level, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        frames, _, offer = body.partition("Available actions:")
        shown += frames.count("Frame ")
        if view := _view(_first_part(FRAME_TITLE.split(frames)[-1]), pictures[:shown]):
            yield Sight(view[0], int(level), state == "GAME_OVER", _named(offer), view[1])


def _record(text: str, pictures: Sequence[bytes]) -> Iterator[Sight]:
    for match in [*RECORD.finditer(text)][-1:]:
        state, level, offer = match.groups()
        rest = text[match.end() :]
        if view := _view(rest.partition('"grid":')[2].partition("}")[0] or rest, pictures):
            yield Sight(view[0], int(level), state == "GAME_OVER", _named(offer), view[1])


def _position(text: str, pictures: Sequence[bytes]) -> Iterator[Sight]:
    if (match := POSITION.search(text)) and (view := _view(_first_part(text.rpartition("Grid:")[2]), pictures)):
        actions = tuple(map(int, re.findall(r"\d", match[3])))
        sight = Sight(view[0], int(match[2]), match[1] == "GAME_OVER", actions)
        ran = int(report[1]) if (report := RAN.search(text)) else 1
        if "The game was lost" in text:  # and has been reset already
            yield sight._replace(frame=bytes([BLANK]) * SIDE**2, lost=True, ran=ran)
        yield sight._replace(ran=ran)


def _first_part(text: str) -> str:
    """A user's own view may follow the frame."""
    return text.partition("\n\n")[0]


def _named(offer: str) -> tuple[int, ...]:
    return tuple(int(number or 0) for number in ACTION.findall(offer))


def _view(text: str, pictures: Sequence[bytes]) -> tuple[bytes, int] | None:
    """The last frame and its scale, from a picture, rows of hexadecimal digits or lists of numbers."""
    if pictures:
        return _look(pictures[-1])
    if "[" in text:
        numbers = text[text.find("[") : text.rfind("]")].encode().translate(PUNCTUATION)
        frame = np.fromstring(numbers, np.uint8, sep=" ").tobytes()
    else:
        frame = "".join(HEX_ROWS.findall(text)[-1:]).encode().translate(HEX_VALUES, b"\n")
    return (frame, 1) if len(frame) == SIDE * SIDE else None


@lru_cache(maxsize=512)
def _look(png: bytes) -> tuple[bytes, int]:
    """The colour in the middle of each of 64 by 64 squares."""
    from PIL import Image

    picture = Image.open(io.BytesIO(png))
    rgb = np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.NEAREST).convert("RGB"), np.int32).reshape(-1, 3)
    codes, where = np.unique(rgb @ [1 << 16, 1 << 8, 1], return_inverse=True)
    values = [SHADES.get((code >> 16, code >> 8 & 255, code & 255), BLANK) for code in codes.tolist()]
    return np.array(values, np.uint8)[where].tobytes(), picture.width // SIDE
