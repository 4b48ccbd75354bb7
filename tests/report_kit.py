"""Projects whose logs are written to order, so that every figure in their tables is known beforehand."""

import random
from contextlib import chdir

import numpy as np
from click.testing import CliRunner

from arcbench.cli import main
from arcbench.core.events import End, Mark, Reply, Request, Step, Usage
from arcbench.core.game import Action, Observation
from arcbench.store.header import Header
from arcbench.store.log import write_log

BOARD = np.zeros((1, 64, 64), np.int8)
PAID = {"api": "openai-responses", "model": "gpt-5.6-sol"}


def write_episode(
    project, episode, level_actions, output=100, metered=True, treatment=None, shrink=None, actions_a_call=10_000
):
    """Clears a level in each of `level_actions`. If that does not win the game, one more call and action follow."""
    treatment = treatment or project.plan.harnesses[episode.name.harness].settings.memory.reasoning
    won = len(level_actions) == len(episode.spec.game.baselines)
    events, turn = [Step.of(0, 1, None, Observation("NOT_FINISHED", 0, (1,), BOARD))], 0
    for level, actions in enumerate([*level_actions, *([] if won else [1])], start=1):
        for action in range(actions):
            if action % actions_a_call == 0:
                size = 1000 + 100 * turn
                usage = Usage(input_tokens=size, cached_tokens=500, output_tokens=output, reasoning_tokens=output // 2)
                events += [
                    Request(digest="d", messages=1, pictures=0, estimated_tokens=size),
                    Reply(usage=(usage,) if metered or turn else None, context_tokens=size, treatment=treatment),
                    *([Mark(name=shrink)] if shrink else []),
                ]
            turn, cleared = turn + 1, min(level - (action + 1 < actions), len(level_actions))
            events.append(Step.of(turn, level, Action(1), Observation("NOT_FINISHED", cleared, (1,), BOARD)))
    path = project.root / episode.path
    path.parent.mkdir(parents=True, exist_ok=True)
    write_log(path, Header.new(episode.spec), [*events, End(outcome="win" if won else "budget")])


def fill(project, skip=lambda name: False):
    """Random play for every episode of every study; a harness does better the later it is listed."""
    for study, episodes in project.studies.items():
        order = project.plan.params.studies[study].harnesses
        for episode in episodes:
            if not skip(episode.name) and not (project.root / episode.path).exists():
                dice, baselines = random.Random(str(episode.name)), episode.spec.game.baselines
                cleared = baselines[: dice.randint(1, 2) + order.index(episode.name.harness)]
                context = project.plan.harnesses[episode.name.harness].settings.memory.context
                shrink = {"truncate": "truncation", "compact": "compaction"}.get(context, context)
                actions = [dice.randint(baseline, 2 * baseline) for baseline in cleared]
                write_episode(project, episode, actions, dice.randint(100, 9000), shrink=shrink)


def arcbench(root, *arguments, ok=True):

    with chdir(root):
        done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert (done.exit_code == 0) == ok, done.output
    return done.output


def markdown(root, folder="reports"):
    return (root / folder / "report.md").read_text("utf-8")
