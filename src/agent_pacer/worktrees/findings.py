"""What a worktree holds that is its agent's own."""

import filecmp
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from agent_pacer.worktrees import repository
from agent_pacer.worktrees.records import Worktree

_REBUILDABLE = {
    *("node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".turbo", ".parcel-cache"),
    *(".venv", "venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".nox"),
    *(".cache", ".gradle", ".terraform", ".dart_tool", "Pods"),
}
_REBUILDABLE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


def changes(worktree: Worktree, main: Path) -> list[str]:
    """The paths that `git status` shows, less what setup left and the links to the main checkout's folders."""
    options = ("--porcelain", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
    found = []
    for entry in repository.names(worktree.folder, "status", *options):
        name, path = entry[3:], worktree.folder / entry[3:]
        shared = entry.startswith("??") and path.is_symlink() and path.resolve() == (main / name).resolve()
        if not shared and not (entry in worktree.left_by_setup and path.exists() and not _is_newer(path, worktree)):
            found.append(name)
    return found


def invisible_files(worktree: Worktree, checkouts: list[Path], main: Path) -> Iterator[tuple[str, int]]:
    """With its size, each file that the agent made or changed and `git status` does not show."""
    for checkout in checkouts:
        prefix = checkout.relative_to(worktree.folder)
        for entry in repository.names(checkout, "ls-files", "-v"):
            is_hidden = entry[0].islower() or entry[0] == "S"  # by assume-unchanged, or by skip-worktree
            if is_hidden and (status := _agents_file(str(checkout / entry[2:]), worktree)):
                yield (prefix / entry[2:]).as_posix(), status.st_size
        ignored = repository.names(checkout, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        for entry in _outermost(ignored):
            if _REBUILDABLE.isdisjoint(entry.split("/")[:-1]):
                for path, status in _walk(str(checkout / entry), worktree):
                    name = Path(path).relative_to(worktree.folder).as_posix()
                    if not _is_copy(Path(path), main / name):
                        yield name, status.st_size


def stamp(folder: Path) -> int:
    """Now, by the file system's own clock."""
    os.utime(folder)
    return folder.stat().st_ctime_ns


def _outermost(entries: list[str]) -> Iterator[str]:
    """Git lists a folder that holds only ignored files, and then those files too."""
    folder = None
    for entry in sorted(entries):
        if not (folder and entry.startswith(folder)):
            folder = entry if entry.endswith("/") else None
            yield entry


def _walk(path: str, worktree: Worktree) -> Iterator[tuple[str, os.stat_result]]:
    if status := _agents_file(path, worktree):
        yield path, status
    elif not os.path.islink(path):
        for folder, subfolders, files in os.walk(path, onerror=_unless_gone):
            if os.path.basename(folder) in _REBUILDABLE or any(mark in files for mark in _REBUILDABLE_MARKS):
                subfolders.clear()
                continue
            for name in (*files, *subfolders):  # a link to a folder is among the subfolders
                if status := _agents_file(inner := f"{folder}{os.sep}{name}", worktree):
                    yield inner, status


def _unless_gone(error: OSError) -> None:
    """A folder that cannot be read cannot be saved."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error


def _agents_file(path: str, worktree: Worktree) -> os.stat_result | None:
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    newer = max(status.st_ctime_ns, status.st_mtime_ns * (os.name == "nt")) > worktree.ready_ns
    return status if newer and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)) else None


def _is_newer(path: Path, worktree: Worktree) -> bool:
    return path.is_dir() or _agents_file(str(path), worktree) is not None


def _is_copy(path: Path, original: Path) -> bool:
    if path.is_symlink():
        return path.resolve() == original.resolve()
    filecmp.clear_cache()
    return original.is_file() and filecmp.cmp(path, original, shallow=False)
