"""Turn audited plays into ordinary logs, marked as imported."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from arcbench.config.plan import Name, Planned
from arcbench.core import files
from arcbench.core.errors import ArcbenchError
from arcbench.core.events import End, Event, Outcome, Request, Step
from arcbench.core.game import SIDE, Action, Observation
from arcbench.core.spec import EpisodeSpec, GameSpec, HarnessSpec, ModelSpec
from arcbench.environments.arc.catalog import GameInfo, public_games
from arcbench.exchange.findings import some
from arcbench.exchange.games import spread
from arcbench.exchange.origins import merged
from arcbench.exchange.plays import by_setup
from arcbench.exchange.replay import game_for, walk
from arcbench.exchange.rules import Scored
from arcbench.exchange.runs import Move, Run, may_be_one
from arcbench.store.header import Header
from arcbench.store.listings import UNKNOWN_ACTION, Origin, enlist_all, listings_with, read_listings
from arcbench.store.log import write_log
from arcbench.store.project import Project

NO_FRAMES = np.empty((0, SIDE, SIDE), np.int8)
Job = tuple[Path, EpisodeSpec, Scored, GameInfo | None]


def import_plays(
    project: Project,
    plays: Sequence[Scored],
    origins: Sequence[Origin],
    games: Sequence[GameInfo],
    study: str,
    cell: tuple[str, str, str],
    own_set: bool = False,
    cores: int | None = None,
) -> list[Planned]:
    """Gives the new episodes: a play that is already listed under these names is not added again."""
    refuse_unfit(plays)
    listed = [listing for listing in read_listings(project) if listing.name[:3] == cell]
    unmatched = [each for each in listed if each.spec.origin == "imported"]
    repeats = {each.name.game: each.name.repeat for each in sorted(listed, key=lambda each: each.name.repeat)}
    known, new, jobs = [], [], list[Job]()
    by_key: dict[str, Origin] = {}
    played = {play.run.game for play in plays}
    whole = tuple(sorted(public_games() if played <= public_games().keys() and not own_set else played))
    with TemporaryDirectory() as scratch:
        for play, origin in zip(plays, origins, strict=True):
            run = play.run
            info = game_for(run, games) if run.replayed else None
            marks = run.marks()
            if old := next((each for each in unmatched if may_be_one(marks, each.spec.provenance["play"])), None):
                unmatched = [each for each in unmatched if each.key != old.key]
                known.append(Planned(old.name, old.spec, old.key))
                by_key[old.key] = merged(old.imported, origin)
                continue
            repeats[run.game] = repeats.get(run.game, 0) + 1
            name = Name(*cell, run.game, repeats[run.game])
            spec = spec_of(play, name, info)
            new.append(Planned(name, spec, spec.key))
            by_key[spec.key] = origin
            jobs.append((Path(scratch) / f"{spec.key}.parquet", spec, play, info))
        if new:
            refuse_several_setups(plays)
        listings_with(project, study, [*known, *new], whole, by_key)  # a refusal leaves no log behind
        spread(write, jobs, lambda job: job[2].run.actions or 0, cores)
        for episode, (path, *_) in zip(new, jobs, strict=True):
            files.copy(project.store.keep(episode.key, path), project.root / episode.path)
    enlist_all(project, study, [*known, *new], whole, by_key)
    return new


def idle_listings(project: Project, cell: tuple[str, str, str]) -> list[str]:
    """The keys of starts with no action, which earlier releases imported as plays that score 0."""
    return [
        each.key
        for each in read_listings(project)
        if each.name[:3] == cell
        and each.imported is None
        and each.spec.provenance.get("play") == Run("", each.name.game, level_actions=(), cleared=0).marks()
    ]


def refuse_several_setups(plays: Sequence[Scored]) -> None:
    if len(setups := by_setup(plays)) > 1:
        raise ArcbenchError(
            f"The files are from different setups ({some(setups)}), which cannot share a score. Import each under "
            "its own name, choosing it with --where."
        )


def refuse_unfit(plays: Sequence[Scored]) -> None:
    if uncounted := [play.run.where for play in plays if not (play.run.is_counted and play.scores)]:
        raise ArcbenchError(f"A log needs the actions spent on each level, and these give none: {some(uncounted, 3)}.")
    other_versions = [
        f"{run.game}-{run.version}"
        for run in (play.run for play in plays)
        if run.game in public_games() and run.version not in ("", public_games()[run.game].version) and not run.replayed
    ]
    if other_versions:
        raise ArcbenchError(f"Other versions of the games cannot share a table with today's: {some(other_versions)}.")


def spec_of(play: Scored, name: Name, info: GameInfo | None) -> EpisodeSpec:
    assert play.baselines is not None
    run = play.run
    source = info or public_games().get(name.game)
    fallback = "human" if name.game in public_games() else "the imported file"
    has_calls = any(move.reply for move in run.moves or ())
    return EpisodeSpec(
        model=ModelSpec(api="imported", model=(has_calls and run.model) or name.model),
        effort=name.effort,
        harness=HarnessSpec(preset=name.harness),
        game=GameSpec(
            id=run.game,
            version=source.version if source else run.version or "unknown",
            source_sha256=source.source_sha256 if source else "",
            baselines=play.baselines.today,
            baseline_source=info.baseline_source if info and info.baselines == play.baselines.today else fallback,
        ),
        repeat=name.repeat,
        origin="imported",
        provenance={"as": "/".join(name[:3]), "play": run.marks(), "detail": "actions" if info else "counts"}
        | ({"offline": True} if run.offline else {}),
    )


def write(job: Job) -> None:
    path, spec, play, info = job
    write_log(path, Header.new(spec), events_of(play, info))


def events_of(play: Scored, info: GameInfo | None) -> Iterator[Event]:
    run, turn, cleared = play.run, -1, 0
    for move, seen in walk(run, info) if info else counted(play):
        if move.reply:
            yield Request(digest="", messages=0, pictures=0, estimated_tokens=0)
            yield move.reply
        if info and not len(seen.frames):  # refused, and free
            continue
        turn += 1
        yield Step.of(turn, cleared + 1, move.action if turn else None, seen, move.forced)
        cleared = seen.levels_completed
    yield End(outcome=outcome_of(play))


def counted(play: Scored) -> Iterator[tuple[Move, Observation]]:
    """A step with no action and no frame for each action that was counted."""
    assert play.baselines is not None
    run, moves = play.run, iter(play.run.moves or ())
    yield run.opening, Observation("NOT_FINISHED", 0, (), NO_FRAMES)
    for level, actions in enumerate(run.level_actions or (), 1):
        for action in range(1, actions + 1):
            cleared = level if action == actions and level <= (run.cleared or 0) else level - 1
            seen = Observation(
                "WIN" if cleared == len(play.baselines.today) else "NOT_FINISHED", cleared, (), NO_FRAMES
            )
            yield next(moves, Move(None))._replace(action=Action(UNKNOWN_ACTION)), seen


def outcome_of(play: Scored) -> Outcome:
    assert play.baselines is not None
    return "win" if play.run.cleared == len(play.baselines.today) else "time_limit" if play.run.timed_out else "unknown"
