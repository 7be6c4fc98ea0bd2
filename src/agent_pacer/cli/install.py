import json
import sys
from pathlib import Path

import click

from agent_pacer import bundle, installer, places
from agent_pacer.client import layout, settings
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
    "user": (
        "Next:\n"
        "  1. Run `pacer doctor`, which proves that a limit holds.\n"
        "  2. Start `claude`, or run /reload-plugins in a session that is open.\n"
        "  3. Begin a prompt with a limit: +10%/week with a subscription, or +$5 with an API key."
    ),
    "project": (
        "Commit .claude/ for your team; each of them needs pacer on their PATH, or a user install.\n"
        "Claude Code loads no project hooks when it is started in a subfolder.\n"
        "A user install (`pacer install`) closes that gap.\n"
        "Next, run `pacer policy init` to set the project's limits, and then `pacer doctor`."
    ),
    "managed": (
        f"Next, set the limits in its pacer.toml, then copy its contents to {layout.managed_folder()}.\n"
        "Each machine needs pacer installed at the same path as here, where its users cannot write."
    ),
}

_CLOSED = "Install pacer and its Python where everyone can read them, such as under /opt, and run this again."


@click.command()
@scope_option
@click.option("--hooks-only", is_flag=True, help="Register the hook scripts in settings.json, without the bridge.")
@dest_option
@dry_run_option
def install(scope: str, hooks_only: bool, dest: Path | None, dry_run: bool) -> None:
    """Register pacer with Claude Code. Safe to repeat."""
    site = choose_site(scope, dest)
    if scope != "project" and installer.is_temporary():
        lasting = f"{installer.command()} && pacer install"
        raise PacerError(f"This copy of pacer lies in a cache, and its limits would go with that. Run: {lasting}")
    with scopes.locked(site):
        changes = scopes.installation(site, hooks_only=hooks_only, pool=_pool() if hooks_only else 0)
        changed = carry_out(site, changes, dry_run)
    if not dry_run:
        click.echo(f"pacer is {'installed' if changed else 'up to date'} in {site.folder}.")
        if scope == "managed":
            _advise_administrator(site)
        click.echo(_NEXT[scope])


def _advise_administrator(site: scopes.Site) -> None:
    click.echo("Server-managed settings and MDM profiles replace that folder's settings. If you use one, add to it:")
    click.echo(json.dumps(settings.read(site.settings)))
    paths = (Path(sys.executable).resolve(), bundle.PACKAGE / "__init__.py")
    parts = (part for path in paths for part in (path, *path.parents))
    if closed := next((one for one in parts if not one.stat().st_mode & (0o001 if one.is_dir() else 0o004)), None):
        click.echo(f"Other users cannot read {closed}, so their prompts would be refused. {_CLOSED}")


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
