import click

from agent_pacer import wording
from agent_pacer.rehearsal import runaway
from agent_pacer.rehearsal.stage import Stage


@click.command()
def demo() -> None:
    """Watch a runaway agent be stopped. No key, no cost."""
    prompt = f"{runaway.DIRECTIVE} {runaway.PROMPT}"
    click.echo("The real Claude Code, in a throwaway home. The model is scripted: no key, no cost.")
    click.echo(f'\n$ claude -p "{prompt}"\n')
    with Stage(runaway.script) as stage:
        _play(stage, prompt, "Without pacer")
    with Stage(runaway.script) as stage:
        stage.pacer("install")
        _play(stage, prompt, "With pacer")
        click.echo("\n$ pacer report\n")
        click.echo(stage.pacer("report"), nl=False)


def _play(stage: Stage, prompt: str, title: str) -> None:
    cost = wording.dollars(stage.claude(prompt).outcome.get("total_cost_usd", 0))
    click.echo(f"{title + ':':<15}{stage.api.output_tokens:>7,} output tokens, {cost}")
