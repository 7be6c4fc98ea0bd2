"""Where pacer keeps things. Imports platformdirs, so a session looks here once and remembers."""

import os
from pathlib import Path

import platformdirs

from agent_pacer.client import layout

POLICY = "pacer.toml"


def managed_policy() -> Path:
    return Path(layout.managed_policy())


def user_policy() -> Path:
    return platformdirs.user_config_path("pacer", appauthor=False) / POLICY


def project_policy(project: str | Path) -> Path:
    return Path(project, ".claude", POLICY)


def local_policy(project: str | Path) -> Path:
    return Path(project, ".claude", "pacer.local.toml")


def data_folder() -> Path:
    """Holds the ledger and rescued work. Under a managed policy, moving it must not reset a day's count."""
    moved = os.environ.pop("XDG_DATA_HOME", None) if managed_policy().exists() else None
    try:
        return platformdirs.user_data_path("pacer", appauthor=False)
    finally:
        if moved is not None:
            os.environ["XDG_DATA_HOME"] = moved


def project_root(folder: str | Path) -> Path:
    """The main checkout that holds `folder`; outside git, the nearest folder with a policy, or `folder`."""
    start = Path(folder).resolve()
    for candidate in (start, *start.parents):
        marker = candidate / ".git"
        if marker.is_file():
            return _main_checkout(marker)
        if marker.is_dir():
            return candidate
    with_policy = (up for up in (start, *start.parents) if project_policy(up).exists() or local_policy(up).exists())
    return next(with_policy, start)


def worktree_homes(project: str | Path) -> list[Path]:
    """Where agents' worktrees can be: in the project and, if it is a bare repository's checkout, in that repository."""
    marker = Path(project, ".git")
    common = _common_folder(marker) if marker.is_file() else None
    return [Path(project), common] if common else [Path(project)]


def _main_checkout(git_file: Path) -> Path:
    common = _common_folder(git_file)
    return common.parent if common and common.name == ".git" else git_file.parent


def _common_folder(git_file: Path) -> Path | None:
    """None for a submodule, which is a repository of its own."""
    git_folder = git_file.parent / os.fsdecode(git_file.read_bytes()).removeprefix("gitdir:").strip()
    pointer = git_folder / "commondir"
    return (git_folder / os.fsdecode(pointer.read_bytes()).strip()).resolve() if pointer.exists() else None
