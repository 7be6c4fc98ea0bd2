from pathlib import Path

import click

from agent_pacer import places
from agent_pacer.cli.install import carry_out, choose_site, dest_option, dry_run_option, scope_option
from agent_pacer.install import scopes
lazy from agent_pacer.worktrees import tidying


@click.command()
@scope_option
@dest_option
@dry_run_option
def uninstall(scope: str, dest: Path | None, dry_run: bool) -> None:
    """Undo `pacer install`. Policy, ledger and rescued work stay."""
    site = choose_site(scope, dest)
    with scopes.locked(site):
        changed = carry_out(site, scopes.removal(site), dry_run)
    if scope != "managed" and (places.data_folder() / "worktrees").is_dir():
        project = site.folder.parent if scope == "project" else None
        for line in tidying.remove_spares(places.data_folder(), project, dry_run=dry_run):
            click.echo(line)
    if not dry_run:
        click.echo(f"pacer is removed from {site.folder}." if changed else f"pacer was not installed in {site.folder}.")
    for other in scopes.SCOPES if not (dry_run or dest) else ():
        if scopes.site(other).receipt:
            click.echo(f"It is still registered for the {other} scope.")
