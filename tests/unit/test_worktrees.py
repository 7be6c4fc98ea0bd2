"""The gate and the rescue, on real repositories."""

import itertools
import json
import os
import shutil
import subprocess
import sys

import pytest

from agent_pacer.worktrees import pool, rescue, tidying
from agent_pacer.worktrees.records import Shelf

NAME = "agent-a0123456789abcdef"
BRANCH = f"worktree-{NAME}"


@pytest.fixture
def stage(bare):
    """With a worktree such as a dead client leaves."""
    made = bare()
    made.write(".gitignore", "*.local\n.claude/worktrees/\n")
    made.commit()
    made.tree = made.repo / ".claude/worktrees" / NAME
    with subprocess.Popen(["true"]) as dead:
        made.git(
            "worktree",
            "add",
            "-b",
            BRANCH,
            "--lock",
            f"--reason=claude agent {NAME} (pid {dead.pid} start 1)",
            str(made.tree),
        )
    return made


def commit_in_worktree(stage, name, text):
    stage.write(stage.tree / name, text)
    stage.git("add", name, cwd=stage.tree)
    stage.git("commit", "-m", name, cwd=stage.tree)


def gc(stage, *flags):
    return stage.pacer("worktree", "gc", *flags)


def is_gone(stage):
    return (
        not stage.tree.exists()
        and not stage.git("branch", "--list", BRANCH)
        and NAME not in stage.git("worktree", "list")
    )


def test_a_clean_one_goes_once_and_only_when_it_is_no_dry_run(stage):
    assert f"would remove {NAME}" in gc(stage, "--dry-run")
    assert stage.tree.exists()
    assert stage.try_pacer("worktree", "gc", env={"GIT_DIR": "/nowhere", "GIT_WORK_TREE": "/"}).returncode == 0
    assert is_gone(stage)
    assert "Nothing" in gc(stage)


def test_a_link_goes_and_its_target_stays(stage):
    outside = stage.write(stage.root / "outside/precious", "precious")
    (stage.tree / "link.local").symlink_to(outside.parent)
    gc(stage)
    assert is_gone(stage)
    assert outside.read_text() == "precious"
    stage.pacer("worktree", "restore", NAME, "--to", str(stage.root / "back"))
    assert (stage.root / "back/link.local").readlink() == outside.parent


@pytest.mark.parametrize("how", ["merged", "squashed", "squashed, then changed again", "rebased"])
def test_a_branch_is_kept_until_it_is_merged(stage, how):
    commit_in_worktree(stage, "a.py", "one\n")
    commit_in_worktree(stage, "b.py", "two\n")
    assert "2 unmerged commits" in gc(stage)
    stage.write("other.py", "")
    stage.commit()
    if how == "merged":
        stage.git("merge", BRANCH)
    elif how == "rebased":
        stage.git("cherry-pick", f"{BRANCH}~1", BRANCH)
    else:
        stage.git("merge", "--squash", BRANCH)
        stage.commit()
    if "again" in how:
        stage.write("a.py", "uno\n")
        stage.commit()
    gc(stage)
    assert is_gone(stage)


@pytest.mark.parametrize("how", ["in part", "but for its spacing", "only pushed", "undone"])
def test_a_branch_that_only_looks_merged_is_kept(stage, how):
    commit_in_worktree(stage, "a.py", "if x:\n    y\n")
    if how == "in part":
        stage.git("cherry-pick", BRANCH)
        commit_in_worktree(stage, "b.py", "more\n")
    elif how == "only pushed":
        stage.git("update-ref", f"refs/remotes/origin/{BRANCH}", BRANCH)
    elif how == "undone":
        stage.git("revert", "--no-edit", "HEAD", cwd=stage.tree)
    else:
        stage.write("a.py", "if x:\ny\n")
        stage.commit()
    assert "unmerged" in gc(stage)
    assert stage.tree.exists()


def test_a_folder_deleted_by_hand_keeps_its_branch_and_its_detached_commit(stage):
    commit_in_worktree(stage, "a.py", "on the branch")
    stage.git("checkout", "--detach", cwd=stage.tree)
    commit_in_worktree(stage, "b.py", "detached")
    stage.run("rm", "-rf", stage.tree)
    gc(stage)
    stage.git("gc", "--prune=now")
    assert stage.git("show", f"{BRANCH}:a.py") == "on the branch"
    stage.pacer("worktree", "restore", NAME, "--to", str(stage.root / "back"))
    assert (stage.root / "back/b.py").read_text() == "detached"


@pytest.mark.parametrize("name", ["mine", "agent-mine", "../elsewhere/agent-a0123456789abcde0"])
def test_a_persons_worktree_is_never_touched(stage, name):
    path = stage.repo / ".claude/worktrees" / name
    stage.git("worktree", "add", "-b", f"worktree-{path.name}", str(path))
    gc(stage)
    assert (path / "billing.py").exists()
    assert stage.git("branch", "--list", f"worktree-{path.name}")


def test_one_that_someone_locked_or_works_in_is_kept(stage):
    with stage.start(["cat"], cwd=stage.tree):
        assert "a process is working in it" in gc(stage)
    stage.git("worktree", "unlock", str(stage.tree))
    stage.git("worktree", "lock", "--reason=mine", str(stage.tree))
    assert "someone has locked it" in gc(stage)


def with_submodule(stage, *options):
    """Pinned to an old commit, which is behind its tip and has a tag that is on no branch."""
    library, local = stage.root / "library", ("-c", "protocol.file.allow=always")
    stage.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"
    stage.git("init", str(library))
    stage.git("commit", "--allow-empty", "-m", "pinned", cwd=library)
    stage.git("tag", "aside", stage.git("commit-tree", "-m", "aside", "HEAD^{tree}", cwd=library), cwd=library)
    stage.git(*local, "submodule", "add", library.as_uri(), "library")
    stage.commit()
    stage.git("commit", "--allow-empty", "-m", "later", cwd=library)
    del stage.env["GIT_COMMITTER_DATE"]
    stage.git("merge", "main", cwd=stage.tree)
    stage.git(*local, "submodule", "update", "--init", *options, cwd=stage.tree)
    stage.write(stage.repo / ".git/worktrees" / NAME / "modules/library/info/exclude", "*.local")
    stage.write(stage.tree / "library/notes.local", "inner notes")
    return stage.tree / "library"


@pytest.mark.parametrize("options", [(), ("--depth=1",)])
def test_a_submodule_that_was_only_checked_out_keeps_nothing_but_its_ignored_files(stage, options):
    with_submodule(stage, *options)
    assert "would remove" in gc(stage, "--dry-run")
    gc(stage)
    assert is_gone(stage)
    assert json.loads(stage.pacer("worktree", "list", "--json"))["worktrees"][0]["rescued_files"] == 1


@pytest.mark.parametrize("then", ["left", "tagged", "put away"])
def test_a_submodules_own_commit_keeps_the_worktree(stage, then):
    inner = with_submodule(stage)
    stage.git("commit", "--allow-empty", "-m", "inner", cwd=inner)
    if then == "tagged":
        stage.git("tag", "v2", cwd=inner)
    stage.git("checkout", "HEAD~1", cwd=inner)
    if then == "put away":
        stage.git("submodule", "deinit", "--force", "library", cwd=stage.tree)
    assert "submodule library has commits" in gc(stage)
    (kept,) = json.loads(stage.pacer("worktree", "list", "--json"))["worktrees"]
    assert kept["rescued_files"] == (0 if then == "put away" else 1)  # which deletes the submodule's files


def test_a_repository_that_the_agent_made_and_added_keeps_the_worktree(stage):
    stage.git("init", "web", cwd=stage.tree)
    stage.git("commit", "--allow-empty", "-m", "scaffold", cwd=stage.tree / "web")
    stage.git("add", "web", cwd=stage.tree)
    stage.git("commit", "-m", "web", cwd=stage.tree)
    stage.git("merge", BRANCH)
    assert "submodule web has commits" in gc(stage)


def test_a_packed_repository_in_an_ignored_folder_is_restored_as_one(stage):
    stage.git("init", "clone.local", cwd=stage.tree)
    stage.git("commit", "--allow-empty", "-m", "inner", cwd=stage.tree / "clone.local")
    stage.git("gc", cwd=stage.tree / "clone.local")
    gc(stage)
    stage.pacer("worktree", "restore", NAME, "--to", "back")
    assert stage.git("log", "--format=%s", cwd=stage.repo / "back/clone.local") == "inner"


@pytest.mark.parametrize("saved_as", ["a conflict", "a hidden edit"])
def test_restoring_a_kept_worktree_gives_its_files_as_they_now_are(stage, saved_as):
    commit_in_worktree(stage, "billing.py", "theirs")
    if saved_as == "a conflict":
        stage.write("billing.py", "ours")
        stage.git("commit", "-am", "ours")
        stage.run("git", "merge", "main", cwd=stage.tree)
    else:
        stage.git("update-index", "--assume-unchanged", "billing.py", cwd=stage.tree)
        stage.write(stage.tree / "billing.py", "hidden")
    gc(stage)
    assert bool(list(stage.data.rglob("billing.py"))) == (saved_as == "a hidden edit")
    stage.run("git", "update-index", "--no-assume-unchanged", "billing.py", cwd=stage.tree)
    commit_in_worktree(stage, "billing.py", "resolved")
    stage.pacer("worktree", "restore", NAME, "--to", "back")
    assert (stage.repo / "back/billing.py").read_text() == "resolved"


def without_privileges(stage):
    """Root would be let into any folder."""
    if os.geteuid() == 0:
        stage.wrapper = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
        if not shutil.which("setpriv") or stage.run("true").returncode:
            pytest.skip("root cannot give up its privileges here")


def test_a_read_only_cache_is_deleted_too(stage):
    without_privileges(stage)
    stage.write(stage.repo / ".git/info/exclude", ".cache/")
    stage.write(stage.tree / ".cache/module/file", "x").parent.chmod(0o555)
    gc(stage)
    assert (is_gone(stage), (stage.repo / ".git/pacer-trash").exists()) == (True, False)


def test_a_folder_that_cannot_be_read_keeps_the_worktree(stage):
    without_privileges(stage)
    stage.write(stage.tree / "data.local/inner/file", "x").parent.chmod(0)
    assert "could not be saved" in gc(stage)


def test_rescued_work_is_private_and_goes_only_when_a_person_asks(stage):
    stage.write(stage.tree / "only ignored/näme\n.local", "secret")
    for _ in range(2):
        gc(stage)
    assert "rescued" in stage.pacer("worktree", "list")
    assert "1 file, 6 B" in stage.pacer("worktree", "list")
    assert (stage.data / "worktrees").stat().st_mode & 0o077 == 0
    assert "not empty" in stage.try_pacer("worktree", "restore", NAME, "--to", ".").stderr
    stage.pacer("worktree", "drop", NAME)
    assert not list(stage.data.rglob("*.local"))


@pytest.mark.parametrize("name", ["../x", "a/b", "..", "missing"])
def test_a_name_that_is_no_worktrees_is_refused(stage, name):
    done = stage.try_pacer("worktree", "restore", name, "--to", str(stage.root / "back"))
    assert (done.returncode, "pacer worktree list" in done.stderr) == (1, True)


def rescue_a_commit_and_a_file(stage):
    stage.git("checkout", "--detach", cwd=stage.tree)
    commit_in_worktree(stage, "draft.py", "draft")
    stage.git("checkout", BRANCH, cwd=stage.tree)
    stage.write(stage.tree / "notes.local", "notes")
    gc(stage)


def test_rescued_work_follows_a_repository_that_is_moved(stage):
    rescue_a_commit_and_a_file(stage)
    stage.repo = stage.repo.rename(stage.root / "moved")
    stage.pacer("worktree", "restore", NAME, "--to", "back")
    assert [(stage.repo / "back" / name).read_text() for name in ("draft.py", "notes.local")] == ["draft", "notes"]


def test_restoring_in_a_fresh_clone_says_which_commit_is_missing(stage):
    rescue_a_commit_and_a_file(stage)
    original = stage.repo.rename(stage.root / "original")
    stage.git("clone", "--no-local", str(original), str(stage.repo), cwd=stage.root)
    done = stage.try_pacer("worktree", "restore", NAME, "--to", "back")
    assert (done.returncode, (stage.repo / "back/notes.local").read_text()) == (1, "notes")
    assert f"lacks refs/pacer/{NAME}/" in done.stderr


@pytest.mark.parametrize("how", [shutil.move, shutil.copytree])
def test_a_repository_that_was_moved_or_copied_removes_no_worktree(stage, how):
    stage.repo = how(stage.repo, stage.root / "elsewhere")
    assert "git worktree repair" in gc(stage)
    assert NAME in stage.git("worktree", "list")


def test_a_committed_local_policy_needs_approval_like_the_projects(stage):
    stage.write(".claude/pacer.local.toml", '[worktree]\nsetup = ["make"]')
    assert "no worktree commands" in stage.pacer("worktree", "allow")
    stage.commit()
    assert 'allowed setup: "make"' in stage.pacer("worktree", "allow")


DYING = """
import os, sys
from agent_pacer.worktrees import pool, repository, tidying
from agent_pacer.worktrees.records import Shelf

data, project, steps_left = sys.argv[1], sys.argv[2], int(sys.argv[3])

def dying(step):
    def run(*arguments, **options):
        global steps_left
        if (steps_left := steps_left - 1) < 0:
            os._exit(9)
        return step(*arguments, **options)
    return run

pool._GIT_CLOCK_SECONDS = 0
repository.run, os.replace, os.rename = map(dying, (repository.run, os.replace, os.rename))
shelf, policy = Shelf(data, project), {"pool": 1, "setup": [], "teardown": []}
list(tidying.collect(shelf))
pool.fill(shelf, policy)
pool.provide(shelf, "agent-a0123456789abcde0", shelf.repository.root, policy, os.getpid())
"""


def test_killed_at_any_step_pacer_loses_nothing_and_the_next_run_tidies_up(stage):
    stage.git("checkout", "--detach", cwd=stage.tree)
    commit_in_worktree(stage, "draft.py", "draft")
    stage.git("checkout", BRANCH, cwd=stage.tree)
    stage.write(stage.tree / "notes.local", "notes")
    shutil.copytree(stage.repo, stage.root / "pristine")
    for step in itertools.count():
        died = stage.run(sys.executable, "-c", DYING, stage.data, stage.repo, str(step)).returncode
        assert died in (0, 9)
        shelf = Shelf(stage.data, stage.repo)
        list(tidying.collect(shelf))
        pool.drain(shelf, keeping=[])
        assert (is_gone(stage), list(stage.tree.parent.iterdir()), stage.git("branch")) == (True, [], "* main"), step
        rescue.restore(shelf, shelf.load(NAME), stage.repo / "back")
        assert [(stage.repo / "back" / name).read_text() for name in ("draft.py", "notes.local")] == ["draft", "notes"]
        if not died:
            break
        for folder in (stage.repo, stage.data):
            shutil.rmtree(folder)
        shutil.copytree(stage.root / "pristine", stage.repo)
    assert step > 20
