"""A tool: the model is told its name, its arguments and its docstring."""

from scipy import ndimage

from arcbench import Episode, ToolError


def list_objects(episode: Episode, colour: int) -> str:
    """List each connected patch of one colour (0 to 15), with its box in cells."""
    if not 0 <= colour <= 15:
        raise ToolError("Colours run from 0 to 15.")
    patches, count = ndimage.label(episode.now.grid == colour)
    boxes = [f"x {x.start}-{x.stop - 1}, y {y.start}-{y.stop - 1}" for y, x in ndimage.find_objects(patches)]
    return "\n".join([f"{count} patches of colour {colour}", *boxes])
