"""Where each choice is implemented. Named, not imported, so that an episode loads only what it uses."""

VIEWS = {
    "numbers": "arcbench.agents.composed.views:Numbers",
    "hex": "arcbench.agents.composed.views:Hex",
    "picture": "arcbench.agents.composed.visual.views:Flat",
    "scene": "arcbench.agents.composed.visual.views:Scene",
}
CONTROLS = {
    "text": "arcbench.agents.composed.text:TextControls",
    "play": "arcbench.agents.composed.visual.controls:PlayControls",
    "commit": "arcbench.agents.world_model.controls:CommitControls",
}
MEMORIES = {
    "truncate": "arcbench.runtime.memory:Truncation",
    "compact": "arcbench.runtime.memory:Compaction",
    "handoff": "arcbench.agents.composed.visual.handoff:Handoff",
}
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
