"""Where each choice is implemented. Named, not imported, so that an episode loads only what it uses."""

from collections.abc import Collection

from arcbench.core.errors import suggest
from arcbench.core.own_code import function_name

GUIDE, WORKING = "GUIDE.md", "WORKING.md"  # notes for the whole game, and for one level
VIEWS = {
    "numbers": "arcbench.environments.arc.views:Numbers",
    "hex": "arcbench.environments.arc.views:Hex",
    "picture": "arcbench.environments.arc.drawing:Flat",
    "scene": "arcbench.environments.arc.drawing:Scene",
}
CONTROLS = {
    "text": "arcbench.agents.composed.text:TextControls",
    "play": "arcbench.agents.composed.visual.controls:PlayControls",
    "commit": "arcbench.agents.world_model.controls:CommitControls",
}
HANDOFF = "arcbench.agents.composed.visual.handoff:Handoff"
# Each name is a function from the settings to a Tool.
TOOLS = {
    name: f"arcbench.agents.{module}:{name}"
    for module, names in {
        "composed.visual.archive_tools": "inspect read_pixels history read_guide write_guide read_working "
        "write_working",
        "world_model.program_tools": "backtest run_bfs model_predict read_history inspect_grid",
        "world_model.workspace": "read_file write_file edit_file run_python",
    }.items()
    for name in names.split()
}


def known_or_own(name: str, known: Collection[str], noun: str) -> str:
    if name not in known and ":" not in name:
        raise ValueError(f"there is no {noun} '{name}'. {suggest(name, known)} Name your own as \"module:function\".")
    return name if name in known else function_name(name)
