"""Logs for the viewer's tests."""

import msgspec
import numpy as np

from arcbench.agents.mcp import agent
from arcbench.core.events import End, Failure, File, Mark, Message, Reply, Request, Step, ToolCall, ToolResult, Usage
from arcbench.core.game import Action, Observation
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.engine import EngineGame
from arcbench.runtime.tape import Tape
from arcbench.store.header import Header
from arcbench.store.log import write_log
from kit import bare_spec, resolve, run_on

HOSTILE = "</script><img src=x onerror=alert(1)><b>{{ 7*7 }}</b> &amp; [red]\x1b]0;title\x07\x1b[2J\x9b\r\u202e\nStep 9"


def step(turn, frames=1, action=Action(1), level=1, cleared=0, state="NOT_FINISHED", forced=False):  # noqa: B008
    """Its frames are noise, so that no wrong one can pass for the right one."""
    grids = np.random.default_rng(turn).integers(0, 16, (frames, 64, 64), np.int8)
    return Step.of(turn, level, action if turn else None, Observation(state, cleared, (1, 6), grids), forced)


def call(text="", *tools, tokens=1000, **more):
    usage = (Usage(input_tokens=tokens, output_tokens=10),)
    calls = tuple(ToolCall("same-id", *tool) for tool in tools)
    reply = Reply(**{"text": text, "tool_calls": calls, "usage": usage, "context_tokens": tokens} | more)
    return [Request(digest="d", messages=3, pictures=1, estimated_tokens=tokens + 1), reply]


def result(name, text, **more):
    return ToolResult(name=name, call_id="same-id", text=text, **more)


def eventful():
    """Six steps with every kind of event, and hostile text wherever a model can put it."""
    return [
        step(0),
        Message(text=HOSTILE),
        *call(HOSTILE, (HOSTILE, HOSTILE), ("write", '{"content": "one\\ntwo"}'), reasoning=HOSTILE),
        result(HOSTILE, HOSTILE, is_error=True),
        File(name="model.py", text="one\ntwo"),
        File(name=HOSTILE, text=HOSTILE),
        result("write", "written"),
        *call("A plan of three.", ("commit", '{"actions": [1, 6, 1]}'), tokens=2000),
        step(1, frames=300),
        step(2, action=Action(6, 10, 50)),
        step(3, frames=3, cleared=1),
        result("commit", "three ran"),
        File(name="model.py", text="one\nthree"),
        File(name=HOSTILE),
        Mark(name="handoff"),
        Request(digest="d", messages=1, pictures=0, estimated_tokens=7),
        Failure(failure="transient", text=HOSTILE),
        *call("On we go.", tokens=500, treatment="kept"),
        step(4, level=2, cleared=1, state="GAME_OVER"),
        step(5, frames=0, action=Action(0), level=2, cleared=1, forced=True),
        *call("Out of room", ("commit", '{"act'), stop="cut", tokens=600),
        Request(digest="d", messages=1, pictures=0, estimated_tokens=7),
        End(outcome="no_action"),
    ]


def outside_agent():
    """A real session: a look, then a click."""
    recorded = []
    spec = msgspec.structs.replace(bare_spec("vista"), harness=agent.describe("vista", resolve("vista")))
    click = '{"action": "ACTION6", "x": 4, "y": 4}'
    calls = iter([agent.call_of("observe", "{}", 1), agent.call_of("play", click, 1), agent.GIVE_UP])
    game, tape = EngineGame(find_games(None)["lamp"]), Tape(append=recorded.append)
    run_on(spec, game, tape, agent=lambda episode: agent.run(episode, lambda result: next(calls)))
    return recorded


def counts_only():
    return [*(step(turn, frames=0, action=Action(-1), cleared=turn // 3) for turn in range(4)), End(outcome="unknown")]


def save(path, events, **changes):
    write_log(path, Header.new(msgspec.structs.replace(bare_spec(), **changes)), events)
    return path
