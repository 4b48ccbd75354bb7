"""Span: walk over the river to the gem. A click on a button raises or lowers the bridges of its colour."""

from arcengine import ARCBaseGame, Camera, Level, Sprite

# 1 and 2 are buttons, a and b their raised bridges, A and B their lowered ones.
MAPS = [
    "1#~## #@a*# ##~##",
    "1#~## @.~#* #.a..",
    "1~#~2 @a.b* #~#~#",
    "1#~*# @A.a# #~~~#",
]
COLOURS = {"1": 12, "a": 12, "2": 15, "b": 15}
ART = {
    "@": "........ ...55... ..5555.. .555555. .555555. ..5555.. ..5..5.. ........",
    "#": "22222222 22222222 22222222 22222222 22222222 22222222 22222222 22222222",
    "~": "99999999 99999999 99999999 99999999 99999999 99999999 99999999 99999999",
    "*": "........ ........ ..6666.. .666666. ..6666.. ...66... ........ ........",
    "button": "22222222 22xxxx22 2xxxxxx2 2xxxxxx2 2xxxxxx2 2xxxxxx2 22xxxx22 22222222",
    "raised": "x999999x x999999x x999999x x999999x x999999x x999999x x999999x x999999x",
    "lowered": "xxxxxxxx xxxxxxxx xxxxxxxx xxxxxxxx xxxxxxxx xxxxxxxx xxxxxxxx xxxxxxxx",
}
LOOKS = dict.fromkeys("12", "button") | dict.fromkeys("ab", "raised") | dict.fromkeys("AB", "lowered")
TILE = 8
WALKS = {1: (0, -TILE), 2: (0, TILE), 3: (-TILE, 0), 4: (TILE, 0)}


def piece(name: str, x: int, y: int) -> Sprite:
    inks = {".": -1, "x": COLOURS.get(name.lower(), 0)}
    pixels = [[inks[dot] if dot in inks else int(dot) for dot in line] for line in ART[LOOKS.get(name, name)].split()]
    return Sprite(pixels, name, x, y, layer=int(name == "@"), tags=["sys_click"] if name in "12" else [])


def river(plan: str) -> Level:
    rows = plan.split()
    pieces = [
        piece(name, TILE * x, TILE * y) for y, row in enumerate(rows) for x, name in enumerate(row) if name != "."
    ]
    return Level(pieces, grid_size=(TILE * len(rows[0]), TILE * len(rows)))


class Span(ARCBaseGame):
    def __init__(self) -> None:
        camera = Camera(background=0, letter_box=2)
        super().__init__("span", [river(plan) for plan in MAPS], camera, available_actions=[*WALKS, 6])

    def on_set_level(self, level: Level) -> None:
        self.walker = level.get_sprites_by_name("@")[0]

    def ground(self, x: int, y: int) -> str:
        if x not in range(self.camera.width) or y not in range(self.camera.height):
            return "#"
        under = (s for s in self.current_level.get_sprites() if (s.x, s.y) == (x - x % TILE, y - y % TILE))
        return next((sprite.name for sprite in under if sprite is not self.walker), ".")

    def press(self, button: str) -> None:
        for bridge in self.current_level.get_sprites():
            if bridge.name in "abAB" and COLOURS[bridge.name.lower()] == COLOURS[button]:
                self.current_level.remove_sprite(bridge)
                self.current_level.add_sprite(piece(bridge.name.swapcase(), bridge.x, bridge.y))

    def step(self) -> None:
        if self.action.id.value == 6:
            spot = self.camera.display_to_grid(self.action.data["x"], self.action.data["y"])
            if spot and self.ground(*spot) in "12":
                self.press(self.ground(*spot))
        dx, dy = WALKS.get(self.action.id.value, (0, 0))
        if self.ground(self.walker.x + dx, self.walker.y + dy) not in "#12":
            self.walker.move(dx, dy)
        underfoot = self.ground(self.walker.x, self.walker.y)
        if underfoot in "~ab":
            self.lose()
        elif underfoot == "*":
            self.next_level()
        self.complete_action()
