"""Which models and harnesses the studies put together, and which of those have been checked."""

from typing import NamedTuple

from arcbench.analysis.contrasts import BUDGETS
from arcbench.analysis.selection import Selection
from arcbench.config.plan import Name, Plan
from arcbench.core.conversation import digest_of
from arcbench.providers.capabilities import EFFORTS
from arcbench.store.project import Project


class Pair(NamedTuple):
    model: str
    harness: str
    effort: str  # the lowest that a study asks for
    key: str  # of all that is sent, whatever the effort, the game and the budgets

    def __str__(self) -> str:
        return f"{self.model} under {self.harness}"


def pairs_of(project: Project, studies: tuple[str, ...] = ()) -> list[Pair]:
    """Leaves out the offline player, which meets no service."""
    selection, plan = Selection(project), project.plan
    members = [member for member in selection.planned if not studies or member.study in studies]
    names = [member.episode.name for member in members]
    names += filter(None, (plan.fallback_of(str(member.study), member.episode.name) for member in members))
    efforts: dict[tuple[str, str], set[str]] = {}
    for name in names:
        efforts.setdefault((name.model, name.harness), set()).add(name.effort)
    return [
        pair_of(plan, Name(model, min(asked, key=("default", *EFFORTS).index), harness, ""))
        for (model, harness), asked in efforts.items()
        if not plan.models[model].params.offline
    ]


def pair_of(plan: Plan, name: Name) -> Pair:
    harness = plan.harnesses[name.harness]
    settings = {each: value for each, value in harness.spec.settings.items() if each not in BUDGETS}
    sent = [settings, harness.spec.revision, harness.spec.instructions, harness.spec.tools]
    sent += [harness.spec.code] if harness.spec.code else []
    model, *others = (each.spec(harness.settings).choices for each in plan.models_of(name.model, name.harness).values())
    key = digest_of([model, sent, *others])
    return Pair(name.model, name.harness, name.effort, key)


def last_results(project: Project) -> dict[str, bool]:
    """Whether each pair's newest check passed, by the pair's key."""
    return {check.key: check.passed for check in project.ledger.checks}
