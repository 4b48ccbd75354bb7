"""arcbench games"""

from pathlib import Path

import click

from arcbench.cli.terminal import print_table
from arcbench.core.errors import ArcbenchError
from arcbench.core.escapes import one_line
from arcbench.environments.arc.catalog import find_games, public_games
from arcbench.environments.arc.download import download

FOLDER = click.Path(file_okay=False, path_type=Path)


def project_games_dir() -> Path | None:
    if not Path("params.yaml").exists():
        return None
    from arcbench.store.project import Project

    return Project().plan.games_dir


@click.group(invoke_without_command=True)
@click.pass_context
def command(ctx: click.Context) -> None:
    """List the games (the default), download the public ones, or find the baselines of your own."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_games)


@command.command("list")
@click.option("--dir", "folder", type=FOLDER, help="By default games.dir in params.yaml, or else the built-in games.")
def list_games(folder: Path | None) -> None:
    """Show each game with its levels, its baselines and where they come from.

    To count its levels, a game is run unless it is a pinned public one.
    """
    from arcbench.environments.arc.engine import check_baselines, levels_of

    rows, problems = [], []
    for game in find_games(folder or project_games_dir()).values():
        levels = None
        try:
            check_baselines(game, levels := levels_of(game))
        except ArcbenchError as error:
            problems.append(f"Warning: {error}")
        pin = "" if game.id not in public_games() else "matches" if game.is_public else "DIFFERS"
        baselines = " ".join(map(str, game.baselines))
        rows.append((game.id, game.version, levels or "?", baselines, game.baseline_source, pin))
    print_table(["game", "version", "levels>", "baseline actions", "baselines from", "public pin"], rows)
    for problem in problems:
        click.echo(problem)


@command.command("download")
@click.option("--dir", "folder", type=FOLDER, help="By default games.dir in params.yaml, or else environment_files.")
def download_games(folder: Path | None) -> None:
    """Get the 25 public games with ARC_API_KEY, and check them against pinned hashes and baselines."""
    folder = folder or project_games_dir() or Path("environment_files")
    failed = []
    for game, problem, news in download(folder):
        outcome = problem or "matches its pinned hash and baselines"
        click.echo(one_line(f"{game}: {outcome}" + (f" ({news})" if news else "")))
        failed += [game] if problem else []
    if failed:
        raise ArcbenchError(
            f"{len(failed)} of the {len(public_games())} public games are missing or differ from their pins."
        )
    click.echo(f"All are in {folder}. Name that folder as games.dir in params.yaml.")


@command.command("solve")
@click.argument("sources", metavar="GAME.py...", nargs=-1, required=True, type=click.Path(path_type=Path))
def solve_games(sources: tuple[Path, ...]) -> None:
    """Search each game for its shortest solutions, and write baselines into the metadata.json beside it."""
    from arcbench.environments.arc.solver import write_metadata

    for source in sources:
        baselines = write_metadata(source)
        click.echo(f"Wrote {source.resolve().with_name('metadata.json')}, with the baselines {baselines}.")
