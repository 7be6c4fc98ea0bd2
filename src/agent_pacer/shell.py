"""The shell that people's commands are written for."""

import os
import shutil
from pathlib import Path

from agent_pacer.errors import PacerError


def find() -> str:
    """On Windows that is Git Bash, as for the client's own hooks. Git does not put it on the PATH."""
    if os.name != "nt":
        return "/bin/sh"
    git = shutil.which("git")
    beside_git = [str(folder / "bin" / "bash.exe") for folder in Path(git).parents[1:3]] if git else []
    for path in (os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", ""), *beside_git):
        if os.path.isfile(path):
            return path
    raise PacerError("pacer needs Git Bash. Install Git for Windows, or set CLAUDE_CODE_GIT_BASH_PATH.")
