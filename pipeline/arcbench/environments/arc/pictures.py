"""Pictures as arrays of indices into one table of colours."""

import hashlib
import io
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from arcbench.core.conversation import Picture
from arcbench.environments.arc.palette import PALETTE

Pixels = NDArray[np.uint8]  # [y, x]

# A cell's value plus one of these is its index.
LINE, FRONT, FLANK, BACKDROP = 16, 32, 48, 64
COLOURS = (
    *((red * n // 16, green * n // 16, blue * n // 16) for n in (16, 12, 10, 7) for red, green, blue in PALETTE),
    (40, 48, 66),
)
TABLE = bytes(channel for colour in COLOURS for channel in colour)


def picture_of(draw: Callable[[], Pixels], bytes_per_side: int) -> Picture:
    """The pixels are not kept: a context holds hundreds of pictures, and drawing again is cheap."""
    pixels = draw()
    height, width = pixels.shape
    digest = hashlib.sha256(b"%dx%d" % (width, height) + TABLE)
    digest.update(np.ascontiguousarray(pixels).data)
    return Picture(digest.hexdigest()[:16], width, height, lambda: encode(draw()), max(width, height) * bytes_per_side)


def encode(pixels: Pixels) -> bytes:
    from PIL import Image

    image, file = Image.fromarray(pixels), io.BytesIO()
    image.putpalette(TABLE)
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()


def centres(length: int, count: int) -> NDArray[np.intp]:
    """The middle pixel of each of `count` equal parts."""
    return (2 * np.arange(count) + 1) * length // (2 * count)


def resample(pixels: Pixels, rows: int, columns: int) -> Pixels:
    height, width = pixels.shape
    return pixels.take(centres(width, columns), axis=1).take(centres(height, rows), axis=0)
