"""An outside agent's episode in a project: journalled as it goes, then sealed and listed like any other."""

import logging
import time
from contextlib import ExitStack
from queue import SimpleQueue
from threading import Thread
from typing import Self

from filelock import Timeout

from arcbench import sandbox
from arcbench.agents.composed.settings import Settings
from arcbench.agents.mcp import agent
from arcbench.config.plan import Name, Planned
from arcbench.core.conversation import Input
from arcbench.core.errors import ArcbenchError, suggest
from arcbench.core.events import Event
from arcbench.core.spec import EpisodeSpec, ModelSpec
from arcbench.runtime.caller import Callers
from arcbench.runtime.loop import run_episode
from arcbench.runtime.runner import seal
from arcbench.runtime.tape import Tape
from arcbench.store.header import Header
from arcbench.store.journal import Journal, read_headers
from arcbench.store.listings import check_names, enlist, listings_with, read_listings
from arcbench.store.project import Project
from arcbench.store.results import Results

logger = logging.getLogger(__name__)

LONGEST_THOUGHT = 2 * 3_600_000  # milliseconds; a longer silence is a pause
OVER = "The game is over."


def episode_for(project: Project, name: Name, study: str) -> Planned:
    """Refuses now whatever would keep the finished episode out of the tables."""
    plan = project.plan
    check_names(project, study, name)
    joined = plan.params.studies.get(study)
    if joined and name.model in joined.models and name.effort not in joined.efforts:
        logger.warning(
            "Warning: the study '%s' has no effort '%s', so nothing will pair with this run. Give --effort.",
            study,
            name.effort,
        )
    if name.harness not in plan.harnesses:
        raise ArcbenchError(f"There is no harness '{name.harness}'. {suggest(name.harness, plan.harnesses)}")
    choice = plan.harnesses[name.harness]
    if choice.settings.own_code or not isinstance(choice.settings, Settings):
        raise ArcbenchError(f"{name.harness} has code of your own, which cannot be served. Choose one such as vista.")
    if choice.settings.acts_by == "text":
        raise ArcbenchError(f"{name.harness} acts by text, so it has no tools to serve. Choose one such as vista.")
    if choice.settings.runs_code:
        sandbox.check()
    spec = EpisodeSpec(
        model=ModelSpec(api="mcp", model=name.model),
        effort=name.effort,
        harness=agent.describe(choice.preset, choice.settings),
        game=plan.benchmark.task(name.game, choice.settings.budgets.level_budget),
        repeat=name.repeat,
        origin="external",
        provenance={"via": "mcp", "harness": name.harness},
    )
    begun = {each.key: each.spec for each in read_listings(project) if each.name == name}
    begun |= {each.key: each.spec for each in read_headers(project.store) if _is_named(each.spec, name)}
    if not begun:
        return Planned(name, spec, spec.key)
    for key, own in begun.items():  # one that an earlier release began keeps its own wording of the tools
        if (own.harness.settings, own.game, own.model) == (spec.harness.settings, spec.game, spec.model):
            return Planned(name, spec if key == spec.key else own, key)
    raise ArcbenchError(
        f"{name} was begun with other settings, or with another version of the game. "
        "Go back to those, or choose another --repeat or --agent."
    )


def _is_named(spec: EpisodeSpec, name: Name) -> bool:
    own = spec.model.model, spec.effort, spec.provenance.get("harness"), spec.game.id, spec.repeat
    return spec.model.api == "mcp" and own == name


class Closed(ArcbenchError):
    """The other program has gone. The episode waits for its return."""


class Host(ExitStack):
    """The agent runs in a thread, and waits there for each call."""

    def __init__(self, project: Project, episode: Planned, study: str, games: tuple[str, ...]) -> None:
        super().__init__()
        self.project, self.episode, self.study, self.games = project, episode, study, games
        self.is_over = False
        self._calls: SimpleQueue[Event | None] = SimpleQueue()
        self._results: SimpleQueue[Input | BaseException | None] = SimpleQueue()

    def __enter__(self) -> Self:
        listings_with(self.project, self.study, [self.episode], self.games, {})  # refuses now, not after the play
        with ExitStack() as opened:
            try:
                opened.enter_context(self.project.store.lock(self.episode.key).acquire(timeout=3))
            except Timeout:
                raise ArcbenchError("Another process is serving this episode. Close its agent first.") from None
            thread = Thread(target=self._serve, daemon=True)
            thread.start()
            opened.callback(thread.join)
            opened.callback(self._calls.put, None)
            self._next_result()
            self.push(opened.pop_all())
        return self

    def call(self, name: str, arguments: str) -> Input:
        if self.is_over:
            return Input([OVER], is_error=True)
        thought = min(round((time.monotonic() - self._answered) * 1000), LONGEST_THOUGHT)
        self._calls.put(agent.call_of(name, arguments, thought))
        result = self._next_result()
        assert result is not None
        return Input([*result.parts, OVER], is_error=result.is_error) if self.is_over else result

    def give_up(self) -> None:
        if not self.is_over:
            self._calls.put(agent.GIVE_UP)
            self._next_result()

    def _next_result(self) -> Input | None:
        if isinstance(result := self._results.get(), BaseException):
            raise result
        self._answered = time.monotonic()
        return result

    def _serve(self) -> None:
        """The last result goes out only once the log is sealed, since a client may then end this process at once."""
        try:
            last = None if Results(self.project).settle(self.episode, thorough=True) else self._play()
            enlist(self.project, self.study, self.episode, self.games)
            self.is_over = True
            self._results.put(last)
        except BaseException as error:
            self._results.put(error)

    def _play(self) -> Input | None:
        project, episode, last = self.project, self.episode, []
        path = project.store.journal(episode.key)
        if not path.exists() and any(each.key == episode.key for each in read_listings(project)):
            raise ArcbenchError(f"{episode.name} is finished, but its log is not here. Restore {episode.path}.")
        with Journal(path, Header.new(episode.spec)) as journal:
            spec, game = journal.header.spec, project.plan.benchmark.environment(episode.name.game)
            tape = Tape(journal.past(), journal.append)
            run_episode(spec, game, Callers(tape), tape, lambda door: last.append(agent.run(door, self._exchange)))
        seal(Results(project), episode)
        return last[0]

    def _exchange(self, result: Input | None) -> Event:
        self._results.put(result)
        if (call := self._calls.get()) is None:
            raise Closed
        return call
