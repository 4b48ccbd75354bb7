"""The instructions for acting by plans. Each paragraph is there only under the settings that make it true."""

from collections.abc import Iterator

from arcbench.agents.composed.settings import Settings
from arcbench.agents.composed.visual.notes import ADVICE

NOTES = "notes.md"
FIRST_NOTES = """# What each action does (known or guessed)

# This level

# To test

# Established
"""
GAME = (
    "You are playing a game whose rules you must find out. Clear all its levels. You see a 64x64 grid of cells with "
    "colours 0 to 15. x is the column and y the row, from 0 at the top left, so a cell is grid[y][x]. Action 0 is "
    "RESET, which restarts the level; 6 clicks the cell x, y; what 1 to 5 and 7 do differs from game to game. Steps "
    "are numbered from the opening grid, step 0, and levels count from 0. Only commit_actions acts in the game."
)
COLOURS = (
    "0 white, 1 light grey, 2 grey, 3 dark grey, 4 near black, 5 black, 6 magenta, 7 pink, 8 red, 9 blue, "
    "10 light blue, 11 yellow, 12 orange, 13 maroon, 14 green, 15 purple"
)
CONTRACT = """world_model.py is one self-contained file, with `np` and the standard library. It defines one of:
  step(grid, action, x=None, y=None) -> next_grid or (next_grid, info)
  predict(state, grid, action, x=None, y=None) -> (next_grid, info, next_state), for a game with hidden state
grid is a new list of lists; return lists or an array. info is a dict of the flags level_up, dead and win, false if \
left out; clearing the last level raises both level_up and win. The globals ENTRY_GRID and CURRENT_LEVEL are set for \
you; keep all that changes in state. These are optional:
  init_state(entry_grid), called on entering a level and after RESET; without it the state starts as {}
  is_win_condition(grid), your theory of what clears a level"""
SEARCH_CONTRACT = """
  is_bfs_goal(grid), a waypoint or an experiment to search for
  bfs_heuristic(grid), an estimate of the actions left"""


def keeps_own_notes(settings: Settings) -> bool:
    return "write_file" in settings.tools and not settings.keeps_notes


def paragraphs(settings: Settings) -> Iterator[str]:
    yield GAME
    if settings.view.is_drawn:
        yield picture(settings)
    elif "hex" in settings.view.names:
        yield "A grid is shown as one line per row, with one hexadecimal digit per cell."
    if settings.has_program:
        yield "\n".join([method(settings), *(f"{n}. {step}" for n, step in enumerate(steps(settings), 1))])
        yield contract(settings)
    else:
        yield "Keep a theory of the game in words. Test it against the history, and correct it when a step disagrees."
    yield plans(settings)
    if keeps_own_notes(settings):
        yield f"Old parts of this conversation get compressed. Your files and the history last: keep {NOTES} current."
    elif {"write_guide", "write_working"} <= {*settings.tools}:
        yield ADVICE


def picture(settings: Settings) -> str:
    scale = settings.view.scale
    text = (
        f"The grid is shown as a picture in which each cell is {scale} pixels square: pixel (px, py) is in cell "
        f"(px // {scale}, py // {scale}). The colours are {COLOURS}. Every coordinate that you give or read is a cell, "
        "0 to 63"
    )
    in_pixels = " and ".join(name for name in ("inspect", "read_pixels") if name in settings.tools)
    return text + (f", except the regions of {in_pixels}, which are in pixels. A turn is a step." if in_pixels else ".")


def method(settings: Settings) -> str:
    if settings.plans.expected_cells:
        return "A program is optional. When a level is too intricate to plan by eye, or you are stuck:"
    return "Work like a scientist, in whatever order helps:"


def steps(settings: Settings) -> Iterator[str]:
    yield "Write your theory of the game as a program, world_model.py. Prefer general rules to special cases."
    if "backtest" in settings.tools:
        yield "Backtest it, and revise it until it explains all that has happened."
    if "run_bfs" in settings.tools:
        yield "Search it for a plan that clears the level, or for an experiment that would settle a doubt."
    yield "Commit actions. A misprediction is evidence: find the rule that explains it."


def contract(settings: Settings) -> str:
    if settings.program.unknown_cells:
        cells = "Predict -1 for a cell that you cannot or need not model, such as a status bar: it is not compared."
    else:
        cells = "Every cell is compared, counters and status bars included."
    judges = SEARCH_CONTRACT + "\nThe last three" if "run_bfs" in settings.tools else "\nThe last"
    return f"{CONTRACT}{judges} may take (state, grid) instead. {cells}"


def plans(settings: Settings) -> str:
    checks = ["the cells that it names in `expect`"] * settings.plans.expected_cells + [
        "the program"
    ] * settings.has_program
    ends = "A plan ends when a level is cleared or lost; a lost level is reset for you."
    if not checks:
        return f"{'Only the first action of a plan runs.' if settings.plans.abort else 'A plan runs unchecked.'} {ends}"
    miss = (
        "The first mismatch drops the rest of the plan."
        if settings.plans.abort
        else "A mismatch does not stop the plan."
    )
    return (
        f"Each action of a plan is checked against {', or else '.join(checks)}. {miss} An action with nothing to check "
        f"it against is the last to run. {ends}"
    )
