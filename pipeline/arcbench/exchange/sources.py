"""Find the files to audit, and read them. What a folder holds besides results is skipped, and named."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from arcbench.core.words import count
from arcbench.exchange import formats
from arcbench.exchange.findings import Audit, DoubtfulResults, NoResults, NotChosen, Unreadable, some
from arcbench.exchange.formats import steps
from arcbench.exchange.formats.choices import Choices
from arcbench.exchange.formats.text import GZIP, suffix_of
from arcbench.exchange.runs import Evidence

SEARCHED = (*formats.CSV, *formats.MARKDOWN, *formats.JSON, *formats.LOGS)
MOST_REASONS = 3


def read_all(paths: Sequence[Path], choices: Choices, audit: Audit) -> list[Evidence]:
    named, found = {path.resolve() for path in paths}, find(paths)
    page_paths = [path for path in found if suffix_of(path) in formats.MARKDOWN and path.resolve() not in named]
    sources, file_errors = read_files([path for path in found if path not in page_paths], named, choices)
    pages, page_errors = read_pages(page_paths, choices)
    if not sources and not pages:
        raise nothing_read(file_errors + page_errors)
    # A page restates results or compares them with other people's, so it counts only where it is all there is.
    if not sources and len(pages) > 1:
        raise Unreadable(f"Several pages have a table of results: {some(each.where for each in pages)}. Name one.")
    for page in pages if sources else ():
        audit.add("caveat", "skipped", f"skipped the table in {page.where}; name that file to check it")
    pages_with_results = [error for error in page_errors if not error.advice]  # most pages are only prose
    for error in file_errors + pages_with_results:
        if not isinstance(error, NotChosen):
            audit.add("caveat", "skipped", f"skipped, since {error.problem}")
    return sources or pages


def read_files(paths: list[Path], named: set[Path], choices: Choices) -> tuple[list[Evidence], list[NoResults]]:
    """A file that the user named must hold results."""
    sources, errors = [], []
    for path in paths:
        try:
            sources.append(formats.read(path, choices))
        except NoResults as error:
            if path.resolve() in named and not isinstance(error, NotChosen):
                raise
            errors.append(error)
    # Skipping one of many tables of scores would skew their mean: it is the low scores that look like fractions.
    doubtful = [error for error in errors if isinstance(error, DoubtfulResults)]
    if doubtful and any(run.is_bare_score for source in sources for run in source.runs):
        raise doubtful[0]
    return sources, errors


def read_pages(paths: list[Path], choices: Choices) -> tuple[list[Evidence], list[NoResults]]:
    """Markdown is written for people, so no fault in a page that was not named stops an audit."""
    pages, errors = [], []
    for path in paths:
        try:
            pages.append(formats.read(path, choices))
        except Unreadable as error:
            errors.append(error if isinstance(error, NoResults) else NoResults(str(error)))
    return pages, errors


def nothing_read(errors: list[NoResults]) -> Unreadable:
    """The files that came nearest are named first."""
    nearest = sorted(errors, key=lambda error: (not isinstance(error, NotChosen), bool(error.advice)))[:MOST_REASONS]
    reasons = [error.problem for error in nearest]
    if len(errors) > len(nearest):
        reasons.append(f"No play is in the {count(len(errors) - len(nearest), 'other file')} either.")
    advice = [error.advice for error in nearest if error.advice]
    return Unreadable(" ".join(reasons + advice[:1]))


def find(paths: Sequence[Path]) -> list[Path]:
    """The files and run folders at or under these paths, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise Unreadable(f"{path} is not there.")
        if not (inside := list(_walk(path))):
            raise Unreadable(f"There is nothing in {path} that looks like {formats.KNOWN}.")
        found |= {each.resolve(): each for each in inside}
    packed_copies = {path.with_name(path.name + GZIP) for path in found}  # as `gzip --keep` leaves them
    return [path for resolved, path in found.items() if resolved not in packed_copies]


def _walk(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path.parent if steps.is_part(path.name) else path
        return
    for folder, folders, names in path.walk():
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        if any(map(steps.is_part, names)):
            folders.clear()
            yield folder
        elif not is_game(names):
            known = (folder / name for name in sorted(names) if not name.startswith("."))
            yield from (each for each in known if suffix_of(each) in SEARCHED)


def is_game(names: list[str]) -> bool:
    """A folder of results may have a metadata.json too."""
    return "metadata.json" in names and all(name == "metadata.json" or name.endswith(".py") for name in names)
