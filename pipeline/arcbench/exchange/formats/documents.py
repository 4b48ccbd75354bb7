"""Server scorecards and action lists."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from arcbench.exchange.findings import Finding, Unreadable
from arcbench.exchange.formats.text import Count, Counts, Levels, Percent, Value, decode
from arcbench.exchange.runs import MAX_ACTIONS, Evidence, Move, Run, Stated, action_of, game_of, plays_of


class CardRun(msgspec.Struct):
    levels_completed: Levels
    actions: Count
    score: Percent | None = None
    guid: str | None = None
    completed: bool | None = None
    level_actions: Counts | None = None
    level_scores: tuple[Percent, ...] | None = None
    level_baseline_actions: tuple[Annotated[int, msgspec.Meta(ge=-1, le=MAX_ACTIONS)], ...] | None = None
    message: str | None = None  # why the server could not score it


class Environment(msgspec.Struct):
    id: str
    runs: Annotated[list[CardRun], msgspec.Meta(min_length=1)]
    score: Percent | None = None


class Scorecard(msgspec.Struct):
    environments: list[Environment]
    score: Percent | None = None


class ActionList(msgspec.Struct):
    game_id: str
    actions: list[Any]
    final_frame_md5: list[Annotated[str, msgspec.Meta(pattern="^[0-9a-fA-F]{8,32}$")]] | None = None
    published_score: Percent | None = None
    published_level_actions: Counts | None = None
    published_actions: Count | None = None
    published_levels: Levels | None = None


def read_scorecards(path: Path, entries: Iterable[Value]) -> Evidence:
    evidence = Evidence(str(path), "scorecard")
    cards = [(where, decode(where, text, Scorecard)) for where, text in entries]
    for where, card in cards:
        for environment in card.environments:
            evidence.runs += _card_runs(f"{where}, {environment.id[:60]}", environment, evidence.findings)
    if len(cards) == 1 and not any(finding.code == "unscored" for finding in evidence.findings):
        evidence.total = Stated.exactly(cards[0][1].score)
    return evidence


def _card_runs(where: str, environment: Environment, findings: list[Finding]) -> Iterator[Run]:
    best = max(run.score or 0 for run in environment.runs)
    if (stated := Stated.exactly(environment.score)) and not stated.agrees(best):
        findings.append(Finding("contradicted", "score", f"scores {stated}, but its best play has {best:.7g}", where))
    # Opening a game and then resetting it leaves a play with no action.
    real = [run for run in environment.runs if run.actions or run.score or run.levels_completed] or environment.runs[:1]
    sessions = set()
    for at, played in enumerate(real, 1):
        run = Run(where + (f", play {at}" if len(real) > 1 else ""), *game_of(environment.id, where))
        run.level_actions = played.level_actions or (None if played.actions else ())
        run.cleared, run.actions, run.won = played.levels_completed, played.actions, played.completed
        run.guid = played.guid or ""
        run.restarted = bool(run.guid) and run.guid in sessions
        sessions.add(run.guid)
        if played.message:
            findings.append(Finding("caveat", "unscored", f"the server gave no score: {played.message[:200]}", where))
        else:
            baselines = played.level_baseline_actions or ()
            run.baselines = baselines if all(baseline > 0 for baseline in baselines) else ()
            run.score = Stated.exactly(played.score)
            run.level_scores = tuple(map(Stated.exactly, played.level_scores or ()))
        yield run


def read_action_lists(path: Path, entries: Iterable[Value]) -> Evidence:
    evidence = Evidence(str(path), "action list")
    for where, text in entries:
        listed = decode(where, text, ActionList)
        boards = listed.final_frame_md5
        if boards is not None and len(boards) != len(listed.actions):
            raise Unreadable(f"{where} has {len(listed.actions)} actions but {len(boards)} boards.")
        game, version = game_of(listed.game_id, where)
        run = Run(f"{where}, {game}", game, version, level_actions=listed.published_level_actions)
        run.cleared, run.actions = listed.published_levels, listed.published_actions
        run.score = Stated.exactly(listed.published_score)
        moves = [
            Move(action_of(action, f"{where}, action {at + 1}"), board=boards[at].lower() if boards else None)
            for at, action in enumerate(listed.actions[: MAX_ACTIONS + 1])
        ]
        evidence.runs += plays_of(run, moves)
    return evidence
