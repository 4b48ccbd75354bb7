"""Import and call a user's functions. However one fails, that is one kind of error, with the user's own traceback."""

import inspect
import os
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib import invalidate_caches
from importlib.util import source_from_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import AfterValidator

from arcbench.core.errors import ArcbenchError
from arcbench.core.sources import content_hash, is_litter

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
    folders: Sequence[Path] = ()  # all of whose files are in the key
    hashes: Mapping[Path, str] = {}  # by each file's real path
    failure: ArcbenchError | None = None  # one that the code could swallow, or that only its thread saw


this_thread = ThisThread()


def use_project(root: Path, files: Mapping[str, Path], folders: Sequence[Path]) -> None:
    """From now on imports find the project's modules, as they are now."""
    hashes = {path.resolve(): content_hash(path) for path in files.values()}
    if (root, hashes) != (Loaded.root, Loaded.hashes):
        for name in Loaded.files:
            sys.modules.pop(name, None)
        for name, path in files.items():
            if getattr(sys.modules.get(name), "__file__", str(path)) != str(path):
                raise ArcbenchError(f"{path} has the name of a module that Python or arcbench needs. Rename it.")
    sys.path[:] = [str(root), *(path for path in sys.path if path not in (str(root), str(Loaded.root)))]
    sys.dont_write_bytecode = True  # Python would miss an edit that keeps a file's size, within the same second
    invalidate_caches()
    Loaded.root, Loaded.files, Loaded.hashes, Loaded.failure = root, files, hashes, None
    Loaded.folders = [folder.resolve() for folder in folders]
    watch_files()
    if getattr(threading.excepthook, "func", None) is not note_failed_thread:
        threading.excepthook = partial(note_failed_thread, threading.excepthook)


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
        raise code_failed(name, error) from error
    require_no_failure()


def require_no_failure() -> None:
    if Loaded.failure:
        raise Loaded.failure


def code_failed(name: str, error: BaseException) -> CodeFailed:
    shown = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in shown.stack if not frame.filename.startswith((PACKAGE, "<frozen"))]
    first = next((at for at, frame in enumerate(frames) if Path(frame.filename) in Loaded.files.values()), 0)
    shown.stack[:] = frames[first:]
    return CodeFailed(f"{name} failed, so there is no score.\n{''.join(shown.format()).rstrip()}")


def note_failed_thread(usual: Callable[[Any], object], failed: threading.ExceptHookArgs) -> None:
    files = (Path(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(failed.exc_traceback))
    if not any(file in Loaded.files.values() for file in files):
        usual(failed)
    elif isinstance(failed.exc_value, Exception):  # the rest only end a thread whose episode has stopped
        Loaded.failure = Loaded.failure or code_failed("a thread of your code", failed.exc_value)


@cache
def watch_files() -> None:
    sys.addaudithook(check_open)


def check_open(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or isinstance(arguments[0], int) or not is_called_by_own_code():
        return
    path = Path(os.path.normpath(Path(os.fsdecode(arguments[0])).absolute()))
    if arguments[2] & (os.O_WRONLY | os.O_RDWR):
        problem = why_unwritable(path.resolve())
    else:
        problem = None if this_thread.remembering else why_unkeyed(path)
    if problem:
        Loaded.failure = ArcbenchError(problem)
        raise Loaded.failure


def why_unwritable(path: Path) -> str | None:
    inside = (path.relative_to(folder).parts for folder in Loaded.folders if path.is_relative_to(folder))
    if path in Loaded.hashes or any(not any(map(is_litter, parts)) for parts in inside):
        return f"your code writes {path}, which would change the episode's key, so every run would pay again."
    return None


def why_unkeyed(path: Path) -> str | None:
    """An edit to such a file would leave the old results standing for the new code."""
    if path.parent.name == "__pycache__" and path.suffix == ".pyc":
        path = Path(source_from_cache(str(path)))
    if not path.is_file():
        return None
    if (keyed := Loaded.hashes.get(path.resolve())) is not None:
        is_same = content_hash(path) == keyed
        return None if is_same else f"{path} was edited during the episode. Undo that to resume, or run again anew."
    is_installed = path.is_relative_to(sys.prefix) and not Loaded.root.is_relative_to(sys.prefix)
    inside = next((each for each in (path, path.resolve()) if each.is_relative_to(Loaded.root)), None)
    if inside is None or is_installed or (name := inside.relative_to(Loaded.root).as_posix()).startswith("."):
        return None
    return (
        f"your code reads {name}, which is not in the episode's key, so an edit to it would go unseen. Give the "
        f"harness `reads: [{name}]`, or read it inside `episode.remember`."
    )


def is_called_by_own_code() -> bool:
    own = set(map(str, Loaded.files.values()))
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(2)))
    return next((name in own for name in files if name in own or name.startswith(PACKAGE)), False)
