"""A worktree's submodules."""

import os
from collections.abc import Iterator
from pathlib import Path

from agent_pacer import git
from agent_pacer.worktrees import repository
from agent_pacer.worktrees.records import Worktree


def checkouts(folder: Path) -> list[Path]:
    """The worktree, and each submodule that stands in it. `git add` makes one of any repository, unlisted."""
    links = [entry.partition("\t")[2] for entry in git.names(folder, "ls-files", "--stage") if entry[:2] == "16"]
    return [
        folder,
        *(inner for link in links if (folder / link / ".git").exists() for inner in checkouts(folder / link)),
    ]


def unpublished(worktree: Worktree, checkouts: list[Path], admin: Path) -> str | None:
    """A submodule's objects go with the worktree, so its own commits cannot be rescued. `admin` is git's folder."""
    standing = {inner / ".git": inner.relative_to(worktree.folder) for inner in checkouts[1:]}
    for store, name in (standing | dict(_stores(admin / "modules"))).items():
        listing = ("rev-list", "--max-count=1", "--ignore-missing", "--all", "--reflog", "--not", "--remotes")
        # What came by a tag or by its id is on no remote branch either, but it is older than the worktree.
        for more in (("--tags", "FETCH_HEAD"), (f"--max-age={int(worktree.created)}",)):
            if git.run(store.parent, f"--git-dir={store}", "--work-tree=.", *listing, *more):
                return f"its submodule {name.as_posix()} has commits of its own"
    return None


def _stores(modules: Path) -> Iterator[tuple[Path, Path]]:
    """Each submodule's git folder, which outlives `git submodule deinit`, and its name."""
    for folder, subfolders, _ in os.walk(modules):
        if repository.is_git_folder(Path(folder)):
            subfolders[:] = ["modules"] * ("modules" in subfolders)
            yield Path(folder), Path(folder).relative_to(modules)
