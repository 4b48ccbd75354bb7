"""Measure how much the harness matters. These names are for your own code: see docs/extending.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arcbench.core.conversation import Picture
    from arcbench.core.errors import ArcbenchError
    from arcbench.core.events import Reply
    from arcbench.notebook import load
    from arcbench.runtime.chat import Chat
    from arcbench.runtime.episode import Episode
    from arcbench.runtime.position import Position
    from arcbench.runtime.tools import ToolError

__all__ = ["ArcbenchError", "Chat", "Episode", "Picture", "Position", "Reply", "ToolError", "load"]

# Imported on first use, since every command and every sandbox begins with this file.
_HOMES = {
    "ArcbenchError": "core.errors",
    "Chat": "runtime.chat",
    "Episode": "runtime.episode",
    "Picture": "core.conversation",
    "Position": "runtime.position",
    "Reply": "core.events",
    "ToolError": "runtime.tools",
    "load": "notebook",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'arcbench' has no attribute {name!r}")
    return getattr(import_module(f"arcbench.{_HOMES[name]}"), name)
