import click

from agent_pacer import places
from agent_pacer.effort.levels import LEVELS
from agent_pacer.report import forecast


@click.group()
def effort() -> None:
    """Understand which effort an agent gets."""


@effort.command()
@click.argument("agent_type")
@click.option("--model", metavar="M", help="The model that the call names. For `main`, the session's.")
@click.option(
    "--effort",
    "level",
    type=click.Choice(LEVELS, case_sensitive=False),
    help="The level that the call asks for. For `main`, the session's.",
)
def explain(agent_type: str, model: str | None, level: str | None) -> None:
    """Predict AGENT_TYPE's effort, and show why. The lead is `main`."""
    click.echo("\n".join(forecast.explain(agent_type, model, level, str(places.project_root(".")))))
