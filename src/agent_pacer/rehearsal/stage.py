"""A throwaway home and repository in which the real client talks to the scripted API."""

import contextlib
import importlib.util
import json
import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from agent_pacer import installer
from agent_pacer.errors import PacerError
from agent_pacer.record import Json
from agent_pacer.rehearsal.api import ScriptedApi
from agent_pacer.rehearsal.script import Reply, Script

TOOLS = "Agent,Bash,Edit,Glob,Grep,Read,SendMessage,Skill,Workflow,Write"
_GIT_CONFIG = "[user]\nname = pacer\nemail = pacer@example.invalid\n[maintenance]\nauto = false\n"


def bundled_client() -> Path:
    spec = importlib.util.find_spec("claude_agent_sdk")
    if spec is None or spec.origin is None:
        raise PacerError(f"This needs its own copy of Claude Code. Run: {installer.command('demo')}")
    return Path(spec.origin).parent / "_bundled" / ("claude.exe" if os.name == "nt" else "claude")


@dataclass
class Run:
    """One headless run of the client."""

    records: list[Json]
    stderr: str
    status: int

    @property
    def outcome(self) -> Json:
        return next((record for record in reversed(self.records) if record["type"] == "result"), {})

    @property
    def result(self) -> str:
        return self.outcome.get("result") or ""

    @property
    def shown(self) -> str:
        """All that a person would have seen, other than tool calls."""
        notices = [record for record in self.records if record.get("subtype") in ("informational", "ui_log")]
        return "\n".join([*(record.get("content") or record["text"] for record in notices), self.result, self.stderr])


class Stage:
    """Nothing of the user's reaches the client: it gets an empty environment and a made-up key."""

    def __init__(
        self, script: Script = lambda _: Reply(), *, client: Path | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        self.client = client or bundled_client()
        self.api = ScriptedApi(script)
        self.root = Path(tempfile.mkdtemp(prefix="pacer-")).resolve()
        self.home, self.repo, temporary = (self.root / name for name in ("home", "project", "tmp"))
        self.wrapper: list[str] = []  # a command that every other is run through
        tools = (Path(found).parent for name in ("git", "sh", "node") if (found := shutil.which(name)))
        self.env = {
            **dict.fromkeys(("HOME", "USERPROFILE"), str(self.home)),
            **dict.fromkeys(("TMPDIR", "TEMP", "CLAUDE_CODE_TMPDIR"), str(temporary)),
            "PATH": os.pathsep.join(dict.fromkeys([*map(str, tools), os.defpath])),
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": self.api.url,
            "ANTHROPIC_API_KEY": "made-up-key-for-the-scripted-api",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            **({"PYTHONUSERBASE": site.getuserbase()} if site.ENABLE_USER_SITE else {}),  # where pacer may lie
            **({"SYSTEMROOT": os.environ["SYSTEMROOT"]} if os.name == "nt" else {}),  # without which no socket opens
            **(env or {}),
        }
        temporary.mkdir()
        self.write(self.home / ".gitconfig", _GIT_CONFIG)
        self.write("billing.py", "def charge(amount):\n    return amount\n")
        self.git("init", "--initial-branch=main")
        self.commit()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.api.close()
        shutil.rmtree(self.root, ignore_errors=True)

    def write(self, path: str | Path, text: str) -> Path:
        """Writes a file, in the repository unless `path` is absolute."""
        target = self.repo / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text, encoding="utf-8")
        return target

    def start(
        self, command: Sequence[str | Path], *, env: Mapping[str, str] | None = None, cwd: Path | None = None
    ) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [*self.wrapper, *command],
            cwd=cwd or self.repo,
            env={**self.env, **(env or {})},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            encoding="utf-8",
        )

    def run(
        self,
        *command: str | Path,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        timeout: float = 120,
    ) -> subprocess.CompletedProcess[str]:
        with self.start(command, env=env, cwd=cwd) as process, contextlib.ExitStack() as cleanup:
            cleanup.callback(process.kill)
            output, errors = process.communicate(stdin, timeout=timeout)
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def git(self, *arguments: str, cwd: Path | None = None) -> str:
        return _checked(self.run("git", *arguments, cwd=cwd)).strip()

    def commit(self) -> None:
        self.git("add", "--all")
        self.git("commit", "--message=work")

    def pacer(self, *arguments: str) -> str:
        return _checked(self.run(sys.executable, "-m", "agent_pacer", *arguments))

    def headless(self, *flags: str) -> list[str | Path]:
        """The command line of a headless run that reads its prompt from standard input."""
        options = ["--model=sonnet", "--permission-mode=default", f"--allowedTools={TOOLS}"]
        return [self.client, "--print", "--verbose", "--output-format=stream-json", *options, *flags]

    def claude(
        self,
        prompt: str = "go",
        *flags: str,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        timeout: float = 120,
    ) -> Run:
        done = self.run(*self.headless(*flags), stdin=prompt, env=env, cwd=cwd, timeout=timeout)
        records = [json.loads(line) for line in done.stdout.split("\n") if line.startswith("{")]
        return Run(records, done.stderr, done.returncode)


def _checked(done: subprocess.CompletedProcess[str]) -> str:
    if done.returncode:
        raise PacerError(f"`{' '.join(map(str, done.args))}` failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout
