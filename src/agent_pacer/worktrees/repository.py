"""What git says of a repository and its linked worktrees."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from agent_pacer import git

_OPERATIONS = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "BISECT_LOG": "a bisect",
    "MERGE_HEAD": "a merge",
    "sequencer": "a cherry-pick or revert",
}
_USUAL_DEFAULTS = ("main", "master", "trunk")


def is_git_folder(folder: Path) -> bool:
    return (folder / "HEAD").is_file() and (folder / "objects").is_dir()


def operation(checkout: Path) -> str | None:
    """What git is in the middle of there."""
    for name, path in zip(_OPERATIONS.values(), git.paths(checkout, *_OPERATIONS), strict=True):
        if path.exists():
            return name
    picked = git.run(checkout, "rev-list", "--no-walk", "--ignore-missing", "CHERRY_PICK_HEAD", "REVERT_HEAD", "--")
    if picked:
        return _OPERATIONS["sequencer"]
    return "a conflict" if git.run(checkout, "ls-files", "--unmerged") else None


@dataclass
class Registration:
    """Git's own record of a worktree. It outlives the folder."""

    repository: Repository
    path: Path
    head: str | None  # None on a branch with no commit yet
    branch: str | None
    lock: str | None

    @property
    def client(self) -> int | None:
        """The process id of the client that made it for an agent, until that client unlocks it."""
        found = re.match(r"claude agent \S+ \(pid (\d+)", self.lock or "")
        return int(found[1]) if found else None

    @cached_property
    def admin(self) -> Path:
        """The folder in which git keeps this record."""
        if (self.path / ".git").exists():
            return Path(git.run(self.path, "rev-parse", "--absolute-git-dir"))
        usual = self.repository.common / "worktrees" / self.path.name
        if not usual.is_dir() or (git.commit(usual, "HEAD"), git.branch(usual)) != (self.head, self.branch):
            raise git.GitError(f"Git's record of {self.path} cannot be found. See `git worktree repair`.")
        return usual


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
        return (self.root / git.run(self.root, "rev-parse", "--git-common-dir")).resolve()

    def registrations(self) -> list[Registration]:
        try:
            listed, end = git.run(self.root, "worktree", "list", "--porcelain", "-z"), "\0"
        except git.GitError:  # git has -z since 2.36
            listed, end = git.run(self.root, "worktree", "list", "--porcelain"), "\n"
        found = []
        for block in filter(None, listed.split(end * 2)):
            fields = dict(line.partition(" ")[::2] for line in block.split(end))
            head, branch = fields.get("HEAD", ""), fields.get("branch", "").removeprefix("refs/heads/")
            path = Path(fields["worktree"])
            found.append(
                Registration(self, path, head if head.strip("0") else None, branch or None, fields.get("locked"))
            )
        return found

    def registration(self, path: Path) -> Registration | None:
        resolved = path.resolve()
        return next((one for one in self.registrations() if one.path in (path, resolved)), None)

    def branches(self, *patterns: str) -> dict[str, str]:
        """The commit of each matching ref, by its full name."""
        lines = git.run(self.root, "for-each-ref", "--format=%(refname) %(objectname)", *patterns).splitlines()
        return dict(line.split(" ") for line in lines)

    @cached_property
    def default_branch(self) -> str | None:
        if named := git.attempt(self.root, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"):
            return named.removeprefix("refs/remotes/origin/")
        configured = git.attempt(self.root, "config", "init.defaultBranch")
        candidates = [*filter(None, [configured]), *_USUAL_DEFAULTS]
        return next((name for name in candidates if self.copies_of(name)), None)

    def copies_of(self, branch: str) -> list[str]:
        """The commits of a local branch and of its namesake on `origin`."""
        names = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
        return [commit for name, commit in self.branches(*names).items() if name in names]
