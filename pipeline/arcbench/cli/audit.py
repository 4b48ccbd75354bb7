"""arcbench audit"""

import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from arcbench.core.errors import ArcbenchError
from arcbench.core.escapes import one_line
from arcbench.core.words import count
from arcbench.exchange.findings import EXIT_CODES, Audit
from arcbench.exchange.formats.choices import Choices
from arcbench.exchange.formats.columns import COLUMNS, column_of
from arcbench.exchange.games import available
from arcbench.exchange.runs import Stated

MOST_OF_A_KIND, MOST_ROWS = 12, 60


def parse_claim(ctx: click.Context, option: click.Parameter, text: str | None) -> Stated | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*([0-9]{1,3}(?:[.,][0-9]{1,20})?)\s*%?\s*", text)):
        raise click.BadParameter("give a score from 0 to 100, such as 98.98")
    return Stated.of(match[1].replace(",", "."))


def parse_pairs(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = {column.strip(): value.strip() for column, _, value in (text.partition("=") for text in texts)}
    if not all("=" in text for text in texts):
        raise click.BadParameter(f"write it as {option.metavar}")
    if len(pairs) < len(texts):
        raise click.BadParameter("give each column once")
    return pairs


def parse_columns(ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    chosen = {column_of(column): heading for column, heading in parse_pairs(ctx, option, texts).items()}
    if unknown := [column for column in chosen if column not in COLUMNS]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of arcbench's columns: {', '.join(COLUMNS)}")
    headings = list(filter(None, chosen.values()))
    if len(chosen) < len(texts) or len(set(headings)) < len(headings):
        raise click.BadParameter("give each column and each heading once")
    return chosen


def reading_options[F: Callable[..., Any]](command: F) -> F:
    """Shared with `arcbench import`."""
    for option in (
        click.option("--cores", type=click.IntRange(min=1), help="For replays.  [default: all]"),
        click.option("--table", type=click.IntRange(min=1), help="Which of a file's several tables of results."),
        click.option(
            "--column",
            "columns",
            multiple=True,
            callback=parse_columns,
            metavar="COLUMN=NAME",
            help="A table's own name for a column, as in game=Environment.",
        ),
        click.option(
            "--where",
            "only",
            multiple=True,
            callback=parse_pairs,
            metavar="COLUMN=VALUE",
            help="Only these rows or runs, as in model=gpt-5.6-sol.",
        ),
        click.option(
            "--games",
            "games_dir",
            envvar="ARC_GAMES",
            show_envvar=True,
            type=click.Path(file_okay=False, path_type=Path),
            help="Games to replay on; they are programs, and will be run.  [default: games.dir, ./environment_files]",
        ),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option("--claim", callback=parse_claim, metavar="SCORE", help="A stated total to check, such as 98.98.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@reading_options
def command(
    paths: tuple[Path, ...],
    claim: Stated | None,
    as_json: bool,
    games_dir: Path | None,
    only: dict[str, str],
    columns: dict[str, str],
    table: int | None,
    cores: int | None,
) -> None:
    """Check this project's numbers or, given PATHS, someone else's. Needs no API key, and changes nothing.

    PATHS are scorecards, run folders, recordings, action lists, tables (CSV, Markdown or JSON) and logs, plain or
    gzipped; folders of them; or one project.

    Exits with 0 (confirmed), 1 (contradicted), 2 (unreadable) or 3 (not checkable).
    """
    try:
        if not paths or (len(paths) == 1 and is_project(paths[0])):
            from arcbench.audit.project import audit_project

            if only or columns or table:
                raise click.UsageError("--where, --column and --table are for files; a project is audited whole.")
            root = paths[0] if paths else Path.cwd()
            audit = audit_project(root, available(games_dir, [root], root), claim, cores)
        else:
            from arcbench.exchange.others import audit_files

            games = available(games_dir, paths, Path.cwd())
            audit, _ = audit_files(paths, games, claim, Choices(only, columns, table), cores)
    except (ArcbenchError, OSError, RecursionError) as error:
        audit = Audit()
        audit.add("unreadable", "unreadable", " ".join(str(error).split("\n")))
    if as_json:
        click.echo(json.dumps(audit.as_json(), indent=1))
    else:
        show(audit)
    raise SystemExit(EXIT_CODES[audit.verdict])


def is_project(folder: Path) -> bool:
    """A fresh clone may have no results yet, and a folder of someone's runs may have a params.yaml of its own."""
    return (folder / "params.yaml").is_file() and any((folder / name).exists() for name in ("results", "Snakefile"))


def show(audit: Audit) -> None:
    if audit.scores and len(audit.scores) <= MOST_ROWS:
        from arcbench.cli.terminal import print_table

        columns = [name for name in audit.scores[0] if name not in ("level_actions", "where")]
        headings = [name + ">" * (name in ("levels_completed", "actions", "rhae")) for name in columns]
        print_table(headings, ([cell(row[name]) for name in columns] for row in audit.scores))
        click.echo()
    for name, depth in audit.checks.items():
        click.echo(f"{name:<9} {one_line(depth)}")
    if audit.cannot_prove:
        click.echo(f"\nThis cannot prove: {'; '.join(audit.cannot_prove)}.\n")
    show_findings(audit)
    caveats = sum(finding.level == "caveat" for finding in audit.gravest_first())
    verdict = audit.verdict.capitalize() + (f", with {count(caveats, 'caveat')}" if caveats else "")
    score = "" if audit.rhae is None else f" RHAE {audit.rhae:.5f} under {audit.rules}."
    for label, rhae in audit.by_setup.items():
        score += f" {one_line(label)}: " + ("no score." if rhae is None else f"RHAE {rhae:.5f}.")
    click.secho(f"{verdict}.{score}", bold=True)


def show_findings(audit: Audit) -> None:
    shown: Counter[tuple[str, str]] = Counter()
    for finding in audit.gravest_first():
        shown[finding.level, finding.code] += 1
        if shown[finding.level, finding.code] <= MOST_OF_A_KIND:
            label = click.style(f"{finding.level}:", fg="yellow" if finding.level == "caveat" else "red")
            click.echo(f"{label} {one_line(str(finding))}")
    for (level, code), number in shown.items():
        if number > MOST_OF_A_KIND:
            click.echo(f"{level}: {number - MOST_OF_A_KIND:,} more of the kind `{code}`; --json lists them all")


def cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else one_line(str(value))
