"""The run folders of ARC's own harness: run_meta.json, and a step_NNN.json for each action."""

import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from arcbench.core.events import Reply, Usage
from arcbench.core.game import RESET, SIDE
from arcbench.exchange.findings import Finding, Unreadable
from arcbench.exchange.formats.recordings import Frame, settled_board
from arcbench.exchange.formats.text import GZIP, Count, decode, document
from arcbench.exchange.runs import Evidence, Move, Run, action_of, game_of, plays_of

META = "run_meta.json"
STEP = re.compile(r"(?:step|(compaction))_([0-9]{3,6})\.json(?:\.gz)?")
OBSERVATION = re.compile(r"State: ([A-Z_]+)\nLevels completed: ([0-9]{1,3})\n")
ROW = re.compile(r"^  (\[[0-9, ]+\])$", re.MULTILINE)

Tokens = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class TokenCounts(msgspec.Struct):
    prompt_tokens: Tokens = 0
    completion_tokens: Tokens = 0
    reasoning_tokens: Tokens = 0
    cached_tokens: Tokens = 0
    cache_write_tokens: Tokens = 0

    def as_usage(self) -> tuple[Usage] | None:
        if not self.prompt_tokens:
            return None
        # For a while the harness left Anthropic's cache reads and writes out of the prompt's count.
        cache = self.cached_tokens + self.cache_write_tokens
        usage = Usage(
            input_tokens=min(2**31 - 1, self.prompt_tokens + (cache if cache > self.prompt_tokens else 0)),
            cached_tokens=self.cached_tokens,
            cache_write_tokens=self.cache_write_tokens,
            output_tokens=self.completion_tokens,
            reasoning_tokens=self.reasoning_tokens,
        )
        return (usage,)


class Meta(msgspec.Struct):
    game_id: str
    model: str = ""
    total_steps: Count | None = None
    total_usage: dict[str, Any] = {}
    outcome: str | None = None


class StepFile(msgspec.Struct):
    parsed_action: Any
    messages_sent: list[dict[str, Any]] = []
    assistant_response: str | None = None
    reasoning: str | None = None
    usage: TokenCounts = msgspec.field(default_factory=TokenCounts)
    duration_seconds: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 0


def is_part(name: str) -> bool:
    return name in (META, META + GZIP) or STEP.fullmatch(name) is not None


def read(folder: Path) -> Evidence:
    meta_path = next((path for path in (folder / META, folder / (META + GZIP)) if path.exists()), None)
    if meta_path is None:
        raise Unreadable(f"{folder} has steps but no {META}, which says what game they are of.")
    meta, evidence = document(meta_path, Meta), Evidence(str(folder), "run folder")
    matches = [match for path in folder.iterdir() if (match := STEP.fullmatch(path.name))]
    names = {int(match[2]): match[0] for match in matches if not match[1]}
    moves, written = [Move(RESET)], 0
    for number in range(1, max([*names, meta.total_steps or 0]) + 1):
        if number not in names:
            raise Unreadable(f"{folder} has no step_{number:03}.json, so the run cannot be counted.")
        path = folder / names[number]
        step, reply = document(path, StepFile), None
        if step.assistant_response is not None:
            moves[-1] = observed(moves[-1], step, str(path))
            reply = Reply(
                text=step.assistant_response,
                reasoning=step.reasoning or "",
                usage=step.usage.as_usage(),
                milliseconds=round(step.duration_seconds * 1000),
            )
        written += step.usage.completion_tokens
        moves.append(Move(action_of(step.parsed_action, str(path)), reply=reply, forced=reply is None))

    stated = meta.total_usage.get("completion_tokens", written)
    if stated != written or any(match[1] for match in matches):
        problem = f"the steps have {written:,} output tokens and {META} has {str(stated)[:20]}; calls that only "
        problem += "summarised the context are in no step, and are not imported"
        evidence.findings.append(Finding("caveat", "tokens", problem, str(folder)))
    run = Run(str(folder), *game_of(meta.game_id, str(folder / META)), model=meta.model, opening=moves[0])
    run.setup = {"model": meta.model} if meta.model else {}
    run.won, run.timed_out = meta.outcome == "WIN" if meta.outcome else None, meta.outcome == "TIMEOUT"
    evidence.runs = plays_of(run, moves[1:])
    return evidence


def observed(move: Move, following: StepFile, where: str) -> Move:
    """What an action led to is the last user message of the next request."""
    text = next((each.get("content") for each in reversed(following.messages_sent) if each.get("role") == "user"), None)
    if not isinstance(text, str) or len(seen := OBSERVATION.findall(text)) != 1:
        return move
    rows = ROW.findall(text, max(0, text.rfind("\nFrame ")))
    board = settled_board(decode(where, f"[{','.join(rows)}]", Frame)) if len(rows) == SIDE else None
    return move._replace(state=seen[0][0], levels_completed=int(seen[0][1]), board=board)
