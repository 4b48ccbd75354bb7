"""What a table's headings stand for."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from arcbench.exchange.findings import NoResults, some

SETUP = ("study", "system", "model", "effort", "harness")
PLAY = ("run", "repeat", "play", "attempt")
FIGURES = ("level", "actions", "completed", "baseline", "level_score", "game_score", "game_fraction")
READ = ("game", "version", *FIGURES, "levels_completed", "actions_per_level")
COLUMNS = (*READ, *PLAY, *SETUP)
KEPT_MODEL = "kept_model"  # of several that played the game
ALIASES = {
    "game_id": "game",
    "agent_actions": "actions",
    "level_actions": "actions",
    "cleared": "completed",
    "baseline_actions": "baseline",
    "human_actions": "baseline",
    "published_game_score": "game_score",
    "rhae": "game_score",
    KEPT_MODEL: "model",
}
# These could mean something else, so they are read only in a table with no `level`, and where no plainer heading is.
LOOSE_ALIASES = {
    "game_score": ("final_score", "rhae_score", "rhae_pct", "score"),
    "actions_per_level": ("level_actions",),
    "levels_completed": ("levels_solved", "levels_cleared"),
}
RAISED_DIGIT = re.compile("[\u00b2\u00b3\u00b9\u2070-\u2089]")
WOULD_DO = (
    "A table needs the columns game, level and actions; or game, level and level_score; or game and game_score; or "
    "game, actions_per_level and levels_completed. If it has them under other names, say so, as in --column game=NAME."
)


def clean(cell: str) -> str:
    """A footnote's raised digit is set apart first, or it would join the number before it."""
    return unicodedata.normalize("NFKC", RAISED_DIGIT.sub(r"^\g<0>", cell)).strip(" \t\n\ufeff\u200b")


def plain(heading: str) -> str:
    """`Game ID` and `Score (%)` as game_id and score."""
    return re.sub(r"[\W_]+", "_", clean(heading).lower()).strip("_")


def column_of(heading: str) -> str:
    return ALIASES.get(plain(heading), plain(heading))


def columns_of(headings: Sequence[str], chosen: Mapping[str, str]) -> list[str]:
    """What each heading is read as. `chosen` is the user's heading for a column, or "" for none."""
    columns = ["" if column in chosen else column for column in map(column_of, headings)]
    taken = set()
    for column, wanted in chosen.items():
        for at in matching(headings, wanted):
            columns[at] = column
            taken.add(at)
    if "level" not in columns:
        given = {*columns, *chosen} | ({"game_score"} if "game_fraction" in columns else set())
        for column, names in LOOSE_ALIASES.items():
            for at, heading in enumerate(headings):
                if column not in given and at not in taken and plain(heading) in names:
                    columns[at] = column
    return columns


def matching(headings: Sequence[str], wanted: str) -> list[int]:
    """As it was typed or, failing that, whatever its capitals and punctuation."""
    exact = [at for at, heading in enumerate(headings) if wanted and clean(heading) == clean(wanted)]
    return exact or [at for at, heading in enumerate(headings) if plain(wanted) and plain(heading) == plain(wanted)]


def give_scores(headings: Sequence[str], chosen: Mapping[str, str]) -> bool:
    columns = set(columns_of(headings, chosen))
    if "game" not in columns or not all(matching(headings, wanted) for wanted in chosen.values() if wanted):
        return False
    if "level" in columns:
        return bool(columns & {"actions", "level_score"})
    return bool(columns & {"game_score", "game_fraction"}) or {"actions_per_level", "levels_completed"} <= columns


def no_columns(problem: str, found: Iterable[Sequence[str]], chosen: Mapping[str, str]) -> NoResults:
    """`found` has the headings of each table that the file holds."""
    tables = list(found)
    listed = [some((repr(clean(heading)[:40]) for heading in headings), 20) for headings in tables if headings]
    text = f"{problem}. Its columns are {'; and '.join(listed[:5])}." if listed else f"{problem}."
    for column, wanted in chosen.items():
        if wanted and not any(matching(headings, wanted) for headings in tables):
            text += f" None is {wanted!r}, which --column gives for {column}."
    return NoResults(text, WOULD_DO)
