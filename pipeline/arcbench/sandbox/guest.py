"""The sandboxed process: load a handler, confine itself, then answer the host's requests."""

import gc
import hashlib  # noqa: F401  these two need system libraries, which cannot be read later
import os
import sys
import zlib  # noqa: F401
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import msgspec

from arcbench.sandbox.confine import confine
from arcbench.sandbox.helpers import MAILBOX_BYTES, MAILBOXES, Helper
from arcbench.sandbox.wire import LENGTH, framed

HELPER_MEMORY = 320 * 2**20  # bytes of address space, of which Python and numpy take a third


def enter(folders: Sequence[str], memory: int) -> None:
    confine([Path(folder) for folder in folders], memory)
    os.environ.clear()
    sys.argv = [""]
    sys.path[:] = [*folders, *(path for path in sys.path if Path(path).is_relative_to(Path(os.__file__).parent))]


def main(channel: str, handler: str, memory: str, helpers: str, *folders: str) -> None:
    make_handler = resolve_name(handler)
    gc.freeze()
    gc.set_threshold(50_000)  # each prediction makes lists by the hundred, and no cycles
    enter_helper = partial(enter, folders, min(int(memory), HELPER_MEMORY))
    answer = make_handler(*(Helper(enter_helper) for _ in range(int(helpers))))
    enter(folders, int(memory) + int(helpers) * MAILBOXES * MAILBOX_BYTES)  # the same room on any machine
    with os.fdopen(int(channel), "rb") as requests, os.fdopen(os.dup(int(channel)), "wb") as replies:
        reply = b"null"
        while True:
            replies.write(framed(reply))
            replies.flush()
            if not (header := requests.read(LENGTH.size)):
                return
            reply = msgspec.json.encode(answer(requests.read(*LENGTH.unpack(header))))


if __name__ == "__main__":
    main(*sys.argv[1:])
