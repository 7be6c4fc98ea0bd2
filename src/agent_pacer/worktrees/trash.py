"""The trash: worktrees that pacer removed, each whole and with its commits pinned, for thirty days.

It lies in the repository's git folder, so that putting a worktree there is a rename. An entry holds:

    entry.json   what it was, and when and why it went
    tree/        the worktree's folder
    git/         git's record of it: its HEAD, index, reflog and submodules
    files/       in place of those two, files to lay over a checkout of its commit
"""

import contextlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock

from agent_pacer import atomic, git
from agent_pacer.errors import PacerError
from agent_pacer.worktrees import commits, records
from agent_pacer.worktrees.records import Worktree
from agent_pacer.worktrees.repository import Registration, Repository

DAYS = 30
FORMAT = 1


@dataclass
class Entry:
    name: str
    worktree: Worktree
    reason: str
    removed: float
    expires: float
    commits: list[str] = field(default_factory=list)  # pinned, newest first
    branches: dict[str, str] = field(default_factory=dict)  # its own and the one it was on, with their commits
    checked_out: str | None = None
    admin: str | None = None  # the name of git's record, until that has been moved here too
    is_complete: bool = False
    format: int = FORMAT


class Trash:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._root = repository, repository.root
        self.folder = repository.common / "pacer" / "trash"
        self._doomed = repository.common / "pacer-trash"

    def entries(self) -> list[Entry]:
        """Oldest first."""
        found = (self._load(path.parent.name) for path in self.folder.glob("*/entry.json"))
        return sorted((one for one in found if one), key=lambda entry: entry.removed)

    def put(self, worktree: Worktree, registration: Registration, reason: str, *, for_good: bool = False) -> Entry:
        """Moves the worktree here with git's record and its own branch. `for_good`, it expires at once."""
        with self._locked():
            entry = self._new_entry(worktree, reason, days=0 if for_good else DAYS)
            entry.worktree.head, entry.checked_out = registration.head, registration.branch
            entry.admin = registration.admin.name
            entry.branches = self._tips(worktree.branch, registration.branch)
            entry.commits = [] if for_good else commits.every_tip(registration, worktree.branch)
            with self._filling(entry, staged=None if for_good else _staged(registration)) as place:
                if for_good and worktree.stands and worktree.folder.stat().st_dev != place.stat().st_dev:
                    shutil.rmtree(worktree.folder)
                if os.path.lexists(worktree.folder):
                    worktree.folder.rename(place / "tree")
                else:
                    registration.admin.rename(place / "git")
        return entry

    def put_parts(
        self, worktree: Worktree, reason: str, *, paths: dict[str, Path], tips: list[str], with_branch: bool = False
    ) -> Entry:
        """For what is left of a worktree: files and folders by their names in it, commits, and its branch."""
        with self._locked():
            entry = self._new_entry(worktree, reason, days=DAYS)
            entry.branches = self._tips(worktree.branch) if with_branch else {}
            entry.commits = [one for one in (*tips, worktree.head) if one and git.commit(self._root, one)]
            with self._filling(entry) as place:
                (place / "files").mkdir()
                for name, path in paths.items():
                    (place / "files" / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(path, place / "files" / name)
        return entry

    @contextlib.contextmanager
    def taking(self, name: str) -> Iterator[tuple[Entry, Path]]:
        """An entry and its folder. It leaves the trash if the block ends well."""
        with self._locked():
            if not (entry := self._load(name)):
                raise PacerError(f"{name} is no longer in the trash.")
            yield entry, self.folder / name
            self._delete(entry.name)

    def expire(self, *, everything: bool = False, dry_run: bool = False) -> list[Entry]:
        if not self.folder.exists():
            return []
        with self._locked():
            due = [entry for entry in self.entries() if everything or entry.expires <= time.time()]
            for entry in () if dry_run else due:
                self._delete(entry.name)
        return due

    def recover(self) -> None:
        """Finishes what a killed process began."""
        if self.folder.exists():
            with self._locked():
                pass

    def free_space(self) -> Path | None:
        """Deletes what has left the trash, which is slow. Returns its folder, if something in it cannot be deleted."""
        shutil.rmtree(self._doomed, ignore_errors=True)
        for folder, subfolders, _ in os.walk(self._doomed):  # some tools' caches are read-only
            for inner in (Path(folder, name) for name in subfolders):
                with contextlib.suppress(OSError):
                    if not inner.is_symlink():
                        inner.chmod(0o700)
        shutil.rmtree(self._doomed, ignore_errors=True)
        return self._doomed if self._doomed.exists() else None

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder.with_suffix(".lock"), timeout=1800):
            for place in self.folder.iterdir():
                if (
                    os.access(place, os.W_OK)
                    and place.is_dir()
                    and not (place / "entry.json").exists()
                    and _is_unfilled(place)
                ):
                    self._doom(place)
            for entry in self.entries():
                if not entry.is_complete:
                    self._complete(entry)
            yield

    def _new_entry(self, worktree: Worktree, reason: str, *, days: int) -> Entry:
        now = time.time()
        return Entry(records.free_name(worktree.name, self.folder), worktree, reason, now, now + days * 86_400)

    @contextlib.contextmanager
    def _filling(self, entry: Entry, staged: str | None = None) -> Iterator[Path]:
        """The entry is on record and pinned before anything moves, so a kill at any moment loses nothing."""
        (self.folder / entry.name).mkdir(mode=0o700)  # ignored files may be secrets
        try:
            self._save(entry)
            pins = {one[:12]: one for one in (*entry.commits, *filter(None, [staged]))}
            if updates := "".join(f"update {_pins(entry.name)}/{name} {one}\n" for name, one in pins.items()):
                git.run(self._root, "update-ref", "--stdin", stdin=updates)
            yield self.folder / entry.name
        finally:
            self._complete(entry)

    def _complete(self, entry: Entry) -> None:
        """The first move decides it: before that the entry is undone, and after it the rest follows."""
        place = self.folder / entry.name
        if _is_unfilled(place):
            self._delete(entry.name)
            return
        admin = self._repository.common / "worktrees" / (entry.admin or "")
        if entry.admin and admin.exists() and not (place / "git").exists() and not entry.worktree.stands:
            admin.rename(place / "git")
        branch = entry.worktree.branch
        if branch in entry.branches and all(one.branch != branch for one in self._repository.registrations()):
            with contextlib.suppress(git.GitError):  # it has moved on, and is someone's work
                git.run(self._root, "update-ref", "-d", f"refs/heads/{branch}", entry.branches[branch])
        if entry.expires <= entry.removed:
            self._doom(place)
        else:
            entry.is_complete = True
            self._save(entry)

    def _delete(self, name: str) -> None:
        if pins := self._repository.branches(_pins(name)):
            git.run(self._root, "update-ref", "--stdin", stdin="".join(f"delete {pin}\n" for pin in pins))
        self._doom(self.folder / name)

    def _doom(self, place: Path) -> None:
        try:
            self._doomed.mkdir(exist_ok=True)
            place.rename(self._doomed / uuid.uuid4().hex)
        except OSError:  # the disk is full, or another process has just cleared that folder away
            shutil.rmtree(place)

    def _tips(self, *branches: str | None) -> dict[str, str]:
        found = {name: git.commit(self._root, f"refs/heads/{name}") for name in set(branches) if name}
        return {name: commit for name, commit in found.items() if commit}

    def _save(self, entry: Entry) -> None:
        atomic.write(self.folder / entry.name / "entry.json", json.dumps(asdict(entry)).encode(), mode=0o600)

    def _load(self, name: str) -> Entry | None:
        path = self.folder / records.checked(name) / "entry.json"
        try:
            stored = json.loads(path.read_bytes())
        except FileNotFoundError, PermissionError, ValueError:  # another user's, or damaged: it is left alone
            return None
        if stored["format"] > FORMAT:
            raise PacerError(f"{path} is from a newer pacer. Upgrade pacer.")
        worktree = records.from_json(stored["worktree"])
        if not worktree.folder.parents[2].exists():  # the repository was moved
            worktree.path = str(self._repository.worktrees / worktree.folder.name)
        return Entry(**stored | {"worktree": worktree})


def _is_unfilled(place: Path) -> bool:
    return not any((place / part).exists() for part in ("tree", "git", "files"))


def _pins(name: str) -> str:
    return f"refs/pacer/trash/{name}"


def _staged(registration: Registration) -> str | None:
    """A tree of the files that only its index holds, which git would otherwise prune."""
    admin = registration.admin
    added = git.run(admin, "diff-index", "--cached", "--no-renames", "--no-abbrev", "HEAD", "--").splitlines()
    blobs = {line.split()[3] for line in added if line.split()[1].startswith(("10", "12"))}
    conflicted = git.run(admin, "ls-files", "--unmerged").splitlines()
    blobs |= {line.split()[1] for line in conflicted if line.startswith(("10", "12"))}
    listing = "".join(f"100644 blob {blob}\t{blob}\n" for blob in blobs)
    return git.run(admin, "mktree", stdin=listing) if blobs else None
