"""A game's code runs in arcbench's own process. However it fails or leaves, that is one kind of error."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arcbench.core.errors import ArcbenchError


class GameFailed(ArcbenchError):
    """The game's own code went wrong, which says nothing about the player."""


@contextmanager
def running_game(source: Path, when: str) -> Iterator[None]:
    real_exit = os._exit
    vars(os)["_exit"] = sys.exit  # or the game could end the process with a status that means success
    try:
        yield
    except (KeyboardInterrupt, GameFailed):
        raise
    except BaseException as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(source)]
        place = f"{source}, line {lines[-1]}" if lines else source
        what = f"exited with {error.code!r}" if isinstance(error, SystemExit) else f"raised {error!r}"
        raise GameFailed(f"the game's own code {what} {when} ({place}).") from error
    finally:
        vars(os)["_exit"] = real_exit
