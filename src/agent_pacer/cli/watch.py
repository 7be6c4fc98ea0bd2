import contextlib
import time

import click
from rich.console import Console
from rich.live import Live

from agent_pacer import places
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.report import live


@click.command()
def watch() -> None:
    """Show running agents and budget bars, until Ctrl-C.

    Outside a terminal, it prints one frame.
    """
    console, ledger, project = Console(), Ledger(str(places.data_folder())), str(places.project_root("."))
    if not console.is_terminal:
        console.print(live.frame(ledger, project, console.height))
        return
    with contextlib.suppress(KeyboardInterrupt), Live(console=console, screen=True, auto_refresh=False) as screen:
        while True:
            screen.update(live.frame(ledger, project, console.height), refresh=True)
            time.sleep(0.5)
