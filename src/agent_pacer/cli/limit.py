import click

from agent_pacer.cli import job
from agent_pacer.engine.limits import steering
from agent_pacer.policy import directives


@click.command()
@click.argument("amounts", nargs=-1, required=True)
@job.session_option
def limit(amounts: tuple[str, ...], session: str | None) -> None:
    """Give the running job this much more, from now.

    AMOUNTS are directives, such as +50k, '+$5' or +20min. They can also lower a limit, or set one.
    """
    asked = directives.from_words(" ".join(amounts))
    job.steer(session, lambda lead: steering.give(lead, asked, "pacer limit"))
