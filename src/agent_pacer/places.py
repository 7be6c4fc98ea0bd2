"""Where pacer keeps things. platformdirs is slow to import, so a session looks here once and remembers."""

import os
from pathlib import Path

lazy import platformdirs

from agent_pacer.client import layout
from agent_pacer.record import Json
lazy from agent_pacer import git

POLICY = "pacer.toml"


def managed_policy() -> Path:
    return Path(layout.managed_policy())


def user_policy() -> Path:
    return platformdirs.user_config_path("pacer", appauthor=False) / POLICY


def project_policy(project: str | Path) -> Path:
    return Path(project, ".claude", POLICY)


def local_policy(project: str | Path) -> Path:
    return Path(project, ".claude", "pacer.local.toml")


def local_policy_is_committed(project: Path) -> bool:
    """Whether it may have come with the repository, and so from somebody else."""
    local = local_policy(project)
    linked = local.resolve() != local and local.resolve().is_relative_to(project)
    elsewhere = not local.exists()  # in a bare repository's checkout, where it may be committed
    name = f":(icase){local.relative_to(project)}"
    return linked or elsewhere or bool(checkout(project) and git.run(project, "ls-files", "--", name))


def data_folder(jobs: list[Json] | None = None) -> Path:
    """Holds the ledger and rescued work. Under a managed policy, moving it must not reset a day's count."""
    if jobs and not managed_policy().exists():  # whose clients may each have another home
        return Path(jobs[0]["folder"])
    moved = os.environ.pop("XDG_DATA_HOME", None) if managed_policy().exists() else None
    try:
        return platformdirs.user_data_path("pacer", appauthor=False)
    finally:
        if moved is not None:
            os.environ["XDG_DATA_HOME"] = moved


def checkout(folder: Path) -> Path | None:
    """The top of the checkout or worktree that holds `folder`."""
    return next((up for up in (folder, *folder.parents) if (up / ".git").exists()), None)


def project_root(folder: str | Path) -> Path:
    """The main checkout that holds `folder`; outside git, the nearest folder with a policy, or `folder`."""
    start = Path(folder).resolve()
    if top := checkout(start):
        common = _common_folder(top)
        return common.parent if common and common.name == ".git" else top
    with_policy = (up for up in (start, *start.parents) if project_policy(up).exists() or local_policy(up).exists())
    return next(with_policy, start)


def worktree_homes(project: str | Path) -> list[Path]:
    """Where agents' worktrees can be: in the project and, if it is a bare repository's checkout, in that repository."""
    common = _common_folder(Path(project))
    return [Path(project), common] if common else [Path(project)]


def _common_folder(top: Path) -> Path | None:
    """The git folder that a linked worktree shares. None for any other checkout, a submodule's too."""
    if not (top / ".git").is_file():
        return None
    try:  # it only names folders, so it is safe in a repository that someone else owns
        named = git.run(top, "-c", "safe.directory=*", "rev-parse", "--git-dir", "--git-common-dir")
    except git.GitError:  # the repository is gone, or git is
        return None
    own, common = ((top / line).resolve() for line in named.split("\n"))
    return common if common != own else None
