import json
from pathlib import Path

import click

from agent_pacer import places, wording
from agent_pacer.client import environment
from agent_pacer.errors import PacerError
from agent_pacer.policy import layers, listing, starter


@click.group()
def policy() -> None:
    """Write, show and check the policy."""


@policy.command()
@click.option("--scope", type=click.Choice(["project", "local", "user"]), default="project", show_default=True)
def init(scope: str) -> None:
    """Write a short, commented starter."""
    project = places.project_root(".")
    paths = {"project": places.project_policy(project), "local": places.local_policy(project)}
    path = paths.get(scope) or places.user_policy()
    if path.exists():
        raise PacerError(f"{path} exists, and was left untouched.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(starter.TEXT, encoding="utf-8")
    click.echo(f"Wrote {path}. It sets no limit until you uncomment one.")
    if scope == "local":
        click.echo("It is yours alone, so keep it out of git.")


@policy.command()
def show() -> None:
    """Show each value in force, with the file that set it."""
    rows = [[wording.plain(cell, 400) for cell in row] for row in listing.rows(layers.load(places.project_root(".")))]
    if environment.OWN.switched_off:
        click.echo("PACER=off, so only the managed layer applies.")
    key_width, value_width = (min(32, max((len(row[column]) for row in rows), default=0)) for column in (0, 1))
    for key, value, origin in rows:
        click.echo(f"{key:<{key_width}}  {value:<{value_width}}  {origin}")
    if not rows:
        click.echo("No limit is set. `pacer policy init` writes a starter.")


@policy.command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def check(file: Path | None) -> None:
    """Validate FILE, or every layer. Exits with 1 if one is invalid."""
    project = places.project_root(".")
    if file:
        from agent_pacer.policy import files

        name = "project" if file.absolute().parent.name == ".claude" else "user"
        loaded = [layers.Layer(name=name, source=str(file), settings=files.read(file, name))]
    else:
        loaded = layers.load(project)
    click.echo("\n".join(f"{layer.source} is valid." for layer in loaded) or "There is no policy file.")
    for warning in listing.idle_tables(loaded, str(project)):
        click.echo(warning, err=True)


@policy.command()
def allow() -> None:
    """Approve the notify command of a local policy that came with the repository."""
    from agent_pacer import notify
    from agent_pacer.ledger.ledger import Ledger

    project, ledger = str(places.project_root(".")), Ledger(str(places.data_folder()))
    layer, command = layers.chosen(layers.load(project), "notify", "command") or (None, "")
    if not (layer and layer.name == "local" and notify.awaits_approval(ledger, project, str(command))):
        click.echo("No notify command waits for approval.")
        return
    notify.allow(ledger, project, str(command))
    click.echo(f"allowed notify: {json.dumps(command)}")


@policy.command()
def schema() -> None:
    """Print the JSON Schema, for editors."""
    from agent_pacer.policy.schema import Policy

    click.echo(
        json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **Policy.model_json_schema()}, indent=2)
    )
