import click

from agent_pacer import wording
from agent_pacer.rehearsal.stage import Stage
from agent_pacer.rehearsal.traffic import Job

_PROMPT = "+$0.50 review each part of this service"
_PARTS = ("auth", "billing", "search", "storage", "api", "ui")
_SEED, _SPEED = 7, 100


@click.command()
def demo() -> None:
    """Watch a job be held to its budget. No key, no cost."""
    click.echo("The real Claude Code, in a throwaway home. The model is scripted: no key, no cost.")
    click.echo(f"\n$ claude -p '{_PROMPT}'\n")
    with Stage() as stage:
        _play(stage, "Without pacer")
    with Stage() as stage:
        stage.pacer("install")
        _play(stage, "With pacer")
        click.echo("\n$ pacer report\n")
        click.echo(stage.pacer("report"), nl=False)


def _play(stage: Stage, title: str) -> None:
    stage.api.script = job = Job(len(_PARTS), _SEED, speed=_SPEED)
    job.agents = dict(zip(_PARTS, job.agents.values(), strict=True))
    job.keep_files_with(stage.write)
    cost = wording.dollars(stage.claude(_PROMPT).outcome.get("total_cost_usd", 0))
    endings = f"{job.count('finished')} agents finished, {job.count('reported')} reported early"
    click.echo(f"{title + ':':<15}{cost}, {endings}")
