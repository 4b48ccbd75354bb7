"""The sandboxed process: load a handler, confine itself, then answer the host's requests."""

import gc
import hashlib  # noqa: F401  these two need system libraries, which cannot be read later
import os
import sys
import zlib  # noqa: F401
from pathlib import Path
from pkgutil import resolve_name

import msgspec

from arcbench.sandbox.confine import confine
from arcbench.sandbox.wire import LENGTH, framed


def main(channel: str, handler: str, memory: str, *folders: str) -> None:
    answer = resolve_name(handler)()
    gc.freeze()
    gc.set_threshold(50_000)  # each prediction makes lists by the hundred, and no cycles
    confine([Path(folder) for folder in folders], int(memory))
    os.environ.clear()
    sys.argv = [""]
    sys.path[:] = [*folders, *(path for path in sys.path if Path(path).is_relative_to(Path(os.__file__).parent))]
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
