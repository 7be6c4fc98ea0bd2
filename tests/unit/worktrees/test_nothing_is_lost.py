"""Two repositories go through the same history, one of them with pacer. It must have all that the other has."""

import contextlib
import itertools
import re
import tempfile
import time
from pathlib import Path
from random import Random

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from tests.unit.worktrees.project import Project, Repo, killed, sh

# Each runs in a worktree. N is a number that no other command has.
WORK = [
    "echo N > billing.py",
    "echo N > N.local",
    "mkdir -p .cache dist && echo N > .cache/N && echo N > dist/N",
    "echo N > N.py && git add N.py",
    "echo N > N.py && git add N.py && git commit -m N",
    "echo N > N.py && git add N.py && git commit -m N",
    "git commit --amend --allow-empty -m N",
    "git checkout --detach",
    "git checkout --detach && git commit --allow-empty -m N && git checkout -",
    "echo N > billing.py && git stash",
    "git rebase main",
    "echo N > billing.py && GIT_SEQUENCE_EDITOR='echo break >' git rebase -i --autostash main",
    "git push --force ../../../../origin HEAD:refs/heads/review && git fetch --prune origin",
    "git branch --force copy",
    "git reset --hard main",
]
# Each runs in the main checkout. B is an agent's branch.
CHORES = [
    "git merge --no-edit B || git merge --abort",
    "git merge --no-edit B || git merge --abort",
    "git merge --squash B && git commit -m N || git reset --hard",
    "git commit --allow-empty -m N",
    "git branch -D copy; git push origin :review; git fetch --prune origin",
    "git reflog expire --expire=now --all",
    "git reset --hard HEAD~1",
]
SEEDS = st.integers(0, 10**9).map(Random)


class Twins(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cleanup = contextlib.ExitStack()
        folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory())).resolve()
        self.patch = self.cleanup.enter_context(pytest.MonkeyPatch.context())
        for role in ("AUTHOR", "COMMITTER"):  # so that both make the same commits
            self.patch.setenv(f"GIT_{role}_DATE", f"{int(time.time())} +0000")
        for side in ("alone", "paced"):
            sh(f"git init -q --bare {side}/origin", folder)
        self.alone, self.paced = self.both = Repo(folder / "alone/project"), Project(folder / "paced/project")
        self.numbers, self.names, self.moved = itertools.count(), [], []
        self.everywhere("git remote add origin ../origin")

    def everywhere(self, command, name=None):
        command = re.sub(r"\bN\b", str(next(self.numbers)), command)
        for repo in self.both:
            repo.sh(command, name, check=False)

    @initialize(chance=SEEDS)
    def begin(self, chance):
        self.an_agent_runs(chance)

    @rule(chance=SEEDS)
    def an_agent_runs(self, chance):
        name, base = f"agent-a{next(self.numbers):016x}", self.alone.sh("git rev-parse HEAD")
        self.alone.add(name)
        self.paced.start(name)
        for command in chance.choices(WORK, k=chance.randint(0, 3)):
            self.everywhere(command, name)
        if chance.random() < 0.15:  # its client is killed
            self.names.append(name)
            return
        self.paced.end(name, bridged=chance.random() < 0.5)
        if self.alone.client_would_remove(name, base):
            self.alone.client_removes(name)
        else:
            self.alone.client_keeps(name)
            self.names.append(name)
            assert self.paced.tree(name).exists()

    @precondition(lambda self: self.names)
    @rule(chance=SEEDS)
    def a_person_works_in_one(self, chance):
        self.restore()
        self.everywhere(chance.choice(WORK), chance.choice(self.names))

    @precondition(lambda self: self.names)
    @rule(chance=SEEDS)
    def a_person_works_in_the_main_checkout(self, chance):
        self.restore()
        for command in chance.choices(CHORES, k=2):
            self.everywhere(command.replace(" B ", f" worktree-{chance.choice(self.names)} "))

    @precondition(lambda self: self.names)
    @rule(chance=SEEDS)
    def a_person_moves_one(self, chance):
        self.restore()
        self.moved.append(name := self.names.pop(chance.randrange(len(self.names))))
        self.everywhere(f"mv .claude/worktrees/{name} ../{name}")

    @rule(chance=SEEDS)
    def days_pass_and_sessions_tidy(self, chance):
        self.restore()
        self.let_pass(chance.choice([0, 8, 100]))
        killed(self.paced.tidy, after=chance.randint(0, 60))
        self.paced.tidy()
        for name in (name for name in self.names if not self.paced.tree(name).exists()):
            assert self.alone.sh("git status --porcelain", name) == ""
            assert self.alone.sh("git merge-tree --write-tree main HEAD", name) == self.alone.sh("git write-tree")

    @precondition(lambda self: self.names)
    @rule(chance=SEEDS)
    def a_person_tidies(self, chance):
        command = chance.choice([["gc"], ["drop", chance.choice(self.names)]])
        self.restore()
        killed(lambda: self.paced.attempt(*command), after=chance.randint(0, 90))
        self.let_pass(29)
        self.paced.tidy()

    def let_pass(self, days):
        before = time.time
        self.patch.setattr(time, "time", lambda: before() + days * 86_400)

    def restore(self):
        """Whatever pacer removed must come back, even after git has pruned all that it may."""
        if missing := [name for name in self.names if not self.paced.tree(name).exists()]:
            for repo in self.both:
                repo.sh("git gc --quiet --prune=now")
        for name in missing:
            self.paced.pacer("restore", name)

    def teardown(self):
        with self.cleanup:
            self.restore()
            for name in self.moved:
                self.everywhere(f"git -C ../{name} worktree repair")
            for place in [
                *(f".claude/worktrees/{name}" for name in self.names),
                *(f"../{name}" for name in self.moved),
            ]:
                theirs, ours = (contents(repo.root / place) for repo in self.both)
                assert ours == theirs
            self.everywhere("git gc --quiet --prune=now")
            theirs, ours = (
                set(repo.sh("git cat-file --batch-all-objects --batch-check").split()) for repo in self.both
            )
            assert theirs <= ours


def contents(folder):
    files = {path.relative_to(folder): path.read_text() for path in folder.rglob("*") if path.is_file()}
    del files[Path(".git")]
    return files, sh("git rev-parse HEAD && git status --short --branch && git diff --cached", folder)


@pytest.mark.slow
def test_all_that_survives_without_pacer_is_in_place_or_can_be_restored(ref_format):
    examples = settings().max_examples // 10
    options = {"phases": [Phase.generate], "suppress_health_check": list(HealthCheck)}
    run_state_machine_as_test(Twins, settings=settings(max_examples=examples, stateful_step_count=12, **options))
