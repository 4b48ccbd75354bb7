"""The one kind of error that is shown to users without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class ArcbenchError(Exception):
    """Something the user can act on; the message names the cause and the fix."""

    exit_code = 1


def in_words(error: ArcbenchError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def require_project(folder: Path) -> None:
    if not (folder / "params.yaml").is_file():
        above = next((each for each in folder.parents if (each / "params.yaml").is_file()), None)
        fix = f"Run this in {above}." if above else "Go to a project's folder, or start one with `arcbench init DIR`."
        raise ArcbenchError(f"There is no params.yaml in {folder}. {fix}")


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows an unknown name."""
    names = sorted(known)
    close = get_close_matches(word.lower(), names, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(names)}."
