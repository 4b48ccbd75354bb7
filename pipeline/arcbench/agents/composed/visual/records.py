"""What the model is told of a step, now and when it looks back."""

import msgspec

from arcbench.agents.composed.harness import Harness
from arcbench.core.conversation import Json, Part
from arcbench.core.events import Step
from arcbench.core.game import CLICK, RESET, Action
from arcbench.environments.arc.views import Numbers


def compact(value: object) -> str:
    return msgspec.json.encode(value).decode()


def observation(harness: Harness, step: Step) -> Json:
    side, outcome = harness.views.main.side, harness.episode.outcome if step is harness.episode.last_step else None
    count = step.frame_count
    sometimes = {
        "level_boundary": step.cleared_level,
        "retry_boundary": step.action == RESET,
        "termination_reason": outcome,
    }
    return {
        "turn": step.turn,
        "state": step.state,
        "progress": {"completed": step.levels_completed, "total": len(harness.episode.spec.game.baselines)},
        "available_actions": [] if outcome else [Action(each).name for each in harness.controls.offered(step)],
        "action_applied": step.action is not None,
        "terminal": outcome is not None,
        "visual": {"turn": step.turn, "frame_count": count, "final_frame": count - 1, "width": side, "height": side},
    } | {name: value for name, value in sometimes.items() if value}


def present(harness: Harness) -> list[Part]:
    """The observation record, and as many labelled frames as are shown unasked."""
    step, views = harness.episode.last_step, harness.views
    record, grids = observation(harness, step), step.grids
    frames = views.chosen(len(grids))
    parts: list[Part] = []
    for frame in frames:
        for view in views.of_frames:
            if isinstance(view, Numbers) and frame == frames[-1]:
                record["grid"] = grids[frame].tolist()
            else:
                label = f"turn {step.turn}, frame {frame}, {view.side}x{view.side}, frame count {len(grids)}"
                parts += [label, view.show(grids[frame])]
    return [compact(record), *parts, *views.own()]


def event(harness: Harness, step: Step) -> Json:
    action: Json | None = step.action and {"action": step.action.name}
    if action and step.action_id == CLICK:
        action["x"], action["y"] = harness.controls.clicked(step)
    return {"step": step.turn, "turn": step.turn, "action": action, "result": observation(harness, step)}


def attempts(harness: Harness) -> list[Json]:
    """Each try at the present level, the running one included."""
    timeline = harness.episode.steps
    entry = next((step.turn for step in reversed(timeline) if step.cleared_level), 0)
    starts = [entry, *(step.turn for step in timeline[entry + 1 :] if step.action == RESET)]
    ends = [*(timeline[start - 1] for start in starts[1:]), timeline[-1]]
    return [
        {
            "attempt": number,
            "began": "level_entry" if start == entry else "reset",
            "first_turn": start,
            "last_turn": end.turn,
            "outcome": "game_over" if end.state == "GAME_OVER" else "running" if end is timeline[-1] else "reset",
            "actions": end.turn - start,
        }
        for number, (start, end) in enumerate(zip(starts, ends, strict=True), 1)
    ]
