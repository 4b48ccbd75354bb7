"""Projects with code of their own."""

from pathlib import Path
from textwrap import dedent

from arcbench.core.events import Reply, Step
from kit import events, play, served, study, write_params

EXAMPLES = Path(__file__).parents[2] / "examples"


def project(folder, server, code, harness=(), api="openai-responses", models=(), **sections):
    """The harness `h` is the agent `mine:agent` on three actions of `door`, unless it names a preset."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "mine.py").write_text(dedent(code))
    harness = {"game_budget": 3} | ({} if "preset" in dict(harness) else {"agent": "mine:agent"}) | dict(harness)
    entries = {"m": served(server, api)} | dict(models)
    sections = {"harnesses": {"h": harness}, "studies": {"s": study(["h"], ["door"])}} | sections
    return write_params(folder, models=entries, **sections)


def played(folder, *arguments, **options):
    project(folder, *arguments, **options)
    return play(folder, "h", "door")


def course(path):
    return [event.text if isinstance(event, Reply) else event.action for event in events(path, Reply | Step)]
