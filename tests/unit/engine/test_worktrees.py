"""From the client's events to the worktrees' keeper."""

import json

import pytest

from agent_pacer.worktrees import background
from tests.models import steps
from tests.unit.factories import Hooks
from tests.unit.worktrees.project import NAME, Project


@pytest.fixture
def project(home, monkeypatch):
    made = Project(home / "project")
    made.started = []
    monkeypatch.setattr(background, "start", lambda task, *_: made.started.append(task))
    return made


def test_under_the_scripts_work_is_saved_told_of_and_guarded_from_a_resume(project):
    hooks = Hooks(project.root)
    inside = {"agent_id": "a1", "cwd": str(project.tree())}
    hooks.prompt()
    project.add()
    hooks.fire("SubagentStart", agent_type="general-purpose", **inside)
    project.sh("echo notes > notes.local", NAME)
    hooks.fire("PostToolBatch", tool_calls=[{"tool_name": "Bash"}], **inside)
    hooks.fire("SubagentStop", **inside)
    project.client_removes(NAME)
    assert f"restore {NAME}" in json.dumps(hooks.prompt("<task-notification><task-id>a1</task-id>"))
    assert "cannot be resumed" in json.dumps(hooks.fire("PreToolUse", tool_name="SendMessage", tool_input={"to": "a1"}))
    hooks.fire("SubagentStart", agent_id="a1")
    assert hooks.report()["stopped_by"] == "worktree"
    hooks.fire("SessionEnd")
    assert project.started == ["watch", "tidy"]


def test_through_the_bridge_the_pool_makes_a_worktree_and_takes_it_back(project, bridge):
    played = bridge(steps(), policy="[worktree]\npool = 1")
    client = played.client()
    client.open()
    played.play(client.turn("go"))
    path = client.ask("isolate", {"for": "agent", "name": NAME})["worktree"]["path"]
    about = {"agentId": "a1", "path": path}
    assert client.ask("inspect", about)["worktree"]["changes"] == []
    assert client.ask("release", about)["worktree"] == {"isReleased": True}
    assert (project.is_gone(), project.started) == (True, ["refill", "refill", "free"])


@pytest.mark.parametrize(("kind", "keeping"), [("inspect", "unknown"), ("release", "kept")])
def test_when_pacer_fails_the_client_keeps_the_worktree(project, bridge, kind, keeping):
    played = bridge(steps(), policy="[worktree]\npool = 1")
    client = played.client()
    client.open()
    played.play(client.turn("go"))
    path = client.ask("isolate", {"for": "agent", "name": NAME})["worktree"]["path"]
    (project.root / ".git/config").write_text("[broken")
    assert "bad config" in client.ask(kind, {"agentId": "a1", "path": path})["worktree"][keeping]


def test_the_scripts_say_why_they_cannot_make_or_remove_a_worktree(home):
    hooks = Hooks(home)
    assert "not a git repository" in hooks.fire("WorktreeCreate", name=NAME)["systemMessage"]
    assert "leaves it in place" in hooks.fire("WorktreeRemove", worktree_path=str(home))["systemMessage"]
