"""Running git, with the repository's hooks off and nothing inherited from a caller."""

import os
import subprocess
from pathlib import Path
from typing import IO

from agent_pacer import wording
from agent_pacer.errors import PacerError

_INHERITED = {f"GIT_{name}" for name in ("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY")}
_INHERITED |= {"GIT_NAMESPACE", "GIT_PREFIX"}
_SAFELY: tuple[str, ...] = (
    "-c",
    f"core.hooksPath={os.devnull}",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "log.showSignature=false",
)
_SAFELY += ("-c", "reftable.lockTimeout=10000")  # all refs share one lock, for which git waits only 0.1 s


class GitError(PacerError):
    def __init__(self, message: str, status: int = 128, output: str = "") -> None:
        super().__init__(message)
        self.status, self.output = status, output


def run(
    folder: Path,
    *arguments: str | Path,
    stdin: str | IO[bytes] = "",
    env: dict[str, str] | None = None,
    timeout: float | None = None,
) -> str:
    """Its output, without the last newline. `folder` must be the top of a checkout, or a git folder."""
    if not folder.is_dir():
        raise GitError(f"{folder} is gone.")
    variables = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    variables |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_CEILING_DIRECTORIES": str(folder.parent)}
    command = next(word for word in map(str, arguments) if not word.startswith("-") and "=" not in word)
    try:
        done = subprocess.run(
            ["git", *_SAFELY, *arguments],
            cwd=folder,
            env=variables | (env or {}),
            input=os.fsencode(stdin) if isinstance(stdin, str) else None,
            stdin=None if isinstance(stdin, str) else stdin,
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"`git {command}` took too long in {folder}.") from None
    except FileNotFoundError:
        raise GitError("git is not on the PATH. Install it.") from None
    output = os.fsdecode(done.stdout).removesuffix("\n")
    if done.returncode:
        errors = wording.plain(os.fsdecode(done.stderr), 300)
        raise GitError(f"`git {command}` failed in {folder}: {errors}", done.returncode, output)
    return output


def attempt(folder: Path, *arguments: str | Path, stdin: str = "") -> str | None:
    """For questions to which git says no with status 1. Any other failure is not an answer, and is raised."""
    try:
        return run(folder, *arguments, stdin=stdin)
    except GitError as error:
        if error.status != 1:
            raise
        return None


def names(folder: Path, command: str, *arguments: str) -> list[str]:
    return [name for name in run(folder, command, "-z", *arguments).split("\0") if name]


def commit(folder: Path, revision: str) -> str | None:
    return attempt(folder, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")


def branch(folder: Path) -> str | None:
    """The one that is checked out."""
    name = attempt(folder, "symbolic-ref", "--quiet", "HEAD")
    return name and name.removeprefix("refs/heads/")


def is_ancestor(folder: Path, earlier: str, later: str) -> bool:
    return attempt(folder, "merge-base", "--is-ancestor", earlier, later) is not None


def tips(folder: Path, commits: list[str]) -> list[str]:
    """Those of the commits that no other of them contains, in their order."""
    unique = list(dict.fromkeys(commits))
    independent = run(folder, "merge-base", "--independent", *unique).split() if len(unique) > 1 else unique
    return [one for one in unique if one in independent]


def paths(folder: Path, *inner: str) -> list[Path]:
    """Where git keeps each of these files for the checkout."""
    options = (word for name in inner for word in ("--git-path", name))
    return [folder / line for line in run(folder, "rev-parse", *options).split("\n")]


def ignore(folder: Path, name: str) -> None:
    """Keeps it out of the status, in this clone alone."""
    if not attempt(folder, "check-ignore", name):
        (exclude,) = paths(folder, "info/exclude")
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("a") as file:
            file.write(f"\n**/{name}\n")
