"""A view: the cells that the last action changed."""

import numpy as np

from arcbench import Episode

MOST_LISTED = 200


def changes(episode: Episode) -> str:
    if episode.now.turn == 0:
        return "No action has been taken yet."
    before, after = episode.history[-2].grid, episode.now.grid
    cells = np.argwhere(before != after)
    listed = [f"({x}, {y}): {before[y, x]} -> {after[y, x]}" for y, x in cells[:MOST_LISTED]]
    return "\n".join([f"{episode.now.action} changed {len(cells)} cells.", *listed])
