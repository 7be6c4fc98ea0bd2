import os
import time

import pytest

from agent_pacer.worktrees import pool
from tests.unit.worktrees.project import NAME, committing, sh


@pytest.fixture
def spare(project, monkeypatch):
    monkeypatch.setattr(pool, "_GIT_CLOCK_SECONDS", 0)
    project.policy["pool"] = 1
    pool.fill(project.store, project.policy)
    time.sleep(0.02)  # a tick of the file system's clock
    return pool.spares(project.store)[0].folder


def provide(project):
    return pool.provide(project.store, NAME, project.root, project.policy, os.getpid())["path"]


def test_an_untouched_spare_follows_head(project, spare):
    project.sh(committing("a.py"))
    assert (provide(project), (spare / "a.py").exists()) == (str(spare), True)


def test_an_untouched_spare_is_deleted_when_it_is_not_wanted(project, spare):
    pool.drain(project.store, keeping=[])
    assert (spare.exists(), project.listed(), len(project.sh("git worktree list").splitlines())) == (False, [], 1)


@pytest.mark.parametrize("edit", ["echo mine > billing.py", "echo mine > mine.local", committing("billing.py", "mine")])
@pytest.mark.parametrize(
    "then", [provide, lambda project: pool.drain(project.store, keeping=[])], ids=["used", "stale"]
)
def test_a_spare_that_a_person_touched_is_kept(project, spare, edit, then):
    sh(edit, spare)
    project.sh(committing("billing.py", "moved"))
    assert then(project) != str(spare)
    assert "mine" in sh("cat billing.py mine.local", spare, check=False)
    assert (spare.name, "kept") in project.states()


def test_a_spare_that_a_person_edited_is_replaced_at_the_next_refill(project, spare):
    sh("echo mine > billing.py", spare)
    pool.fill(project.store, project.policy)
    assert provide(project) != str(spare)
