"""Door: walk to the green exit. The doors open when the last key is picked up."""

from arcengine import ARCBaseGame, Camera, Level, Sprite

MAPS = [
    "..#.. @kD.* ..#..",
    "k.#.. @.D.. ..#*.",
    "..#.. *.D.. ###@. ...k.",
    "k@.#* #.k#D #..D.",
]
ART = {
    "@": "........ ..9999.. .999999. .909909. .999999. .999999. .99..99. ........",
    "#": "33343333 33343333 33343333 44444444 33333334 33333334 33333334 44444444",
    "k": "........ ........ .ccc.... .c.cccc. .ccc.c.. .....c.. ........ ........",
    "D": "dddddddd dddddddd ddd55ddd ddd55ddd ddd5dddd ddd5dddd dddddddd dddddddd",
    "*": "........ .eeeeee. .e....e. .e.ee.e. .e.ee.e. .e....e. .eeeeee. ........",
}
TILE = 8
STEPS = {1: (0, -TILE), 2: (0, TILE), 3: (-TILE, 0), 4: (TILE, 0)}


def room(plan: str) -> Level:
    rows = plan.split()
    level = Level(grid_size=(TILE * len(rows[0]), TILE * len(rows)))
    for y, row in enumerate(rows):
        for x, name in enumerate(row):
            if name in ART:
                pixels = [[-1 if dot == "." else int(dot, 16) for dot in line] for line in ART[name].split()]
                level.add_sprite(Sprite(pixels, name, TILE * x, TILE * y, layer=int(name == "@")))
    return level


class Door(ARCBaseGame):
    def __init__(self) -> None:
        camera = Camera(background=1, letter_box=5)
        super().__init__("door", [room(plan) for plan in MAPS], camera, available_actions=list(STEPS))

    def step(self) -> None:
        if self.action.id.value in STEPS:
            self.walk(*STEPS[self.action.id.value])
        self.complete_action()

    def walk(self, dx: int, dy: int) -> None:
        level = self.current_level
        walker = level.get_sprites_by_name("@")[0]
        x, y = walker.x + dx, walker.y + dy
        ahead = {sprite.name: sprite for sprite in level.get_sprites() if (sprite.x, sprite.y) == (x, y)}
        if "#" in ahead or "D" in ahead or not (0 <= x < self.camera.width and 0 <= y < self.camera.height):
            return
        walker.set_position(x, y)
        if "k" in ahead:
            level.remove_sprite(ahead["k"])
        if not level.get_sprites_by_name("k"):
            for door in level.get_sprites_by_name("D"):
                level.remove_sprite(door)
        if "*" in ahead:
            self.next_level()
