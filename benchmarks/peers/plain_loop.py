"""The official loop at its barest, with no log, for the floor and the peer. It imports nothing of arcbench."""

import os
import re
import runpy
import sys
from pathlib import Path

from arcengine import ActionInput, GameAction

SYSTEM = "You are playing a game. Your goal is to win."
os.environ["ONLY_RESET_LEVELS"] = "true"


class PlainLoop:
    """Arguments: the server's address, the game's source, and the number of actions."""

    def __init__(self, limit: int = 175_000, frames: int = 7) -> None:
        self.address, self.limit, self.frames = sys.argv[1], limit, frames
        source, self.left = Path(sys.argv[2]), int(sys.argv[3])
        self.game = runpy.run_path(str(source))[source.stem.capitalize()]()
        self.messages: list[dict[str, str]] = []
        self.step("RESET")

    def answer(self, text: str) -> None:
        offered = {f"ACTION{number}" for number in self.seen.available_actions} | {"RESET"}
        if named := [name for name in re.findall(r"ACTION\d|RESET", text.upper()) if name in offered]:
            self.messages.append({"role": "assistant", "content": text})
            self.left -= 1
            self.step(named[-1])
            if self.seen.state == "GAME_OVER":
                self.left -= 1
                self.step("RESET")

    def step(self, name: str) -> None:
        self.seen = self.game.perform_action(ActionInput(id=GameAction[name]), raw=True)
        frames = self.seen.frame[-self.frames :]
        self.messages.append(
            {"role": "user", "content": "\n".join(f"  {row}" for frame in frames for row in frame.tolist())}
        )
        while sum(len(message["content"]) for message in self.messages) > self.limit:
            del self.messages[: 2 if self.messages[1]["role"] == "assistant" else 1]
