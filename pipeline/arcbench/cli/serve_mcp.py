"""arcbench serve-mcp"""

from pathlib import Path

import click

from arcbench.agents.mcp.hosting import Host, episode_for
from arcbench.config.plan import Name
from arcbench.core.errors import ArcbenchError
from arcbench.core.spec import DEFAULT_EFFORT
from arcbench.store.project import Project


@click.command()
@click.option("--game", required=True)
@click.option("--agent", default="agent", show_default=True, help="The player's name, in the tables' `model` column.")
@click.option("--effort", default=DEFAULT_EFFORT, show_default=True, help="A label only: set the effort in the agent.")
@click.option("--harness", default="vista", show_default=True, help="Whose tools and budgets to serve.")
@click.option("--repeat", type=click.IntRange(1), default=1, show_default=True)
@click.option("--study", default="outside", show_default=True, help="Its section of the report, or a study to join.")
@click.option("--games", metavar="A,B", help="The games that the study's score is over.  [default: all]")
@click.option(
    "--project",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder with params.yaml.  [default: this one]",
)
@click.option("--give-up", is_flag=True, help="Serve nothing: end the episode where the agent left it, so it counts.")
def command(
    game: str,
    agent: str,
    effort: str,
    harness: str,
    repeat: int,
    study: str,
    games: str | None,
    folder: Path | None,
    give_up: bool,
) -> None:
    """Serve one episode's tools over MCP, on standard input and output. Started again, it resumes."""
    project = Project(folder)
    plan = project.plan
    name = Name(agent, effort.lower(), harness, plan.game(game).id, repeat)
    named = games.replace(",", " ").split() if games and games != "all" else plan.games
    scored = tuple(sorted({name.game, *(plan.game(each).id for each in named)}))
    episode = episode_for(project, name, study)
    if give_up and not project.store.journal(episode.key).exists():
        raise ArcbenchError(f"{name} is not under way. Give the options that it was served with.")
    with Host(project, episode, study, scored) as host:
        if give_up:
            host.give_up()
            click.echo(episode.path)
        else:
            from arcbench.agents.mcp.server import serve

            serve(host)
