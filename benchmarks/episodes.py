"""One episode: CPU, memory and log size beside the floor and Inspect AI; long contexts; resuming."""

import gzip
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import openai

from arcbench.core.events import Request, Step
from arcbench.environments.arc.catalog import find_games
from arcbench.environments.arc.engine import EngineGame
from arcbench.offline.responder import Call
from arcbench.offline.scripted import Pure, Replies, Wanderer
from arcbench.offline.server import StandIn
from figures import Figure
from kit import events, play, served, write_params
from timing import Cost, fastest, real_games, timed

PEERS = Path(__file__).parent / "peers"
EXAMPLE = Path(__file__).parents[1] / "examples" / "duo.py"
CASE = Path(__file__).parents[2] / "shared/data/conformance/ls20.json.gz"
GAMES = real_games()
GAME = "ls20" if GAMES else "door"
FREE = {"limits": {"usd_per_episode": 1e6, "usd_total": 1e6}, "games": {"dir": GAMES}}


def measure() -> Iterator[Figure]:
    yield Figure(
        "`arcbench --help`", f"{(s := fastest(Path(), 'arcbench', '--help')):.2f} s", target="0.3 s", met=s <= 0.3
    )
    yield from against_peers()
    yield example_agent()
    yield from memory()
    for preset in ("preserved", "vista", "schema"):
        yield long_context(preset)
    yield resume()


def command_line_play(folder: Path, server: StandIn, actions: int, **harness: str) -> Cost:
    """As a job does it, with the model in another process."""
    harness = {"preset": "official", "game_budget": actions, "level_budget": None} | harness
    shutil.copy(EXAMPLE, folder)
    project = write_params(
        folder,
        served(server),
        harnesses={"h": harness},
        studies={"s": {"models": "m", "harnesses": "h", "games": GAME}},
        **FREE,
    )
    key = project.studies["s"][0].key
    return timed(folder, "arcbench", "play", "--model", "m", "--harness", "h", "--game", GAME, "--key", key)


def against_peers() -> Iterator[Figure]:
    recorded = GAMES and CASE.exists()
    replies, actions = json.loads(gzip.decompress(CASE.read_bytes()))["replies"] if recorded else [], 546
    source = find_games(GAMES)[GAME].source

    def once(run, logs: str) -> tuple[Cost, float]:
        with TemporaryDirectory() as name, StandIn(Replies(*replies) if recorded else Wanderer()) as server:
            cost = run(Path(name), server)
            return cost, sum(path.stat().st_size for path in Path(name).glob(logs)) / actions / 1000

    def script(python: str, name: str):
        return lambda folder, server: timed(
            folder, python, PEERS / name, f"{server.url}/v1", source, actions, OPENBLAS_NUM_THREADS="1"
        )

    runners = [
        (lambda folder, server: command_line_play(folder, server, actions), "results/**/*.parquet"),
        (script("python", "bare_sdk.py"), "none"),
    ]
    if python := os.environ.get("INSPECT_PYTHON"):
        runners.append((script(python, "inspect_task.py"), "inspect-logs/*"))
    rounds = [[once(*runner) for runner in runners] for _ in range(9)]  # in turn, as a shared machine's speed drifts
    (ours, size), (floor, _), *peers = (min(runs, key=lambda run: run[0].cpu) for runs in zip(*rounds, strict=True))
    work = f"`official`, {GAME}, {actions} actions{'' if recorded else ' at random'}"
    each = f"{ours.cpu / actions * 1000:.1f} ms"
    beside = f"floor {floor.cpu / actions * 1000:.1f} ms ({ours.cpu / floor.cpu:.2f} x)"
    yield Figure(f"{work}: CPU per action, start-up included", each, beside, "1.2 x", ours.cpu <= 1.2 * floor.cpu)
    peer_size = peer_memory = ""
    for peer, kilobytes in peers:
        beside = f"Inspect AI {peer.cpu / actions * 1000:.1f} ms ({ours.cpu / peer.cpu:.2f} x)"
        yield Figure("the same", each, beside, "a third", ours.cpu <= peer.cpu / 3)
        peer_size, peer_memory = f"Inspect AI {kilobytes:.2f} KB", f", Inspect AI {peer.megabytes:.0f} MB"
    yield Figure("the same: log per action", f"{size:.3f} KB", peer_size, "0.2 KB", size <= 0.2)
    beside = f"floor {floor.megabytes:.0f} MB{peer_memory}"
    yield Figure("the same: peak memory", f"{ours.megabytes:.0f} MB", beside, "140 MB", ours.megabytes <= 140)


def example_agent() -> Figure:
    """Both sides are given the same moves."""
    recorded = GAMES and CASE.exists()
    replies = json.loads(gzip.decompress(CASE.read_bytes()))["replies"] if recorded else ["ACTION1", "ACTION2"]
    source, actions = find_games(GAMES)[GAME].source, 546

    def cpu(run) -> float:
        moves = cycle(replies)
        responder = Pure(lambda prompt: "Explore." if prompt.system.startswith("You advise") else next(moves))
        with TemporaryDirectory() as name, StandIn(responder) as server:
            return run(Path(name), server).cpu

    def ours(folder: Path, server: StandIn) -> Cost:
        return command_line_play(folder, server, actions, agent="duo:duo")

    def floor(folder: Path, server: StandIn) -> Cost:
        script = PEERS / "bare_duo.py"
        return timed(folder, "python", script, f"{server.url}/v1", source, actions, OPENBLAS_NUM_THREADS="1")

    agent, bare = map(min, zip(*[(cpu(ours), cpu(floor)) for _ in range(9)], strict=True))
    work = f"`examples/duo.py`, {GAME}, {actions} actions: CPU per action, start-up included"
    beside = f"floor {bare / actions * 1000:.1f} ms ({agent / bare:.2f} x)"
    return Figure(work, f"{agent / actions * 1000:.1f} ms", beside, "1.2 x", agent <= 1.2 * bare)


def memory() -> Iterator[Figure]:
    with TemporaryDirectory() as name, StandIn(Wanderer()) as server:
        cost = command_line_play(Path(name), server, 5000)
        [log] = Path(name).glob("results/**/*.parquet")
        actions = len(events(log, Step)) - 1
    beside = f"{cost.cpu / actions * 1000:.1f} ms of CPU per action"
    yield Figure(
        f"{actions:,} actions at random: peak memory",
        f"{cost.megabytes:.0f} MB",
        beside,
        "140 MB",
        cost.megabytes <= 140,
    )


def engine_seconds(log: Path) -> float:
    actions, game = [step.action for step in events(log, Step)[1:]], EngineGame(find_games(GAMES)[GAME])
    started = time.thread_time()
    game.reset()
    for action in actions:
        game.step(action)
    return time.thread_time() - started


def wanderer(preset: str) -> Pure:
    if preset == "schema":
        return Wanderer([Call("commit_actions", {"actions": [{"action": n}]}) for n in range(1, 5)])
    return (
        Wanderer([Call("play", {"action": f"ACTION{n}"}) for n in range(1, 5)] + [Call("play", {"action": "RESET"})])
        if preset == "vista"
        else Wanderer()
    )


def long_context(preset: str) -> Figure:
    """This thread's CPU, so the server's is left out. Drawing and sealing are left in."""
    harness = {"preset": preset, "game_budget": 400, "level_budget": None} | (
        {"retry_state": False} if preset == "vista" else {}
    )
    with TemporaryDirectory() as name, StandIn(wanderer(preset), record=True) as server:
        write_params(name, served(server, chain=False), harnesses={"h": harness}, **FREE)
        started = time.thread_time()
        log = play(name, "h", GAME)
        ours = time.thread_time() - started - engine_seconds(log)
        longest = max(request.estimated_tokens for request in events(log, Request))
    with StandIn(wanderer(preset)) as again:
        client, bare = openai.OpenAI(base_url=f"{again.url}/v1", api_key="none"), 0.0
        for request in server.requests:
            body = request.body
            started = time.thread_time()
            list(client.responses.create(**body))
            bare += time.thread_time() - started
    calls = len(server.requests)
    work = f"`{preset}`, {calls} stateless calls of up to {longest // 1000}k tokens: CPU per call, less the engine"
    return Figure(
        work,
        f"{ours / calls * 1000:.1f} ms",
        f"bare SDK {bare / calls * 1000:.1f} ms ({ours / bare:.2f} x)",
        "2 x",
        ours <= 2 * bare,
    )


def resume() -> Figure:
    def stop_at_2000(event, tally) -> None:
        if tally.actions >= 2000:
            raise KeyboardInterrupt

    with TemporaryDirectory() as name, StandIn(Wanderer()) as server:
        write_params(
            name,
            served(server),
            harnesses={"h": {"preset": "official", "game_budget": 2001, "level_budget": None}},
            **FREE,
        )
        for _ in range(2):  # the second time is the resume
            started = time.thread_time()
            with suppress(KeyboardInterrupt):
                play(name, "h", GAME, watch=stop_at_2000)
            ours = time.thread_time() - started
        engine = engine_seconds(play(name, "h", GAME))
    return Figure(
        f"resuming {GAME} at action 2,000",
        f"{ours:.2f} s",
        f"engine {engine:.2f} s ({ours / engine:.2f} x)",
        "2 x",
        ours <= 2 * engine,
    )
