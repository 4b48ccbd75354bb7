"""What a trial showed, with the fix for what did not hold."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from arcbench.check.trial import OutOfMoney, Trial
from arcbench.core.events import Failure, Mark, Reply, Request, ToolResult
from arcbench.core.words import count
from arcbench.runtime.caller import Stopped
from arcbench.store.tally import is_dearer

LEAST_PICTURE_TOKENS = 16
LEAST_CACHED_PROMPT = 2_048  # tokens; no vendor's minimum is higher


class Verdict(NamedTuple):
    subject: str
    result: Literal["ok", "note", "FAILED"]  # a note does not stop a study, but bears on its cost or its meaning
    text: str


def verdicts(trial: Trial, served_before: str) -> list[Verdict]:
    """`served_before` is the id that this model had under the harnesses that were checked before this one."""
    replies = [reply for reply in trial.seen(Reply) if reply.purpose != "probe"]
    found = [*pictures(trial), *ending(trial)]
    if not replies:
        return found
    shown = [*acting(trial, replies), *shrinking(trial), treatment(trial, replies), tokens(trial)]
    return [*shown, *caching(trial, replies), price(trial), served(trial, served_before), *found]


def ending(trial: Trial) -> Iterator[Verdict]:
    retried = (failure.text for failure in trial.seen(Failure) if failure.failure == "transient")
    if not isinstance(trial.error, Stopped):
        yield from (Verdict("retried", "note", text) for text in dict.fromkeys(retried))
    if isinstance(trial.error, OutOfMoney):
        yield Verdict("unfinished", "FAILED", f"{trial.error}. Raise --usd, or name a lower --effort.")
    elif isinstance(trial.error, Stopped):
        yield Verdict("stopped", "FAILED", f"{trial.error.failure.text}. {trial.error.fix}")
    elif trial.error:
        yield Verdict("stopped", "FAILED", str(trial.error))


def acting(trial: Trial, replies: list[Reply]) -> Iterator[Verdict]:
    cut = " Replies were cut off: raise max_output_tokens." * any(reply.stop == "cut" for reply in replies)
    if trial.spec.harness.tools:
        subject, done = "tool calls", sum(not result.is_error for result in trial.seen(ToolResult))
        fix = "The server needs a chat template and a parser for tools; or choose a harness that acts by text."
    else:
        subject, done = "actions", trial.tally.actions
        fix = "The model must name one of the actions on offer; a small one needs a grammar."
    if done:
        yield Verdict(subject, "ok", f"{done} in {count(len(replies), 'call')}")
    elif trial.error is None:
        yield Verdict(subject, "FAILED", f"none that could be used in {count(len(replies), 'call')}.{cut or ' ' + fix}")


def pictures(trial: Trial) -> Iterator[Verdict]:
    size = trial.picture_tokens
    if size is not None and size >= LEAST_PICTURE_TOKENS:
        yield Verdict("pictures", "ok", f"one takes {size:,} tokens")
    elif size is not None:
        fix = "Use a model that takes pictures, or a harness that shows text."
        yield Verdict("pictures", "FAILED", f"one adds {count(size, 'token')}, so the server drops it. {fix}")
    elif trial.settings.pictures_per_action and trial.error is None:
        yield Verdict(
            "pictures", "note", "accepted, but the server counts no tokens, so nothing shows that they arrive"
        )


def shrinking(trial: Trial) -> Iterator[Verdict]:
    model, marks = trial.spec.model, {mark.name for mark in trial.seen(Mark)}
    compacts = "compaction" if model.native_compaction or model.compacts_on_demand else "summary"
    due = {"truncate": "truncation", "compact": compacts, "handoff": "handoff"}[trial.settings.memory.context]
    if trial.error or not trial.is_composed:
        return
    if due in marks:
        yield Verdict("full context", "ok", f"went on after a forced {due.replace('handoff', 'hand-off')}")
    elif "summary" in marks:
        text = "the server does not compact, so the model writes a summary. `compaction: summary` says so in the key"
        yield Verdict("full context", "note", text)
    elif "restart" in marks:
        yield Verdict("full context", "note", "the model did not save its notes when asked, so it began afresh")
    else:
        yield Verdict("full context", "FAILED", "not reached: the game ended first. `arcbench show` prints the turns.")


def treatment(trial: Trial, replies: list[Reply]) -> Verdict:
    found = {reply.treatment for reply in replies}
    if "unverified" in found:
        return Verdict(
            "treatment", "note", "the server gives no evidence that reasoning is kept, so it is `unverified`"
        )
    if found == {"none"}:
        fix = "Raise the effort, or turn on the server's reasoning parser"
        return Verdict("treatment", "note", f"no reasoning came back, so there is none to keep. {fix}")
    return Verdict("treatment", "ok", f"earlier reasoning is {' or '.join(sorted(found - {'none'}))}")


def tokens(trial: Trial) -> Verdict:
    tally, replies = trial.tally, trial.seen(Reply)
    if uncounted := sum(reply.usage is None for reply in replies):
        text = (
            f"the server did not count {count(uncounted, 'call')}: limits will rest on estimates, and costs be too low"
        )
        return Verdict("tokens", "note", text)
    reasoning = sum(usage.reasoning_tokens for reply in replies for usage in reply.usage or ())
    totals = f"{tally.input_tokens:,} in and {tally.output_tokens:,} out, {reasoning:,} of those reasoning"
    return Verdict("tokens", "ok", f"{totals}, in {count(len(trial.seen(Request)), 'request')}")


def caching(trial: Trial, replies: list[Reply]) -> Iterator[Verdict]:
    passes = [usage for reply in replies for usage in reply.usage or ()]
    if read := sum(usage.cached_tokens for usage in passes):
        yield Verdict("cache reads", "ok", f"{read:,} tokens")
    elif trial.settings.memory.context == "truncate":
        yield Verdict("cache reads", "ok", "none are due: a rolling window changes its start on every turn")
    elif any(usage.input_tokens >= LEAST_CACHED_PROMPT for usage in passes[:-1]):
        fix = "Turn on the server's prompt caching, or expect several times the cost that `plan` gives"
        yield Verdict("cache reads", "note", f"none, though the history only grew. {fix}")
    elif passes:
        yield Verdict("cache reads", "note", "not tried: the prompts were too short to be cached")


def price(trial: Trial) -> Verdict:
    tally = trial.tally
    is_paid = trial.plan.is_paid(trial.pair.model, trial.pair.harness)
    ours = f"${tally.metered_usd:,.4f} at the tier {tally.tier_of()}" if is_paid else "free"
    if not tally.stated_usd:
        return Verdict("price", "ok", ours)
    if is_dearer(tally.stated_usd, tally.compared_usd) or is_dearer(tally.compared_usd, tally.stated_usd):
        return Verdict("price", "note", f"{ours}, but the server states ${tally.stated_usd:,.4f}. Set prices.overrides")
    return Verdict("price", "ok", f"{ours}, as the server states")


def served(trial: Trial, before: str) -> Verdict:
    now, accepted = trial.tally.served_model, trial.choice.params.accept.served_models
    if not now:
        return Verdict("served model", "note", "the server does not say, so a change of model would go unseen")
    if before not in ("", now, *accepted) and now not in accepted:
        return Verdict("served model", "FAILED", f"{now}, but {before} under another harness. Name a dated model id.")
    return Verdict("served model", "ok", now)
