"""An outside agent's episode in a project: journalled as it goes, then sealed and listed like any other."""

import time
from contextlib import ExitStack
from typing import Self

from filelock import Timeout

from arcbench import sandbox
from arcbench.agents.mcp.agent import Session, describe_for_agent
from arcbench.config.plan import Name, Planned, game_spec
from arcbench.core.conversation import Input
from arcbench.core.errors import ArcbenchError, suggest
from arcbench.core.spec import EpisodeSpec, ModelSpec
from arcbench.environments.arc.engine import EngineGame
from arcbench.runtime.runner import seal
from arcbench.runtime.tape import Tape, milliseconds_since
from arcbench.store.header import Header
from arcbench.store.journal import Journal, read_headers
from arcbench.store.listings import check_labels, enlist, read_listings
from arcbench.store.project import Project
from arcbench.store.results import Results

LONGEST_THOUGHT = 2 * 3_600_000  # milliseconds; a longer silence is a pause
OVER = "The game is over."


def episode_for(project: Project, name: Name, study: str) -> Planned:
    """Refuses now whatever would keep the finished episode out of the tables."""
    plan = project.plan
    check_labels(study, *name[:4])
    if name.harness not in plan.harnesses:
        raise ArcbenchError(f"There is no harness '{name.harness}'. {suggest(name.harness, plan.harnesses)}")
    choice = plan.harnesses[name.harness]
    if choice.settings.acts_by == "text":
        raise ArcbenchError(f"{name.harness} acts by text, so it has no tools to serve. Choose one such as vista.")
    if name.model in plan.models or study in plan.params.studies:
        taken = f"model '{name.model}'" if name.model in plan.models else f"study '{study}'"
        raise ArcbenchError(f"params.yaml has a {taken}. Choose another name, so that the two are not confused.")
    if choice.settings.runs_code:
        sandbox.check()
    spec = EpisodeSpec(
        model=ModelSpec(api="mcp", model=name.model),
        effort=name.effort,
        harness=describe_for_agent(choice.preset, choice.settings),
        game=game_spec(plan.games[name.game], choice.settings.level_budget),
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


class Host(ExitStack):
    def __init__(self, project: Project, episode: Planned, study: str, games: tuple[str, ...]) -> None:
        super().__init__()
        self.project, self.episode, self.study, self.games = project, episode, study, games
        self.session: Session | None = None  # None once the episode is over
        self._writing = ExitStack()  # holds the journal open

    def __enter__(self) -> Self:
        with ExitStack() as opened:
            self._open(opened)
            self.push(opened.pop_all())
        self._answered = time.monotonic()
        return self

    def call(self, name: str, arguments: str) -> Input:
        if self.session is None:
            return Input([OVER], is_error=True)
        result = self.session.call(name, arguments, min(milliseconds_since(self._answered), LONGEST_THOUGHT))
        self._seal_if_over()  # before the answer, after which a client may end this process at once
        self._answered = time.monotonic()
        return result if self.session else Input([*result.parts, OVER], is_error=result.is_error)

    def give_up(self) -> None:
        if self.session is not None:
            self.session.give_up()
            self._seal_if_over()

    def _open(self, opened: ExitStack) -> None:
        project, episode = self.project, self.episode
        try:
            opened.enter_context(project.store.lock(episode.key).acquire(timeout=3))
        except Timeout:
            raise ArcbenchError("Another process is serving this episode. Close its agent first.") from None
        if Results(project).settle(episode, thorough=True):
            enlist(project, self.study, episode, self.games)
            return
        path = project.store.journal(episode.key)
        if not path.exists() and any(each.key == episode.key for each in read_listings(project)):
            raise ArcbenchError(f"{episode.name} is finished, but its log is not here. Restore {episode.path}.")
        journal = opened.enter_context(self._writing).enter_context(Journal(path, Header.new(episode.spec)))
        game, tape = EngineGame(project.plan.games[episode.name.game]), Tape(journal.past(), journal.append)
        self.session = opened.enter_context(Session(journal.header.spec, game, tape))
        self.session.catch_up()
        self._seal_if_over()

    def _seal_if_over(self) -> None:
        if self.session is not None and self.session.play.outcome:
            self.session = None
            self._writing.close()
            seal(Results(self.project), self.episode)
            enlist(self.project, self.study, self.episode, self.games)
