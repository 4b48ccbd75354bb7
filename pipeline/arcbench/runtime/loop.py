"""Run an episode's agent. A first run, a resume and an audit differ only in how much of the tape is already there."""

from collections.abc import Callable
from contextlib import suppress

from arcbench.core.conversation import Model
from arcbench.core.events import End, Outcome
from arcbench.core.protocols import Environment, agent_for
from arcbench.core.spec import EpisodeSpec
from arcbench.environments.arc.benchmark import Arc
from arcbench.runtime.episode import Episode
from arcbench.runtime.tape import Halted, Over, Tape


def run_episode(
    spec: EpisodeSpec,
    environment: Environment,
    model: Model,
    tape: Tape,
    agent: Callable[[Episode], object] | None = None,
) -> Outcome:
    """`agent` stands in for the one that the spec names."""
    try:
        episode = Episode(spec, Arc(), environment, model, tape)
        with suppress(Over):
            (agent or agent_for(spec.harness.settings, spec.origin).run)(episode)
        with episode.halting():
            episode.stop()
    except (Halted, Exception) as error:
        tape.halt(error)
    tape.wait_for_calls()  # another thread's is being billed
    if tape.halted_by:
        raise tape.halted_by
    assert episode.outcome is not None
    tape.record(End(outcome=episode.outcome))
    return episode.outcome
