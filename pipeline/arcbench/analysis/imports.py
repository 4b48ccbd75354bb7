"""What the tables say of imported runs: the files that they came from, and what their audit warned of."""

from collections import Counter
from collections.abc import Iterator, Sequence

from arcbench.analysis.database import Database, create, sql
from arcbench.core.escapes import no_formula, one_line
from arcbench.store.listings import Caveat, Listing, Origin

IMPORTED = "study TEXT, key TEXT, source TEXT, best_of INTEGER, caveats TEXT[]"
CAVEATS = "study TEXT, model TEXT, effort TEXT, harness TEXT, code TEXT, episodes INTEGER, text TEXT"
IMPORT_AGAIN = "imported by a release that kept no source or caveats; import the same files again to add them"
UNRECORDED = Origin(source="", caveats=(Caveat("unrecorded", IMPORT_AGAIN),))


def add_imports(database: Database, listings: Sequence[Listing]) -> None:
    """Makes the table `caveats`, and adds columns to those in which an imported score shows."""
    cells: dict[tuple[str, ...], list[Listing]] = {}
    for listing in listings:
        if listing.spec.origin == "imported":
            cells.setdefault((listing.study, *listing.name[:3]), []).append(listing)
    episodes, caveats = [], []
    for cell, members in sorted(cells.items()):
        origins = [listing.imported or UNRECORDED for listing in members]
        models = sorted({origin.played_by for origin in origins} - {""})
        times: Counter[Caveat] = Counter()
        for listing, origin in zip(members, origins, strict=True):
            times.update(own := set(caveats_of(origin, models)))
            best_of = origin.best_of if origin.best_of > 1 else None
            codes = sorted({as_text(caveat.code) for caveat in own})
            episodes.append((listing.study, listing.key, as_text(origin.source) or None, best_of, codes))
        caveats += [(*cell, as_text(each.code), times[each], as_text(each.text)) for each in sorted(times)]
    create(database, "imported", IMPORTED, episodes)
    create(database, "caveats", CAVEATS, caveats)
    database.execute(sql("imports"))


def caveats_of(origin: Origin, models_in_cell: list[str]) -> Iterator[Caveat]:
    yield from origin.caveats
    if len(models_in_cell) > 1 and origin.best_of == 1:  # from several imports under one name
        yield Caveat("several-models", f"the plays are by different models: {', '.join(models_in_cell)}")


def as_text(from_file: str) -> str:
    return no_formula(one_line(from_file))
