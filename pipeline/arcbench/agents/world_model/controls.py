"""Acting through `commit_actions`: a plan runs with no further model calls, until something surprises it."""

from collections.abc import Sequence

from arcbench.agents.composed.controls import Controls
from arcbench.agents.composed.harness import Harness
from arcbench.agents.composed.settings import Settings
from arcbench.agents.composed.visual.notes import Notes
from arcbench.agents.world_model.plans import CheckedPlan, Plan, Run
from arcbench.agents.world_model.prompts import FIRST_NOTES, NOTES, keeps_own_notes, paragraphs
from arcbench.agents.world_model.runner import CodeRunner
from arcbench.core.conversation import Part
from arcbench.core.events import Reply, Step, ToolCall
from arcbench.core.game import RESET
from arcbench.runtime.tools import Tool

COMMIT = "commit_actions"
REMINDER = f"End your turn with {COMMIT}."
LONGEST_NOTES = 4_000
DROP_AFTER, END_AFTER = 3, 10  # turns in a row with no commit


class CommitControls(Controls):
    revision = 2
    nudge = f"Your turn ended with no plan, so nothing happened. {REMINDER}"

    def __init__(self, harness: Harness) -> None:
        super().__init__(harness)
        self._uncommitted = 0
        if keeps_own_notes(self.settings):
            harness.episode.write(NOTES, FIRST_NOTES)

    @staticmethod
    def instructions(settings: Settings) -> str:
        return "\n\n".join(paragraphs(settings))

    @staticmethod
    def tools(settings: Settings) -> Sequence[Tool]:
        description = "Run a plan of actions in the game, and see the result. Call it once in a reply, and last."
        return [Tool(COMMIT, description, CheckedPlan if settings.plans.expected_cells else Plan, commit_actions)]

    def opening(self) -> Sequence[Part]:
        files, parts = self.harness.episode.files, list[Part]()
        if "write_file" in self.settings.tools:
            parts.append(f"Workspace files: {', '.join(sorted(files)) or 'none'}")
        if NOTES in files:
            cut = "\n[Cut: read_file has the rest.]" * (len(files[NOTES]) > LONGEST_NOTES)
            parts.append(f"{NOTES}:\n{files[NOTES][:LONGEST_NOTES]}{cut}")
        return [*parts, *self._position()]

    def offered(self, step: Step) -> Sequence[int]:
        return sorted({RESET.id, *step.available_actions})

    def respond(self, reply: Reply) -> None:
        before = self.episode.last_step

        def one_commit(call: ToolCall) -> str | None:
            again = call.name == COMMIT and self.episode.last_step is not before
            return "Not run: look at the result of one plan before you commit the next." if again else None

        self.harness.chat.serve(reply, one_commit)
        if self.episode.last_step is not before:
            self._uncommitted = 0
        elif not reply.tool_calls:
            self._urge()

    def commit(self, plan: Plan) -> Sequence[Part]:
        report, episode = Run(self.harness, plan).execute(), self.episode
        if episode.last_step.cleared_level and (program := self.harness.part(CodeRunner).program):
            self.harness.episode.write(f"world_model_level_{episode.last_step.level - 1}.py", program.text)
        while episode.outcome is None and (
            episode.last_step.state != "NOT_FINISHED" or not episode.last_step.available_actions
        ):
            cause = "The game was lost" if episode.last_step.state == "GAME_OVER" else "No action was legal"
            report += f"\n{cause}, so step {episode.step(RESET, forced=True).turn} was a RESET."
        return [report, *self._position()]

    def _urge(self) -> None:
        self._uncommitted += 1
        if self._uncommitted >= END_AFTER:
            self.episode.stop()
        elif self._uncommitted % DROP_AFTER:
            self.harness.chat.say([self.nudge])
        elif self.settings.keeps_notes:
            self.harness.part(Notes).start_context("restart", END_AFTER)
        else:
            self.harness.start_context("restart")

    def _position(self) -> Sequence[Part]:
        step, views = self.episode.last_step, self.harness.views
        last_level = len(self.episode.spec.game.baselines) - 1
        lines = [
            f"Step: {step.turn}",
            f"State: {step.state}",
            f"Level: {min(step.levels_completed, last_level)} (the last is {last_level})",
            f"Legal actions: {', '.join(map(str, self.offered(step)))}",
        ]
        if self.settings.has_program:
            lines.append(f"Program: {'installed' if self.harness.part(CodeRunner).program else 'none'}")
        parts: list[Part] = ["\n".join(lines)]
        grids = step.grids
        for frame in views.chosen(len(grids)):
            parts += views.titled("Grid:" if frame == len(grids) - 1 else f"Frame {frame}:", grids[frame])
        parts += views.own()
        return parts if self.episode.over else [*parts, REMINDER]


def commit_actions(harness: Harness, plan: Plan) -> Sequence[Part]:
    assert isinstance(harness.controls, CommitControls)
    return harness.controls.commit(plan)
