"""Sled: slide over the ice, a tile a frame, until a rock or the bank. The flag wins and a hole loses."""

from itertools import product

from arcengine import ARCBaseGame, Camera, Level, Sprite

MAPS = [
    "..@#. ..... *...o",
    "#*##. ..@.. o.... #....",
    "...#. ...*# @.#.o #....",
    ".@..# .#... ##*.. ..o..",
]
ART = {
    "@": "........ ...88... ..8888.. ..8888.. .888888. .888888. ........ ........",
    "#": "........ ...22... ..2222.. .222232. .222333. 22233333 23333333 ........",
    "o": "........ ..9999.. .999999. .999999. .999999. .999999. ..9999.. ........",
    "*": "........ ..4eee.. ..4eeee. ..4eee.. ..4..... ..4..... ..4..... ........",
}
TILE = 8
PUSHES = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}


def lake(plan: str) -> Level:
    rows = plan.split()
    sprites = []
    for (name, art), x, y in product(ART.items(), range(len(rows[0])), range(len(rows))):
        if rows[y][x] == name:
            pixels = [[int(dot, 16) if dot != "." else -1 for dot in line] for line in art.split()]
            sprites.append(Sprite(pixels, name, x * TILE, y * TILE, layer=1 if name == "@" else 0))
    return Level(sprites, grid_size=(len(rows[0]) * TILE, len(rows) * TILE))


class Sled(ARCBaseGame):
    def __init__(self) -> None:
        lakes = [lake(plan) for plan in MAPS]
        super().__init__("sled", lakes, Camera(background=10, letter_box=0), available_actions=list(PUSHES))

    def tile(self, x: int, y: int) -> str:
        rows = MAPS[self.level_index].split()
        return rows[y][x] if y in range(len(rows)) and x in range(len(rows[0])) else "#"

    def step(self) -> None:
        sled = self.current_level.get_sprites_by_name("@")[0]
        dx, dy = PUSHES.get(self.action.id.value, (0, 0))
        x, y = sled.x // TILE + dx, sled.y // TILE + dy
        if (dx or dy) and self.tile(x, y) != "#":
            sled.move(dx * TILE, dy * TILE)
            if self.tile(x, y) == "*":
                self.next_level()
            elif self.tile(x, y) == "o":
                self.lose()
            elif self.tile(x + dx, y + dy) != "#":
                return  # still sliding: the engine draws a frame and calls again
        self.complete_action()
