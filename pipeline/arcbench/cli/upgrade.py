"""arcbench upgrade"""

import click

from arcbench.analysis.selection import Selection
from arcbench.store.ledger import Upgraded
from arcbench.store.project import Project


@click.command()
@click.argument("choice", type=click.Choice(["keep", "replay"]))
def command(choice: str) -> None:
    """After an upgrade changed the keys of paid episodes: keep the old episodes, or pay for new ones.

    The choice goes in the ledger and covers only the episodes affected now. Old logs are never deleted.
    """
    project = Project()
    changed = {each.key: old for each in Selection(project).possible if (old := project.superseded_key(each))}
    project.ledger.add(*(Upgraded(key=old, new_key=new, keep=choice == "keep") for new, old in changed.items()))
    fate = "keep their old logs" if choice == "keep" else "will be played again on the next run"
    click.echo(f"{len(changed)} episode(s) {fate}." if changed else "No paid episode's key has changed.")
