"""What pacer knows of each worktree. It lies beside the rescued files, and does not depend on the ledger."""

import hashlib
import json
import os
import re
import shutil
import time
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Literal

from filelock import FileLock

from agent_pacer import atomic, places, wording
from agent_pacer.errors import PacerError
from agent_pacer.record import Json
from agent_pacer.worktrees.repository import Repository

FORMAT = 2

type State = Literal["building", "spare", "live", "kept", "gone"]
type Ending = Literal["finished", "stopped", "failed"]
type Verification = Literal["passed", "failed", "unverified"]


@dataclass
class Worktree:
    name: str
    path: str
    state: State
    made_by: Literal["client", "pacer"] = "client"
    branch: str | None = None
    source: str | None = None  # the branch that its agent's parent was on
    base: str | None = None
    head: str | None = None
    agent: str | None = None
    session: str | None = None
    task: str | None = None
    ending: Ending | None = None
    verification: Verification | None = None
    holder: int = 0  # the process that builds or uses it
    created: float = field(default_factory=time.time)
    held_since: float = field(default_factory=time.time)
    ready_ns: int = 0  # a file that has not changed since then is not the agent's work
    seen_ns: int | None = None  # when its agent was last seen in it; None unless pacer saw it made
    left_by_setup: list[str] = field(default_factory=list)
    recipe: str | None = None  # a digest of all that a spare was made from
    problems: list[str] = field(default_factory=list)  # of its setup, for its agent
    teardown: list[str] = field(default_factory=list)  # still to run
    commits: list[str] = field(default_factory=list)  # rescued, newest first
    amended: list[str] = field(default_factory=list)  # for the trash, once the client has removed it
    is_rescue_final: bool = False  # or else it is only a precaution, while the worktree stands
    kept_because: str | None = None
    format: int = FORMAT

    @property
    def folder(self) -> Path:
        return Path(self.path)

    @property
    def stands(self) -> bool:
        return (self.folder / ".git").exists()

    @property
    def doubt(self) -> str | None:
        """Why its work should not be taken for finished. Ask only once its agent is known not to be running."""
        if self.verification == "failed":
            return "it failed verification"
        ending = self.ending or ("stopped" if self.state == "live" else "finished")
        return {"stopped": "its agent was stopped", "failed": "its agent failed"}.get(ending)


def from_json(stored: Json) -> Worktree:
    if stored["format"] == 1:  # which did not say when its agent ended, and promised to keep all that it rescued
        stored = stored | {"format": FORMAT, "is_rescue_final": True}
    return Worktree(**{one.name: stored[one.name] for one in fields(Worktree) if one.name in stored})


class WorktreeStore:
    """One repository's records and rescued files, private to the user."""

    def __init__(self, data_folder: str | Path, project: str | Path) -> None:
        self.repository = Repository(Path(project))
        self.root = self.repository.root
        digest = hashlib.sha256(bytes(self.root)).hexdigest()[:12]
        self.folder = Path(data_folder, "worktrees", f"{self.root.name[:40]}-{digest}")

    @classmethod
    def holding(cls, data_folder: str | Path, worktree: str | Path) -> WorktreeStore:
        return cls(data_folder, places.project_root(Path(worktree).parents[2]))

    @classmethod
    def serving(cls, data_folder: str | Path, project: str | Path) -> list[WorktreeStore]:
        """The project's own first."""
        return [cls(data_folder, places.project_root(home)) for home in places.worktree_homes(project)]

    @classmethod
    def every(cls, data_folder: str | Path) -> list[WorktreeStore]:
        recorded = sorted(Path(data_folder).glob("worktrees/*/project"))
        return [cls(data_folder, os.fsdecode(path.read_bytes())) for path in recorded]

    def lock(self, name: str = "repository", timeout: float = 1800) -> FileLock:
        """On one worktree, or on the repository's list of them. Take a worktree's first."""
        for folder in (self.folder.parents[1], self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (self.folder / "project").exists():
            atomic.write(self.folder / "project", bytes(self.root))
        return FileLock(self.folder / "locks" / checked(name), timeout=timeout)

    def files(self, name: str) -> Path:
        return self.folder / checked(name) / "files"

    def build_output(self, name: str) -> Path:
        return self.folder / checked(name) / "build"

    def load(self, name: str) -> Worktree | None:
        path = self.folder / checked(name) / "record.json"
        try:
            stored = json.loads(path.read_bytes())
        except FileNotFoundError, NotADirectoryError:
            return None
        except ValueError:  # its rescued files can still be listed and restored
            return Worktree(name, str(self.repository.worktrees / name), "kept", is_rescue_final=True)
        if stored["format"] > FORMAT:
            raise PacerError(f"{path} is from a newer pacer. Upgrade pacer.")
        return from_json(stored | {"name": name})

    def all(self) -> list[Worktree]:
        loaded = (self.load(path.parent.name) for path in sorted(self.folder.glob("*/record.json")))
        return [worktree for worktree in loaded if worktree]

    def save(self, worktree: Worktree) -> None:
        atomic.write(self.folder / worktree.name / "record.json", json.dumps(asdict(worktree)).encode(), mode=0o600)

    def forget(self, name: str) -> None:
        shutil.rmtree(self.folder / checked(name), ignore_errors=True)


def checked(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise PacerError(f"{wording.plain(name)} is not a worktree's name. `pacer worktree list` shows them.")
    return name


def free_name(name: str, *folders: Path) -> str:
    """`name`, or `name.2` and so on if one of the folders has that already."""
    candidate, number = name, 1
    while any((folder / candidate).exists() for folder in folders):
        candidate = f"{name}.{(number := number + 1)}"
    return candidate
