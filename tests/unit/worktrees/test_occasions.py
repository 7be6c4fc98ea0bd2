"""What goes unprompted, what `gc` takes, and what stays."""

import os
import shutil
import subprocess
import time

import pytest

from agent_pacer.worktrees import processes
from tests.unit.worktrees.project import BRANCH, NAME, committing, sh


@pytest.fixture
def merged(project):
    project.run(committing("a.py"))
    project.sh(f"git merge -q {BRANCH}")
    time.sleep(0.02)  # a tick of the file system's clock
    return project


def test_a_merged_worktree_goes_to_the_trash_after_seven_idle_days(merged, days):
    days(6.9)
    merged.tidy()
    assert merged.states() == [(NAME, "kept")]
    days(0.2)
    merged.tidy()
    assert (merged.is_gone(), merged.states()) == (True, [(NAME, "trash")])
    assert "idle for 7 days" in merged.pacer("list", "--all")
    assert NAME not in merged.pacer("list")


@pytest.mark.parametrize(
    "touch",
    [
        "mkdir ../../../data && echo mine > ../../../data/x && mv ../../../data data",
        "mkdir .cache && echo mine > .cache/x",
        "git commit -q --allow-empty -m mine && git -C ../../.. merge -q " + BRANCH,
        "git bisect start",
        "echo edit > a.py && GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi --autostash HEAD~1",
    ],
)
def test_one_that_a_person_touched_stays(merged, days, touch):
    merged.sh(touch, NAME)
    days(100)
    merged.tidy()
    assert merged.states() == [(NAME, "kept")]


@pytest.mark.parametrize("start", ["git bisect start", "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD~1"])
def test_gc_leaves_one_in_the_middle_of_something(merged, start):
    merged.sh(start, NAME)
    assert "in the middle of" in merged.pacer("gc")


def test_one_that_pacer_did_not_see_made_goes_only_by_gc(project, days):
    project.add()
    days(100)
    assert project.tidy() == [f"kept {NAME}: pacer did not see it made"]
    assert f"would remove {NAME}" in project.pacer("gc", "--dry-run")
    assert project.tree().exists()
    project.pacer("gc")
    assert project.is_gone()
    assert "Nothing" in project.pacer("gc")


def test_a_callers_git_variables_are_ignored(project, monkeypatch):
    project.add()
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", "/nowhere")
        patch.setenv("GIT_WORK_TREE", "/")
        project.pacer("gc")
    assert project.is_gone()


def test_commits_are_unmerged_however_much_of_the_reflog_has_expired(project):
    project.add()
    project.sh(committing("a.py"), NAME)
    project.prune()
    project.sh("git reset -q --hard", NAME)
    assert "1 unmerged commit" in project.pacer("gc")


@pytest.mark.parametrize("how", ["merged", "squashed", "squashed, then changed again", "rebased"])
def test_a_branch_is_kept_until_it_is_merged(project, how):
    project.run(f"{committing('a.py')} && {committing('b.py')}")
    assert "2 unmerged commits" in project.pacer("gc")
    project.sh(committing("other.py"))
    merges = {"merged": f"git merge {BRANCH}", "rebased": f"git cherry-pick {BRANCH}~1 {BRANCH}"}
    project.sh(merges.get(how, f"git merge --squash {BRANCH} && git commit -m squashed"))
    if "again" in how:
        project.sh(committing("a.py", "uno"))
    project.pacer("gc")
    assert project.is_gone()


OURS = "git config merge.ours.driver true && echo 'a.py merge=ours' > .gitattributes && git add -A && "
LOOKALIKES = {
    "in part": (f"git cherry-pick {BRANCH}", committing("b.py")),
    "but for its spacing": (committing("a.py", "' x'"), "true"),
    "only pushed": (f"git update-ref refs/remotes/origin/{BRANCH} {BRANCH}", "true"),
    "pushed for review": (f"git update-ref refs/remotes/origin/review {BRANCH}", "true"),
    "on a branch that is checked out": (f"git checkout -qb review {BRANCH}", "true"),
    "undone": ("true", "git revert --no-edit HEAD"),
    "hidden by a merge driver": (OURS + committing("a.py", "ours"), "true"),
    "left for another branch": ("true", "git checkout -qb other main"),
}


@pytest.mark.parametrize("how", LOOKALIKES)
def test_a_branch_that_only_looks_merged_is_kept(project, how):
    project.run(committing("a.py"))
    project.sh(LOOKALIKES[how][0])
    project.sh(LOOKALIKES[how][1], NAME)
    assert "unmerged" in project.pacer("gc")
    assert project.tree().exists()


def test_the_branch_that_it_came_from_counts_as_well_as_the_default(project, days):
    project.sh("git checkout -qb feature")
    project.run(committing("a.py"))
    project.sh(f"git merge -q {BRANCH} && git checkout -q main")
    days(8)
    project.tidy()
    assert project.is_gone()


def test_a_commit_on_no_branch_keeps_a_merged_worktree_until_gc(project, days):
    project.run(f"git checkout -q --detach && {committing('draft')} && git checkout -q - && {committing('a.py')}")
    project.sh(f"git merge -q {BRANCH}")
    days(8)
    assert "commits on no branch" in project.tidy()[0]


@pytest.mark.parametrize(
    ("command", "inside"),
    [("cat", True), ("exec 3< {}/a.py; cat", False), ("exec sh -c cat - {}", False), ("exec tail -f {}/a.py", False)],
)
def test_one_that_a_process_uses_is_untouched(merged, days, command, inside):
    days(8)
    cwd, line = merged.tree() if inside else merged.root.parent, f"echo ready; {command.format(merged.tree())}"
    with subprocess.Popen(["sh"], cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(line, file=process.stdin, flush=True)
        process.stdout.readline()
        try:
            assert "a process is working in it" in merged.tidy()[0]
            assert "a process is working in it" in merged.pacer("gc")
        finally:
            process.kill()


@pytest.mark.parametrize("same_home", [True, False])
def test_an_agent_whose_client_cannot_be_seen_is_untouched(project, days, monkeypatch, tmp_path, same_home):
    project.start()
    monkeypatch.setattr(processes, "_here", lambda: "a container")
    if not same_home:
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "other"))
    days(8)
    project.tidy()
    assert "in a container" in project.pacer("gc")
    assert project.tree().exists()


def test_a_live_agents_worktree_is_neither_collected_nor_dropped_nor_landed(project):
    project.start(client=os.getpid())
    for output in (project.pacer("gc"), project.refusal("drop", NAME), project.refusal("land", NAME, "--force")):
        assert "may still be running" in output
    assert project.states() == [(NAME, "live")]


def test_one_that_was_moved_can_be_repaired(merged, days):
    merged.sh("echo staged > b.py && git add b.py", NAME)
    mine = merged.tree().rename(merged.root.parent / "mine")
    days(100)
    merged.tidy()
    assert "git worktree repair" in merged.pacer("gc")
    sh("git worktree repair", mine)
    merged.pacer("gc")
    assert sh("git status --short --branch", mine).splitlines() == [f"## {BRANCH}", "A  b.py"]


def test_one_that_someone_locked_is_kept(merged):
    merged.sh(f"git worktree lock --reason=mine {merged.tree()}")
    assert "someone has locked it" in merged.pacer("gc")
    assert "someone has locked it" in merged.refusal("drop", NAME)


@pytest.mark.parametrize("name", ["mine", "agent-mine", "../elsewhere/agent-a0123456789abcde0"])
def test_a_persons_worktree_is_never_touched(project, name):
    path = project.tree(name)
    project.sh(f"git worktree add -b worktree-{path.name} {path}")
    project.pacer("gc")
    assert (path / "billing.py").exists()
    assert project.sh(f"git branch --list worktree-{path.name}")


@pytest.mark.parametrize("how", [shutil.move, shutil.copytree])
def test_a_repository_that_was_moved_or_copied_removes_no_worktree(project, how):
    project.add()
    project.root = how(project.root, project.root.parent / "elsewhere")
    assert "git worktree repair" in project.pacer("gc")
    assert NAME in project.sh("git worktree list")


def test_a_branch_without_a_worktree_goes_only_by_gc_and_can_be_restored(merged, days):
    merged.sh(f"git worktree remove {merged.tree()}")
    days(8)
    merged.tidy()
    assert f"removed branch {BRANCH}" in merged.pacer("gc")
    assert merged.is_gone()
    merged.pacer("restore", NAME)
    assert merged.sh(f"git show {BRANCH}:a.py") == "x"


def test_a_file_that_is_saved_during_teardown_keeps_the_worktree(project):
    project.policy["teardown"] = [["user", "echo late > late.py"]]
    assert "1 uncommitted file" in project.run("true")
    assert (project.tree() / "late.py").exists()


def test_a_server_that_setup_started_is_left_to_teardown(project, home):
    start, end = "sleep 60 & echo $! > $HOME/pid", "kill $(cat $HOME/pid); touch $HOME/ended"
    project.policy |= {"setup": [["user", start]], "teardown": [["user", end]]}
    project.run(committing("a.py"))
    project.pacer("land", NAME)
    assert (project.is_gone(), (home / "ended").exists()) == (True, True)


def test_a_committed_local_policy_needs_approval_like_the_projects(project):
    project.sh("""mkdir .claude && printf '[worktree]\\nsetup = ["make"]' > .claude/pacer.local.toml""")
    assert "no worktree commands" in project.pacer("allow")
    project.sh("git add -A && git commit -m policy")
    assert 'allowed setup: "make"' in project.pacer("allow")
