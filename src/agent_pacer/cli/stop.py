import click

from agent_pacer.cli import job
from agent_pacer.engine.limits import steering


@click.command()
@click.argument("agent", required=False)
@click.option("--now", is_flag=True, help="Skip the final reports.")
@job.session_option
def stop(agent: str | None, now: bool, session: str | None) -> None:
    """End the running job, or one agent, after a final report.

    AGENT is a name, a description or the start of an id.
    """
    job.steer(session, lambda lead: steering.stop(lead, agent, now=now))
