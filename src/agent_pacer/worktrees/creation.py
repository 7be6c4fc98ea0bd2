"""Making a worktree with the same files, at the same commit, as the client would."""

import contextlib
import hashlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

from agent_pacer import git, places
from agent_pacer.client import settings
from agent_pacer.errors import PacerError
from agent_pacer.worktrees import rescue
from agent_pacer.worktrees.files import changed_ns
from agent_pacer.worktrees.records import WorktreeStore

_FETCH_EVERY_SECONDS = 86_400
_FETCH_SECONDS = 5


class Irreproducible(PacerError):
    """Only the client can make this worktree."""


@dataclass
class Recipe:
    commit: str
    sparse: list[str]
    links: list[str]
    included: list[str]
    commands: dict[str, list[str]]

    def digest(self, root: Path) -> str:
        """Spares with the same digest differ at most in their commit, and not even there if setup has run."""
        files = [(name, (status := os.lstat(root / name)).st_size, changed_ns(status)) for name in self.included]
        commit = self.commit if self.commands["setup"] else None
        return hashlib.sha256(repr((commit, self.sparse, self.links, files, self.commands)).encode()).hexdigest()


def recipe(store: WorktreeStore, folder: Path, commands: dict[str, list[str]]) -> Recipe:
    """`folder` is where the agent's parent works."""
    root, scopes = store.root, settings.scopes(store.root)
    if not (root / ".git").exists():
        raise Irreproducible(f"{root} is not a git repository")
    if git.attempt(root, "config", "--local", "--includes", "--get-regexp", r"^filter\."):
        raise Irreproducible("the repository has filter drivers of its own")
    checkout = places.checkout(folder) or root
    fresh = settings.value(scopes, "worktree", "baseRef") != "head"
    commit = (fresh and _mainline(store)) or git.commit(root if fresh else checkout, "HEAD")
    if not commit:
        raise Irreproducible("the repository has no commit yet")
    sparse, links = (_paths(scopes, key) for key in ("sparsePaths", "symlinkDirectories"))
    return Recipe(commit, sparse, links, _included(root), commands)


def create(
    store: WorktreeStore, folder: Path, made_from: Recipe, *, lock: str | None = None, branch: str | None = None
) -> None:
    root = store.root
    if any(path.is_symlink() for path in (root / ".claude", store.repository.worktrees)):
        raise Irreproducible(".claude/worktrees is reached through a link")
    options = (
        *(("--no-track", "-b", branch) if branch else ("--detach",)),
        *(("--lock", "--reason", lock) if lock else ()),
    )
    with store.lock():  # git's list of worktrees does not bear concurrent changes
        git.ignore(store.root, ".claude/worktrees/")
        git.run(root, "worktree", "add", "--no-checkout", *options, "--", folder, made_from.commit)
        if made_from.sparse:
            git.run(folder, "sparse-checkout", "set", "--cone", "--", *made_from.sparse)
    git.run(folder, "reset", "--hard", "--quiet", "--no-recurse-submodules")
    for name in made_from.links:
        link = folder / name
        if (
            (root / name).is_dir()
            and not os.path.lexists(link)
            and link.parent.resolve().is_relative_to(folder)
            and link.parent.is_dir()
        ):
            link.symlink_to(root / name, target_is_directory=True)
    for name in made_from.included:
        if (folder / name).resolve().is_relative_to(folder) and not os.path.lexists(folder / name):
            rescue.copy(root / name, folder, Path(name))


def _paths(scopes: dict[str, dict[str, object]], key: str) -> list[str]:
    """The client joins each scope's list."""
    lists = (settings.value({name: scope}, "worktree", key) for name, scope in reversed(scopes.items()))
    names = (str(name) for names in lists if isinstance(names, list) for name in names)
    return [name for name in dict.fromkeys(names) if not Path(name).is_absolute() and ".." not in Path(name).parts]


def _mainline(store: WorktreeStore) -> str | None:
    root = store.root
    if "origin" not in git.run(root, "remote").split():
        return None
    named = (
        git.attempt(root, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"),
        "origin/main",
        "origin/master",
    )
    cached = next((name for name in named if name and git.commit(root, f"refs/remotes/{name}")), None)
    branch, fetched = (cached or "origin/main").removeprefix("origin/"), git.paths(root, "FETCH_HEAD")[0]
    with store.lock("fetching"):
        if not fetched.exists() or time.time() - fetched.stat().st_mtime > _FETCH_EVERY_SECONDS:
            with contextlib.suppress(git.GitError):  # the client too makes do with what it has
                git.run(root, "fetch", "--no-recurse-submodules", "--", "origin", branch, timeout=_FETCH_SECONDS)
    return git.commit(root, f"refs/remotes/origin/{branch}")


def _included(root: Path) -> list[str]:
    """The ignored files that `.worktreeinclude` names."""
    if not (root / ".worktreeinclude").is_file():
        return []
    named = git.names(root, "ls-files", "--others", "--ignored", "--exclude-from=.worktreeinclude")
    ignored = set(git.names(root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"))
    return [
        name
        for name in named
        if not ignored.isdisjoint((name, *(f"{parent.as_posix()}/" for parent in Path(name).parents)))
        and (root / name).is_file()
        and not (root / name).is_symlink()
    ]
