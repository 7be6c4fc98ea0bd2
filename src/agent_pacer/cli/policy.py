import json
from pathlib import Path

import click

from agent_pacer import places, wording
from agent_pacer.cli.options import since_option
from agent_pacer.client import environment, layout
from agent_pacer.errors import PacerError
from agent_pacer.policy import layers, listing, starter
lazy from agent_pacer import git, notify
lazy from agent_pacer.cli import report
lazy from agent_pacer.ledger.ledger import Ledger
lazy from agent_pacer.policy import files
lazy from agent_pacer.policy.schema import Policy
lazy from agent_pacer.report import samples, trial
lazy from agent_pacer.report.samples import Sample

transcripts_option = click.option(
    "--transcripts", type=click.Path(path_type=Path), help="Take the history from these, in place of the ledger."
)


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
    if scope == "local" and places.checkout(project):
        git.ignore(project, path.relative_to(project).as_posix())
        click.echo("It is yours alone, so git ignores it.")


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
@click.option("--against", metavar="30d", callback=since_option, help="List what it would have stopped in that time.")
@transcripts_option
def check(file: Path | None, against: float, transcripts: Path | None) -> None:
    """Validate FILE, or every layer. Exits with 1 if one is invalid."""
    project = places.project_root(".")
    if file:
        in_project = file.absolute().parent.name == ".claude"
        name = "user" if not in_project else "local" if file.name == places.local_policy(project).name else "project"
        loaded = [layers.Layer(name=name, source=str(file), settings=files.read(file, name))]
    else:
        loaded = layers.load(project)
    click.echo("\n".join(f"{layer.source} is valid." for layer in loaded) or "There is no policy file.")
    for warning in listing.idle_tables(loaded, str(project)):
        click.echo(warning, err=True)
    if against or transcripts:
        history, origin = _history(against, transcripts, fewest=1)
        lines = list(trial.check(layers.resolve(loaded), history, str(project))) or ["It sets no limit."]
        click.echo("\n".join([f"Against {origin}:", *lines]))


@policy.command()
@click.option("--since", metavar="30d", callback=since_option, help="Only this far back.")
@transcripts_option
def suggest(since: float, transcripts: Path | None) -> None:
    """Print a policy whose limits fit your own history."""
    click.echo("\n".join(trial.suggest(*_history(since, transcripts, fewest=trial.FEWEST["turn"]))))


def _history(since: float, transcripts: Path | None, *, fewest: int) -> tuple[list[Sample], str]:
    """From the ledger, or from the client's transcripts while the ledger has fewer turns than that."""
    recorded = [] if transcripts else samples.from_ledger(report.from_ledger(None, since).ledger, since)
    folder = transcripts or Path(layout.config_folder(), "projects")
    if not transcripts and (sum(one.scope == "turn" for one in recorded) >= fewest or not folder.exists()):
        return recorded, "the ledger"
    history = report.from_transcripts(folder, None, since, keeps_requests=True)
    return samples.from_transcripts(history), "your transcripts"


@policy.command()
def allow() -> None:
    """Approve the notify command of a local policy that came with the repository."""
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
    click.echo(
        json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **Policy.model_json_schema()}, indent=2)
    )
