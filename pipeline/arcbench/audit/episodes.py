"""Check one log as deeply as this machine can: its chain, its frames on the game, and its requests."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from arcbench.core import files
from arcbench.core.events import Event, Step, kind_of
from arcbench.core.game import Action, Observation
from arcbench.core.protocols import Environment, agent_for, settings_of
from arcbench.core.spec import EpisodeSpec
from arcbench.environments.arc.catalog import GameInfo
from arcbench.environments.arc.engine import EngineGame
from arcbench.exchange.bills import check_events
from arcbench.exchange.findings import Finding
from arcbench.runtime.caller import Callers
from arcbench.runtime.loop import run_episode
from arcbench.runtime.play import Play
from arcbench.runtime.tape import Diverged, Tape
from arcbench.store.header import Header
from arcbench.store.listings import UNKNOWN_ACTION
from arcbench.store.log import DamagedLog, read_events, read_header
from arcbench.store.tally import Tally

NO_GAME = "no trusted copy of its game"
OTHER_REVISION = "another revision of the harness"


class Job(NamedTuple):
    path: Path
    where: str
    games: dict[str, GameInfo]  # by the hash of their source


@dataclass
class Checked:
    sha256: str
    header: Header | None = None  # None if the log is damaged
    tally: Tally = field(default_factory=Tally)
    # Why that check could not be made; empty if it was.
    no_frames: str = "a damaged log"
    no_requests: str = "a damaged log"
    findings: list[Finding] = field(default_factory=list)


class LoggedGame:
    """Answers from the log, so that requests can be rebuilt where the game is not on disk."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self.steps, self.turn = iter(steps), 0

    def reset(self) -> Observation:
        if (step := next(self.steps, None)) is None:
            raise Diverged(self.turn, "the record ends where a step is due")
        self.turn = step.turn
        return Observation(step.state, step.levels_completed, step.available_actions, step.grids)

    def step(self, action: Action) -> Observation:
        return self.reset()


def check_log(job: Job) -> Checked:
    checked = Checked(files.sha256(job.path))
    try:
        header, events = read_header(job.path), list(read_events(job.path))
    except DamagedLog as error:
        checked.findings.append(Finding("contradicted", "chain", error.problem, job.where, error.turn))
        return checked
    spec, steps = header.spec, [event for event in events if isinstance(event, Step)]
    checked.header, checked.tally = header, Tally().of(events)
    if len(keys := {job.path.stem, header.key, spec.key}) > 1:
        text = f"its name, its header and its settings give different keys ({', '.join(sorted(keys))})"
        checked.findings.append(Finding("contradicted", "key", text, job.where))
    checked.findings += check_events(header, events, job.where)

    info = job.games.get(spec.game.source_sha256)
    checked.no_frames = "" if info else NO_GAME
    if any(step.action_id == UNKNOWN_ACTION for step in steps):
        info, checked.no_frames = None, "imported from counts, with no actions"
    checked.no_requests = why_no_requests(spec)

    def new_game() -> Environment:
        return EngineGame(info) if info else LoggedGame(steps)

    try:
        if checked.no_requests == OTHER_REVISION:
            with suppress(Diverged):  # most revisions leave most episodes as they were
                replay_harness(spec, new_game(), events)
                checked.no_requests = ""
                return checked
        if checked.no_requests:
            replay_steps(spec, new_game(), steps)
        else:
            replay_harness(spec, new_game(), events)
    except Diverged as error:
        checked.findings.append(Finding("contradicted", "replay", error.problem, job.where, error.turn))
    except Exception as error:  # from a game's own code, or from a harness given a log that it never wrote
        checked.no_frames = checked.no_requests = "its replay failed"
        checked.findings.append(Finding("not checkable", "replay", f"its replay failed: {error!r}", job.where))
    return checked


def why_no_requests(spec: EpisodeSpec) -> str:
    if spec.origin == "imported":
        return "imported"
    try:
        settings = settings_of(spec.harness)
    except ValueError:
        return "settings that this release does not have"
    if settings.own_code:
        return "the project's own code, which an audit never runs"
    described = agent_for(spec.harness.settings, spec.origin).describe(spec.harness.preset, settings)
    return "" if described.revision == spec.harness.revision else OTHER_REVISION


def replay_harness(spec: EpisodeSpec, game: Environment, events: list[Event]) -> None:
    """The tape cannot go live, so no model is called, and what model-written code gave is read back, not run."""
    tape = Tape(events)
    run_episode(spec, game, Callers(tape), tape)
    if tape.upcoming is not None:
        raise Diverged(tape.turn, f"the record has a {kind_of(tape.upcoming)} after the episode's end")


def replay_steps(spec: EpisodeSpec, game: Environment, steps: list[Step]) -> None:
    play = Play(spec, game, Tape(steps).record)
    for step in steps[1:]:
        if play.outcome or step.action is None:
            raise Diverged(step.turn, "the record has a step with no action, or one after the episode's end")
        play.step(step.action, step.forced)
