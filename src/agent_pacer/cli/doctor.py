import itertools
import sys

import click

from agent_pacer import places, wording
from agent_pacer.install import doctor as checks
from agent_pacer.install import proof
from agent_pacer.install.finding import FAULT, NOTE, OK

_COLOURS = {OK: "green", NOTE: "yellow", FAULT: "red"}


@click.command()
def doctor() -> None:
    """Check the set-up, then prove that a limit holds. Exits with 1 on a fault."""
    client, faults = checks.find_client(), 0
    for finding in itertools.chain(
        checks.examine(client, places.project_root(".")), proof.prove(client) if client else ()
    ):
        click.echo(
            f"{click.style(f'{finding.level:<6}', fg=_COLOURS[finding.level])}{wording.plain(finding.text, 900)}"
        )
        if finding.cure:
            click.echo(f"      {finding.cure}")
        faults += finding.level == FAULT
    sys.exit(1 if faults else 0)
