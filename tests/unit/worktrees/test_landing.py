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
