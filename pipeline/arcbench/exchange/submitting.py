"""Replay logs onto a competition-mode scorecard, through ARC's REST API.

The toolkit's client is not used: importing it loads dotenv files, and it hides why a request failed.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from arcbench.core.errors import ArcbenchError
from arcbench.core.escapes import one_line
from arcbench.core.events import Step
from arcbench.core.game import CLICK, RESET
from arcbench.exchange.findings import some
from arcbench.exchange.formats.documents import Scorecard
from arcbench.exchange.formats.recordings import Frame, settled_board
from arcbench.exchange.runs import board_of
from arcbench.exchange.scoring import Sheet, score
from arcbench.store.log import read_events, read_header

TIMEOUT = 60


class Replay(NamedTuple):
    game_id: str
    key: str
    steps: list[Step]
    score: float
    offline: bool

    @classmethod
    def of(cls, log: Path) -> "Replay":
        header, steps = read_header(log), [event for event in read_events(log) if isinstance(event, Step)]
        game, spent = header.spec.game, Counter(step.level for step in steps[1:])
        actions = tuple(spent[level + 1] for level in range(len(game.baselines)))
        [ours] = score([Sheet(game.baselines, actions, steps[-1].levels_completed)])
        return cls(f"{game.id}-{game.version}", header.key, steps, ours.game, header.spec.offline)


class Served(msgspec.Struct):
    game_id: str


class Opened(msgspec.Struct):
    card_id: str


class Answer(msgspec.Struct):
    guid: str
    state: str
    levels_completed: int
    frame: list[msgspec.Raw]


class Server:
    def __init__(self, url: str, api_key: str) -> None:
        self.url, self.api_key = url.rstrip("/"), api_key
        self.session = requests.Session()  # its cookies keep a game on one of ARC's backends
        # A request that timed out may have been applied, so only a refused or unsent one is tried again.
        retry = Retry(
            total=10, connect=2, read=0, other=0, status_forcelist=[429], allowed_methods=None, backoff_factor=0.5
        )
        self.session.mount(self.url, HTTPAdapter(max_retries=retry))

    def ask[T](self, route: str, body: dict[str, Any] | None, shape: type[T]) -> T:
        try:
            answer = self.session.request(
                "GET" if body is None else "POST",
                f"{self.url}/api/{route}",
                json=body,
                headers={"X-API-Key": self.api_key},
                timeout=TIMEOUT,
                allow_redirects=False,  # the key goes only where the user said
            )
            if answer.status_code == 200:
                return msgspec.json.decode(answer.content, type=shape)
            problem = f"{answer.status_code} {' '.join(answer.text.split())}"
        except (requests.RequestException, msgspec.DecodeError) as error:
            problem = str(error)
        raise ArcbenchError(f"{self.url}/api/{route}: {one_line(problem.replace(self.api_key, '[key]')[:300])}")

    def open_card(self, replays: Sequence[Replay], tags: Sequence[str], source_url: str | None) -> str:
        served = {game.game_id for game in self.ask("games", None, list[Served])}
        if absent := [replay.game_id for replay in replays if replay.game_id not in served]:
            raise ArcbenchError(f"{self.url} does not serve {some(absent)}, so no scorecard was opened.")
        offline = ["offline-player"] * any(replay.offline for replay in replays)
        card = {
            "competition_mode": True,
            "tags": ["agent", "replay", "arcbench", *offline, *tags],
            "opaque": {"replay_of": {replay.game_id: replay.key for replay in replays}},
        }
        return self.ask("scorecard/open", card | ({"source_url": source_url} if source_url else {}), Opened).card_id

    def play(self, card: str, replay: Replay) -> str | None:
        """Stops where the server's game leaves the log, and says how."""
        session = {"game_id": replay.game_id, "card_id": card}
        for step in replay.steps:
            action = step.action or RESET
            click = {"x": action.x, "y": action.y} if action.id == CLICK else {}
            try:
                answer = self.ask(f"cmd/{action.name}", session | click, Answer)
            except ArcbenchError as error:
                return f"step {step.turn}: {error}"
            session["guid"] = answer.guid
            if (answer.state, answer.levels_completed) != (step.state, step.levels_completed):
                return (
                    f"step {step.turn}: the server has {one_line(answer.state)} with {answer.levels_completed} cleared"
                )
            # The server answers a RESET at a level's start with the last frame again, not with a fresh one.
            if action != RESET and board(answer) != board_of(step.grid.tobytes()):
                return f"step {step.turn}: the server shows another board"
        return None

    def close_card(self, card: str) -> tuple[Scorecard, bytes]:
        closed = self.ask("scorecard/close", {"card_id": card}, dict[str, Any])
        closed.pop("api_key", None)
        try:
            return msgspec.convert(closed, Scorecard), msgspec.json.format(msgspec.json.encode(closed))
        except msgspec.ValidationError as error:
            raise ArcbenchError(f"The scorecard {card} is closed, but cannot be read: {error}.") from None


def board(answer: Answer) -> str | None:
    try:
        return settled_board(msgspec.json.decode(answer.frame[-1], type=Frame))
    except (IndexError, msgspec.DecodeError):
        return None
