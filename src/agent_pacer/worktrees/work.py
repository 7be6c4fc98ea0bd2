"""The work in a worktree that stands: its commits and its uncommitted edits, counted or as one commit."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from agent_pacer import git, wording
from agent_pacer.worktrees import files
from agent_pacer.worktrees.records import Worktree, WorktreeStore
from agent_pacer.worktrees.repository import Registration

_LARGEST_COUNTED = 10_000_000
_MOST_PATHS = 200  # on one command line


@dataclass
class Work:
    store: WorktreeStore
    worktree: Worktree
    head: str
    fork: str  # the commit that its work starts from
    branch: str | None  # the one that it is on
    abandoned: str | None  # its own branch's commit, if it has left commits there
    commits: int
    uncommitted: list[str]

    def describe(self) -> str:
        on_branch = f" on branch {self.branch}" if self.branch else " on no branch"
        parts = [wording.counted(self.commits, "commit") + on_branch] if self.commits else []
        parts += [f"commits on branch {self.worktree.branch}"] if self.abandoned else []
        parts += [wording.counted(len(self.uncommitted), "uncommitted file")] if self.uncommitted else []
        return " and ".join(parts)

    def diffstat(self) -> dict[str, int]:
        """Of its commits and its uncommitted edits together."""
        lines = self._numstat(self.store.repository.common, self.head) if self.commits else {}
        for start in range(0, len(self.uncommitted), _MOST_PATHS):
            names = self.uncommitted[start : start + _MOST_PATHS]
            tracked = self._numstat(self.worktree.folder, "--", *(f":(literal){name}" for name in names))
            lines |= {name: tracked.get(name) or (_count_lines(self.worktree.folder / name), 0) for name in names}
        added, removed = (sum(pair[index] for pair in lines.values()) for index in (0, 1))
        return {"files": len(lines), "insertions": added, "deletions": removed}

    def tree(self) -> str:
        """Its files as they now are. The worktree and its index are left alone."""
        folder = self.worktree.folder
        if not self.uncommitted:
            return git.run(folder, "rev-parse", f"{self.head}^{{tree}}")
        names = "".join(f"{one.rstrip('/')}\0" for one in self.uncommitted)
        ignored = git.attempt(folder, "check-ignore", "-z", "--stdin", stdin=names)  # as after `git rm --cached`
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            git.run(folder, "read-tree", self.head, env=env)
            kept = "".join(f"{name}\0" for name in set(names.split("\0")) - set((ignored or "").split("\0")))
            git.run(folder, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=kept, env=env)
            git.run(folder, "update-index", "--force-remove", "-z", "--stdin", stdin=ignored or "", env=env)
            return git.run(folder, "write-tree", env=env)

    def _numstat(self, folder: Path, *rest: str) -> dict[str, tuple[int, int]]:
        rows = git.names(folder, "diff", "--numstat", "--no-renames", self.fork, *rest)
        cells = (row.split("\t", 2) for row in rows)
        return {name: (int(added), int(removed)) if added != "-" else (0, 0) for added, removed, name in cells}


def find(
    store: WorktreeStore, worktree: Worktree, registration: Registration, known: list[str], *, in_bulk: bool = False
) -> Work:
    """`known` are the commits of the branches that it would be merged into."""
    root, head = store.root, registration.head
    if head is None:
        raise git.GitError(f"{worktree.path} is on a branch that has no commit.")
    earlier = [*known, *filter(None, [worktree.base])] or ["HEAD"]
    fork, count = head, 0
    if head != worktree.base:
        listed = git.run(root, "rev-list", "--boundary", "--ignore-missing", head, "--not", *earlier).split()
        count = sum(not commit.startswith("-") for commit in listed)
        edges = git.tips(root, [commit[1:] for commit in listed if commit.startswith("-")])
        fork = edges[0] if edges else git.run(root, "mktree") if count else head
    abandoned = None
    if worktree.branch and worktree.branch != registration.branch:
        own = ("--ignore-missing", f"refs/heads/{worktree.branch}", "--not", head, *earlier)
        abandoned = git.run(root, "rev-list", "--max-count=1", *own) or None
    uncommitted = files.changes(worktree, root, in_bulk=in_bulk)
    return Work(store, worktree, head, fork, registration.branch, abandoned, count, uncommitted)


def _count_lines(path: Path) -> int:
    is_small_file = path.is_file() and not path.is_symlink() and path.stat().st_size <= _LARGEST_COUNTED
    content = path.read_bytes() if is_small_file else b""
    return 0 if b"\0" in content else len(content.splitlines())
