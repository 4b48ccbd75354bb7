"""Find the files to audit, and read them. What a folder holds besides results is skipped, and named."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from arcbench.audit import formats
from arcbench.audit.findings import Audit, NoResults, NotChosen, Unreadable, some
from arcbench.audit.formats import steps
from arcbench.audit.formats.choices import Choices
from arcbench.audit.formats.text import GZIP, suffix_of
from arcbench.audit.runs import Evidence

SEARCHED = (*formats.CSV, *formats.MARKDOWN, *formats.JSON, *formats.LOGS)
MOST_REASONS = 3


def read_all(paths: Sequence[Path], choices: Choices, audit: Audit) -> list[Evidence]:
    named = {path.resolve() for path in paths}
    sources, pages, passed_over = list[Evidence](), list[Evidence](), list[NoResults]()
    for path in find(paths):
        is_named = path.resolve() in named
        is_page = not is_named and suffix_of(path) in formats.MARKDOWN
        try:
            (pages if is_page else sources).append(formats.read(path, choices))
        except NotChosen as error:
            passed_over.append(error)
        except Unreadable as error:
            if is_named or not (is_page or isinstance(error, NoResults)):
                raise
            passed_over.append(error if isinstance(error, NoResults) else NoResults(str(error)))
            if not (is_page and passed_over[-1].advice):  # most pages are only prose
                audit.add("caveat", "skipped", f"skipped, since {passed_over[-1].problem}")
    # A page restates results or compares them with other people's, so it counts only where it is all there is.
    if not sources and len(pages) > 1:
        raise Unreadable(f"Several pages have a table of results: {some(each.where for each in pages)}. Name one.")
    for page in pages if sources else ():
        audit.add("caveat", "skipped", f"skipped the table in {page.where}; name that file to check it")
    if not sources and not pages:
        raise nothing_read(passed_over)
    return sources or pages


def nothing_read(errors: list[NoResults]) -> Unreadable:
    errors = sorted(errors, key=lambda error: not isinstance(error, NotChosen))
    reasons = [error.problem for error in errors[:MOST_REASONS]]
    if len(errors) > MOST_REASONS:
        reasons.append(f"Nor do the {len(errors) - MOST_REASONS:,} other files give a play.")
    advice = [error.advice for error in errors[:MOST_REASONS] if error.advice]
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
