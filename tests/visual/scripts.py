"""Scripted players and games for the visual harness."""

import io
import json

import numpy as np
from PIL import Image

from arcbench.core.events import Reply, ToolCall
from arcbench.core.game import Action, Observation
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.engine import EngineGame
from arcbench.environments.arc.solver import solve
from arcbench.offline.responder import Call
from arcbench.runtime.tape import Tape
from kit import bare_spec, harness_on, run_on

SAVE = Call("save_compact_checkpoint", {"guide": "Rules.", "working_memory": "Plan."})
READ = Call("read_guide", {})
FILLING = Reply(text="Thinking aloud.", context_tokens=200_000)


def noise(seed, frames=1):
    return np.random.default_rng(seed).integers(0, 16, (frames, 64, 64)).astype(np.int8)


def rgb(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))


class Slides:
    """Shows these frames at every step. ACTION4 loses, ACTION5 clears a level, and ACTION7 is not on offer."""

    def __init__(self, frames):
        self.frames, self.cleared = frames, 0

    def reset(self):
        return self.step(Action(0))

    def step(self, action):
        self.cleared += action.id == 5
        state = "WIN" if self.cleared == 4 else "GAME_OVER" if action.id == 4 else "NOT_FINISHED"
        return Observation(state, self.cleared, (1, 2, 3, 4, 5, 6), self.frames)


class Table:
    """A harness whose tools are called by hand."""

    def __init__(self, frames=None, preset="vista", **changes):
        spec, self.events = bare_spec(preset, **changes), []
        tape = Tape(append=self.events.append)
        self.harness = harness_on(spec, Slides(noise(0, 3) if frames is None else frames), tape)
        self.episode = self.harness.episode

    def call(self, name, **arguments):
        return self.harness.chat.call(ToolCall("id", name, json.dumps(arguments)))

    def json(self, name, **arguments):
        result = self.call(name, **arguments)
        assert not result.is_error, result.text
        return json.loads(result.parts[0])


class Script:
    """A model that gives these replies (text, a call or a list of calls), then the last for ever."""

    def __init__(self, *replies):
        self.replies, self.seen = replies, []

    def reply(self, conversation):
        said = self.replies[min(len(self.seen), len(self.replies) - 1)]
        self.seen.append(conversation)
        if isinstance(said, Reply):
            return said
        if isinstance(said, str):
            return Reply(text=said)
        calls = said if isinstance(said, list) else [said]
        return Reply(
            tool_calls=tuple(
                ToolCall(f"{len(self.seen)}.{at}", call.name, json.dumps(call.arguments))
                for at, call in enumerate(calls)
            )
        )


def move(number, **more):
    return Call("play", {"action": Action(number).name} | more)


def as_call(action, scale=8):
    if action.id == 6:
        return move(6, x=action.x * scale + scale // 2, y=action.y * scale + scale // 2)
    return move(action.id, **({} if action.id else {"retry_state": "Try again."}))


def solution(game):
    return [Action(each.id.value, **each.data) for level in solve(find_games(None)[game].source) for each in level]


def engine(game):
    return EngineGame(find_games(None)[game])


def turn_of(prompt):
    lines = (line for turn in reversed(prompt.turns) for line in reversed(turn.text.splitlines()))
    return json.loads(next(line for line in lines if line.startswith('{"turn"')))["turn"]


def checkpoint(prompt):
    """The call that answers a request for the continuation state, if there is such a request."""
    asked = prompt.turns[-1].text
    if "Call save_compact_checkpoint" in asked:
        turn = turn_of(prompt)
        return Call("save_compact_checkpoint", {"guide": f"Guide {turn}.", "working_memory": f"Plan {turn}."})
    return Call("write_working", {"content": f"Plan {turn_of(prompt)}."}) if "Call write_working" in asked else None


def following(actions):
    return lambda prompt: checkpoint(prompt) or as_call(actions[turn_of(prompt)])


def region(x, y, width, height):
    return {"x": x, "y": y, "width": width, "height": height}


def run(*replies, preset="vista", **changes):
    model, recorded = Script(*replies), []
    tape = Tape(append=recorded.append)
    run_on(bare_spec(preset, **changes), Slides(noise(0)), tape, model)
    return model.seen, recorded


def of(recorded, kind):
    return [event for event in recorded if isinstance(event, kind)]
