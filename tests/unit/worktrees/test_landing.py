"""`list`, `diff` and `land`."""

import pytest

from tests.unit.worktrees.project import BRANCH, NAME, OTHER, committing

MIXED = f"{committing('a.py', 'committed')} && echo edited > billing.py && printf 'one\\ntwo\\n' > 'new file.py'"
LOOK = "git rev-parse HEAD; git status --short --ignored; git diff HEAD"


def test_the_lead_hears_that_edits_are_uncommitted(project):
    assert project.run("echo new > a.py") == f"has 1 uncommitted file, kept at {project.tree()}."


def test_the_list_has_the_task_the_size_of_the_work_and_how_it_ended(project):
    project.run(MIXED, ending="stopped", verification="failed")
    assert project.pacer("list").splitlines()[1:] == [
        f"  agent stopped; failed verification; 1 commit on branch {BRANCH} and 2 uncommitted files; "
        "3 files changed, +4 -1",
        "  uncommitted: billing.py, new file.py",
        f"  {project.tree()}",
    ]
    assert f"task of {NAME}" in project.pacer("list")


def test_the_diff_has_all_of_the_work_and_none_of_mains(project):
    draft = f"git checkout -q --detach && {committing('draft.py', 'drafted')} && git checkout -q -"
    project.run(f"{draft} && {MIXED} && echo secret > notes.local")
    project.sh(committing("later.py", "later"))
    before, shown = project.sh(LOOK, NAME), project.pacer("diff", NAME)
    assert all(part in shown for part in ("+committed", "+edited", "+two", "+drafted", "#   notes.local"))
    assert ("later" in shown, "secret" in shown, project.sh(LOOK, NAME)) == (False, False, before)


@pytest.mark.parametrize("meanwhile", ["true", committing("other.py"), "echo mine > other.py; git add other.py"])
def test_commits_and_edits_land_and_the_worktrees_go_to_the_trash(project, meanwhile):
    project.run(MIXED)
    project.run("git rm -q .gitignore && git commit -qm undone && git revert --no-edit HEAD && touch b.py", OTHER)
    project.sh(meanwhile)
    dirty = project.sh("git status --short")
    project.pacer("land", NAME, OTHER)
    assert project.sh("git show HEAD:a.py HEAD:billing.py HEAD:b.py; cat new*") == "committed\nedited\none\ntwo"
    assert project.sh("git status --short") == dirty
    assert f"task of {NAME}" in project.sh("git log --format=%s")
    assert project.states() == [(OTHER, "trash"), (NAME, "trash")]


def test_only_the_agents_own_commits_land_on_a_branch_that_lacks_its_base(project):
    project.sh(f"git branch old && {committing('upstream.py')}")
    project.run(f"GIT_AUTHOR_NAME=agent sh -c '{committing('a.py')}' && rm billing.py")
    project.sh("git checkout -q old")
    project.pacer("land", NAME)
    assert project.sh("ls; git log --format=%an") == "a.py\npacer\nagent\npacer"


def test_commits_on_a_branch_that_the_agent_left_land_too(project):
    project.run(f"{committing('a.py')} && git checkout -qb other main")
    project.pacer("land", NAME)
    assert (project.root / "a.py").exists()


def test_work_that_was_squash_merged_adds_no_commit(project):
    project.run(committing("a.py"))
    head = project.sh(f"git merge -q --squash {BRANCH} >&2 && git commit -qm squashed && git rev-parse HEAD")
    project.pacer("land", NAME)
    assert (project.sh("git rev-parse HEAD"), project.is_gone()) == (head, True)


@pytest.mark.parametrize(
    ("ending", "why"),
    [
        ({"ending": "stopped"}, "was stopped"),
        ({"ending": "failed"}, "failed"),
        ({"verification": "failed"}, "failed v"),
    ],
)
def test_stopped_or_failed_work_needs_force(project, ending, why):
    project.run(committing("a.py"), **ending)
    assert why in project.refusal("land", NAME)
    assert not (project.root / "a.py").exists()
    project.pacer("land", NAME, "--force")
    assert (project.root / "a.py").exists()


def test_the_work_of_a_killed_client_counts_as_stopped(project):
    project.start()
    project.sh(committing("a.py"), NAME)
    assert "agent stopped" in project.pacer("list")
    assert "was stopped" in project.refusal("land", NAME)


@pytest.mark.parametrize(
    ("meanwhile", "why"),
    [
        (committing("billing.py", "ours"), "conflicts in billing.py"),
        ("echo mine > billing.py", "uncommitted changes in billing.py"),
        ("echo mine > a.py", "uncommitted changes in a.py"),
        ("echo mine > a.py; echo /a.py >> .git/info/exclude", "a.py"),
    ],
)
def test_a_conflict_or_an_overlap_leaves_both_sides_as_they_were(project, meanwhile, why):
    project.run(MIXED)
    project.sh(meanwhile)
    before = project.sh(LOOK), project.sh(LOOK, NAME)
    assert why in project.refusal("land", NAME, "--force")
    assert (project.sh(LOOK), project.sh(LOOK, NAME)) == before


def test_after_a_conflict_the_others_land_and_what_is_left_is_named(project):
    third = "agent-a0123456789abcde1"
    for name, command in {NAME: "echo 1 > billing.py", OTHER: "echo 2 > billing.py", third: "echo 3 > c.py"}.items():
        project.run(command, name)
    assert project.refusal("land", NAME, OTHER, third).endswith(f"Left as it was: {OTHER}\n")
    assert project.sh("cat billing.py c.py") == "1\n3"


@pytest.mark.parametrize(("state", "why"), [("git checkout --detach", "no branch"), ("git bisect start", "a bisect")])
def test_nothing_lands_in_a_checkout_that_is_not_ready(project, state, why):
    project.run(committing("a.py"))
    project.sh(state)
    assert why in project.refusal("land", NAME)


def test_an_unresolved_conflict_does_not_land(project):
    project.run("echo theirs > billing.py")
    project.sh(committing("billing.py", "ours"))
    project.sh("git merge --autostash main", NAME, check=False)
    assert "a conflict" in project.refusal("land", NAME, "--force")


def test_a_file_that_the_agent_untracked_lands_as_a_deletion(project):
    project.run("git rm -q --cached billing.py; echo billing.py >> .gitignore; echo secret > billing.py")
    assert "git does not show: billing.py" in project.pacer("land", NAME)
    assert project.sh("git ls-files") == ".gitignore"


def test_work_that_is_merged_elsewhere_still_lands_here(project):
    project.sh("git branch release")
    project.run(committing("a.py"))
    project.sh(f"git merge -q {BRANCH} && git checkout -q release")
    project.pacer("land", NAME)
    assert (project.root / "a.py").exists()


def test_a_conflict_that_was_resolved_in_the_worktree_lands_on_a_branch_that_lacks_its_base(project):
    project.sh(f"git branch old && {committing('upstream.py')}")
    project.run(committing("billing.py", "theirs"))
    project.sh(f"git checkout -q old && {committing('billing.py', 'ours')}")
    assert "conflicts" in project.refusal("land", NAME)
    project.sh(f"git merge old; {committing('billing.py', 'resolved')}", NAME)
    project.pacer("land", NAME)
    assert project.sh("cat billing.py") == "resolved"


def test_what_the_agent_merged_from_upstream_is_not_its_work(project):
    project.sh(f"git branch old && {committing('upstream.py')}")
    project.run(committing("a.py"))
    project.sh(f"{committing('later.py')} && git -C {project.tree()} merge --no-edit main && git checkout -q old")
    project.pacer("land", NAME)
    assert project.sh("ls; git log -1 --format=%s") == "a.py\nbilling.py\na.py"


def test_a_worktree_with_a_commit_that_did_not_land_stays(project):
    project.run(f"git checkout -q --detach && {committing('draft.py')} && git checkout -q - && touch a.py")
    assert "stays, as it has left commits" in project.pacer("land", NAME)


def test_ignored_files_alone_do_not_land(project):
    project.run("truncate -s 150M big.local")
    assert "big.local" in project.refusal("land", NAME)


def test_later_edits_land_after_a_restore(project):
    project.run("echo first > a.py")
    project.pacer("land", NAME)
    project.pacer("restore", NAME)
    project.sh("echo second > a.py", NAME)
    project.pacer("land", NAME)
    assert project.sh("cat a.py") == "second"


def test_a_stop_is_remembered_when_the_repository_moves(project):
    project.run(committing("a.py"), ending="stopped")
    project.root = project.root.rename(project.root.parent / "moved")
    project.sh("git worktree repair .claude/worktrees/*")
    assert "was stopped" in project.refusal("land", NAME)


def test_a_worktree_that_a_person_moved_away_is_theirs(project):
    project.run(committing("a.py"))
    project.sh(f"git worktree move {project.tree()} ../mine")
    assert all("Nothing is named" in project.refusal(command, NAME) for command in ("drop", "restore", "land"))


def test_a_diff_with_a_binary_file_can_be_applied(project):
    project.run("printf 'a\\0b' > image.bin")
    (project.root.parent / "patch").write_text(project.pacer("diff", NAME))
    project.sh("git apply ../patch")
    assert (project.root / "image.bin").read_bytes() == b"a\0b"
