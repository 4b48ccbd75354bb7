"""An episode for the terminal."""

from collections.abc import Iterator

import click

from arcbench.core.escapes import one_line, printable
from arcbench.core.events import File, Mark, Message, Step
from arcbench.environments.arc.palette import PALETTE
from arcbench.viewer.replay import MARKS, MESSAGES, OFFLINE, OUTCOMES, STOPS, Call, Entry, Replay, Use, action_name
from arcbench.viewer.site import Card

GIST = 48  # characters of a reply in the list of steps


def summary(replay: Replay, card: Card) -> Iterator[str]:
    calls = [entry for entries in replay.entries for entry in entries if isinstance(entry, Call)]
    usages = [call.usage for call in calls if call.usage]
    levels = replay.levels
    yield click.style(one_line(f"{'/'.join(card[1:5])}  {card.key}"), bold=True)
    if replay.offline:
        yield click.style(OFFLINE, fg="yellow")
    cleared = f"{sum(level.cleared for level in levels)} of {len(levels)} levels"
    score = "" if card.rhae is None else f", RHAE {card.rhae:.2f}"
    yield f"{OUTCOMES.get(replay.outcome or '', 'Unfinished')}: {cleared}, {len(replay.steps) - 1:,} actions{score}"
    if usages:
        tokens_in, tokens_out = sum(each.input_tokens for each in usages), sum(each.output_tokens for each in usages)
        bound = "at least " if len(usages) < len(calls) else ""
        yield f"{len(calls):,} calls, {bound}{tokens_in:,} tokens in, {tokens_out:,} out"
    yield click.style("\nlevel  actions  baseline  cleared", bold=True)
    for number, baseline, actions, done in levels:
        yield f"{number:5}  {actions:7,}  {baseline:8,}  {'yes' if done else 'no'}"


def overview(replay: Replay) -> Iterator[str]:
    yield click.style("\n step  level  action           context  output  notes", bold=True)
    for step, entries in zip(replay.steps[1:], replay.entries[1:], strict=False):
        calls = [entry for entry in entries if isinstance(entry, Call)]
        usages = [call.usage for call in calls if call.usage]
        context = f"{calls[-1].context:,}" if calls and not calls[-1].estimated and calls[-1].context else ""
        output = f"{sum(usage.output_tokens for usage in usages):,}" if usages else ""
        notes = [f"[{note}]" for note in (*effects(step), *(each.name for each in entries if isinstance(each, Mark)))]
        said = " ".join([*notes, gist(entries)]).strip()
        line = f"{step.turn:5}  {step.level:5}  {action_name(step):15}  {context:>7}  {output:>6}  {one_line(said)}"
        yield line.rstrip()


def effects(step: Step) -> list[str]:
    holds = {"by the harness": step.forced, "level cleared": step.cleared_level, "game over": step.state == "GAME_OVER"}
    return [effect for effect, true in holds.items() if true]


def gist(entries: list[Entry]) -> str:
    calls = [entry for entry in entries if isinstance(entry, Call)]
    uses = [use for call in calls for use in call.uses] + [entry for entry in entries if isinstance(entry, Use)]
    text = ", ".join(dict.fromkeys(use.name for use in uses)) or " ".join(calls[-1].text.split() if calls else ())
    return text if len(text) <= GIST else f"{text[: GIST - 3]}..."


def detail(replay: Replay, turns: range, colour: bool) -> Iterator[str]:
    for turn in turns:
        step = replay.steps[turn]
        title = ", ".join([f"Step {turn}", f"level {step.level}", action_name(step), *effects(step)])
        yield click.style(f"\n{title}", bold=True)
        if turn == 0:
            yield from quoted("System prompt", replay.header.spec.harness.instructions)
        for entry in replay.entries[turn]:
            yield from describe(entry)
        yield from board(step, colour) if step.frame_count else ()
    if turns[-1] == len(replay.steps) - 1 and replay.entries[-1]:
        yield click.style("\nAfter the last action", bold=True)
        for entry in replay.entries[-1]:
            yield from describe(entry)


def describe(entry: Entry) -> Iterator[str]:
    match entry:
        case Call(usage=usage):
            tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out" if usage else "usage not reported"
            about = ", ".join(filter(None, [entry.purpose, entry.chat and f"chat {entry.chat}", entry.model]))
            yield ". ".join([f"Call ({one_line(about)}): {tokens}", *filter(None, [STOPS.get(entry.stop)])])
            yield from quoted("Reasoning", entry.reasoning)
            yield from quoted("Error" if entry.stop == "failed" else "Reply", entry.text)
            for use in entry.uses:
                yield from describe(use)
        case Use():
            yield from quoted(
                f"Tool {entry.name}{' (not run)' if entry.result is None else ''}", entry.arguments or "{}"
            )
            yield from quoted("Error" if entry.is_error else "Result", entry.result or "")
        case Message():
            yield from quoted(MESSAGES.get(entry.name or "", MESSAGES["message"]) + in_chat(entry.chat), entry.text)
        case Mark():
            yield one_line(MARKS.get(entry.name, entry.name))
        case File():
            yield from quoted(f"{'Removed' if entry.text is None else 'Wrote'} {entry.name}", entry.text or "(no text)")


def in_chat(chat: str | None) -> str:
    return f" (chat {chat})" if chat else ""


def quoted(title: str, text: str) -> Iterator[str]:
    """Behind a bar, so that nothing a model wrote can pass for a line of ours."""
    if text:
        yield one_line(title)
        yield from (f"  | {line}".rstrip() for line in printable(text).rstrip("\n").split("\n"))


def board(step: Step, colour: bool) -> Iterator[str]:
    rows = (step.grid & 15).tolist()
    if not colour:
        yield from ("".join(f"{cell:x}" for cell in row) for row in rows)
        return
    for upper, lower in zip(rows[::2], rows[1::2], strict=True):
        cells = zip(upper, lower, strict=True)
        yield "".join(click.style("\N{UPPER HALF BLOCK}", fg=PALETTE[top], bg=PALETTE[low]) for top, low in cells)
