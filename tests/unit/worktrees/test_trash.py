import errno
import itertools
import os
import shutil
import subprocess
import sys

import pytest

from agent_pacer import atomic, places
from agent_pacer.worktrees import pool, tidying
from tests.unit.worktrees.project import BRANCH, NAME, OTHER, committing, killed, sh

EVERYTHING = (
    f"git checkout -q --detach && {committing('draft.py')} && git checkout -q - && {committing('a.py')} && "
    "echo staged > b.py && git add b.py && echo edited > b.py && echo new > c.py && echo secret > notes.local"
)
LOOK = "git status --short --branch --ignored; git show :b.py HEAD:a.py HEAD@{2}:draft.py; cat b.py notes.local"


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_dropped_worktree_comes_back_as_it_was(project, days, elsewhere):
    project.run(EVERYTHING)
    before = project.sh(LOOK, NAME)
    project.pacer("drop", NAME)
    assert project.is_gone()
    days(29.9)
    project.tidy()
    project.prune()
    target = project.root.parent / "back" if elsewhere else project.tree()
    assert "It also has commit" in project.pacer("restore", NAME, *["--to", target] * elsewhere)
    assert sh(LOOK, target) == before
    assert project.states() == ([] if elsewhere else [(NAME, "kept")])
    assert project.sh("git for-each-ref refs/pacer; git fsck --no-dangling") == ""


def test_a_rebase_goes_on_after_a_restore_with_its_autostash(project):
    project.run(f"{committing('a.py')} && echo edit > billing.py")
    project.sh("GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi --autostash main", NAME)
    project.pacer("drop", NAME)
    project.prune()
    project.pacer("restore", NAME)
    assert project.sh("git rebase --continue >&2 && cat a.py billing.py", NAME) == "x\nedit"


def test_a_restored_worktree_is_never_removed_unprompted(project, days):
    project.run(committing("a.py"))
    project.pacer("land", NAME)
    project.pacer("restore", NAME)
    days(100)
    project.tidy()
    assert project.states() == [(NAME, "kept")]


def test_two_of_one_name_both_come_back(project):
    for text in ("first", "second"):
        project.run(committing("a.py", text))
        project.pacer("drop", NAME)
    project.pacer("restore", f"{NAME}.2")
    assert "--to" in project.refusal("restore", NAME)
    project.pacer("restore", NAME, "--to", "../first")
    assert project.sh(f"git show {BRANCH}:a.py; git -C ../first show HEAD:a.py") == "second\nfirst"


def test_a_missing_folders_record_is_dropped_and_restored(project):
    project.run(committing("a.py"))
    shutil.rmtree(project.tree())
    assert project.states() == [(NAME, "missing")]
    project.pacer("drop", NAME)
    assert project.is_gone()
    project.pacer("restore", NAME)
    assert project.sh("git status --short --branch; cat a.py", NAME) == f"## {BRANCH}\nx"


def test_the_trash_moves_with_its_repository(project):
    project.run("echo new > a.py")
    project.pacer("drop", NAME)
    project.root = project.root.rename(project.root.parent / "moved")
    project.pacer("restore", NAME)
    assert project.sh("git status --short", NAME) == "?? a.py"


@pytest.mark.parametrize("how", ["thirty days", "--empty-trash"])
def test_the_trash_is_emptied(project, days, how):
    project.run(EVERYTHING)
    project.run(EVERYTHING, OTHER)
    project.pacer("drop", NAME, OTHER)
    if how == "thirty days":
        days(30.1)
        project.tidy()
    else:
        assert "would delete" in project.pacer("gc", how, "--dry-run")
        assert len(project.listed()) == 2
        project.pacer("gc", how)
    assert (project.listed(), project.sh("git for-each-ref refs/pacer")) == ([], "")
    assert not list(project.root.rglob("notes.local"))


def test_a_read_only_cache_is_deleted_too(project):
    project.run("mkdir -p .cache/module && touch .cache/module/file && chmod 555 .cache/module")
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    if unprivileged and (not shutil.which("setpriv") or subprocess.run([*unprivileged, "true"]).returncode):
        pytest.skip("root cannot give up its privileges here")
    subprocess.run([*unprivileged, sys.executable, "-m", "agent_pacer", "worktree", "gc"], cwd=project.root, check=True)
    assert (project.is_gone(), (project.root / ".git/pacer-trash").exists()) == (True, False)


@pytest.mark.parametrize("command", ["drop", "land", "diff", "restore"])
@pytest.mark.parametrize("name", ["../x", "..", "missing"])
def test_an_unknown_name_is_refused_and_nothing_is_removed(project, command, name):
    project.run(committing("a.py"))
    assert "pacer worktree list" in project.refusal(command, *[NAME] * (command in ("drop", "land")), name)
    assert project.states() == [(NAME, "kept")]


def test_a_full_disk_removes_nothing(project, monkeypatch):
    def write(path, *_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))

    project.run(EVERYTHING)
    with monkeypatch.context() as patch:
        patch.setattr(atomic, "write", write)
        assert "No space left" in project.refusal("drop", NAME)
    assert project.states() == [(NAME, "kept")]


@pytest.mark.parametrize("command", [["gc"], ["list"], ["drop", NAME], ["land", NAME]])
def test_an_unreadable_repository_is_an_error_and_removes_nothing(project, command):
    project.run(committing("a.py"))
    (project.root / ".git/config").write_text("[broken")
    assert "bad config" in project.refusal(*command)
    assert (project.tree() / "a.py").exists()


@pytest.mark.slow
def test_killed_at_any_step_pacer_loses_nothing_and_the_next_run_tidies_up(project, monkeypatch):
    def work():
        list(tidying.collect(project.store))
        pool.fill(project.store, policy)
        pool.provide(project.store, OTHER, project.root, policy, os.getpid())

    policy, pristine = project.policy | {"pool": 1}, project.root.parent / "pristine"
    monkeypatch.setattr(pool, "_GIT_CLOCK_SECONDS", 0)
    project.add()
    project.sh(f"git checkout -q --detach && {committing('draft.py')} && git checkout -q - && echo x > a.local", NAME)
    shutil.copytree(project.root, pristine)
    for step in itertools.count():
        died = killed(work, after=step)
        list(tidying.collect(project.store))
        pool.drain(project.store, keeping=[])
        assert (list(project.tree().parent.iterdir()), project.sh("git branch")) == ([], "* main"), step
        assert len(project.sh("git worktree list").splitlines()) == 1
        project.prune()
        project.pacer("restore", NAME)
        assert project.sh("git show HEAD@{1}:draft.py; cat a.local", NAME) == "x\nx"
        if not died:
            break
        for folder in (project.root, places.data_folder()):
            shutil.rmtree(folder)
        shutil.copytree(pristine, project.root)
    assert step > 20
