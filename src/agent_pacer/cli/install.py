from pathlib import Path

import click

from agent_pacer import places
from agent_pacer.client import layout
from agent_pacer.errors import PacerError
from agent_pacer.install import scopes
from agent_pacer.install.changes import Change
from agent_pacer.policy import layers

scope_option = click.option("--scope", type=click.Choice(scopes.SCOPES), default="user", show_default=True)
dest_option = click.option(
    "--dest",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write in. The managed scope needs it.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")

_NEXT = {
    "user": "In a Claude Code session that is open, run /reload-plugins now. `pacer doctor` proves that a limit holds.",
    "project": (
        "Commit .claude/ for your team; each of them needs pacer on their PATH, or a user install.\n"
        "Claude Code loads no project hooks when it is started in a subfolder.\n"
        "A user install (`pacer install`) closes that gap."
    ),
    "managed": (
        f"Set the limits in its pacer.toml, then copy its contents to {layout.managed_folder()}.\n"
        "Each machine needs pacer installed at the same path as here, where its users cannot write."
    ),
}


@click.command()
@scope_option
@click.option("--hooks-only", is_flag=True, help="Register the hook scripts in settings.json, without the bridge.")
@dest_option
@dry_run_option
def install(scope: str, hooks_only: bool, dest: Path | None, dry_run: bool) -> None:
    """Register pacer with Claude Code. Safe to repeat."""
    site = choose_site(scope, dest)
    with scopes.locked(site):
        changes = scopes.installation(site, hooks_only=hooks_only, pool=_pool() if hooks_only else 0)
        changed = carry_out(site, changes, dry_run)
    if not dry_run:
        click.echo(f"pacer is {'installed' if changed else 'up to date'} in {site.folder}.\n{_NEXT[scope]}")


def choose_site(scope: str, dest: Path | None) -> scopes.Site:
    if scope == "managed" and dest is None:
        raise click.UsageError("--scope managed needs --dest DIR, the folder that you deploy.")
    return scopes.site(scope, dest)


def carry_out(site: scopes.Site, changes: list[Change], dry_run: bool) -> bool:
    """Whether there was anything to do."""
    needed = [change for change in changes if change.needed]
    if dry_run:
        click.echo("\n".join(f"would {change.describe()}" for change in needed) or "Nothing would change.")
    else:
        scopes.apply(site, needed)
    return bool(needed)


def _pool() -> int:
    try:
        return int(layers.resolve(layers.load(places.project_root("."))).worktree["pool"])
    except PacerError as error:
        click.echo(f"Prompts here will be refused until this is fixed: {error}", err=True)
        return 0
