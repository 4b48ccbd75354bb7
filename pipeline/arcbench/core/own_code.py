"""Import and call a user's functions. However one fails, that is one kind of error, with the user's own traceback."""

import inspect
import os
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib import invalidate_caches
from importlib.util import source_from_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import AfterValidator

from arcbench.core.errors import ArcbenchError
from arcbench.core.sources import content_hash

FUNCTION = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*:[^\W\d]\w*")
PACKAGE = str(Path(__file__).parents[1]) + os.sep


def function_name(name: str) -> str:
    if not FUNCTION.fullmatch(name) or name.partition(":")[0].endswith(".py"):
        raise ValueError(f"'{name}' does not name a function: write \"mine:duo\" for duo in mine.py")
    return name


FunctionName = Annotated[str, AfterValidator(function_name)]


class CodeFailed(ArcbenchError):
    """A bug in the user's code, which says nothing about the model."""


class BadSetting(ArcbenchError):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(problem)
        self.name = name


class ThisThread(threading.local):
    remembering = False  # inside Episode.remember, whose result is journalled


class Loaded:
    """The project whose code this process runs."""

    root = Path()
    files: Mapping[str, Path] = {}  # in the key
    hashes: Mapping[str, str] = {}


this_thread = ThisThread()


def use_project(root: Path, files: Mapping[str, Path]) -> None:
    """From now on imports find the project's modules, as they are now."""
    hashes = {name: content_hash(path) for name, path in files.items()}
    if (root, hashes) != (Loaded.root, Loaded.hashes):
        for name in Loaded.files:
            sys.modules.pop(name, None)
        for name, path in files.items():
            if getattr(sys.modules.get(name), "__file__", str(path)) != str(path):
                raise ArcbenchError(f"{path} has the name of a module that Python or arcbench needs. Rename it.")
    sys.path[:] = [str(root), *(path for path in sys.path if path not in (str(root), str(Loaded.root)))]
    sys.dont_write_bytecode = True  # Python would miss an edit that keeps a file's size, within the same second
    invalidate_caches()
    Loaded.root, Loaded.files, Loaded.hashes = root, files, hashes
    watch_reads()


def find(name: str) -> Callable[..., Any]:
    module_name, _, attribute = name.partition(":")
    with running(module_name):
        module = resolve_name(f"{module_name}:")
    function: Callable[..., Any] | None = getattr(module, attribute, None)
    if not callable(function):
        raise BadSetting(name, f"{module_name} has no function {attribute}.")
    deferred = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
    if any(is_deferred(function) for is_deferred in deferred):
        raise BadSetting(name, f"{name} must be a plain function, with no `async` or `yield`.")
    return function


@contextmanager
def running(name: str, *expected: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, (ArcbenchError, *expected)):
            raise
        shown = traceback.TracebackException.from_exception(error)
        frames = [frame for frame in shown.stack if not frame.filename.startswith((PACKAGE, "<frozen"))]
        first = next((at for at, frame in enumerate(frames) if Path(frame.filename) in Loaded.files.values()), 0)
        shown.stack[:] = frames[first:]
        raise CodeFailed(f"{name} failed, so there is no score.\n{''.join(shown.format()).rstrip()}") from error


@cache
def watch_reads() -> None:
    sys.addaudithook(refuse_unkeyed_read)


def refuse_unkeyed_read(event: str, arguments: tuple[Any, ...]) -> None:
    """An edit to such a file would leave the old results standing for the new code."""
    if event != "open" or isinstance(arguments[0], int) or arguments[2] & (os.O_WRONLY | os.O_CREAT):
        return
    if this_thread.remembering or not is_called_by_own_code():
        return
    path = Path(os.fsdecode(arguments[0])).resolve()
    if path.parent.name == "__pycache__" and path.suffix == ".pyc":
        path = Path(source_from_cache(str(path)))
    if not path.is_relative_to(Loaded.root) or path.is_relative_to(Path(sys.prefix).resolve()) or not path.is_file():
        return
    name = path.relative_to(Loaded.root).as_posix()
    if not name.startswith(".") and path not in map(Path.resolve, Loaded.files.values()):
        raise ArcbenchError(
            f"your code reads {name}, which is not in the episode's key, so an edit to it would go unseen. Give the "
            f"harness `reads: [{name}]`, or read it inside `episode.remember`."
        )


def is_called_by_own_code() -> bool:
    own = set(map(str, Loaded.files.values()))
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(2)))
    return next((name in own for name in files if name in own or name.startswith(PACKAGE)), False)
