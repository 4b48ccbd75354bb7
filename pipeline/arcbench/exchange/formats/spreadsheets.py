"""Plays from a table with a row for each level, or for each game."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from shlex import quote

from arcbench.core import words
from arcbench.environments.arc.catalog import public_games
from arcbench.exchange.findings import DoubtfulResults, Finding, NoResults, NotChosen, Unreadable, some
from arcbench.exchange.formats import columns as names
from arcbench.exchange.formats.choices import Choices
from arcbench.exchange.formats.grids import Grid
from arcbench.exchange.formats.rows import NUMBER, Row, rows_of
from arcbench.exchange.runs import MAX_LEVELS, Evidence, Run, Stated, game_of

# Not "Mean of the games won", or a median.
WHOLE_TOTAL = re.compile(
    r"(grand )?(totals?|mean|average|avg\.?|overall|all)( ?/ ?mean)?( score| rhae)?( \(?(of )?\d+( games)?\)?)?:?"
)
Play = tuple[tuple[str, str], tuple[str, ...], tuple[str, ...]]  # the game and version, the setup, and which attempt


class NeedsChoice(Unreadable):
    """Never a reason to skip the file: it does hold results, and an option says how to read them."""


class RepeatedRow(Unreadable):
    """Two rows are for one game and level."""


def read(where: str, kind: str, grids: Iterable[Grid], choices: Choices) -> Evidence:
    grid = choose_grid(where, list(grids), choices)
    columns = names.columns_of(grid.headings, choices.columns)
    try:
        return evidence_of(Evidence(where, kind), grid, columns, choices)
    except Unreadable as error:
        if isinstance(error, NoResults | NeedsChoice) or not loose_score(grid, columns, choices.columns):
            raise
        # A log of steps has a game and a `score` too, on row after row.
        raise (NoResults if isinstance(error, RepeatedRow) else DoubtfulResults)(str(error)) from None


def choose_grid(where: str, grids: list[Grid], choices: Choices) -> Grid:
    fitting = [grid for grid in grids if names.give_scores(grid.headings, choices.columns)]
    if not fitting:
        found = sorted((grid.headings for grid in grids), key=lambda each: "game" not in map(names.column_of, each))
        raise names.no_columns(f"{where} holds no table of results", found, choices.columns)
    number = choices.table or 1
    if number > len(fitting) or (len(fitting) > 1 and not choices.table):
        listed = (
            f"{at} ({grid.where.removeprefix(f'{where}, ')}, under {grid.title[:60]!r})" if grid.title else str(at)
            for at, grid in enumerate(fitting, 1)
        )
        raise Unreadable(f"{where} has these tables of results: {some(listed, 20)}. Choose one, as in --table 1.")
    return fitting[number - 1]


def evidence_of(evidence: Evidence, grid: Grid, columns: list[str], choices: Choices) -> Evidence:
    if twice := next((name for name in names.READ if columns.count(name) > 1), None):
        both = [heading for heading, name in zip(grid.headings, columns, strict=True) if name == twice]
        raise Unreadable(
            f"{grid.where}: two columns give `{twice}`, {both[0]!r} and {both[1]!r}. Keep one, or choose it, as in "
            f"--column {quote(f'{twice}={both[0]}')}."
        )
    every = list(rows_of(grid, columns))
    played = [row for row in every if not row.summary]
    rows = chosen_rows(evidence.where, grid, columns, played, choices.only)
    plays: dict[Play, list[Row]] = {}
    for row in rows:
        game, version = game_of(row.cells["game"], row.where)
        version = version or row.cells.get("version", "").lower()[:40]
        setup, attempt = (
            tuple(row.cells[name] for name in group if name in row.cells) for group in (names.SETUP, names.PLAY)
        )
        plays.setdefault(((game, version), setup, attempt), []).append(row)
    refuse_several_results(evidence.where, plays, rows)
    for ((game, version), _, attempt), its_rows in plays.items():
        name = f"{evidence.where}, {game}" + (f", play {' '.join(attempt)[:80]}" if attempt else "")
        evidence.runs.append(run_of(Run(name, game, version), its_rows))
    if heading := loose_score(grid, columns, choices.columns):
        refuse_unclear_scores(evidence, heading, rows)
    elif "game_score" in columns and "game_score" not in choices.columns:
        note_small_scores(evidence, grid.headings[columns.index("game_score")])
    if len(rows) == len(played) and "level" not in columns:
        evidence.total = total_of([row for row in every if row.summary], evidence.runs)
    note_setups(evidence, grid, columns, rows)
    evidence.findings += (Finding("caveat", code, text, evidence.where) for code, text in caveats(columns))
    return evidence


def chosen_rows(where: str, grid: Grid, columns: list[str], rows: list[Row], only: Mapping[str, str]) -> list[Row]:
    for heading, value in only.items():
        column = next((columns[at] for at in names.matching(grid.headings, heading)), names.column_of(heading))
        if not column or column not in columns:
            raise NoResults(f"{where} has no column {heading!r}. It has {some(grid.headings, 20)}.")
        if rows and not (kept := [row for row in rows if row.cells[column].lower() == value.lower()]):
            found = some(row.cells[column][:80] for row in rows)
            raise NotChosen(f"No row of {where} has {heading} = {value!r}, only {found}.")
        rows = rows and kept
    return rows


def refuse_several_results(where: str, plays: Iterable[Play], rows: list[Row]) -> None:
    results = dict.fromkeys((game, setup) for game, setup, _ in plays)
    if len(results) > len({game for game, _ in results}):
        named = some(" ".join(setup)[:80] for _, setup in results)
        column = next(name for name in names.SETUP if len({row.cells.get(name) for row in rows}) > 1)
        raise NeedsChoice(
            f"{where} holds several results for the same games ({named}). Choose one, as in "
            f"--where {quote(f'{column}={rows[0].cells[column][:80]}')}."
        )


def loose_score(grid: Grid, columns: list[str], chosen: Mapping[str, str]) -> str | None:
    """The heading that is read as game_score, if it does not plainly say that."""
    heading = grid.headings[columns.index("game_score")] if "game_score" in columns else ""
    return heading if "game_score" not in chosen and names.plain(heading) in ("score", "final_score") else None


def refuse_unclear_scores(evidence: Evidence, heading: str, rows: list[Row]) -> None:
    """ARC's API once called the levels cleared `score`, and some people give fractions."""
    scores = [run.score.value for run in evidence.runs if run.score and not run.is_counted]
    if not any(scores) or "%" in heading or any("%" in row.cells["game_score"] for row in rows):
        return
    most_levels = max(len(game.baselines) for game in public_games().values())
    if max(scores) <= 1 or (max(scores) <= most_levels and all(score.is_integer() for score in scores)):
        raise Unreadable(
            f"{evidence.where}: {heading!r} is never above {max(scores):g}, so it could be RHAE from 0 to 100, a "
            f"fraction of 1, or the levels cleared. For the first, give --column {quote(f'game_score={heading}')}; "
            f"for the second, --column {quote(f'game_fraction={heading}')}."
        )


def note_small_scores(evidence: Evidence, heading: str) -> None:
    """Weak players do score under 1 of 100, so this is no ground to refuse."""
    best = max((run.score.value for run in evidence.runs if run.score and not run.is_counted), default=0)
    if 0 < best <= 1 and "%" not in heading:
        text = (
            f"{heading!r} is never above {best:g}, and was read as out of 100. If it is a fraction of 1, give "
            f"--column {quote(f'game_fraction={heading}')}."
        )
        evidence.findings.append(Finding("caveat", "small-scores", text, evidence.where))


def total_of(summaries: list[Row], runs: list[Run]) -> Stated | None:
    """The score of all games that a row of the table states. A row that adds the scores up states none."""
    scores = [run.score for run in runs if run.score]
    for row in summaries:
        text = row.cells.get("game_fraction") or row.cells.get("game_score", "")
        if WHOLE_TOTAL.fullmatch(row.summary.lower()) and NUMBER.fullmatch(text) and (stated := row.game_score()):
            roughly = Stated(stated.value, stated.slack + sum(score.slack for score in scores))
            if "total" not in row.summary.lower() or not roughly.agrees(sum(score.value for score in scores)):
                return stated
    return None


def note_setups(evidence: Evidence, grid: Grid, columns: list[str], rows: list[Row]) -> None:
    """One table gives one result, even if its games were taken from several runs; then it is a best of those."""
    found = {name: dict.fromkeys(row.cells[name][:80] for row in rows) for name in names.SETUP if name in columns}
    setups = dict.fromkeys(" ".join(row.cells[name] for name in found)[:80] for row in rows)
    best_of = max(len(setups), 2 if names.KEPT_MODEL in map(names.plain, grid.headings) else 1)
    for run in evidence.runs:
        run.setup, run.best_of = {name: " + ".join(values) for name, values in found.items()}, best_of
    if best_of > 1:
        how = "come from different runs" if len(setups) > 1 else "are those that were kept from one run"
        text = f"the games {how} ({some(setups)}), as in a {words.best_of(best_of)}; "
        text += "the plays that were not kept are not here"
        evidence.findings.append(Finding("caveat", "best-of", text, evidence.where))


def caveats(columns: Sequence[str]) -> Iterator[tuple[str, str]]:
    if {"level", "actions"} <= set(columns) and "completed" not in columns:
        yield "assumed-cleared", "there is no `completed` column, so every level with actions is taken as cleared"
    if "level" in columns and "score" in columns:
        yield "unchecked", "`score` could be the level's or the game's, and is not checked; --column can say which"


def run_of(run: Run, rows: list[Row]) -> Run:
    rows = by_level(run, rows)
    columns = rows[0].cells
    run.model = columns.get("model", "")
    run.score = next((score for row in rows if (score := row.game_score())), None)
    if "level" not in columns:
        run.level_actions, run.cleared = rows[0].counts() or (None, None)
        if run.score is None and not run.is_counted:
            raise Unreadable(f"{rows[0].where} has no score, nor a list of actions by level with the levels cleared.")
        return run
    run.level_scores = tuple(row.score("level_score") for row in rows)
    if all(baselines := tuple(row.whole("baseline") or 0 for row in rows)):
        run.baselines = baselines
    if "actions" in columns:
        run.level_actions = tuple(row.whole("actions") or 0 for row in rows)
        completed = [row.completed() for row in rows]
        run.cleared = [*completed, False].index(False)
        if any(completed[run.cleared :]):
            raise Unreadable(f"{rows[run.cleared].where}: this level is not cleared, but a later one of the game is.")
    return run


def by_level(run: Run, rows: list[Row]) -> list[Row]:
    levels: dict[int, Row] = {}
    for row in rows:
        level = row.whole("level", MAX_LEVELS) if "level" in row.cells else 1
        if not level:
            raise row.error("level", "but levels count from 1")
        if level in levels:
            same = "game and level" if "level" in row.cells else "game"
            raise RepeatedRow(
                f"{row.where} repeats {levels[level].where.rpartition(', ')[2]}: the same {same}. To give several "
                "plays, number them in a column `run`, or name the column that does, as in --column run=seed."
            )
        levels[level] = row
    if gap := next((level for level in range(1, len(levels) + 1) if level not in levels), None):
        raise Unreadable(f"{run.where} has no row for level {gap}, but one for level {max(levels)}.")
    return [levels[level] for level in sorted(levels)]
