"""Episodes that were played elsewhere: imported runs, and those that an outside agent drove."""

from collections.abc import Mapping, Sequence
from itertools import product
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
    games: tuple[str, ...]  # the set that its mean is over, unless it joins a study of params.yaml, which has its own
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
    """Refuse names under which a run from elsewhere would pass for one that arcbench plays, or could not be paired."""
    check_labels(study, *name[:4])
    rename = "Give the run another --harness; for serve-mcp, a variant such as `outside: {preset: vista}`."
    for label, own in project.plan.params.studies.items():
        cells = [Name(*cell, name.game) for cell in product(own.models, own.efforts, own.harnesses)]
        seconds = [second for first in cells if (second := project.plan.fallback_of(label, first))]
        if any(cell[:3] == name[:3] for cell in cells + seconds):
            raise ArcbenchError(f"arcbench itself plays {'/'.join(name[:3])}, in the study '{label}'. {rename}")
    if joined := project.plan.params.studies.get(study):
        if name.harness in joined.harnesses:
            raise ArcbenchError(f"In the study '{study}', '{name.harness}' is a harness that arcbench plays. {rename}")
        if name.game not in (games := project.plan.games_of(study)):
            raise ArcbenchError(
                f"The study '{study}' is scored over {', '.join(games)}, and {name.game} is not among them. "
                "Leave that game out, add it to the study, or choose another --study."
            )


def check_listings(project: Project, listings: Sequence[Listing]) -> None:
    """Refuse runs that do not fit the study or the model of params.yaml whose name they share."""
    setups: dict[tuple[str, str], object] = {}
    for listing in listings:
        study, name, spec = listing.study, listing.name, listing.spec
        check_names(project, study, name)
        if name.model in project.plan.models:
            _check_model(project, listing)
        if study not in project.plan.params.studies:
            continue
        ours = project.plan.games[name.game]
        if spec.game.baselines != ours.baselines or spec.game.source_sha256 not in ("", ours.source_sha256):
            raise ArcbenchError(
                f"{name} is on another version of the game, or other baselines, than the study '{study}', so the "
                "two cannot be paired. Choose another --study."
            )
        setup = spec.origin, spec.harness.settings
        if setups.setdefault((study, name.harness), setup) != setup:
            raise ArcbenchError(
                f"In the study '{study}', '{name.harness}' already names runs with other settings or another origin. "
                "Choose another --harness."
            )


def _check_model(project: Project, listing: Listing) -> None:
    label = listing.name.model
    model = project.plan.models[label].params
    if listing.spec.offline and model.api != "offline":
        raise ArcbenchError(f"The offline player played {listing.name}, but '{label}' is a real model in params.yaml.")
    stated = listing.imported.played_by if listing.imported else ""
    if stated and stated not in (label, model.model, *model.accept.served_models):
        raise ArcbenchError(
            f"The files of {listing.name} name the model '{stated}', but '{label}' is another in params.yaml. Choose "
            f"another --model or, if the two are the same, add that name to models.{label}.accept.served_models."
        )


def enlist(project: Project, study: str, episode: Planned, games: tuple[str, ...]) -> None:
    enlist_all(project, study, [episode], games, {})


def enlist_all(
    project: Project, study: str, episodes: Sequence[Planned], games: tuple[str, ...], origins: Mapping[str, Origin]
) -> None:
    """Bring sealed episodes into the tables and the report: all of them or none. `origins` is by key."""
    with project.store.lock("external"):
        listings = listings_with(project, study, episodes, games, origins)
        files.write(project.results / "external.jsonl", msgspec.json.Encoder().encode_lines(listings))


def listings_with(
    project: Project, study: str, episodes: Sequence[Planned], games: tuple[str, ...], origins: Mapping[str, Origin]
) -> list[Listing]:
    """All listings, were these episodes added; or a refusal. Writes nothing."""
    listings = {(each.study, each.key): each for each in read_listings(project)}
    keys = {each.name: each.key for each in listings.values()}
    for name, spec, key, _ in episodes:
        if keys.setdefault(name, key) != key:
            raise ArcbenchError(f"Another episode is already listed as {name}.")
        # The log holds the texts; the listing needs only what the tables use.
        harness = msgspec.structs.replace(spec.harness, instructions="", tools=())
        listings[study, key] = Listing(study, name, key, msgspec.structs.replace(spec, harness=harness), games)
    for place, listing in listings.items():  # in whichever studies list the play
        if listing.key in origins:
            listings[place] = msgspec.structs.replace(listing, imported=origins[listing.key])
    check_listings(project, [listing for listing in listings.values() if listing.study == study])
    return list(listings.values())
