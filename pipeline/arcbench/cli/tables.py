"""arcbench tables"""

import click

from arcbench.analysis.output import write_tables
from arcbench.store.project import Project


@click.command()
def command() -> None:
    """Write results/tables and results/metrics.json from the logs. Makes no model call."""
    project = Project()
    write_tables(project, project.results)
