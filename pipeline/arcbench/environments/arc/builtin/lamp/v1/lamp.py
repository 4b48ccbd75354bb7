"""Lamp: light every lamp. A click switches one lamp and those next to it."""

import numpy as np
from arcengine import ARCBaseGame, Camera, Level, Sprite

MAPS = ["o*o", "oo **", "o*o o*o", "*o*o"]  # * is lit
LIT, DARK = 11, 3
PITCH = 11
BULB = np.hypot(*np.ogrid[-4:5, -4:5]) < 4.5


def board(plan: str) -> Level:
    rows = plan.split()
    left, top = 33 - PITCH * len(rows[0]) // 2, 33 - PITCH * len(rows) // 2
    return Level(
        [
            Sprite(
                np.where(BULB, LIT if mark == "*" else DARK, -1).tolist(),
                x=left + PITCH * x,
                y=top + PITCH * y,
                tags=["sys_click"],
            )
            for y, row in enumerate(rows)
            for x, mark in enumerate(row)
        ]
    )


class Lamp(ARCBaseGame):
    def __init__(self) -> None:
        super().__init__("lamp", [board(plan) for plan in MAPS], Camera(background=5), available_actions=[6])

    def step(self) -> None:
        lamps = self.current_level.get_sprites()
        click = self.action.data
        if self.action.id.value == 6 and (hit := self.current_level.get_sprite_at(click["x"], click["y"])):
            for lamp in lamps:
                if abs(lamp.x - hit.x) + abs(lamp.y - hit.y) <= PITCH:
                    lamp.color_remap(None, DARK if LIT in lamp.pixels else LIT)
            if all(LIT in lamp.pixels for lamp in lamps):
                self.next_level()
        self.complete_action()
