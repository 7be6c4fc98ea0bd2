"""Agents in worktrees. The git is left as chores, which are imported and done once the ledger is unlocked."""

import os

from agent_pacer import events, memo
from agent_pacer.budget.notices import TAG
from agent_pacer.client import layout
from agent_pacer.engine import agents
from agent_pacer.engine.scene import Scene, Visit
from agent_pacer.events import Chore
from agent_pacer.ledger.rows import Agent
from agent_pacer.record import Json

_NO_WORKTREE = "its worktree is gone, so it would write in the main checkout"


def handle(visit: Visit, event: events.WorktreeWanted | events.WorktreeInspected | events.WorktreeReleased) -> None:
    if isinstance(event, events.WorktreeWanted):
        _wanted(visit, event)
    elif layout.agent_worktree(event.path) == event.path:
        _later(visit, "inspect" if isinstance(event, events.WorktreeInspected) else "release", path=event.path)
    elif not event.bridged:
        visit.answer.messages.append(f"{event.path} is not an agent's worktree, so pacer leaves it in place.")


def _wanted(visit: Visit, event: events.WorktreeWanted) -> None:
    if event.may_decline and not visit.memo.client_asks_before_removing:
        visit.memo.client_asks_before_removing = True
        visit.memo.save()
    asker = agents.find(visit)  # `claude --worktree` asks before there is a turn
    policy: Json = Scene(visit, asker).rules.worktree if asker else {"pool": 0, "setup": [], "teardown": []}
    if policy["pool"] or not event.may_decline:
        _later(visit, "provide", wanted=event, policy=policy)


def agent_started(scene: Scene, cwd: str) -> None:
    agent, path = scene.agent, layout.agent_worktree(cwd)
    if agent.worktree and path != agent.worktree:  # resumed in a way that no hook could refuse
        memo.flag(scene.visit.session.id, memo.SKIP_TOOLS, False)
        agents.stop(scene, "worktree", f"pacer, as {_NO_WORKTREE}", f"{scene.who} was not resumed: {_NO_WORKTREE}.")
    elif path:
        agent.worktree = path
        tenant = {"agent": agent.id, "session": agent.session, "client": layout.client_pid(), "task": agent.description}
        tenant["parents_folder"] = os.environ.get("CLAUDE_PROJECT_DIR") or scene.visit.memo.project
        watching = layout.attended() and not _client_waits(scene)
        _later(scene.visit, "adopt", path=path, tenant=tenant, policy=scene.rules.worktree, watching=watching)


def agent_resuming(scene: Scene, target: Agent) -> None:
    if target.worktree and not os.path.exists(os.path.join(target.worktree, ".git")):
        scene.answer.refusal = f"{TAG} {scene.about(target).who} cannot be resumed: {_NO_WORKTREE}. Start a new agent."


def agent_wrote(scene: Scene) -> None:
    if not _client_waits(scene):
        _later(scene.visit, "save", path=scene.agent.worktree, task=scene.agent.description)


def agent_ended(scene: Scene, event: events.AgentEnded) -> None:
    agent = scene.agent
    if not scene.bridged and event.client_waits:
        agent_wrote(scene)
    ending = "stopped" if agent.stopped_by or agent.wound_down_by else event.ending
    _later(scene.visit, "note_end", path=agent.worktree, agent=agent.id, ending=ending, task=agent.description)


def _client_waits(scene: Scene) -> bool:
    """For pacer's answer, before it removes a worktree."""
    return scene.bridged and scene.visit.memo.client_asks_before_removing


def report(scene: Scene, isolated: list[Agent]) -> None:
    """Tells the lead and the person where each agent's work is."""
    taken = {agent.worktree for agent in scene.ledger.running_in_client(scene.session.client)}
    ended = []
    for agent in sorted(isolated, key=lambda agent: agent.serial):  # a parent first, as its agents share its worktree
        if agent.worktree not in taken:
            taken.add(agent.worktree)
            who = scene.about(agent).who
            ended.append({"path": agent.worktree, "who": who, "task": agent.description, "run": agent.run})
    if ended:
        _later(scene.visit, "conclude", ended=ended, transcript=scene.session.transcript)


def keep_pool(scene: Scene) -> None:
    """At the start of a turn: fills the pool, or empties one that is no longer wanted."""
    from agent_pacer.client import settings

    policy, project = scene.rules.worktree, scene.visit.memo.project
    folder = os.path.join(project, ".claude", "worktrees")
    if policy["pool"] and not scene.bridged and not settings.value(settings.scopes(project), "hooks", "WorktreeCreate"):
        scene.answer.messages.append("worktree.pool needs the bridge, or `pacer install --hooks-only` run from here.")
    elif policy["pool"] or (os.path.isdir(folder) and any(name.startswith("pacer-") for name in os.listdir(folder))):
        _later(scene.visit, "refill", policy=policy)


def tidy(visit: Visit) -> None:
    from agent_pacer.worktrees import background

    leaving = isinstance(visit.event, events.SessionEnded) and not visit.event.client_lives
    after = visit.session.client if leaving else 0
    background.start("tidy", visit.memo.data_folder, visit.memo.project, after)


def _later(visit: Visit, name: str, **arguments: object) -> None:
    visit.answer.chores.append(Chore(name=name, arguments=arguments))
