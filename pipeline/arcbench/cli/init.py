"""arcbench init"""

from pathlib import Path

import click

from arcbench.config.scaffold import create_project, studies


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--study", default="offline", show_default=True, help=f"The params.yaml to start from: {', '.join(studies())}."
)
def command(folder: Path, study: str) -> None:
    """Start a project in FOLDER: Snakefile, dvc.yaml, params.yaml, profiles and a git repository."""
    create_project(folder, study)
    first = "" if study == "offline" else "`arcbench games download`, then `arcbench plan` to see the cost, then "
    click.echo(f"Wrote a project in {folder.resolve()}. There, run {first}`snakemake --cores 2`.")
