"""One of arcbench's own logs, away from its project."""

from pathlib import Path
from tempfile import NamedTemporaryFile

from arcbench.core.conversation import digest_of
from arcbench.core.events import Step
from arcbench.exchange.bills import check_events
from arcbench.exchange.findings import Finding, NoResults, Unreadable
from arcbench.exchange.formats.text import is_gzipped, too_large, unpacked
from arcbench.exchange.runs import Evidence, Move, Run, board_of, game_of
from arcbench.store.listings import UNKNOWN_ACTION
from arcbench.store.log import DamagedLog, read_events, read_header

MAX_GZIPPED_LOG = 256 << 20


def read(path: Path) -> Evidence:
    if not is_gzipped(path):
        return read_plain(path, str(path))
    with unpacked(path, MAX_GZIPPED_LOG) as file, NamedTemporaryFile() as plain:
        if plain.write(file.read(MAX_GZIPPED_LOG + 1)) > MAX_GZIPPED_LOG:
            raise too_large(path, MAX_GZIPPED_LOG)
        plain.flush()
        return read_plain(Path(plain.name), str(path))


def read_plain(path: Path, where: str) -> Evidence:
    try:
        header = read_header(path)
    except DamagedLog as error:
        is_other_parquet = "not an arcbench log" in error.problem
        raise (NoResults if is_other_parquet else Unreadable)(f"{where}: {error.problem}.") from None
    spec = header.spec
    game = game_of(f"{spec.game.id}-{spec.game.version}", where)
    run = Run(where, *game, model=spec.model.model, baselines=spec.game.baselines, offline=spec.offline, finished=True)
    settings = digest_of(spec.harness.settings)[:8]  # variants of one preset differ only in these
    run.setup = {"model": run.model, "effort": spec.effort, "harness": spec.harness.preset, "settings": settings}
    evidence = Evidence(where, "log", [run])
    try:
        events = list(read_events(path))
        run.opening, *run.moves = (move_of(event) for event in events if isinstance(event, Step))
        evidence.findings += check_events(header, events, where)
    except DamagedLog as error:
        evidence.findings.append(Finding("contradicted", "chain", error.problem, where, error.turn))
    except (ValueError, IndexError):
        raise Unreadable(f"{where} has no steps, or frames of another size than its steps say.") from None
    return evidence


def move_of(step: Step) -> Move:
    if step.action_id == UNKNOWN_ACTION or not step.frame_count:
        return Move(None if step.action_id == UNKNOWN_ACTION else step.action, levels_completed=step.levels_completed)
    return Move(step.action, step.state, step.levels_completed, board_of(step.grid.tobytes()))
