import click

from agent_pacer.report.statusline import print_line


@click.command()
def statusline() -> None:
    """Print spend and time against the limit, for a status line."""
    print_line()
