"""The `arcbench` command. A subcommand's module is imported only when it runs."""

import atexit
import gc
import logging
import os
import signal
import sys
from pkgutil import resolve_name
from typing import Any

import click

from arcbench.core.errors import ArcbenchError, in_words

COMMANDS = {
    "init": ("init", "Start a project in a new folder."),
    "games": ("games", "List, download or solve games."),
    "plan": ("plan", "Show what is cached, what would run, and what it may cost."),
    "check": ("check", "Try the studies' models live, for little money."),
    "play": ("play", "Play one episode, with live progress."),
    "status": ("status", "Show the unfinished episodes and the money spent."),
    "retry": ("retry", "Allow a rejected or lost episode to be played again."),
    "upgrade": ("upgrade", "Keep or replay episodes whose keys an upgrade changed."),
    "tables": ("tables", "Write the tables from the logs."),
    "report": ("report", "Write the report, or a partial one during a run."),
    "show": ("show", "Print or open one episode, or save it as a GIF."),
    "sql": ("sql", "Query all logs."),
    "audit": ("audit", "Check this project's numbers, or someone else's files."),
    "published": ("published", "Rescore the published studies' figures."),
    "import": ("import_", "Turn someone else's runs into logs."),
    "export": ("export", "Write logs in the toolkit's recording format."),
    "submit": ("submit", "Replay finished episodes onto an ARC scorecard."),
    "serve-mcp": ("serve_mcp", "Serve one episode's tools to an outside agent."),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(f"arcbench.cli.{COMMANDS[cmd_name][0]}:command") if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Before these load: in each of many jobs, idle BLAS threads only burn time and Arrow's own pool only memory.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        # Imports make most of a job's objects, and those last: collecting among them, then and at exit, is wasted.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        # Click would exit with 1 on a closed pipe or Ctrl-C, which from an audit means "contradicted".
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again as it exits
            ctx.exit(128 + signal.SIGPIPE)
        except (ArcbenchError, OSError) as error:
            click.echo(f"Error: {in_words(error)}", err=True)
            ctx.exit(error.exit_code if isinstance(error, ArcbenchError) else 1)
        except (KeyboardInterrupt, RuntimeError) as error:
            if isinstance(error, RuntimeError) and str(error) != "Query interrupted":  # DuckDB's word for Ctrl-C
                raise
            click.echo("\nInterrupted.", err=True)
            ctx.exit(128 + signal.SIGINT)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="arcbench")
def main() -> None:
    """Measure how much the harness matters on ARC-AGI-3. Run it in a project's folder, beside params.yaml."""
    logging.basicConfig(format="%(message)s")
