"""The files in a worktree that are its agent's own."""

import filecmp
import fnmatch
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from agent_pacer import git
from agent_pacer.worktrees.records import Worktree

MARKER = "PACER-KEPT.txt"

# These names are judged only among ignored files that the client was about to delete.
_CACHES = {
    *("node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".turbo", ".parcel-cache"),
    *(".venv", "venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".nox"),
    *(".cache", ".gradle", ".terraform", ".dart_tool", "Pods"),
}
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")
_BUILD_NAMES = (
    *("dist", "build", "_build", ".build", "target", "obj", "cmake-build-*", ".svelte-kit", "*.egg-info", ".eggs"),
    *("coverage", ".coverage", ".coverage.*", "coverage.xml", "coverage.out", "htmlcov", "lcov.info", ".nyc_output"),
    *("*.tsbuildinfo", "*.o", "*.so", "*.pyc", "*.class", ".eslintcache", ".hypothesis", ".DS_Store"),
)
_BUILD_OUTPUT = re.compile("|".join(map(fnmatch.translate, _BUILD_NAMES)))


@dataclass
class Invisible:
    """What the agent made or changed, and `git status` does not show."""

    work: dict[str, int] = field(default_factory=dict)  # each file's size
    build_output: list[str] = field(default_factory=list)  # files and whole folders


def changes(worktree: Worktree, main: Path, *, in_bulk: bool = False) -> list[str]:
    """The paths that `git status` shows, less what setup left and the links to the main checkout's folders.

    `in_bulk` is for many at once: each gets one thread, and may update its index, which could hinder a live agent.
    """
    status = ("status", "-z", "--porcelain", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
    found = []
    for entry in git.run(
        worktree.folder,
        *("-c", "core.preloadIndex=false") * in_bulk,
        *status,
        env={"GIT_OPTIONAL_LOCKS": str(int(in_bulk))},
    ).split("\0"):
        name, path = entry[3:], worktree.folder / entry[3:]
        shared = entry.startswith("??") and path.is_symlink() and path.resolve() == (main / name).resolve()
        by_setup = entry in worktree.left_by_setup and path.is_file() and not _agents_file(str(path), worktree)
        if name and name != MARKER and not shared and not by_setup:
            found.append(name)
    return list(dict.fromkeys(found))


def invisible(worktree: Worktree, checkouts: list[Path], main: Path, *, most: int) -> Invisible:
    """It stops looking once it has more than `most` files of work."""
    found = Invisible()
    for path, size in (one for checkout in checkouts for one in _invisible_in(checkout, worktree)):
        name = Path(path).relative_to(worktree.folder).as_posix()
        if size is None:
            found.build_output.append(name)
        elif not _is_copy(Path(path), main / name):
            found.work[name] = size
        if len(found.work) > most:
            break
    return found


def agents_files(path: str, worktree: Worktree) -> Iterator[tuple[str, int]]:
    """With its size, each file at or below `path` that the agent made or changed."""
    return ((inner, size or 0) for inner, size in _walk(path, worktree, sorting=False))


def stamp(folder: Path) -> int:
    """Now, by the file system's own clock."""
    os.utime(folder)
    return changed_ns(folder.stat())


def touched_since(folder: Path, moment_ns: int) -> bool:
    """Whether anything in the folder, ignored or not, was made, changed, moved or deleted after that moment."""
    with os.scandir(folder) as entries:
        inner = [(entry, entry.stat(follow_symlinks=False)) for entry in entries]
    return any(changed_ns(status) > moment_ns for status in (folder.stat(), *(one for _, one in inner))) or any(
        touched_since(Path(entry), moment_ns) for entry, status in inner if stat.S_ISDIR(status.st_mode)
    )


def _invisible_in(checkout: Path, worktree: Worktree) -> Iterator[tuple[str, int | None]]:
    for entry in git.names(checkout, "ls-files", "-v"):
        is_hidden = entry[0].islower() or entry[0] == "S"  # by assume-unchanged, or by skip-worktree
        if is_hidden and (status := _agents_file(path := str(checkout / entry[2:]), worktree)):
            yield path, status.st_size
    for entry in _outermost(
        git.names(checkout, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    ):
        if _CACHES.isdisjoint(entry.split("/")[:-1]):
            yield from _walk(str(checkout / entry), worktree, sorting=True)


def _outermost(entries: list[str]) -> Iterator[str]:
    """Git lists a folder that holds only ignored files, and then those files too."""
    folder = None
    for entry in sorted(entries):
        if not (folder and entry.startswith(folder)):
            folder = entry if entry.endswith("/") else None
            yield entry


def _walk(path: str, worktree: Worktree, *, sorting: bool) -> Iterator[tuple[str, int | None]]:
    """`sorting` leaves out caches, and gives build output whole, with no size."""
    name = os.path.basename(path)
    if sorting and _BUILD_OUTPUT.match(name):
        if any(agents_files(path, worktree)):
            yield path, None
    elif status := _agents_file(path, worktree):
        yield path, status.st_size
    elif not os.path.islink(path):
        try:
            inner = os.listdir(path)
        except FileNotFoundError, NotADirectoryError:  # any other error means that it cannot be saved
            return
        if not (sorting and (name in _CACHES or any(mark in inner for mark in _CACHE_MARKS))):
            for one in inner:  # what is inside a repository is never build output, whatever its name
                yield from _walk(f"{path}{os.sep}{one}", worktree, sorting=sorting and one != ".git")


def _agents_file(path: str, worktree: Worktree) -> os.stat_result | None:
    try:
        status = os.lstat(path)
    except FileNotFoundError, NotADirectoryError:
        return None
    is_file = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
    return status if is_file and changed_ns(status) > worktree.ready_ns else None


def changed_ns(status: os.stat_result) -> int:
    """On Windows `st_ctime` is when the file was made."""
    return max(status.st_ctime_ns, status.st_mtime_ns) if os.name == "nt" else status.st_ctime_ns


def _is_copy(path: Path, original: Path) -> bool:
    if path.is_symlink():
        return path.resolve() == original.resolve()
    filecmp.clear_cache()
    return original.is_file() and filecmp.cmp(path, original, shallow=False)
