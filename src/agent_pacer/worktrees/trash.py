"""Where the gate puts a worktree's folder, to be deleted while nobody waits."""

import contextlib
import os
import shutil
import uuid
from pathlib import Path

from agent_pacer.worktrees.repository import Repository


def put(repository: Repository, folder: Path) -> None:
    """Renaming takes no time, and leaves no half-deleted worktree that looks like changes."""
    try:
        _folder(repository).mkdir(exist_ok=True)
        folder.rename(_folder(repository) / uuid.uuid4().hex)
    except OSError:  # such as on another file system
        shutil.rmtree(folder)


def empty(repository: Repository) -> Path | None:
    """Returns the trash, if something in it cannot be deleted."""
    trash = _folder(repository)
    shutil.rmtree(trash, ignore_errors=True)
    for folder, subfolders, _ in os.walk(trash):  # some tools' caches are read-only
        for inner in (Path(folder, name) for name in subfolders):
            with contextlib.suppress(OSError):
                if not inner.is_symlink():
                    inner.chmod(0o700)
    shutil.rmtree(trash, ignore_errors=True)
    return trash if trash.exists() else None


def _folder(repository: Repository) -> Path:
    return repository.common / "pacer-trash"
