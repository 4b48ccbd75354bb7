"""arcbench export"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from arcbench.core.words import count
from arcbench.exchange.exporting import choose, export, has_actions
from arcbench.exchange.recorded import Recorded


def episode_options[F: Callable[..., Any]](command: F) -> F:
    """Shared with `arcbench submit`."""
    command = click.option("--repeat", type=click.IntRange(min=1), help="Only this repeat.")(command)
    for part in ("game", "harness", "effort", "model"):
        command = click.option(f"--{part}", help=f"Only this {part}.")(command)
    return command


@click.command()
@click.argument("out", type=click.Path(file_okay=False, path_type=Path), default="recordings")
@episode_options
def command(out: Path, **wanted: object) -> None:
    """Write the episodes of results/tables/episodes.csv into OUT (recordings), in the toolkit's recording format."""
    logs = choose(Recorded(Path.cwd()), wanted)
    written = [export(log, name, out) for name, log in logs.items() if has_actions(log)]
    left = len(logs) - len(written)
    click.echo(
        f"Wrote {count(len(written), 'recording')} in {out}."
        + (f" Left out {left} imported from counts, with no actions." if left else "")
    )
