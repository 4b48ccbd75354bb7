"""Read one of other people's files. Nothing in it is executed, and each kind has a size limit."""

import re
from itertools import chain
from pathlib import Path

from arcbench.exchange.findings import NoResults, NotChosen, Unreadable, some
from arcbench.exchange.formats import documents, grids, recordings, spreadsheets, steps
from arcbench.exchange.formats.choices import Choices
from arcbench.exchange.formats.columns import column_of
from arcbench.exchange.formats.text import NotJson, items_of, members_of, opens_with, suffix_of, text_of, values
from arcbench.exchange.runs import Evidence

CSV, MARKDOWN, JSON, LOGS = (".csv", ".tsv"), (".md", ".markdown"), (".json", ".jsonl", ".ndjson"), (".parquet",)
OTHER_JSON = (
    "It is not a scorecard (with `environments`), an action list (`game_id`, `actions`) or a recording (lines with "
    "`data`) either."
)
SIGN_OF_RESULTS = re.compile(r'"(?:environments|data|game|game.?id|runs)"', re.IGNORECASE)
KNOWN = "a scorecard, run folder, recording, action list, table (CSV, Markdown or JSON) or arcbench log"


def read(path: Path, choices: Choices) -> Evidence:
    suffix, where = suffix_of(path), str(path)
    if path.is_dir():
        evidence = _if_chosen(steps.read(path), choices)
    elif suffix in JSON:
        evidence = _read_json(path, choices)
    elif suffix in LOGS:
        from arcbench.exchange.formats import logs

        evidence = _if_chosen(logs.read(path), choices)
    elif suffix in MARKDOWN:
        found = grids.from_markdown(where, text_of(path, grids.MAX_MARKDOWN))
        evidence = spreadsheets.read(where, "Markdown table", found, choices)
    elif suffix in (*CSV, ".txt"):
        evidence = spreadsheets.read(where, "table", [grids.from_csv(where, text_of(path), choices.columns)], choices)
    else:
        raise Unreadable(
            f"{path} is not {KNOWN}, going by its name's ending. Save a spreadsheet as CSV, and unpack an archive."
        )
    if not evidence.runs:
        raise NoResults(f"{path} holds no play.")
    for run in evidence.runs:
        run.source = path
    return evidence


def _read_json(path: Path, choices: Choices) -> Evidence:
    try:
        return _read_by_shape(path, choices)
    except NotJson as error:
        if suffix_of(path) == ".json" and not choices.columns and not SIGN_OF_RESULTS.search(text_of(path)):
            raise NoResults(str(error)) from None
        raise


def _read_by_shape(path: Path, choices: Choices) -> Evidence:
    """A key alone does not tell the kind: a summary may have a count of `actions`."""
    rest = values(path)
    if (first := next(rest, None)) is None:
        raise NoResults(f"{path} is empty.")
    members, entries = members_of(*first), chain([first], rest)
    actions_are_counts = choices.columns.get("actions_per_level") == "actions"
    if opens_with(members.get("environments"), b"["):
        if any("runs" in members_of(*item) for item in items_of(first[0], members["environments"])):
            return _if_chosen(documents.read_scorecards(path, entries), choices)
    elif opens_with(members.get("actions"), b"[") and "game_id" in members and not actions_are_counts:
        return _if_chosen(documents.read_action_lists(path, entries), choices)
    elif opens_with(members.get("data"), b"{"):
        return _if_chosen(recordings.read(path, entries), choices)
    found = list(grids.from_json(str(path), entries, choices.columns))
    try:
        return spreadsheets.read(str(path), "JSON table", found, choices)
    except NoResults as error:
        if not error.advice:
            raise
        raise NoResults(error.problem, f"{OTHER_JSON} {error.advice}") from None


def _if_chosen(evidence: Evidence, choices: Choices) -> Evidence:
    """--where, for the files that are not spreadsheets."""
    for heading, value in choices.only.items():
        said = [({"game": run.game} | run.setup).get(column_of(heading), "") for run in evidence.runs]
        if said and not any(said):
            raise NoResults(f"{evidence.where} does not name its {heading}, so --where cannot choose it.")
        kept = [run for run, its in zip(evidence.runs, said, strict=True) if its.lower() == value.lower()]
        if said and not kept:
            raise NotChosen(f"{evidence.where} has {heading} = {some(said)}, not {value!r}.")
        evidence.runs, evidence.total = kept, evidence.total if len(kept) == len(said) else None
    return evidence
