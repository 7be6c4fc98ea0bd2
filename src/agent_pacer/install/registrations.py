"""Finding where pacer is registered, and checking each registration."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from agent_pacer import __version__, installer, places, shell
from agent_pacer.client import layout, settings
from agent_pacer.errors import PacerError
from agent_pacer.install import obstacles, scopes
from agent_pacer.install.finding import FAULT, NOTE, OK, Finding
from agent_pacer.install.plugin import LAUNCHER
from agent_pacer.install.settings_file import SettingsFile


def installed_sites() -> list[scopes.Site]:
    return [site for site in map(scopes.site, scopes.SCOPES) if site.receipt]


def from_marketplace() -> Path | None:
    """The plugin's folder, if `claude plugin install` has put it here and it is enabled."""
    own = {scope: keys for scope, keys in settings.scopes(places.project_root(".")).items() if scope != "managed"}
    known = settings.read(Path(layout.config_folder(), "plugins", "installed_plugins.json")).get("plugins", {})
    folders = (Path(one["installPath"]) for one in known.get(scopes.PLUGIN_ID, []))
    return next(filter(Path.is_dir, folders), None) if settings.value(own, "enabledPlugins", scopes.PLUGIN_ID) else None


def examine() -> Iterator[Finding]:
    yield from _registration()
    yield from _launchers()


def _registration() -> Iterator[Finding]:
    sites = installed_sites()
    if folder := from_marketplace():
        yield Finding(OK, f"Installed from the marketplace, in {folder}.")
    elif not sites:
        yield Finding(FAULT, "pacer is not registered.", "Run `pacer install`.")
    if installer.is_temporary():
        yield Finding(NOTE, "This copy of pacer lies in a cache, which may be pruned.", f"Run: {installer.command()}")
    for site in sites:
        higher = obstacles.higher_source() if site.scope == "managed" else None
        if higher and not obstacles.has_managed_install({"managed": higher[1]}):
            cure = f"Ask your administrator to add the contents of {site.settings} there."
            yield Finding(FAULT, f"Claude Code ignores the managed install, in favour of {higher[0]}.", cure)
            continue
        hooks_only = site.receipt.get("hooks_only", False)
        command = f"pacer install --scope {site.scope}{' --hooks-only' * hooks_only}"
        deploying = f"Ask your administrator to run `{command} --dest DIR` again, and to deploy DIR."
        again = deploying if site.scope == "managed" else f"Run `{command}` again."
        try:
            pool = site.settings.exists() and bool(SettingsFile(site.settings).hooks(ours=True).get("WorktreeCreate"))
            changes = scopes.installation(site, hooks_only=hooks_only, pool=pool)
        except PacerError as error:
            yield Finding(FAULT, str(error), "Fix it; Claude Code ignores a settings file that it cannot read.")
            continue
        if stale := [change.path for change in changes if change.needed and change.path.name != places.POLICY]:
            written = {*site.installed_files, site.settings}
            level = FAULT if any(path in written and not path.exists() for path in stale) else NOTE
            differs = f"differs from what pacer {__version__} here would write ({stale[0].name})"
            yield Finding(level, f"The {site.scope} registration, by {site.receipt.get('version')}, {differs}.", again)
        else:
            yield Finding(OK, f"Registered for the {site.scope} scope, in {site.folder}.")
    if len(sites) > 1:
        yield Finding(
            OK, "Claude Code loads one plugin named pacer, and lists the others under errors. That is harmless."
        )
    if [site.scope for site in sites] == ["project"]:
        yield Finding(NOTE, "A client started in a subfolder loads no project hooks.", "Run `pacer install` as well.")


def _launchers() -> Iterator[Finding]:
    """Each registration must start its own Python, which need not be this one."""
    for folder in filter(None, [from_marketplace(), *(site.plugin for site in installed_sites())]):
        if not (folder / "hooks/runtime").exists():  # a repository's copy is not to be run
            programs = ("pacer-hook", str(Path.home() / ".local/bin/pacer-hook"))
            if not (any(map(shutil.which, programs)) or (scopes.site("user").plugin / "hooks/runtime").exists()):
                yield Finding(FAULT, f"The plugin in {folder} cannot find pacer on the PATH.", "Run `pacer install`.")
        elif folder != scopes.site("project").plugin or folder == scopes.site("user").plugin:
            done = subprocess.run([shell.find(), folder / LAUNCHER, "serve"], input=b"", capture_output=True)
            if done.returncode:
                text = f"The plugin in {folder} cannot start its Python, or that lacks a library."
                yield Finding(FAULT, text, f"Run: {installer.command()} && pacer install")
