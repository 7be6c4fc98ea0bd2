"""Running git in one repository, with its hooks off and nothing inherited from a caller."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import git

from agent_pacer import wording
from agent_pacer.errors import PacerError

_INHERITED = ("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "NAMESPACE", "PREFIX")
_SAFELY = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")


class GitError(PacerError):
    pass


def run(folder: Path, *arguments: str | Path, timeout: float | None = None) -> str:
    for name in _INHERITED:  # GitPython can add to the environment, and cannot take from it
        os.environ.pop(f"GIT_{name}", None)
    if not folder.is_dir():  # GitPython would run in the current folder instead
        raise GitError(f"{folder} is gone.")
    status, output, errors = git.Git(folder).execute(
        ["git", *_SAFELY, *map(str, arguments)],
        with_extended_output=True,
        with_exceptions=False,
        stdout_as_string=False,
        kill_after_timeout=timeout if os.name == "posix" else None,
        env={"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_CEILING_DIRECTORIES": str(folder.parent)},
    )
    if status:
        raise GitError(f"`git {arguments[0]}` failed in {folder}: {wording.plain(errors, 300)}")
    return os.fsdecode(output)


def attempt(folder: Path, *arguments: str | Path, timeout: float | None = None) -> str | None:
    """For questions that git answers with its exit status."""
    try:
        return run(folder, *arguments, timeout=timeout)
    except GitError:
        return None


def names(folder: Path, command: str, *arguments: str) -> list[str]:
    return [name for name in run(folder, command, "-z", *arguments).split("\0") if name]


def commit(folder: Path, revision: str) -> str | None:
    return attempt(folder, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")


def is_git_folder(folder: Path) -> bool:
    return (folder / "HEAD").is_file() and (folder / "objects").is_dir()


@dataclass
class Registration:
    """Git's own record of a linked worktree. It outlives the folder."""

    path: Path
    admin: Path

    @property
    def lock(self) -> str | None:
        return self._read("locked")

    @property
    def client(self) -> int | None:
        """The process id of the client that made it for an agent, until that client unlocks it."""
        found = re.match(r"claude agent \S+ \(pid (\d+)", self.lock or "")
        return int(found[1]) if found else None

    @property
    def has_own_config(self) -> bool:
        return (self.admin / "config.worktree").exists()

    @property
    def branch(self) -> str | None:
        head = self._read("HEAD") or ""
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else None

    @property
    def head(self) -> str:
        return (self._read("HEAD") or "").removeprefix("ref: ")

    @property
    def visited(self) -> list[str]:
        """Every commit that its HEAD has been at, oldest first."""
        entries = (self._read("logs/HEAD") or "").split("\n")
        return list(dict.fromkeys(fields[1] for entry in entries if len(fields := entry.split(" ", 2)) > 2))

    def _read(self, name: str) -> str | None:
        try:
            return os.fsdecode((self.admin / name).read_bytes()).strip()
        except FileNotFoundError:
            return None


@dataclass
class Repository:
    root: Path  # the main checkout, or a bare repository

    @property
    def worktrees(self) -> Path:
        return self.root / ".claude" / "worktrees"

    @property
    def exists(self) -> bool:
        return (self.root / ".git").exists() or is_git_folder(self.root)

    @cached_property
    def common(self) -> Path:
        return self.root / run(self.root, "rev-parse", "--git-common-dir")

    def registrations(self) -> list[Registration]:
        found = []
        for pointer in sorted(self.common.glob("worktrees/*/gitdir")):
            try:
                target = pointer.parent / os.fsdecode(pointer.read_bytes()).strip()
            except FileNotFoundError:  # removed meanwhile
                continue
            found.append(Registration(Path(os.path.normpath(target)).parent, pointer.parent))
        return found

    def registration(self, path: Path) -> Registration | None:
        return next((one for one in self.registrations() if one.path.resolve() == path.resolve()), None)
