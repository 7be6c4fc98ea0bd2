"""Nothing is lost and nothing is left lying around, whichever way an isolated agent ends."""

import json
import re
import signal
import sys

import pytest

from agent_pacer.install.doctor import OLDEST_CLIENT
from agent_pacer.rehearsal.script import Reply, delegate
from tests.models import bash, cast, crowd, steps, stubborn, workflow
from tests.scenes import VERSION, eventually, newer_clients_only
from tests.terminal import interactive

pytestmark = pytest.mark.usefixtures("ref_format")

ISOLATED = delegate("w", isolation="worktree")
MERGE = bash("git merge $(git for-each-ref --format='%(refname)' 'refs/heads/worktree-*')")
HIDDEN_WORK = [
    bash("echo secret > .env; mkdir -p out/deep node_modules; echo built > out/deep/a; echo x > node_modules/x"),
    *map(bash, ["git checkout --detach", "echo draft > draft.txt", "git add draft.txt", "git commit -m draft"]),
    *map(bash, ["git checkout -", "git update-index --assume-unchanged billing.py", "echo hidden > billing.py"]),
]


def project(make, script, policy=None):
    stage = make(script, policy)
    stage.write(".gitignore", ".env\nout/\nnode_modules/\n*.local\n*.tsbuildinfo\n")
    stage.commit()
    return stage


def listed(stage):
    stage.await_background()
    return json.loads(stage.pacer("worktree", "list", "--json"))["worktrees"]


def leftovers(stage):
    """Other than spares."""
    stage.await_background()
    return stage.git("branch", "--format=%(refname:short)").split()[1:], listed(stage)


def assert_restores(stage):
    (rescued,) = listed(stage)
    target = stage.root / "restored"
    stage.pacer("worktree", "restore", rescued["name"], "--to", str(target))
    found = {name: (target / name).read_text().strip() for name in (".env", "out/deep/a", "draft.txt", "billing.py")}
    assert found == {".env": "secret", "out/deep/a": "built", "draft.txt": "draft", "billing.py": "hidden"}
    assert not (target / "node_modules").exists()
    assert ".env" not in stage.git("log", "--all", "--name-only")
    return rescued


@pytest.mark.parametrize("pool", [0, 1])
@pytest.mark.parametrize("ending", ["finishes", "is stopped", "dies"])
def test_work_that_git_status_hides_is_rescued(play, ending, pool):
    last = {"finishes": steps(), "is stopped": stubborn(), "dies": lambda _: Reply(error=400)}[ending]
    agent = lambda request: last(request) if request.step else Reply(HIDDEN_WORK)  # noqa: E731
    stage = project(play, cast(steps(ISOLATED), agent), f'[agent."*"]\ntokens = "4k"\n[worktree]\npool = {pool}')
    run = stage.claude()
    rescued = assert_restores(stage)
    assert (rescued["state"], rescued["rescued_files"], rescued["agent"]) == ("rescued", 3, stage.agent("w")["id"])
    assert f"pacer worktree restore {rescued['name']}" in stage.heard()
    assert f"pacer worktree restore {rescued['name']}" in run.shown
    assert stage.git("for-each-ref", "refs/pacer/")


@pytest.mark.parametrize("pool", [0, 2])
@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_clients_worktrees_stay_until_gc_and_can_be_restored(play, death, pool):
    calls = [ISOLATED, delegate("idle", isolation="worktree")]
    script = cast(steps(calls), w=steps(HIDDEN_WORK, Reply(delay=60)), idle=steps(Reply(delay=60)))
    stage = project(play, script, f"[worktree]\npool = {pool}")
    with stage.launch() as client:
        eventually(lambda: len(stage.api.of("w")) == 2 and stage.api.of("idle"))
        assert stage.pacer("worktree", "gc").count("may still be running") == 2
        client.send_signal(death)
    stage.api.script = steps()
    stage.claude()
    assert [(one["state"], one["ending"]) for one in listed(stage)] == [("kept", "stopped")] * 2
    name = next(one["name"] for one in listed(stage) if one["task"] == "w")
    stage.pacer("worktree", "gc")
    assert leftovers(stage) == ([], [])
    stage.pacer("worktree", "restore", name, "--to", "back")
    assert [(stage.repo / "back" / one).read_text() for one in (".env", "billing.py")] == ["secret\n", "hidden\n"]
    assert stage.git("show", "HEAD@{1}:draft.txt", cwd=stage.repo / "back") == "draft"


@pytest.mark.parametrize("pool", [0, 2])
def test_sixteen_agents_at_once_leave_nothing(play, pool):
    script = cast(steps(crowd(16, isolation="worktree")), steps(bash("cat billing.py")))
    stage = project(play, script, f"[worktree]\npool = {pool}")
    stage.git("config", "reftable.lockTimeout", "10000")
    stage.claude()
    started = [role for role in (f"w{index}" for index in range(16)) if stage.api.of(role)]
    # With no pool the client makes them, and on a busy machine it fails to lock a reftable for some.
    may_fail = not pool and (stage.repo / ".git/reftable").exists()
    assert len(started) >= (1 if may_fail else 16)
    assert all("def charge" in stage.heard(role) for role in started)
    assert leftovers(stage) == ([], [])
    assert stage.git("status", "--porcelain") == ""


@pytest.mark.parametrize("pool", [0, 1])
def test_a_removed_worktrees_space_comes_back_while_the_session_goes_on(play, pool):
    held = []

    def look(_):
        stage.await_background()
        held.extend(stage.repo.glob(".git/pacer-trash/*"))
        held.extend(stage.repo.glob(".claude/worktrees/*/mine.local"))
        return bash("true")

    script = cast(steps(ISOLATED, look), steps(bash("echo mine > mine.local")))
    stage = project(play, script, f"[worktree]\npool = {pool}")
    stage.claude()
    assert (len(stage.api.of("main")), held) == (3, [])


def test_a_merged_worktree_outlives_its_session_and_goes_by_gc(play):
    work = steps([bash("echo new > billing.py"), bash("git commit -am new")])
    stage = project(play, cast(steps(ISOLATED, MERGE), work))
    stage.claude()
    assert (stage.repo / "billing.py").read_text() == "new\n"
    assert [(one["state"], one["ending"], one["task"]) for one in listed(stage)] == [("kept", "finished", "w")]
    stage.pacer("worktree", "gc")
    assert leftovers(stage) == ([], [])


@pytest.mark.skipif(VERSION <= OLDEST_CLIENT, reason="this client cleans up without waiting for background work")
@pytest.mark.parametrize("pool", [0, 1])
def test_an_agent_that_waits_on_its_own_command_keeps_its_worktree(play, pool):
    command = bash("sleep 3; echo late > late.txt", run_in_background=True)
    agent = steps(command, Reply(text="waiting"), bash("cat late.txt"))
    lead = steps(delegate("w", isolation="worktree", run_in_background=True))
    stage = project(play, cast(lead, agent), f"[worktree]\npool = {pool}")
    stage.converse("go", lambda: eventually(lambda: "left work" in stage.heard()) and "thanks")
    assert stage.heard().count("left work") == 1
    assert (stage.repo / listed(stage)[0]["path"] / "late.txt").exists()


def test_an_agent_that_is_stopped_in_mid_command_loses_nothing(play):
    def stop(_):
        eventually(lambda: list(stage.repo.glob(".claude/worktrees/*/half.local")), 20)
        return "TaskStop", {"task_id": stage.agent("w")["id"]}

    lead = steps(delegate("w", isolation="worktree", run_in_background=True), stop)
    stage = project(play, cast(lead, steps(bash("echo x > half.local; sleep 20"))))
    stage.claude("go", "--allowedTools=TaskStop")
    (left,) = listed(stage)
    stage.pacer("worktree", "restore", left["name"], "--to", "back")
    assert (stage.repo / "back/half.local").read_text() == "x\n"


def test_an_interruption_in_mid_command_loses_nothing(play):
    stage = project(play, cast(steps(ISOLATED), steps(bash("echo x > half.local; sleep 60"))))
    stage.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "1"
    stage.settings(permissions={"allow": ["Bash", "Agent"]})
    with interactive(stage) as terminal:
        terminal.say("go")
        eventually(lambda: list((stage.repo if stage.bridged else stage.data).rglob("half.local")))
        terminal.press("\x1b")
        terminal.expect("Interrupted")
        terminal.say("what happened?")
        terminal.expect("closing words")
    (left,) = listed(stage)
    stage.pacer("worktree", "restore", left["name"], "--to", "back")
    assert ((stage.repo / "back/half.local").read_text(), left["ending"]) == ("x\n", "stopped")


def test_a_log_that_a_command_is_still_writing_is_not_cut_off(play):
    stage = project(play, cast(steps(ISOLATED), steps(lambda _: bash(f"sh {writer}"))))
    # In a file, as an older client refuses such a command in a worktree.
    writer = stage.write(stage.root / "writer", "(echo one; sleep 8; echo two) > run.local 2>&1 & sleep 0.2")
    stage.claude()
    (kept,) = listed(stage)
    assert "may still be writing" in stage.heard()
    assert (stage.repo / kept["path"] / "run.local").read_text().startswith("one")


@pytest.mark.parametrize("pool", [0, 1])
def test_agents_that_only_build_are_not_spoken_of(play, pool):
    building = bash("mkdir dist && echo x > dist/a.local && echo x > a.tsbuildinfo")
    stage = project(play, cast(steps(crowd(4, isolation="worktree")), steps(building)), f"[worktree]\npool = {pool}")
    run = stage.claude()
    assert ("left work" in stage.heard() + run.shown, leftovers(stage)) == (False, ([], []))
    assert stage.pacer("worktree", "list", "--all").count("build output") == 4


def test_the_lead_hears_once_of_a_batch_and_can_land_it(play):
    def land(request):
        return bash(f"{sys.executable} -m agent_pacer {re.search('`pacer (worktree land .*?)`', request.news)[1]}")

    editing = steps(lambda request: bash(f"echo new > {request.role}.py"))
    stage = project(play, cast(steps(crowd(3, isolation="worktree"), land), editing))
    stage.claude()
    assert (stage.heard().count("left work"), stage.heard().count("has 1 uncommitted file")) == (1, 3)
    assert (stage.git("ls-files", "w?.py").split(), leftovers(stage)) == (["w0.py", "w1.py", "w2.py"], ([], []))


@pytest.mark.parametrize(("last", "ending"), [(stubborn(), "stopped"), (lambda _: Reply(error=400), "failed")])
def test_unfinished_work_is_marked_and_does_not_land(play, last, ending):
    agent = lambda request: last(request) if request.step else Reply([bash("echo new > new.py")])  # noqa: E731
    stage = project(play, cast(steps(ISOLATED), agent), '[agent."*"]\ntokens = "4k"')
    stage.claude()
    (kept,) = listed(stage)
    assert kept["ending"] == ending or (kept["ending"], stage.bridged) == ("stopped", False)  # StopFailure can be late
    assert "--force" in stage.try_pacer("worktree", "land", kept["name"]).stderr


def test_the_pool_leaves_no_spare_in_another_repository(play):
    stage = project(play, cast(steps(bash("cd other"), ISOLATED), steps(bash("pwd"))), "[worktree]\npool = 1")
    stage.git("clone", ".", "other")
    stage.claude("go", "--add-dir", "other")
    stage.await_background()
    assert "other/.claude/worktrees" in stage.heard("w")
    assert len(stage.git("worktree", "list", cwd=stage.repo / "other").splitlines()) == 1


def test_after_an_interruption_the_next_prompt_tells_of_the_rescue(play):
    stage = project(play, cast(steps(ISOLATED), steps(bash("echo x > mine.local"), Reply(delay=60))))
    stage.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "1"
    stage.settings(permissions={"allow": ["Bash", "Agent"]})
    with interactive(stage) as terminal:
        terminal.say("go")
        eventually(lambda: len(stage.api.of("w")) == 2)
        terminal.press("\x1b")
        terminal.expect("Interrupted")
        eventually(lambda: not list(stage.repo.glob(".claude/worktrees/*")))
        terminal.say("what happened?")
        terminal.expect("closing words")
    assert "pacer worktree restore" in stage.api.of("main")[-1].news


def test_the_lead_is_told_of_commits_on_a_branch_that_the_agent_left(play):
    work = steps([bash("git commit --allow-empty -m new"), bash("git checkout -b other main")])
    stage = project(play, cast(steps(ISOLATED), work))
    stage.claude()
    assert "has commits on branch worktree-agent-" in stage.heard()


@newer_clients_only("a way to keep a worktree for a nested agent")
def test_the_lead_is_told_of_work_by_a_nested_agent_that_outlives_its_parent(play):
    parent = steps(delegate("nested", run_in_background=True))
    nested = steps(Reply([bash("echo x > nested.local")], delay=2))
    lead = steps(delegate("w", isolation="worktree", run_in_background=True))
    stage = project(play, cast(lead, w=parent, nested=nested))
    stage.converse("go", lambda: eventually(lambda: "left work" in stage.heard(), 20) and "thanks")
    assert stage.heard().count("left work") == 1


def test_a_sparse_worktree_leaves_the_repositorys_config_as_it_was(play):
    stage = project(play, cast(steps(ISOLATED)))
    stage.settings(worktree={"sparsePaths": ["app"]})
    before = stage.git("config", "--local", "--list")
    stage.claude()
    assert (leftovers(stage), stage.git("config", "--local", "--list")) == (([], []), before)


@pytest.mark.parametrize("name", ["project.git", ".bare"])
def test_a_checkout_of_a_bare_repository_finds_and_tidies_its_agents_work(play, name):
    work = steps([bash("echo x > mine.local"), bash("git commit --allow-empty -m new")])
    stage = project(play, cast(steps(ISOLATED, MERGE), work))
    stage.write(".claude/pacer.local.toml", "[worktree]\nsetup = ['touch \"$HOME/ran\"']")
    stage.commit()
    home = stage.root / "all"
    stage.git("clone", "--bare", ".", str(home / name))
    stage.git("remote", "remove", "origin", cwd=home / name)
    if name == ".bare":
        stage.write(home / ".git", "gitdir: ./.bare")
    stage.git("worktree", "add", str(home / "main"), "main", cwd=home / name)
    stage.repo = home / "main"
    stage.claude()
    (kept,) = listed(stage)
    stage.pacer("worktree", "gc")
    assert (leftovers(stage), (stage.home / "ran").exists()) == (([], []), False)
    stage.pacer("worktree", "restore", kept["name"], "--to", "../back")
    assert (home / "back/mine.local").exists()
    stage.pacer("worktree", "allow")
    stage.claude()
    assert (stage.home / "ran").exists()


def test_files_that_were_merely_copied_in_are_not_rescued(play):
    stage = project(play, cast(steps(ISOLATED), steps(bash("cat .env"))))
    stage.write(".worktreeinclude", ".env\n")
    stage.write(".env", "copied in")
    stage.claude()
    assert "copied in" in stage.heard("w")
    assert leftovers(stage) == ([], [])


def test_past_the_size_limit_the_worktree_itself_is_kept(play):
    stage = project(play, cast(steps(ISOLATED), steps(bash("truncate -s 150M big.local"))))
    stage.claude()
    (kept,) = listed(stage)
    assert (stage.repo / kept["path"] / "big.local").exists()
    assert "over 100 MB" in stage.heard()


COMMITTING = ["echo new > new.py", "git add -A", "git commit -m new"]


@pytest.mark.parametrize(
    "commands", [[" && ".join(COMMITTING)], [COMMITTING[0], "git stash -u && git stash pop", *COMMITTING[1:]]]
)
def test_what_keeps_a_worktree_never_gets_into_a_commit(play, commands):
    work = steps(bash("truncate -s 150M big.local"), *map(bash, commands))
    stage = project(play, cast(steps(ISOLATED, MERGE), work))
    stage.claude()
    assert stage.git("show", "--format=", "--name-only") == "new.py"
    assert listed(stage)[0]["state"] == "kept"


@pytest.mark.parametrize("pool", [0, 1])
def test_the_lead_is_told_where_a_workflow_agents_work_is(play, pool):
    lead = steps(workflow("return await agent('ROLE:w', {isolation: 'worktree'})"))
    stage = project(play, cast(lead, steps(bash("echo new > new.py"))), f"[worktree]\npool = {pool}")
    run = stage.claude()
    (kept,) = listed(stage)
    assert (stage.repo / kept["path"] / "new.py").exists()
    assert f"kept at {kept['path']}" in stage.heard()
    assert f"kept at {kept['path']}" in run.shown
    stage.git("worktree", "remove", "--force", kept["path"])


@pytest.mark.parametrize("pool", [0, 1])
@pytest.mark.parametrize("left_work", [False, True])
def test_a_resumed_agent_never_writes_in_the_main_checkout(play, left_work, pool):
    def resume(_):
        return "SendMessage", {"to": stage.agent("w")["id"], "message": "write now", "summary": "write"}

    def agent(request):
        if "write now" in request.news:
            return Reply([bash("echo x > resumed.txt")])
        return Reply([bash("echo x > first.txt")] if left_work and request.step == 0 else [])

    stage = project(play, cast(steps(ISOLATED, resume), agent), f"[worktree]\npool = {pool}")
    stage.claude()
    assert not (stage.repo / "resumed.txt").exists()
    assert bool(list(stage.repo.glob(".claude/worktrees/*/resumed.txt"))) == left_work
    assert ("cannot be resumed" in stage.heard()) != left_work


LOGGING = """
[worktree]
setup = ['echo "up $PACER_WORKTREE_NAME $PWD" >> "$HOME/log"; echo made > made.local']
teardown = ['echo "down $PACER_WORKTREE_NAME $PACER_WORKTREE_PATH" >> "$HOME/log"']
"""


def test_a_projects_commands_run_once_each_and_only_as_allowed(play):
    stage = project(play, cast(steps(ISOLATED), w=steps(delegate("nested"))), LOGGING)
    log = stage.home / "log"
    assert "pacer worktree allow" in stage.claude().shown
    assert not log.exists()
    stage.pacer("worktree", "allow")
    stage.claude()
    assert leftovers(stage) == ([], [])
    up, down = log.read_text().splitlines()
    assert (up[:9], down) == ("up agent-", up.replace("up", "down", 1))
    stage.policy(LOGGING.replace("made", "changed"))
    stage.claude()
    assert len(log.read_text().splitlines()) == 2


def test_teardown_runs_when_a_person_removed_the_worktree(play):
    stage = project(play, cast(steps(ISOLATED), steps(bash("echo new > new.py"))))
    stage.user_policy(LOGGING)
    stage.claude()
    stage.git("worktree", "remove", "--force", listed(stage)[0]["path"])
    for _ in range(2):
        stage.pacer("worktree", "gc")
    assert [line.split()[0] for line in (stage.home / "log").read_text().splitlines()] == ["up", "down"]


@pytest.mark.parametrize("pool", [0, 1])
def test_a_failed_setup_is_told_to_the_agent_and_the_person(play, pool):
    stage = project(play, cast(steps(ISOLATED)), f"[worktree]\npool = {pool}")
    stage.user_policy("[worktree]\nsetup = 'echo no such package; exit 7'")
    run = stage.claude()
    assert "exited with 7. no such package" in stage.heard("w")
    assert "exited with 7" in run.shown


LOOK = [bash("git rev-parse HEAD"), bash("find . -not -name .git -printf '<%y %p>\\n' | sort")]


@pytest.mark.parametrize("remote", ["none", "cloned", "added"])
@pytest.mark.parametrize(
    "options", [{}, {"baseRef": "head", "sparsePaths": ["app"], "symlinkDirectories": ["node_modules", "absent"]}]
)
def test_the_pool_gives_the_same_files_at_the_same_commit_as_the_client(play, options, remote):
    stage = project(play, cast(steps(ISOLATED), steps(LOOK)))
    for name in ("app/a.py", "docs/b.md", ".env", "app/c.local", "out/d", "node_modules/e", "skipped.local"):
        stage.write(name, name)
    stage.write(".worktreeinclude", ".env\napp/*.local\nout/\nuntracked.txt\n")
    library = stage.root / "library"
    stage.git("clone", str(stage.repo), str(library))
    stage.git("-c", "protocol.file.allow=always", "submodule", "add", str(library), "app/library")
    stage.commit()
    if remote != "none":
        stage.git("clone", "--bare", str(stage.repo), str(stage.root / "origin"))
        stage.git("remote", "add", "origin", str(stage.root / "origin"))
    if remote == "cloned":
        stage.git("fetch")
        stage.git("remote", "set-head", "origin", "main")
    stage.write("app/unpushed.py", "")
    stage.commit()
    stage.write("untracked.txt", "")
    stage.settings(worktree=options)

    def view():
        stage.claude()
        stage.await_background()
        return sorted(re.findall(r"^[0-9a-f]{40}$|^<. .*>$", stage.api.of("w")[-1].news, re.M))

    stage.user_policy("[worktree]\npool = 1")
    stage.pacer("install", *([] if stage.bridged else ["--hooks-only"]))
    made, spare = view(), view()
    assert "worktrees/pacer-" in json.dumps(stage.api.of("w")[-1].body)
    assert leftovers(stage) == ([], [])
    stage.pacer("uninstall")
    assert len(stage.git("worktree", "list").splitlines()) == 1
    assert made == spare == view()
    assert "<f ./app/a.py>" in made


def test_a_spare_is_set_up_beforehand_and_holds_no_leftovers(play):
    agent = steps(bash("ls; cat made.local; echo mine > mine.local"))
    stage = project(play, steps(), "[worktree]\npool = 1")
    stage.user_policy(LOGGING)
    stage.claude()
    stage.await_background()
    (spare,) = (stage.repo / ".claude/worktrees").iterdir()
    stage.api.script = cast(steps(ISOLATED, ISOLATED), agent)
    stage.claude()
    assert str(spare) in json.dumps(stage.api.of("w")[0].body)
    assert stage.heard("w").count("made.local\nmade") == 2
    assert "mine.local" not in stage.heard("w")
    assert [one["rescued_files"] for one in listed(stage)] == [1, 1]


def test_a_persons_own_worktree_is_never_touched(play):
    stage = project(play, steps(), "[worktree]\npool = 1")
    stage.claude("go", "--worktree", "mine")
    stage.await_background()
    stage.pacer("worktree", "gc")
    assert (stage.repo / ".claude/worktrees/mine/billing.py").exists()


@pytest.mark.parametrize("repository", ["none", "without a commit"])
def test_without_a_usable_repository_the_rest_works(play, repository):
    stage = play(cast(steps(ISOLATED, crowd(1)), stubborn()), "[worktree]\npool = 1")
    stage.run("rm", "-rf", ".git")
    if repository != "none":
        stage.git("init")
    stage.claude("+6k go")
    assert stage.api.of("w0")
    assert stage.api.output_tokens <= 6_000
    assert stage.bridged or "pacer cannot make this worktree" in stage.heard()
    assert "Nothing" in stage.pacer("worktree", "gc")
