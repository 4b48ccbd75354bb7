"""Compose the report from the tables, and write it."""

import shutil
from pathlib import Path

from arcbench.core import files
from arcbench.report import provenance, published, study, summary
from arcbench.report.data import Tables
from arcbench.report.document import Document, charts_in
from arcbench.report.html import as_html
from arcbench.report.markdown import as_markdown
from arcbench.viewer import write_replays


def compose(tables: Tables) -> Document:
    sections = [*map(study.section, tables.panels), *published.record(tables)]
    sections += [provenance.method(), provenance.episodes(tables), provenance.provenance(tables)]
    return Document("Does the harness matter?", list(summary.opening(tables)), sections)


def render(tables: Tables) -> dict[str, str]:
    """Every file but the replays, by its path under reports/. The same tables and logs give the same bytes."""
    document = compose(tables)
    charts = {f"charts/{chart.name}.svg": chart.svg for chart in charts_in(document.sections)}
    return charts | {"report.md": as_markdown(document), "report.html": as_html(document)}


def write_report(tables: Tables, folder: Path) -> None:
    rendered = render(tables)
    write_replays(tables.results, folder, [row.values for row in tables.episodes])
    shutil.rmtree(folder / "charts", ignore_errors=True)
    for name, text in rendered.items():
        files.write(folder / name, text)
