"""What the lead and the person are told of the worktrees of agents that have ended."""

from agent_pacer import git, wording
from agent_pacer.worktrees import commits, files, rescue, work
from agent_pacer.worktrees.records import Worktree, WorktreeStore

_MOST_LINES = 8


def visible_work(store: WorktreeStore, worktree: Worktree) -> str | None:
    """The rest of a sentence about its agent, if that agent left work that can be landed."""
    if worktree.state == "gone" or not (registration := store.repository.registration(worktree.folder)):
        return None
    found = work.find(store, worktree, registration, commits.targets(store.repository, worktree.source)).describe()
    return f"has {found}, kept at {worktree.path}." if found else None


def other_work(store: WorktreeStore, worktree: Worktree) -> str | None:
    if worktree.state != "gone" and worktree.stands:
        if worktree.kept_because:
            return f"has a worktree kept at {worktree.path}, as {worktree.kept_because}."
        hidden = files.invisible(worktree, [worktree.folder], store.root, most=rescue.MAX_FILES).work
        return f"has {_unshown(len(hidden))}, kept at {worktree.path}." if hidden else None
    if worktree.branch and git.commit(store.root, f"refs/heads/{worktree.branch}") not in (None, worktree.base):
        return f"has commits on branch {worktree.branch}."
    saved = len(rescue.saved_files(store, worktree.name))
    parts = [f"{wording.counted(len(worktree.commits), 'commit')} on no branch"] if worktree.commits else []
    parts += [_unshown(saved)] if saved else []
    if not parts:
        return None
    return f"had {' and '.join(parts)}, now rescued: `pacer worktree restore {worktree.name} --to DIR`."


def _unshown(count: int) -> str:
    return f"{wording.counted(count, 'file')} that git does not show"


def left_work(lines: list[str], landable: list[str]) -> str:
    """One message for a batch of agents."""
    shown = [f"{wording.counted(len(lines), 'agent')} left work.", *lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        shown.append(f"`pacer worktree list` shows the other {len(lines) - _MOST_LINES}.")
    if landable:
        names = " ".join(landable) if len(landable) <= 3 else "NAME..."
        shown.append(f"`pacer worktree land {names}` brings commits and uncommitted files into the current branch.")
    return ("\n" if len(lines) > 1 else " ").join(shown)


def left_none(count: int) -> str:
    return f"pacer removed {wording.counted(count, 'worktree')} that held no work."
