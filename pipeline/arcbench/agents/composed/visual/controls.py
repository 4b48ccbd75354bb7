"""Acting through the `play` tool, one action at a time."""

from collections.abc import Sequence
from typing import Literal

from pydantic import StrictInt

from arcbench.agents.composed.controls import Controls
from arcbench.agents.composed.harness import Harness
from arcbench.agents.composed.parts import WORKING
from arcbench.agents.composed.settings import Settings
from arcbench.agents.composed.visual.notes import ADVICE, Notes, WorkingText, require_text
from arcbench.agents.composed.visual.records import present
from arcbench.core.conversation import Part
from arcbench.core.events import Reply, Step, ToolCall
from arcbench.core.game import CLICK, RESET, Action
from arcbench.runtime.tools import Arguments, Tool, ToolError

GOAL = "Complete every level of the game in as few actions as you can."
ACTIONS = {Action(number).name: number for number in range(8)}


class Move(Arguments):
    action: Literal["RESET", "ACTION1", "ACTION2", "ACTION3", "ACTION4", "ACTION5", "ACTION6", "ACTION7"]
    x: StrictInt | None = None
    y: StrictInt | None = None


class MoveWithRetry(Move):
    retry_state: WorkingText | None = None


class PlayControls(Controls):
    revision = 2

    def __init__(self, harness: Harness) -> None:
        super().__init__(harness)
        self._clicks: dict[int, tuple[int, int]] = {}
        self._invalid = 0
        self._urged: object = None  # the context and level in which the model was last told to go on

    @staticmethod
    def instructions(settings: Settings) -> str:
        advice = f" {ADVICE}" if {"write_guide", "write_working"} <= {*settings.tools} else ""
        return f"You are playing a game whose rules you must find out. {GOAL}{advice}"

    @staticmethod
    def tools(settings: Settings) -> Sequence[Tool]:
        retry = (
            f" It needs `retry_state`, all that you want to know on the next try: that replaces {WORKING}, and a new "
            "context begins."
        )
        description = (
            "Take one of the available actions and see the result. No other tool costs an action. As a rule ACTION1 "
            "to ACTION4 are up, down, left and right (W, S, A, D or the arrow keys), ACTION5 interacts (space), "
            "ACTION6 clicks and ACTION7 undoes (Z). Only ACTION6 takes x and y, from 0 at the top left to "
            f"{settings.view.side - 1}. RESET restarts the level.{retry if settings.play.retry_state else ''} "
            f"The game ends after {settings.budgets.idle_turns} replies in a row with no action."
        )
        return [Tool("play", description, MoveWithRetry if settings.play.retry_state else Move, play)]

    def opening(self) -> Sequence[Part]:
        record, *frames = present(self.harness)
        return [record, GOAL, *frames]

    def offered(self, step: Step) -> Sequence[int]:
        if step.state == "GAME_OVER":
            return [RESET.id]
        return sorted({*step.available_actions, *([RESET.id] if self.settings.play.voluntary_reset else [])})

    def clicked(self, step: Step) -> tuple[int | None, int | None]:
        return self._clicks.get(step.turn, (step.x, step.y))  # the second for a click by a user's tool

    def respond(self, reply: Reply) -> None:
        harness, settings, before = self.harness, self.settings, self.episode.last_step

        def one_action(call: ToolCall) -> str | None:
            early = call.name == "play" and self.episode.last_step is not before
            return "Not played: look at the result of one action before you take the next." if early else None

        harness.chat.serve(reply, one_action)
        if self.episode.outcome:
            return
        acted = self.episode.last_step is not before
        self._invalid = 0 if acted else self._invalid + sum(call.name == "play" for call in reply.tool_calls)
        if acted:
            restart = settings.play.retry_state and self.episode.last_step.action == RESET
        elif reply.tool_calls:
            restart = settings.play.invalid_plays is not None and self._invalid > settings.play.invalid_plays
        else:
            occasion = harness.chat.context.turns[0], before.levels_completed
            restart, self._urged = settings.keeps_notes and self._urged == occasion, occasion
            if not restart:
                harness.chat.say([self.nudge])
        if restart:
            self._invalid = 0
            harness.part(Notes).start_context("restart", settings.play.recoveries)

    def act(self, move: Move) -> Sequence[Part]:
        action, retry_state = self._action(move), move.retry_state if isinstance(move, MoveWithRetry) else None
        if self.settings.play.retry_state and action == RESET:
            if retry_state is None:
                raise ToolError("RESET needs retry_state: what you have learnt, and what you will try next.")
            require_text("retry_state", retry_state)
        elif retry_state is not None:
            raise ToolError("retry_state goes only with RESET. Leave it out, or set it to null.")
        step = self.episode.step(action)
        if move.x is not None and move.y is not None:
            self._clicks[step.turn] = move.x, move.y
        if retry_state is not None:
            self.harness.part(Notes).save({WORKING: retry_state})
        return present(self.harness)

    def _action(self, move: Move) -> Action:
        number, view, offered = ACTIONS[move.action], self.harness.views.main, self.offered(self.episode.last_step)
        if number not in offered:
            names = ", ".join(Action(each).name for each in offered)
            raise ToolError(f"{move.action} is not available now. The available actions are: {names}.")
        if number != CLICK:
            if (move.x, move.y) != (None, None):
                raise ToolError("x and y go only with ACTION6. Leave them out, or set them to null.")
            return Action(number)
        if move.x is None or move.y is None or not view.holds(move.x, move.y):
            raise ToolError(f"ACTION6 needs x and y, each from 0 to {view.side - 1}.")
        if (cell := view.cell_at(self.episode.last_step.grid, move.x, move.y)) is None:
            raise ToolError(f"There is nothing to click at ({move.x}, {move.y}): it is outside the board.")
        return Action(CLICK, *cell)


def play(harness: Harness, move: Move) -> Sequence[Part]:
    assert isinstance(harness.controls, PlayControls)
    return harness.controls.act(move)
