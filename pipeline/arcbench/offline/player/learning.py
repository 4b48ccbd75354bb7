"""Turn what was seen into facts.

| fact | value |
|---|---|
| `here`, `move` | the present state, and the moves chosen in it |
| `scale` | click coordinates per cell |
| `<state>` | its options: each a move, the move's kind, and the steps it leaves to the goal |
| `<state> <move>` | where the move last led if it ever did anything, and how often it was tried |
| `kind <kind>` | how often moves of this kind did nothing, changed the frame, lost and won |
| `mover`, `stride`, `heading <key>` | the colour that keys move, how far and which way |
| `went <key>` | which way it moved the last time |
| `goal` | the colour that the mover was heading for when it last won |
"""

from collections.abc import Callable
from functools import lru_cache
from math import gcd
from typing import NamedTuple
from zlib import crc32

from arcbench.core.game import CLICK, SIDE
from arcbench.offline.player import shapes
from arcbench.offline.player.notes import Facts
from arcbench.offline.player.reading import BLANK, Sight

MARGIN = 3  # games keep step counters at the edge, which would make every state a new one
MOST_CLICKS = 24
LARGEST_TARGET = 256  # cells; anything larger is scenery
USUAL_HEADINGS = {"1": "0,-1", "2": "0,1", "3": "-1,0", "4": "1,0"}
NOTHING, CHANGED, LOST, WON = range(4)
OUTCOME_COSTS = (18, 2, 80, -6)  # in actions: how far it would walk to try something else instead


class Option(NamedTuple):
    move: str  # "0" is RESET, "3" is ACTION3 and "6,x,y" a click on a cell
    kind: str
    to_go: int


@lru_cache(maxsize=1024)
def state_name(sight: Sight) -> str:
    inner = shapes.cells(sight.frame)[MARGIN:-MARGIN, MARGIN:-MARGIN]
    return f"{sight.level}." + ("lost" if sight.lost else f"{crc32(inner.tobytes()):08x}")


@lru_cache(maxsize=4096)
def options(fact: str) -> list[Option]:
    return [Option(move, kind, int(to_go)) for move, kind, to_go in (word.split("/") for word in fact.split())]


def result(facts: Facts, state: str, move: str) -> tuple[str, int]:
    after, _, tries = facts.get(f"{state} {move}", " x0").partition(" x")
    return after, int(tries)


def tried(facts: Facts, kind: str) -> int:
    return sum(map(int, facts.get(f"kind {kind}", "0").split()))


def promise(facts: Facts, kind: str) -> float:
    """What an untried move is likely to cost, by the record of its kind. A new kind costs nothing."""
    return _mean_cost(facts.get(f"kind {kind}", "0 0 0 0"))


@lru_cache(maxsize=4096)
def _mean_cost(record: str) -> float:
    counts = list(map(int, record.split()))
    return sum(count * cost for count, cost in zip(counts, OUTCOME_COSTS, strict=True)) / (sum(counts) + 1)


def observe(facts: Facts, sight: Sight, frame_of: Callable[[str], bytes | None]) -> None:
    """Take in a sight. `frame_of` gives the frame of an earlier state, if that is still in view."""
    state, source, moves = state_name(sight), facts.get("here", ""), facts.get("move", "").split()[: sight.ran]
    for move in moves[:-1]:  # these went as expected, or the plan would have stopped there
        if expected := result(facts, source, move)[0]:
            _count(facts, source, move, expected, CHANGED)
        source = expected
    if source and moves:
        move, won = moves[-1], not source.startswith(f"{sight.level}.")
        outcome = WON if won else LOST if sight.lost else NOTHING if state == source else CHANGED
        _count(facts, source, move, state, outcome)
        if outcome != NOTHING and move != "0" and "," not in move and (before := frame_of(source)):
            if won:
                _learn_goal(facts, before, move)
            else:
                _learn_motion(facts, before, sight.frame, move)
    facts["here"], facts["move"], facts["scale"] = state, "", str(sight.scale)
    facts[state] = " ".join(f"{move}/{kind}/{to_go}" for move, kind, to_go in _survey(facts, sight))


def refused(facts: Facts) -> None:
    """A move that the harness would not play is one that does nothing."""
    for move in facts.get("move", "").split()[:1]:
        _count(facts, facts.get("here", ""), move, facts.get("here", ""), NOTHING)
    facts["move"] = ""


def _count(facts: Facts, source: str, move: str, state: str, outcome: int) -> None:
    known, tries = result(facts, source, move)
    facts[f"{source} {move}"] = f"{known if outcome == NOTHING and known else state} x{tries + 1}"
    for kind in (option.kind for option in options(facts.get(source, "")) if option.move == move):
        counts = facts.get(f"kind {kind}", "0 0 0 0").split()
        counts[outcome] = str(int(counts[outcome]) + 1)
        facts[f"kind {kind}"] = " ".join(counts)


def _learn_motion(facts: Facts, before: bytes, after: bytes, key: str) -> None:
    if motion := shapes.moved(before, after):
        colour, dx, dy = motion
        length = abs(dx + dy)
        facts["stride"] = str(gcd(length, int(facts["stride"])) if facts.get("mover") == str(colour) else length)
        facts["mover"] = str(colour)
        heading = f"{dx // length},{dy // length}"
        if facts.get(f"went {key}") == heading:  # once could be something else's doing
            facts[f"heading {key}"] = heading
        facts[f"went {key}"] = heading


def _step(facts: Facts, key: str) -> tuple[int, int] | None:
    heading = facts.get(f"heading {key}", USUAL_HEADINGS.get(key))
    if not heading or "mover" not in facts:
        return None
    dx, dy = (int(part) * int(facts["stride"]) for part in heading.split(","))
    return dx, dy


def _learn_goal(facts: Facts, frame: bytes, key: str) -> None:
    if step := _step(facts, key):
        mover, reach = int(facts["mover"]), range(1, SIDE // int(facts["stride"]) + 1)
        ahead = {colour for n in reach for colour in shapes.colours_under(frame, mover, n * step[0], n * step[1])}
        if rarest := sorted(ahead - {mover}, key=lambda colour: (frame.count(colour), colour)):
            facts["goal"] = str(rarest[0])


def _survey(facts: Facts, sight: Sight) -> list[Option]:
    """A key's kind is the colours that it would step on, and a click's is the colour and rough size of its target."""

    def to_go(dx: int = 0, dy: int = 0) -> int:
        if "goal" not in facts:
            return 0
        return round(shapes.gap(sight.frame, int(facts["mover"]), int(facts["goal"]), dx, dy) / int(facts["stride"]))

    found = []
    for key in (str(action) for action in sight.actions if action != CLICK):
        if step := _step(facts, key):
            colours = shapes.colours_under(sight.frame, int(facts["mover"]), *step)
            found.append(Option(key, "onto" + "".join(f"{colour:x}" for colour in sorted(colours)), to_go(*step)))
        else:
            found.append(Option(key, f"key{key}", to_go()))
    if CLICK in sight.actions:
        patches, distance = [patch for patch in shapes.patches(sight.frame) if patch.colour != BLANK], to_go()
        targets = [patch for patch in patches if patch.size <= LARGEST_TARGET] or patches
        clicks = [
            Option(f"{CLICK},{x},{y}", f"click{colour:x}{size.bit_length()}", distance)
            for colour, size, x, y in sorted(targets, key=lambda patch: -patch.size)
        ]
        found += sorted(sorted(clicks, key=lambda option: promise(facts, option.kind))[:MOST_CLICKS])
    return found
