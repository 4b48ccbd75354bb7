"""Episodes that were played elsewhere: imported runs, and those that an outside agent drove."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec

from arcbench.config.params import LABEL
from arcbench.config.plan import Name, Planned
from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.core.spec import EpisodeSpec
from arcbench.store.project import Project

UNKNOWN_ACTION = -1  # in a log imported from counts, whose steps have no frames either


class Caveat(msgspec.Struct, frozen=True, order=True):
    code: str
    text: str


class Origin(msgspec.Struct, frozen=True):
    """Of an imported play. It is no part of the key, so it can be added to an earlier import."""

    source: str  # the file or run folder
    played_by: str = ""  # the model that the file names
    best_of: Annotated[int, msgspec.Meta(ge=1, lt=2**31)] = 1
    caveats: tuple[Caveat, ...] = ()


class Listing(msgspec.Struct, frozen=True, omit_defaults=True):
    study: str
    name: Name
    key: str
    spec: EpisodeSpec
    games: tuple[str, ...]  # the set that the study's mean is over: a game of it with no log leaves the cell incomplete
    imported: Origin | None = None


def read_listings(project: Project) -> list[Listing]:
    path = project.results / "external.jsonl"
    try:
        listings = msgspec.json.Decoder(Listing).decode_lines(path.read_bytes()) if path.exists() else []
    except msgspec.DecodeError as error:
        raise ArcbenchError(f"{path}: {error}") from error
    for listing in listings:
        check_labels(listing.study, listing.key, *listing.name[:4], *listing.games)
    return listings


def check_labels(*labels: str) -> None:
    if bad := [label for label in labels if not LABEL.fullmatch(label)]:
        raise ArcbenchError(
            f"{bad[0]!r} cannot be a name: use up to 80 letters, digits and . _ + -, starting with a letter or digit."
        )


def check_names(project: Project, study: str, name: Name) -> None:
    """Refuse whatever would keep an episode out of the tables."""
    check_labels(study, *name[:4])
    plan = project.plan
    if name.model in plan.models or study in plan.params.studies:
        taken = f"model '{name.model}'" if name.model in plan.models else f"study '{study}'"
        raise ArcbenchError(f"params.yaml has a {taken}. Choose another name, so that the two are not confused.")


def enlist(project: Project, study: str, episode: Planned, games: tuple[str, ...]) -> None:
    enlist_all(project, study, [episode], games, {})


def enlist_all(
    project: Project, study: str, episodes: Sequence[Planned], games: tuple[str, ...], origins: Mapping[str, Origin]
) -> None:
    """Bring sealed episodes into the tables and the report: all of them or none. `origins` is by key."""
    with project.store.lock("external"):
        listings = {(each.study, each.key): each for each in read_listings(project)}
        keys = {each.name: each.key for each in listings.values()}
        for name, spec, key, _ in episodes:
            check_labels(study, *name[:4])
            if keys.setdefault(name, key) != key:
                raise ArcbenchError(f"Another episode is already listed as {name}.")
            # The log holds the texts; the listing needs only what the tables use.
            harness = msgspec.structs.replace(spec.harness, instructions="", tools=())
            listings[study, key] = Listing(study, name, key, msgspec.structs.replace(spec, harness=harness), games)
        for place, listing in listings.items():  # in whichever studies list the play
            if listing.key in origins:
                listings[place] = msgspec.structs.replace(listing, imported=origins[listing.key])
        files.write(project.results / "external.jsonl", msgspec.json.Encoder().encode_lines(listings.values()))
