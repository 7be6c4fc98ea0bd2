import pytest

from tests.unit.worktrees.project import BRANCH, NAME, sh

GIT = "git -c protocol.file.allow=always"


def start_with_submodule(project, options=""):
    """Pinned to an old commit, which is behind its tip and has a tag that is on no branch."""
    project.sh(
        "export GIT_COMMITTER_DATE=2020-01-01T00:00:00Z; git init -q ../library && cd ../library && "
        "git commit -q --allow-empty -m pinned && git tag aside $(git commit-tree -m aside 'HEAD^{tree}') && "
        f"cd ../project && {GIT} submodule -q add file://$PWD/../library library && git commit -qm library && "
        "git -C ../library commit -q --allow-empty -m later"
    )
    project.start()
    project.sh(f"{GIT} submodule -q update --init {options}", NAME)
    inner = project.tree() / "library"
    sh("echo '*.local' > $(git rev-parse --git-path info/exclude) && echo inner notes > notes.local", inner)
    return inner


@pytest.mark.parametrize("options", ["", "--depth=1"])
def test_a_submodule_that_was_only_checked_out_keeps_nothing_but_its_ignored_files(project, options):
    start_with_submodule(project, options)
    project.end()
    assert (project.is_gone(), project.listed()[0]["rescued_files"]) == (True, 1)


@pytest.mark.parametrize("then", ["true", "git tag v2"])
@pytest.mark.parametrize("put_away", [False, True])
def test_a_submodules_own_commit_keeps_the_worktree(project, then, put_away):
    inner = start_with_submodule(project)
    sh(f"git commit -q --allow-empty -m inner && {then} && git checkout -q HEAD~1", inner)
    if put_away:
        project.sh("git submodule deinit --force library", NAME)
    for output in (project.end(), project.pacer("gc"), project.refusal("land", NAME, "--force")):
        assert "submodule library has commits" in output


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_dropped_submodule_comes_back_with_its_commits(project, elsewhere):
    sh("git commit -q --allow-empty -m inner", start_with_submodule(project))
    project.end()
    project.pacer("drop", NAME)
    target = project.root.parent / "back" if elsewhere else project.tree()
    project.pacer("restore", NAME, "--to", target)
    assert sh("git log -1 --format=%s && git status --short", target / "library") == "inner"


def test_a_repository_that_the_agent_made_and_added_keeps_the_worktree(project):
    project.run("git init -q web && git -C web commit -q --allow-empty -m scaffold && git add web && git commit -m web")
    project.sh(f"git merge {BRANCH}")
    assert "submodule web has commits" in project.pacer("gc")
