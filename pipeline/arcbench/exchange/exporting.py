"""Choose finished episodes, and write them as the ARC toolkit's recordings."""

import uuid
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from arcbench.config.plan import Name
from arcbench.core import files
from arcbench.core.errors import ArcbenchError, suggest
from arcbench.core.events import Remembered, Reply, Step
from arcbench.core.game import CLICK, RESET
from arcbench.exchange.formats.recordings import NO_ACTION_MARK, OFFLINE_MARK
from arcbench.exchange.recorded import Recorded
from arcbench.store.listings import UNKNOWN_ACTION
from arcbench.store.log import read_events, read_header

START = datetime(1970, 1, 1, tzinfo=UTC)  # logs hold durations, not clock times


def choose(project: Recorded, wanted: Mapping[str, object]) -> dict[Name, Path]:
    """The logs of the rows of episodes.csv whose names have these parts."""
    names = list(project.listed)
    if not names:
        raise ArcbenchError("results/tables/episodes.csv lists no episode. Run `snakemake` or `dvc pull` first.")
    for part, value in wanted.items():
        known = {str(getattr(name, part)) for name in names}
        if value is not None and not (names := [name for name in names if getattr(name, part) == value]):
            raise ArcbenchError(f"No such episode has the {part} '{value}'. {suggest(str(value), known)}")
    return {name: project.root / name.path(project.listed[name]) for name in names}


def has_actions(log: Path) -> bool:
    return read_header(log).spec.provenance.get("detail") != "counts"


def export(log: Path, name: Name, out: Path) -> Path:
    """Laid out as the toolkit does, with a folder for each cell where it has one for each scorecard."""
    header = read_header(log)
    game, guid = header.spec.game, str(uuid.uuid5(uuid.NAMESPACE_OID, header.key))
    game_id = f"{game.id}-{game.version}"
    target = out / ".".join(name[:3]) / f"{name.game}-{Path(game.version).name}-{guid}.jsonl"
    with files.replacing(target) as scratch, scratch.open("wb") as file:
        for line in lines(log, game_id, guid, len(game.baselines), header.spec.offline):
            file.write(msgspec.json.encode(line) + b"\n")
    return target


def lines(log: Path, game_id: str, guid: str, levels: int, offline: bool) -> Iterator[dict[str, Any]]:
    milliseconds, said = 0, ""
    acted = any(isinstance(event, Step) and event.turn for event in read_events(log))
    marks = (OFFLINE_MARK if offline else {}) | ({} if acted else NO_ACTION_MARK)
    for event in read_events(log):
        if isinstance(event, Reply | Remembered):
            milliseconds += event.milliseconds
            said = event.text if isinstance(event, Reply) else said
        elif isinstance(event, Step):
            assert event.action_id != UNKNOWN_ACTION
            action = event.action or RESET
            unsaid = marks if marks and event.turn == 0 else None
            yield {
                "timestamp": (START + timedelta(milliseconds=milliseconds)).isoformat(),
                "data": {
                    "game_id": game_id,
                    "state": event.state,
                    "levels_completed": event.levels_completed,
                    "win_levels": levels,
                    "action_input": {
                        "id": action.name,
                        "data": {"x": action.x, "y": action.y} if action.id == CLICK else {},
                        "reasoning": {"output": said} if said else unsaid,
                    },
                    "guid": guid,
                    "full_reset": event.turn == 0,
                    "available_actions": event.available_actions,
                    "frame": event.grids.tolist(),
                },
            }
            said = ""
