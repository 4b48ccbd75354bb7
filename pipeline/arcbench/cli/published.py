"""arcbench published"""

from collections import Counter
from pathlib import Path

import click

from arcbench.exchange.published import write_table


@click.command()
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="results/tables/published.csv",
    show_default=True,
    help="The table to write.",
)
@click.option("--quiet", is_flag=True, help="Print one line.")
def command(out: Path, quiet: bool) -> None:
    """Rescore the figures that published studies give, and write each claim beside its recomputed value."""
    rows = write_table(out)
    if not quiet:
        from arcbench.cli.terminal import print_table

        checked = (row for row in rows if row["recomputed"] is not None and not row["same_as"])
        print_table(
            ["claim", "claimed>", "recomputed>", "status", "caveat"],
            ((row["id"], row["claimed"], f"{row['recomputed']:.5f}", row["status"], row["caveat"]) for row in checked),
        )
    counts = ", ".join(f"{count} {status}" for status, count in Counter(row["status"] for row in rows).items())
    click.echo(f"Wrote {out}, with each claim's source and caveats: {counts}.")
