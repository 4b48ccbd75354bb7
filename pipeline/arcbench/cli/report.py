"""arcbench report"""

import shutil

import click

from arcbench.analysis.manifest import is_current
from arcbench.analysis.output import write_tables
from arcbench.report.build import write_report
from arcbench.report.data import Tables
from arcbench.store.project import Project
from arcbench.store.results import Results


@click.command()
@click.option("--partial", is_flag=True, help="Report on the episodes that have finished so far, in reports/partial.")
def command(partial: bool) -> None:
    """Write reports/report.html and reports/report.md, with their charts and replays. Makes no model call."""
    project = Project()
    interim = project.reports / "partial"
    source, folder = (interim, interim) if partial else (project.results, project.reports)
    outdated, published = partial or not is_current(project, Results(project)), source / "tables" / "published.csv"
    if outdated:
        write_tables(project, source, partial)
    if outdated or not published.exists():
        from arcbench.exchange.published import write_table

        write_table(published)
    write_report(Tables(source / "tables", project.results), folder)
    if not partial:
        shutil.rmtree(interim, ignore_errors=True)
    click.echo(f"Wrote {(folder / 'report.html').relative_to(project.root)} and report.md beside it.")
