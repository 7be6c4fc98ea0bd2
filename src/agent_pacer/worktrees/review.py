"""What a person is shown of agents' worktrees: the list, and one worktree's diff."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from agent_pacer import git, wording
from agent_pacer.errors import PacerError
from agent_pacer.record import Json
from agent_pacer.worktrees import commits, files, processes, rescue, submodules, tidying, work
from agent_pacer.worktrees.records import Worktree, WorktreeStore
from agent_pacer.worktrees.repository import Registration
from agent_pacer.worktrees.trash import Trash

_FIELDS = ("agent", "session", "task", "branch", "base", "verification", "kept_because")


def listing(store: WorktreeStore) -> list[Json]:
    registrations = {one.path: one for one in store.repository.registrations()} if store.repository.exists else {}
    targets = cache(lambda source: commits.targets(store.repository, source))

    def row(worktree: Worktree) -> Json | None:
        registration = registrations.get(worktree.folder.resolve()) if worktree.state != "gone" else None
        saved = rescue.saved_files(store, worktree.name)
        if worktree.recipe or not (registration or saved or worktree.commits):
            return None
        state = _state(worktree, registration)
        found = _common(worktree, state) | {
            "path": worktree.path if registration else None,
            "rescued_commits": [rescue.reference(worktree, commit) for commit in worktree.commits],
            "rescued_files": len(saved),
            "rescued_bytes": sum(path.lstat().st_size for path in saved),
        }
        if registration and worktree.stands:
            try:
                own = work.find(store, worktree, registration, targets(worktree.source), in_bulk=state == "kept")
                found |= {"summary": own.describe(), "commits": own.commits, "uncommitted": own.uncommitted}
                found["diffstat"] = own.diffstat()
            except (git.GitError, OSError) as error:
                found["error"] = str(error)
        return found

    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as threads:
        return sorted(filter(None, threads.map(row, tidying.known(store))), key=lambda one: -one["age_seconds"])


def trash_listing(store: WorktreeStore) -> list[Json]:
    return [
        _common(entry.worktree, "trash")
        | {"name": entry.name, "path": None, "reason": entry.reason, "removed": entry.removed, "expires": entry.expires}
        for entry in (Trash(store.repository).entries() if store.repository.exists else [])
    ]


def diff(store: WorktreeStore, worktree: Worktree, *options: str) -> Iterator[str]:
    """A patch of its commits and uncommitted edits, and then the names of what a patch leaves out."""
    registration = store.repository.registration(worktree.folder) if worktree.state != "gone" else None
    if registration and worktree.stands:
        own = work.find(store, worktree, registration, commits.targets(store.repository, worktree.source))
        yield _patch(store, *options, own.fork, own.tree())
        loose = [*filter(None, [own.abandoned]), *commits.left_behind(registration, worktree)[0]]
        loose = [one for one in loose if one != own.head]
        hidden = list(files.invisible(worktree, submodules.checkouts(worktree.folder), store.root, most=1000).work)
    elif rescue.holds_anything(store, worktree):
        loose, saved = worktree.commits, rescue.saved_files(store, worktree.name)
        hidden = [path.relative_to(store.files(worktree.name)).as_posix() for path in saved]
    else:
        raise PacerError(f"The folder of {worktree.name} is missing. If you moved it, run `git worktree repair` there.")
    for commit in loose:
        yield f"\n# It also has commit {commit[:12]}, which is not checked out:"
        yield _patch(store, *options, f"{worktree.base or 'HEAD'}...{commit}")
    if hidden:
        yield "\n# It also has files that git does not show, and that `land` leaves out:"
        yield from (f"#   {wording.plain(name, 300)}" for name in sorted(hidden))


def _patch(store: WorktreeStore, *arguments: str) -> str:
    plain = ("--no-color", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/")
    return git.run(store.root, "diff", *plain, *arguments, "--")


def _state(worktree: Worktree, registration: Registration | None) -> str:
    if registration is None:
        return "rescued"
    return "missing" if not worktree.stands else "live" if processes.is_held(worktree) else "kept"


def _common(worktree: Worktree, state: str) -> Json:
    return {
        "name": worktree.name,
        "state": state,
        **{key: getattr(worktree, key) for key in _FIELDS},
        "ending": worktree.ending or ("stopped" if worktree.state == "live" and state != "live" else None),
        "age_seconds": round(max(0.0, time.time() - worktree.created)),
    }
