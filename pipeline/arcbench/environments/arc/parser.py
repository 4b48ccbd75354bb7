"""Find the action in a reply, by the rules of ARC's harness."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from arcbench.core.game import CLICK, Action

Locate = Callable[[int, int], tuple[int, int] | None]

CLICK_PATTERN = re.compile(r"ACTION6\s*+[:(]?\s*+(\d{1,99}+)(?:\s*+,\s*+|\s++)(\d{1,99}+)")


def parse_action(text: str, offered: Sequence[int], locate: Locate, read_json: bool = True) -> Action | None:
    if read_json:
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            document = None
        if isinstance(document, dict) and "actions" in document:
            return _from_json(document, offered, locate)
    return _last_named(text.upper(), offered, locate)


def _last_named(text: str, offered: Sequence[int], locate: Locate) -> Action | None:
    starts = {text.rfind(Action(action).name): Action(action) for action in offered if action != CLICK}
    starts.pop(-1, None)
    for match in reversed(list(CLICK_PATTERN.finditer(text))) if CLICK in offered else ():
        if cell := locate(int(match[1]), int(match[2])):
            starts[match.start()] = Action(CLICK, *cell)
            break
    return starts[max(starts)] if starts else None


def _from_json(document: dict[str, Any], offered: Sequence[int], locate: Locate) -> Action | None:
    match document:
        case {"actions": [{"action_type": str(name), **fields}], **others} if not others:
            action = next((Action(action) for action in offered if Action(action).name == name), None)
            if action is None or action.id != CLICK:
                return None if fields else action
            x, y = fields.get("x"), fields.get("y")
            if len(fields) == 2 and type(x) is int and type(y) is int:
                cell = locate(x, y)
                return Action(CLICK, *cell) if cell else None
    return None
