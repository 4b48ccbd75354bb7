"""Count each play's actions by level: on the game itself where it is here, otherwise from the file's own record."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from arcbench.core.errors import ArcbenchError
from arcbench.core.game import RESET, Observation
from arcbench.core.words import count
from arcbench.environments.arc.catalog import GameInfo
from arcbench.exchange.findings import Audit, Finding, some
from arcbench.exchange.games import HOW_TO_GET, spread
from arcbench.exchange.runs import Move, Run, board_of


@dataclass
class Count:
    spent: Counter[int] = field(default_factory=Counter)  # by the number of levels cleared before the action
    cleared: int = 0
    won: bool = False
    boards: int = 0  # compared with the file's
    refused: int = 0  # after a game over, and before the RESET
    after_win: int = 0
    idle_resets: list[int] = field(default_factory=list)
    mismatch: tuple[int | None, str] | None = None
    crashed: bool = False

    @property
    def level_actions(self) -> tuple[int, ...]:
        return tuple(self.spent[level] for level in range(max(self.spent, default=-1) + 1))


def game_for(run: Run, games: Sequence[GameInfo]) -> GameInfo | None:
    """That version if it is here, and the pinned source before an edited one."""
    found = [game for game in games if game.id == run.game]
    return min(found, key=lambda game: (game.version != run.version, not game.is_public), default=None)


def walk(run: Run, info: GameInfo) -> Iterator[tuple[Move, Observation]]:
    """The opening and each move with what the game answers, up to the win."""
    from arcbench.environments.arc.engine import EngineGame

    game = EngineGame(info)
    yield run.opening, game.reset()
    for move in run.moves or ():
        assert move.action is not None
        seen = game.step(move.action)
        yield move, seen
        if seen.state == "WIN":
            return


def replay(job: tuple[Run, GameInfo]) -> Count:
    run, tally, step, acted = job[0], Count(), 0, False
    try:
        for step, (move, seen) in enumerate(walk(*job)):
            if not len(seen.frames):
                tally.refused += 1
                continue
            is_idle_reset = step > 0 and move.action == RESET and not acted
            if is_idle_reset:  # in competition mode the server answers it with the last frame again
                move = move._replace(board=None)
            tally.boards += move.board is not None
            if tally.mismatch is None and (problem := difference(move, seen)):
                tally.mismatch = step, problem
            if step:
                tally.spent[tally.cleared] += 1
                # A file that shows its levels kept has ruled out a reset of the whole game.
                if is_idle_reset and step > 1 and not move.levels_completed:
                    tally.idle_resets.append(step)
                acted = move.action != RESET and seen.levels_completed == tally.cleared
            tally.cleared, tally.won = seen.levels_completed, seen.state == "WIN"
    except ArcbenchError as error:
        return Count(mismatch=(None, str(error).rstrip(".")), crashed=True)
    tally.after_win = len(run.moves or ()) - step
    tally.mismatch = tally.mismatch or disagreement(run, tally)
    return tally


def difference(move: Move, seen: Observation) -> str | None:
    if move.levels_completed not in (None, seen.levels_completed):
        return f"the file has {count(move.levels_completed or 0, 'level')} cleared, the game {seen.levels_completed}"
    if move.state not in (None, seen.state):
        return f"the file has the state {move.state}, the game {seen.state}"
    if move.board and not board_of(seen.frames[-1].tobytes()).startswith(move.board):
        return "the board in the file is not the one that the game shows"
    return None


def disagreement(run: Run, tally: Count) -> tuple[None, str] | None:
    """Between what a file says of a play as a whole, and the count."""
    pairs: list[tuple[str, object, object]] = [
        ("levels cleared", run.cleared, tally.cleared),
        ("won", run.won, tally.won),
        ("actions", run.actions, tally.spent.total()),
    ]
    if run.level_actions is not None:
        stated = Counter(dict(enumerate(run.level_actions)))
        pairs += [(f"actions on level {at + 1}", stated[at], tally.spent[at]) for at in sorted(stated | tally.spent)]
    for name, given, counted in pairs:
        if given is not None and given != counted:
            return None, f"{name}: the file says {given}, but its actions give {counted}"
    return None


def recount(run: Run) -> Count | None:
    """From the levels cleared, where the file gives them step by step."""
    if run.moves is None or all(move.levels_completed is None for move in [run.opening, *run.moves]):
        return None
    tally = Count()
    for move in run.moves:
        if tally.won:
            tally.after_win += 1
            continue
        tally.spent[tally.cleared] += 1
        tally.cleared, tally.won = move.levels_completed or tally.cleared, move.state == "WIN"
    if run.won and run.moves and run.moves[-1].levels_completed is None:  # a run folder ends before the last answer
        tally.cleared, tally.won = tally.cleared + 1, True
    tally.mismatch = disagreement(run, tally)
    return tally


def count_runs(runs: Sequence[Run], games: Sequence[GameInfo], cores: int | None, audit: Audit) -> None:
    """Fills in each run's counts."""
    playable = [(run, info) for run in runs if run.has_actions and (info := game_for(run, games))]
    if playable:
        import arcbench.environments.arc.engine  # noqa: F401  (once, before the processes fork)
    counts = spread(replay, playable, lambda job: len(job[0].moves or ()), cores)
    for (run, info), tally in zip(playable, counts, strict=True):
        audit.findings += judge(run, info, tally)
    for run in runs:
        if not (run.replayed or run.game_failed) and (recounted := recount(run)):
            audit.findings += accept(run, recounted)

    done = [tally for (run, _), tally in zip(playable, counts, strict=True) if run.replayed]
    actions, boards = sum(tally.spent.total() for tally in done), sum(tally.boards for tally in done)
    depth = [f"{len(done):,} of {count(len(runs), 'play')} replayed"]
    depth += [f"{count(actions, 'action')}, {count(boards, 'board')} compared"] * bool(done)
    absent = [run for run in runs if run.has_actions and not game_for(run, games)]
    if absent:
        depth.append(f"games not on disk: {some(run.game for run in absent)} ({HOW_TO_GET})")
    if bare := sum(not run.has_actions for run in runs):
        depth.append(f"the actions of {count(bare, 'play')} are not in the files")
    audit.checks["replay"] = "; ".join(depth)


def judge(run: Run, info: GameInfo, tally: Count) -> Iterator[Finding]:
    other_version = run.version not in ("", info.version)
    step, problem = tally.mismatch or (None, "")
    if other_version and not problem and not (tally.won or tally.boards):
        problem = "its actions do not win, and the file has no boards to compare"
    if tally.crashed:
        run.game_failed = True
        yield Finding("not checkable", "game-failed", f"cannot be replayed: {problem}", run.where)
        return
    if other_version and problem:
        text = f"cannot be replayed: played on version {run.version}, and on {info.version} {problem}"
        yield Finding("caveat", "not-replayed", text, run.where, step)
        return
    if tally.idle_resets:
        text = "a RESET before any other action on the level. It is counted here as restarting the level; outside "
        text += "competition mode, ARC's server restarts the whole game, and keeps the better play"
        yield Finding("caveat", "whole-game-reset", text, run.where, tally.idle_resets[0])
    run.replayed = True
    yield from accept(run, tally)


def accept(run: Run, tally: Count) -> Iterator[Finding]:
    run.level_actions, run.cleared, run.won = tally.level_actions, tally.cleared, tally.won
    run.actions = tally.spent.total()
    if tally.mismatch:
        yield Finding("contradicted", "replay", tally.mismatch[1], run.where, tally.mismatch[0])
    if tally.after_win:
        text = f"goes on for {count(tally.after_win, 'action')} after its win; only the play up to the win is scored"
        yield Finding("caveat", "after-win", text, run.where)
    if tally.refused:
        text = f"the game was over and refused {count(tally.refused, 'action')}; as on ARC's server, they are free"
        yield Finding("caveat", "refused-actions", text, run.where)
