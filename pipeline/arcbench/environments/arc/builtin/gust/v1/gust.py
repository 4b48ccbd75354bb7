"""Gust: walk to the flower, and keep out of the pond.

After every third key press the wind blows the walker one tile east. Nothing on the screen shows the count.
"""

import numpy as np
from arcengine import ARCBaseGame, Camera, Level, Sprite
from numpy.typing import NDArray

MAPS = [
    "##### @...* #####",
    "@..## ##.## ##..*",
    "@.### #..~# #..~# *..##",
    "*.#.. #.... #.#.@",
]
ART = {
    ".": "eeeeeeee eeeeeeee eeeeeeee eeeeeeee eeeeeeee eeeeeeee eeeeeeee eeeeeeee",
    "#": "44444444 44433444 44333344 43333334 43333334 44333344 44433444 44444444",
    "~": "99999999 99999999 9aa99999 999aa999 99999999 9999aa99 99aa9999 99999999",
    "*": "eeeeeeee eee66eee eee66eee e66bb66e e66bb66e eee66eee eee66eee eeeeeeee",
}
WALKER = "........ ..xxxx.. .xxxxxx. .x.xx.x. .xxxxxx. .xxxxxx. .x....x. ........"
TILE = 8
KEYS = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}
PERIOD = 3


def meadow(plan: str) -> Level:
    rows = plan.replace("@", ".").split()
    tiles = {name: np.array([[int(dot, 16) for dot in line] for line in art.split()]) for name, art in ART.items()}
    ground = np.block([[tiles[name] for name in row] for row in rows])
    y, x = divmod(plan.index("@"), len(rows[0]) + 1)
    body = [[0 if dot == "x" else -1 for dot in line] for line in WALKER.split()]
    walker = Sprite(body, "walker", x * TILE, y * TILE, layer=1)
    return Level([Sprite(ground.tolist()), walker], grid_size=(ground.shape[1], ground.shape[0]))


class Gust(ARCBaseGame):
    def __init__(self) -> None:
        super().__init__("gust", list(map(meadow, MAPS)), Camera(letter_box=4), available_actions=list(KEYS))

    def on_set_level(self, level: Level) -> None:
        self.walker = level.get_sprites_by_name("walker")[0]
        self.presses = 0

    def _get_hidden_state(self) -> NDArray[np.int8]:
        return np.array([self.presses], dtype=np.int8)

    def step(self) -> None:
        if self.presses == PERIOD:
            self.presses = 0
            self.shift(1, 0)
        elif self.action.id.value in KEYS:
            self.presses += 1
            if self.shift(*KEYS[self.action.id.value]) and self.presses == PERIOD:
                return  # the gust gets a frame of its own
        self.complete_action()

    def shift(self, dx: int, dy: int) -> bool:
        """Move the walker if it can move, and say whether the level goes on."""
        ground = {(x, y): name for y, row in enumerate(MAPS[self.level_index].split()) for x, name in enumerate(row)}
        ahead = ground.get((self.walker.x // TILE + dx, self.walker.y // TILE + dy), "#")
        if ahead != "#":
            self.walker.move(dx * TILE, dy * TILE)
        if ahead == "*":
            self.next_level()
        if ahead == "~":
            self.lose()
        return ahead not in "*~"
