"""What the client would have deleted."""

import errno
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from agent_pacer import places
from agent_pacer.worktrees import lifecycle, rescue
from tests.unit.worktrees.project import BRANCH, NAME, committing

DRAFT = (
    f"git checkout -q --detach && {committing('draft.py', 'draft')} && git checkout -q - && echo notes > notes.local"
)
BUILD = "mkdir -p dist build coverage p.egg-info; touch dist/a build/b coverage/c .coverage p.egg-info/d a.tsbuildinfo"


@pytest.fixture(params=[True, False], ids=["bridge", "scripts"])
def bridged(request):
    return request.param


def restored(project, *names, source=NAME):
    target = project.root.parent / f"back-{source}"
    project.pacer("restore", source, "--to", target)
    return [(target / name).read_text().strip() for name in names]


def test_a_detached_commit_and_an_ignored_file_are_rescued_and_never_expire(project, bridged, days):
    assert "1 commit on no branch and 1 file" in project.run(DRAFT, bridged=bridged)
    assert project.is_gone()
    days(1000)
    project.pacer("gc", "--empty-trash")
    project.prune()
    assert restored(project, "draft.py", "notes.local") == ["draft", "notes"]


def test_a_clean_worktree_leaves_nothing(project, bridged):
    assert project.run("mkdir .cache && touch .cache/x", bridged=bridged) is None
    assert (project.is_gone(), project.listed(), project.sh("git for-each-ref refs/pacer")) == (True, [], "")


def test_build_output_and_amended_commits_go_to_the_trash_without_a_word(project, bridged, days):
    amending = f"git checkout -qb topic && {committing('a.py')} && git commit -q --amend -m again && git checkout -q -"
    assert project.run(f"{BUILD}; {amending}", bridged=bridged) is None
    assert (project.is_gone(), project.states()) == (True, [(f"{NAME}.build", "trash")])
    assert len(list(project.root.glob(".git/pacer/trash/*/files/*"))) == 6
    days(30.1)
    project.tidy()
    assert (project.listed(), project.sh("git for-each-ref refs/pacer")) == ([], "")
    assert not [*project.root.glob(".git/pacer*/**/dist"), *places.data_folder().rglob("dist")]


def test_build_output_comes_back_with_the_rescued_work(project, bridged):
    project.run(f"{BUILD}; {DRAFT}", bridged=bridged)
    assert restored(project, "notes.local", "dist/a") == ["notes", ""]


def test_restore_undoes_a_drop_though_there_is_build_output_too(project):
    project.run(f"{BUILD}; {DRAFT}")
    assert f"restore {NAME}`" in project.pacer("drop", NAME)
    assert restored(project, "notes.local") == ["notes"]


def test_large_build_output_keeps_no_worktree(project, bridged):
    assert project.run("mkdir dist && truncate -s 150M dist/big", bridged=bridged) is None
    assert project.is_gone()


def test_a_link_goes_and_its_target_stays(project, bridged, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/precious").write_text("precious")
    project.run(f"ln -s {tmp_path}/outside link.local", bridged=bridged)
    project.tidy()
    assert project.is_gone()
    assert restored(project, "link.local/precious") == ["precious"]
    assert (tmp_path / f"back-{NAME}/link.local").is_symlink()


def test_a_name_that_is_used_again_keeps_both_rescues(project, bridged):
    name = "wf_0123abcd-012-1"
    project.run(DRAFT, name, bridged=bridged)
    project.run("echo second > second.local", name, bridged=bridged)
    project.prune()
    assert restored(project, "second.local", source=name) == ["second"]
    assert restored(project, "draft.py", "notes.local", source=f"{name}.2") == ["draft", "notes"]


def test_a_name_that_is_used_again_after_a_killed_run_keeps_the_first_rescue(project):
    name = "wf_0123abcd-012-1"
    project.start(name)
    project.sh("echo first > first.local", name)
    lifecycle.save_as_it_goes(project.store, project.tree(name))
    project.client_removes(name)
    project.run("true", name, bridged=False)
    assert restored(project, "first.local", source=f"{name}.2") == ["first"]


def test_a_log_that_is_still_being_written_keeps_the_worktree(project, bridged):
    project.start()
    project.sh("echo half > run.local", NAME)
    with (project.tree() / "run.local").open("a") as log, subprocess.Popen("cat", stdin=-1, stdout=log):
        assert "may still be writing" in project.end(bridged=bridged)
    assert project.states() == [(NAME, "kept")]


def test_on_a_full_disk_the_worktree_stays_and_no_half_is_listed(project, bridged, monkeypatch):
    def cut_off(source, target, **_):
        Path(target).write_text("ha")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(shutil, "copy2", cut_off)
    assert "No space left" in project.run("echo half > notes.local", bridged=bridged)
    assert [(one["state"], one["rescued_files"]) for one in project.listed()] == [("kept", 0)]


def test_a_copy_is_renewed_where_an_edit_leaves_the_ctime_as_it_was(project):
    """As on Windows. Here the copy is made newer than the edit instead."""
    project.start()
    project.sh("echo old > notes.local", NAME)
    lifecycle.save_as_it_goes(project.store, project.tree())
    project.sh(f"sleep 0.02; echo new > notes.local; sleep 0.02; chmod 600 {project.store.files(NAME)}/*", NAME)
    project.end(bridged=False)
    assert restored(project, "notes.local") == ["new"]


def test_a_file_that_the_agent_deleted_is_not_rescued(project):
    project.start()
    project.sh("echo scratch > scratch.local", NAME)
    lifecycle.save_as_it_goes(project.store, project.tree())
    project.sh("rm scratch.local", NAME)
    assert project.end(bridged=False) is None


def test_a_packed_repository_in_an_ignored_folder_is_restored_as_one(project):
    project.run("git init -q clone.local && cd clone.local && git commit -q --allow-empty -m inner && git gc -q")
    restored(project)
    assert project.sh(f"git -C ../back-{NAME}/clone.local log --format=%s") == "inner"


def test_a_folder_that_cannot_be_read_keeps_the_worktree(project, monkeypatch):
    def listdir(path, listing=os.listdir):
        if str(path).endswith("inner"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return listing(path)

    monkeypatch.setattr(os, "listdir", listdir)
    assert "could not be saved" in project.run("mkdir -p data/inner && touch data/inner/file")


def test_rescued_work_is_private_and_goes_only_when_a_person_asks(project):
    project.run("mkdir 'only ignored' && printf secret > 'only ignored/näme\n.local'")
    project.pacer("gc")
    assert "1 file, 6 B" in project.pacer("list")
    assert (places.data_folder() / "worktrees").stat().st_mode & 0o077 == 0
    assert "not empty" in project.refusal("restore", NAME, "--to", ".")
    project.pacer("drop", NAME)
    assert not list(places.data_folder().rglob("*.local"))
    assert (project.root / ".git/pacer/trash" / NAME).stat().st_mode & 0o077 == 0
    assert restored(project, "only ignored/näme\n.local") == ["secret"]


def test_what_the_last_format_rescued_from_a_kept_worktree_outlives_it(project, days):
    project.run(f"{DRAFT} && {committing('a.py')}", bridged=False)
    record = project.store.folder / NAME / "record.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 1}))
    project.pacer("drop", NAME)
    days(31)
    project.pacer("gc")
    project.prune()
    assert restored(project, "draft.py", "notes.local") == ["draft", "notes"]


@pytest.mark.parametrize("saved_as", ["a conflict", "a hidden edit"])
def test_restoring_a_kept_worktree_gives_its_files_as_they_now_are(project, saved_as):
    project.start()
    project.sh(committing("billing.py", "theirs"), NAME)
    if saved_as == "a conflict":
        project.sh(committing("billing.py", "ours"))
        project.sh("git merge main", NAME, check=False)
    else:
        project.sh("git update-index --assume-unchanged billing.py && echo hidden > billing.py", NAME)
    project.end(bridged=False)
    assert bool(rescue.saved_files(project.store, NAME)) == (saved_as == "a hidden edit")
    project.sh(f"git update-index --no-assume-unchanged billing.py; {committing('billing.py', 'resolved')}", NAME)
    assert restored(project, "billing.py") == ["resolved"]


def test_a_folder_deleted_by_hand_keeps_its_branch_and_its_detached_commit(project):
    project.run(f"{committing('a.py')} && git checkout -q --detach && {committing('b.py', 'detached')}")
    shutil.rmtree(project.tree())
    project.pacer("gc")
    project.prune()
    assert project.sh(f"git show {BRANCH}:a.py") == "x"
    assert restored(project, "b.py") == ["detached"]


def test_rescued_work_follows_a_repository_that_is_moved(project):
    project.run(DRAFT)
    project.root = project.root.rename(project.root.parent / "moved")
    assert restored(project, "draft.py", "notes.local") == ["draft", "notes"]


def test_restoring_in_a_fresh_clone_says_which_commit_is_missing(project):
    project.run(DRAFT)
    project.sh("cd .. && mv project original && git clone -q --no-local original project")
    assert f"lacks refs/pacer/{NAME}/" in project.refusal("restore", NAME, "--to", "back")
    assert (project.root / "back/notes.local").read_text() == "notes\n"
