"""A real repository, with the client's part played by hand and pacer's run in this process."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

from click.testing import CliRunner

from agent_pacer import git, places
from agent_pacer.cli.group import pacer
from agent_pacer.worktrees import lifecycle, notices, tidying
from agent_pacer.worktrees.gate import Gate
from agent_pacer.worktrees.records import WorktreeStore

NAME = "agent-a0123456789abcdef"
OTHER = "agent-a0123456789abcde0"
BRANCH = f"worktree-{NAME}"
DEAD_CLIENT = 2**22 + 1  # above any process id
IGNORED = (
    "*.local\n.claude/worktrees/\n.cache/\ndata/\ndist/\nbuild/\ncoverage/\n.coverage\n*.egg-info\n*.tsbuildinfo\n"
)
IDENTITY = "[user]\nname = pacer\nemail = pacer@example.invalid\n[maintenance]\nauto = false\n"


def sh(command, cwd, check=True):
    done = subprocess.run(command, shell=True, cwd=cwd, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done.stdout.strip()


class Repo:
    """What the client does alone."""

    def __init__(self, root):
        self.root = root
        root.mkdir()
        (Path.home() / ".gitconfig").write_text(IDENTITY)
        (root / ".gitignore").write_text(IGNORED)
        self.sh("git init -qb main && echo charge > billing.py && git add -A && git commit -qm start")

    def sh(self, command, name=None, check=True):
        return sh(command, self.tree(name) if name else self.root, check)

    def tree(self, name=NAME):
        return self.root / ".claude/worktrees" / name

    def add(self, name=NAME, client=DEAD_CLIENT):
        lock = f"claude agent {name} (pid {client} start 1)"
        self.sh(f"git worktree add -q -b worktree-{name} --lock --reason='{lock}' {self.tree(name)}")

    def client_would_remove(self, name, base):
        return self.sh("git status --porcelain; git rev-parse HEAD", name) == base

    def client_removes(self, name):
        self.sh(f"git worktree remove -ff {self.tree(name)} && git branch -D worktree-{name}")

    def client_keeps(self, name):
        self.sh(f"git worktree unlock {self.tree(name)}", check=False)


class Project(Repo):
    """The same, with pacer."""

    def __init__(self, root):
        super().__init__(root)
        self.policy = {"pool": 0, "setup": [], "teardown": []}

    @property
    def store(self):
        return WorktreeStore(places.data_folder(), self.root)

    def start(self, name=NAME, client=DEAD_CLIENT, agent=None):
        self.add(name, client)
        self.adopt(name, client, agent)

    def adopt(self, name=NAME, client=DEAD_CLIENT, agent=None):
        tenant = lifecycle.Tenant(
            agent=agent or name, session="s", client=client, task=f"task of {name}", parents_folder=str(self.root)
        )
        lifecycle.adopt(self.store, self.tree(name), tenant, self.policy)

    def end(self, name=NAME, *, bridged=True, ending="finished", verification=None):
        """Returns what the lead is told."""
        store, path = self.store, self.tree(name)
        record = store.load(name)
        if not bridged:
            lifecycle.save_as_it_goes(store, path)
        lifecycle.note_end(store, path, record.agent, ending, "")
        if not self.client_would_remove(name, record.base):
            self.client_keeps(name)
        elif not bridged:
            self.client_removes(name)
        elif "kept" in lifecycle.release(store, path, Gate(store)):
            self.client_keeps(name)
        concluded = lifecycle.conclude(store, path, Gate(store), "", verification)
        return concluded and (notices.visible_work(store, concluded) or notices.other_work(store, concluded))

    def run(self, command, name=NAME, **ending):
        """An agent's whole life."""
        self.start(name)
        self.sh(command, name)
        return self.end(name, **ending)

    def tidy(self):
        """As at any session's start or end."""
        return list(tidying.collect(self.store, unprompted=True))

    def attempt(self, *arguments):
        with contextlib.chdir(self.root):
            result = CliRunner().invoke(pacer, ["worktree", *map(str, arguments)], catch_exceptions=False)
        assert "pacer failed" not in result.output, (places.data_folder() / "errors.log").read_text()
        return result

    def pacer(self, *arguments):
        result = self.attempt(*arguments)
        assert result.exit_code == 0, result.output
        return result.output

    def refusal(self, *arguments):
        result = self.attempt(*arguments)
        assert result.exit_code == 1, result.output
        return result.output

    def listed(self):
        return json.loads(self.pacer("list", "--all", "--json"))["worktrees"]

    def states(self):
        return sorted((one["name"], one["state"]) for one in self.listed())

    def is_gone(self, name=NAME):
        return not self.tree(name).exists() and name not in self.sh("git worktree list; git branch")

    def prune(self):
        self.sh("git reflog expire --expire=now --all && git gc -q --prune=now")


def committing(name, text="x"):
    return f"echo {text} > {name} && git add {name} && git commit -qm {name}"


def killed(action, after):
    """Runs the action in a process that dies at a git command or a rename. Returns whether it got that far."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        return status == 9
    steps = iter(range(after))

    def dying(step):
        def run(*arguments, **options):
            if next(steps, None) is None:
                os._exit(9)
            return step(*arguments, **options)

        return run

    try:
        git.run, os.replace, os.rename = map(dying, (git.run, os.replace, os.rename))
        action()
        os._exit(0)
    finally:
        os._exit(1)
