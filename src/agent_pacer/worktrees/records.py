"""What pacer knows of each worktree. It lies beside the rescued files, and does not depend on the ledger."""

import hashlib
import json
import os
import re
import shutil
import time
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

import psutil
from filelock import FileLock

from agent_pacer import atomic, places, wording
from agent_pacer.errors import PacerError
from agent_pacer.worktrees.repository import Repository

FORMAT = 1
BUILDING, SPARE, LIVE, KEPT, GONE = "building", "spare", "live", "kept", "gone"


@dataclass
class Worktree:
    name: str
    path: str
    state: str
    made_by: str = "client"  # or "pacer"
    branch: str | None = None
    base: str | None = None
    head: str | None = None
    agent: str | None = None
    session: str | None = None
    holder: int = 0  # the process that builds or uses it
    created: float = field(default_factory=time.time)
    held_since: float = field(default_factory=time.time)
    ready_ns: int = 0  # a file that has not changed since then is not the agent's work
    left_by_setup: list[str] = field(default_factory=list)
    recipe: str | None = None  # a digest of all that a spare was made from
    problems: list[str] = field(default_factory=list)  # of its setup, for its agent
    teardown: list[str] = field(default_factory=list)  # still to run
    commits: list[str] = field(default_factory=list)  # rescued, newest first
    kept_because: str | None = None
    format: int = FORMAT

    @property
    def folder(self) -> Path:
        return Path(self.path)

    @property
    def in_use(self) -> bool:
        return self.state in (BUILDING, LIVE) and is_running(self.holder, since=self.held_since)


def is_running(pid: int, since: float) -> bool:
    """A process that began well after `since` has only inherited the id."""
    try:
        process = psutil.Process(pid)
        return pid > 0 and process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= since + 60
    except psutil.NoSuchProcess:
        return False
    except psutil.Error:
        return True


class Shelf:
    """One repository's records and rescued files, private to the user."""

    def __init__(self, data_folder: str | Path, project: str | Path) -> None:
        self.repository = Repository(Path(project))
        digest = hashlib.sha256(bytes(self.repository.root)).hexdigest()[:12]
        self.folder = Path(data_folder, "worktrees", f"{self.repository.root.name[:40]}-{digest}")

    @classmethod
    def holding(cls, data_folder: str | Path, worktree: str | Path) -> "Shelf":
        return cls(data_folder, places.project_root(Path(worktree).parents[2]))

    @classmethod
    def serving(cls, data_folder: str | Path, project: str | Path) -> list["Shelf"]:
        """The project's own first."""
        return [cls(data_folder, places.project_root(home)) for home in places.worktree_homes(project)]

    @classmethod
    def every(cls, data_folder: str | Path) -> list["Shelf"]:
        recorded = sorted(Path(data_folder).glob("worktrees/*/project"))
        return [cls(data_folder, os.fsdecode(path.read_bytes())) for path in recorded]

    def lock(self, name: str = "repository", timeout: float = 1800) -> FileLock:
        """On one worktree, or on the repository's list of them. Take a worktree's first."""
        for folder in (self.folder.parents[1], self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (self.folder / "project").exists():
            atomic.write(self.folder / "project", bytes(self.repository.root))
        return FileLock(self.folder / "locks" / _checked(name), timeout=timeout)

    def files(self, name: str) -> Path:
        return self.folder / _checked(name) / "files"

    def load(self, name: str) -> Worktree | None:
        path = self.folder / _checked(name) / "record.json"
        try:
            stored = json.loads(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValueError:  # its rescued files can still be listed and restored
            return Worktree(name, str(self.repository.worktrees / name), KEPT)
        if stored["format"] > FORMAT:
            raise PacerError(f"{path} is from a newer pacer. Upgrade pacer.")
        return Worktree(**{one.name: stored[one.name] for one in fields(Worktree) if one.name in stored})

    def all(self) -> list[Worktree]:
        loaded = (self.load(path.parent.name) for path in sorted(self.folder.glob("*/record.json")))
        return [worktree for worktree in loaded if worktree]

    def save(self, worktree: Worktree) -> None:
        atomic.write(self.folder / worktree.name / "record.json", json.dumps(asdict(worktree)).encode(), mode=0o600)

    def forget(self, name: str) -> None:
        shutil.rmtree(self.folder / _checked(name), ignore_errors=True)


def _checked(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise PacerError(f"{wording.plain(name)} is not a worktree's name. `pacer worktree list` shows them.")
    return name
