"""Hook scripts cannot hold off the client's cleanup, but anything in `git status` does.

The marker is a file that git was told to expect and that is not there, so no commit can take it in.
"""

from pathlib import Path

from agent_pacer import git
from agent_pacer.worktrees import files
from agent_pacer.worktrees.files import MARKER
from agent_pacer.worktrees.records import Worktree


def update(worktree: Worktree, main: Path) -> None:
    """Sets it only while nothing else would keep the worktree, as it is in the way of a stash or a rebase."""
    folder, path = worktree.folder, worktree.folder / MARKER
    needed = worktree.kept_because and worktree.head == worktree.base and not files.changes(worktree, main)
    marked = git.names(folder, "ls-files", "--deleted", MARKER)
    if needed and not marked:
        path.touch()  # on a full disk git fails next, and this empty file keeps the worktree
        git.run(folder, "add", "--force", "--intent-to-add", MARKER)
    elif marked and not needed:
        git.run(folder, "rm", "--cached", "--quiet", MARKER)
    if path.is_file() and not path.stat().st_size:
        path.unlink()
