"""The viewer's files: one page, and beside it a script for each episode."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from arcbench.core import files

HERE = Path(__file__).parent
SCRIPTS = ("dom", "episode", "entries", "timeline", "side", "main")


class Card(NamedTuple):
    """What the page knows of an episode before it is loaded."""

    key: str
    model: str
    effort: str
    harness: str
    game: str
    repeat: int
    rhae: float | None


def link(a_key: str, b_key: str | None = None, step: int | None = None) -> str:
    """Relative to the report."""
    given = {"a": a_key, "b": b_key, "step": step}
    return "replay.html#" + urlencode({name: value for name, value in given.items() if value is not None})


def write_replays(results: Path, reports: Path, episodes: Iterable[Mapping[str, Any]]) -> None:
    """`episodes` are the rows of episodes.csv. A replay is written again only if its log or the packing changed."""
    cards = [
        Card._make([*(str(row[name]) for name in Card._fields[:5]), int(row["repeat"]), round(float(row["rhae"]), 6)])
        for row in episodes
    ]
    folder = reports / "replays"
    logs = {
        folder / f"{card.key}.js": results.joinpath("episodes", *card[1:5], f"{card.key}.parquet") for card in cards
    }
    for script, log in logs.items():
        stamp = f"// {packing_hash()} {files.sha256(log)}\n".encode()
        if first_line(script) != stamp:
            files.write(script, stamp + pack_log(log))
    files.write(reports / "replay.html", page(cards))
    for script in set(folder.glob("*.js")) - logs.keys():
        script.unlink()


def pack_log(log: Path) -> bytes:
    from arcbench.store.log import read_events, read_header
    from arcbench.viewer.pack import pack
    from arcbench.viewer.replay import read_replay

    # Making the tables has checked every log.
    return pack(read_replay(read_header(log), read_events(log, check_chain=False)), log.stem)


def first_line(path: Path) -> bytes | None:
    if not path.exists():
        return None
    with path.open("rb") as file:
        return file.readline()


@cache
def packing_hash() -> str:
    return hashlib.sha256((HERE / "replay.py").read_bytes() + (HERE / "pack.py").read_bytes()).hexdigest()[:16]


def page(cards: Sequence[Card], packs: Sequence[bytes] = (), step: int = 0) -> str:
    """With `packs`, the page holds its episodes and stands alone."""
    from jinja2 import Environment, FileSystemLoader

    from arcbench.environments.arc.palette import PALETTE
    from arcbench.viewer.replay import MARKS, MESSAGES, OFFLINE, OUTCOMES, STOPS

    environment = Environment(loader=FileSystemLoader(HERE / "page"), autoescape=True, keep_trailing_newline=True)
    environment.policies["json.dumps_function"] = lambda value, **_: json.dumps(value, separators=(",", ":"))
    words = {"marks": MARKS, "messages": MESSAGES, "outcomes": OUTCOMES, "stops": STOPS}
    return environment.get_template("replay.html").render(
        site={"cards": cards, "palette": PALETTE, "alone": bool(packs), "step": step} | words,
        offline=OFFLINE,
        style=(HERE / "page" / "replay.css").read_text("utf-8"),
        script="\n".join((HERE / "page" / f"{name}.js").read_text("utf-8") for name in SCRIPTS),
        packs=b"".join(packs).decode(),
    )
