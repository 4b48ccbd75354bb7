import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arcbench.agents.composed.visual.archive import SYMBOLS
from arcbench.core.errors import ArcbenchError
from arcbench.environments.arc.drawing import HEIGHTS, Flat, Scene
from arcbench.environments.arc.palette import PALETTE
from arcbench.environments.arc.pictures import BACKDROP, COLOURS, LINE
from visual.scripts import Table, noise, region, rgb

SCALES = range(2, 17)
seeds, scales = st.integers(0, 2**32), st.sampled_from(SCALES)


def test_the_palette_is_the_toolkits():
    from arc_agi.rendering import COLOR_MAP

    assert [f"#{bytes(colour).hex().upper()}" for colour in PALETTE] == [COLOR_MAP[n][:7].upper() for n in range(16)]


@pytest.mark.parametrize("lines", [True, False])
@pytest.mark.parametrize("scale", [2, 3, 8, 16])
def test_the_png_has_the_published_pixels(scale, lines):
    [grid] = noise(scale)
    y, x = np.indices((64 * scale, 64 * scale))
    expected = np.array(PALETTE)[grid[y // scale, x // scale]]
    if lines:
        on_line = (x % scale == 0) | (y % scale == 0)
        expected[on_line] = expected[on_line] * 3 // 4
    assert (rgb(Flat(scale, lines).show(grid).encode()) == expected).all()


@pytest.mark.parametrize("value", [-1, 16])
@pytest.mark.parametrize("view", [Flat, Scene])
def test_a_value_with_no_colour_is_named(view, value):
    with pytest.raises(ArcbenchError, match=f"value {value},"):
        view().show(np.full((64, 64), value, np.int8))


@settings(max_examples=40)
@given(seeds, scales, st.integers(0, 2), st.integers(1, 16))
def test_read_pixels_recovers_any_grid(seed, scale, frame, colours):
    frames, side = noise(seed, 3) % colours, 64 * scale
    view = {"label": "all", "turn": 0, "frame": frame, "region": region(0, 0, side, side), "rows": 64, "columns": 64}
    read = Table(frames, scale=scale).json("read_pixels", question="?", views=[view])
    values = {symbol: PALETTE.index(tuple(bytes.fromhex(colour[1:]))) for symbol, colour in read["legend"].items()}
    assert [[values[symbol] for symbol in row] for row in read["views"][0]["rows"]] == frames[frame].tolist()


@st.composite
def regions(draw):
    x, y = draw(st.integers(0, 511)), draw(st.integers(0, 511))
    return region(x, y, draw(st.integers(1, 512 - x)), draw(st.integers(1, 512 - y)))


@settings(max_examples=30)
@given(regions(), st.integers(1, 20), st.integers(1, 20), st.sampled_from(["picture", "scene"]))
def test_samples_and_crops_are_of_the_picture_that_was_shown(box, rows, columns, observation):
    table = Table(observation=observation)
    shown = rgb(table.call("play", action="ACTION1").pictures[0].encode())
    x, y, width, height = box.values()
    view = {"label": "part", "turn": 1, "region": box}

    read = table.json("read_pixels", question="?", views=[view | {"rows": rows, "columns": columns}])
    for r, row in enumerate(read["views"][0]["rows"]):
        for c, symbol in enumerate(row):
            pixel = shown[y + (2 * r + 1) * height // (2 * rows), x + (2 * c + 1) * width // (2 * columns)]
            assert read["legend"][symbol] == f"#{bytes(pixel).hex().upper()}"

    crop = rgb(table.call("inspect", question="?", views=[view]).pictures[0].encode())
    tall, wide = height * 512 // max(width, height), width * 512 // max(width, height)
    down, across = (np.arange(tall) + 0.5) * height // tall, (np.arange(wide) + 0.5) * width // wide
    assert np.array_equal(crop, shown[np.ix_(y + down.astype(int), x + across.astype(int))])


@pytest.mark.parametrize("scale", SCALES)
def test_every_cell_can_be_clicked_at_every_scale(scale):
    view, [grid] = Flat(scale), noise(0)
    for y, x in np.ndindex(64, 64):
        corners = (x * scale, y * scale), (x * scale + scale - 1, y * scale + scale - 1)
        assert {view.cell_at(grid, *corner) for corner in corners} == {(x, y)}
    assert view.cell_at(grid, view.side, 0) is view.cell_at(grid, 0, -1) is None


@pytest.mark.parametrize("scale", [2, 4])
def test_every_pixel_of_the_scene_is_clicked_as_the_cell_that_it_shows(scale):
    view, [grid] = Scene(scale), noise(scale)
    for (y, x), shown in np.ndenumerate(view.draw(grid)):
        cell = view.cell_at(grid, x, y)
        assert shown == BACKDROP if cell is None else shown % 16 == grid[cell[::-1]] and shown != BACKDROP


@settings(max_examples=60)
@given(seeds, scales, st.integers(0, 63), st.integers(0, 63))
def test_a_cell_of_the_scene_can_be_clicked_wherever_it_can_be_seen(seed, scale, x, y):
    view, [grid] = Scene(scale), noise(seed)
    grid[y, x] = one = (0, 2, 4, 6, 7)[seed % 5]
    before = view.draw(grid)
    grid[y, x] = HEIGHTS.index(HEIGHTS[one], one + 1)  # another colour of the same height changes only its own pixels
    seen = np.argwhere(view.draw(grid) != before).tolist()
    assert {view.cell_at(grid, across, down) for down, across in seen} == {(x, y)}


@pytest.mark.parametrize("scale", SCALES)
def test_even_the_lowest_cell_among_the_tallest_can_be_seen_and_clicked(scale):
    view, low = Scene(scale), np.argmin(HEIGHTS)
    for top, left in np.ndindex(2, 2):
        grid = np.full((64, 64), np.argmax(HEIGHTS), np.int8)
        grid[top::2, left::2] = low
        down, across = np.nonzero(np.isin(view.draw(grid), [low, low + LINE]))
        _, one_each = np.unique(view.floor.cells[down + view.heights[low], across], return_index=True)
        clicked = {view.cell_at(grid, across[at], down[at]) for at in one_each}
        assert clicked == {(x, y) for x in range(left, 64, 2) for y in range(top, 64, 2)}


@pytest.mark.parametrize("scale", SCALES)
def test_the_whole_board_is_in_the_scene(scale):
    view = Scene(scale)
    assert len(np.unique(view.floor.cells)) == 64 * 64 + 1
    pixels = view.draw(np.full((64, 64), np.argmax(HEIGHTS), np.int8))
    assert (pixels[[0, -1]] == BACKDROP).all() and (pixels[:, [0, -1]] == BACKDROP).all()


def test_a_click_in_the_scene_reaches_the_game_and_one_beside_the_board_costs_nothing():
    frames = np.full((1, 64, 64), 5, np.int8)
    frames[0, 10, 50] = 8
    table = Table(frames, observation="scene")
    assert "outside the board" in table.call("play", action="ACTION6", x=0, y=0).text
    y, x = np.argwhere((rgb(table.harness.controls.opening()[-1].encode()) == PALETTE[8]).all(axis=2))[0].tolist()
    table.json("play", action="ACTION6", x=x, y=y)
    assert [step.action for step in table.episode.steps] == [None, (6, 50, 10)]


@pytest.mark.parametrize("scale", [2, 3, 4, 8, 11, 16])
@pytest.mark.parametrize("observation", ["picture", "scene"])
def test_the_size_assumed_for_a_picture_is_a_bound(observation, scale):
    table, side = Table(observation=observation, scale=scale), 64 * scale
    views = [{"label": "a", "turn": 0}, {"label": "b", "turn": 0, "region": region(1, 1, side - 7, side - 7)}]
    for picture in table.call("inspect", question="?", views=views).pictures:
        assert len(picture.base64) <= picture.most_bytes


def test_every_colour_can_have_a_symbol():
    assert len(set(COLOURS)) <= len(set(SYMBOLS)) == 64
