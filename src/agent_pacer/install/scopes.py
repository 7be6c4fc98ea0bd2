"""What each scope's installation consists of."""

import contextlib
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from agent_pacer import __version__, bundle, installer, places
from agent_pacer.client import layout, settings
from agent_pacer.errors import PacerError
from agent_pacer.install import plugin
from agent_pacer.install.changes import Change
from agent_pacer.install.settings_file import SettingsFile
from agent_pacer.policy import starter
from agent_pacer.record import Json

SCOPES = ("user", "project", "managed")
RECEIPT = "installed.json"
MARKETPLACE = "pacer-marketplace"
PLUGIN_ID = "pacer@pacer"
FRAGMENT = "managed-settings.d/50-pacer.json"


@dataclass
class Site:
    """Where one scope's registration lies."""

    scope: str
    folder: Path  # the `.claude` folder, or the managed one

    @property
    def plugin(self) -> Path:
        return self.folder / (MARKETPLACE if self.scope == "managed" else "skills") / "pacer"

    @property
    def scripts_plugin(self) -> Path:
        return self.plugin.with_name(plugin.SCRIPTS_PLUGIN)

    @property
    def plugins(self) -> list[Path]:
        """The plugin folders that pacer has made here."""
        beside = self.scope == "user" and plugin.is_scripts_plugin(self.scripts_plugin)
        return [self.plugin] * bool(self.receipt) + [self.scripts_plugin] * beside

    @property
    def settings(self) -> Path:
        return self.folder / (FRAGMENT if self.scope == "managed" else "settings.json")

    @property
    def receipt(self) -> Json:
        """What an earlier installation wrote here, or nothing."""
        return settings.read(self.plugin / RECEIPT)

    @property
    def installed_files(self) -> list[Path]:
        listed = (self.plugin / name for name in self.receipt.get("files", []))
        # A project's receipt comes from a repository, so it is not trusted to point outside.
        paths = [path for path in listed if path.resolve().is_relative_to(self.plugin.resolve())]
        beside = plugin.scripts_plugin() if self.scripts_plugin in self.plugins else {}
        return paths + [self.scripts_plugin / name for name in beside]


def site(scope: str, dest: Path | None = None) -> Site:
    if scope == "project":
        return Site(scope, (dest or places.project_root(Path.cwd())).absolute() / ".claude")
    return Site(
        scope, (dest or Path(layout.config_folder() if scope == "user" else layout.managed_folder())).absolute()
    )


def installation(site: Site, *, hooks_only: bool, pool: int) -> list[Change]:
    # An untrusted folder loads hooks from settings alone, and an older client loads no managed marketplace.
    in_settings = hooks_only or site.scope != "user"
    for folder in [site.plugin] if in_settings else [site.plugin, site.scripts_plugin]:
        if folder not in site.plugins and any(path.is_file() for path in folder.rglob("*")):
            raise PacerError(f"{folder} was not made by `pacer install`, and was left untouched. Move it away.")
    files = plugin.files(bridge=not hooks_only)
    if site.scope != "project":
        cure = f"Run: {installer.command()} && pacer install{' --hooks-only' * hooks_only}"
        files["hooks/runtime"] = plugin.runtime(managed=site.scope == "managed", cure=cure)
    hooks = _hooks(site, makes_worktrees=hooks_only and pool > 0) if in_settings else {}
    if site.scope == "managed":
        containers, registration = list[str](), _managed_registration(site, hooks)
    else:
        containers, registration = _settings_registration(site, hooks)
    receipt = {"version": __version__, "hooks_only": hooks_only, "files": sorted(files), "containers": containers}
    beside = {} if in_settings else plugin.scripts_plugin()
    written = [
        Change(site.plugin / RECEIPT, plugin.as_json(receipt)),  # first, so that a half-done install is known as ours
        *(Change(site.plugin / name, content, executable=name == plugin.LAUNCHER) for name, content in files.items()),
        *(Change(site.scripts_plugin / name, content) for name, content in beside.items()),
        *registration,
    ]
    kept = {change.path for change in written}
    return written + [Change(path, None) for path in site.installed_files if path not in kept]


def removal(site: Site) -> list[Change]:
    """The policy, the ledger and rescued work stay."""
    if site.scope == "managed":
        registration = [Change(change.path, None) for change in _managed_registration(site, {})[:2]]
    else:
        registration = _settings_registration(site, {})[1]
    return [*registration, *(Change(path, None) for path in (*site.installed_files, site.plugin / RECEIPT))]


def apply(site: Site, changes: list[Change]) -> None:
    roots = [site.plugin.parent] if site.scope == "managed" else site.plugins
    for change in changes:
        change.apply()
    for folder in sorted([*roots, *(path for root in roots for path in root.rglob("*"))], reverse=True):
        with contextlib.suppress(OSError):  # only empty folders go
            folder.rmdir()
    if site.scope == "managed":  # every user must be able to read it, whatever the administrator's umask
        ours = [site.folder, site.settings.parent, site.plugin.parent, *site.plugin.parent.rglob("*")]
        for folder in filter(Path.is_dir, ours):
            folder.chmod(folder.stat().st_mode | 0o055)


@contextlib.contextmanager
def locked(site: Site) -> Iterator[None]:
    """The lock lies elsewhere, because a project's folder is committed."""
    name = f"pacer-install-{zlib.crc32(bytes(Path.home()) + bytes(site.folder.resolve()))}.lock"
    try:
        with FileLock(Path(tempfile.gettempdir(), name), timeout=30):
            yield
    except Timeout:
        raise PacerError("Another `pacer install` is at work. Try again when it has ended.") from None


def _hooks(site: Site, *, makes_worktrees: bool) -> Json:
    if site.scope == "project":
        launcher = f"$CLAUDE_PROJECT_DIR/.claude/skills/pacer/{plugin.LAUNCHER}"
    else:
        deployed = Site("managed", Path(layout.managed_folder())) if site.scope == "managed" else site
        launcher = (deployed.plugin / plugin.LAUNCHER).as_posix()
    return plugin.script_hooks(launcher, makes_worktrees=makes_worktrees, portable=site.scope == "project")


def _settings_registration(site: Site, hooks: Json) -> tuple[list[str], list[Change]]:
    """The containers that are the owner's, and the change to the file."""
    file = SettingsFile(site.settings)
    registered = any(file.hooks(ours=True).values())
    containers = site.receipt.get("containers", ["file"]) if registered else file.containers()
    if not (hooks or registered):
        return [], []
    return containers, [Change(site.settings, file.with_hooks(hooks, containers), show_diff=True)]


def _managed_registration(site: Site, hooks: Json) -> list[Change]:
    """The fragment, the marketplace and, unless there is one, the policy."""
    marketplace = settings.read(bundle.source() / ".claude-plugin" / plugin.MARKETPLACE)
    marketplace["plugins"][0]["source"] = "./pacer"
    policy = site.folder / places.POLICY
    return [
        Change(site.settings, plugin.as_json(_managed_settings(hooks)), show_diff=True),
        Change(site.plugin.parent / ".claude-plugin" / plugin.MARKETPLACE, plugin.as_json(marketplace)),
        *([] if policy.exists() else [Change(policy, starter.TEXT.encode())]),
    ]


def _managed_settings(hooks: Json) -> Json:
    source = {"source": "directory", "path": str(Path(layout.managed_folder(), MARKETPLACE))}
    keys = {"extraKnownMarketplaces": {"pacer": {"source": source}}, "enabledPlugins": {PLUGIN_ID: True}}
    return keys | ({"hooks": hooks} if hooks else {})
