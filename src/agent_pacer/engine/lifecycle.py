"""Agents starting and ending, and their ends reaching whoever waited for them."""

import zlib
from collections.abc import Sequence

from agent_pacer import events, memo
from agent_pacer.budget import decide, notices
from agent_pacer.client import transcripts
from agent_pacer.engine import admission, agents, counting, efforts, isolation, meters, pacing, reading, sessions
from agent_pacer.engine.scene import LEAD, Scene, Visit
from agent_pacer.ledger.rows import Agent, Session
from agent_pacer.record import Json


def handle(visit: Visit, event: events.AgentStarted | events.AgentEnded | events.Waiting) -> None:
    if isinstance(event, events.AgentStarted):
        _started(agents.enter(visit), event)
    elif agents.find(visit):  # the client's own helpers, such as the summariser, end without having started
        scene = agents.enter(visit)
        if isinstance(event, events.AgentEnded):
            _ended(scene, event)
        elif event.began:
            scene.begin_waiting()
            memo.flag(visit.session.id, memo.WAITED, True)  # the tool's end tells how long the wait was
        elif scene.agent.ended is None or scene.others_running():
            scene.end_waiting()


def _started(scene: Scene, event: events.AgentStarted) -> None:
    agent = scene.agent
    if event.announced:
        names = ("type", "description", "name", "parent", "call", "run", "background")
        agents.describe(scene, {name: getattr(event, name) for name in names})
        return
    if agent.type == "unknown":
        scene = agents.describe(scene, {"type": event.type})
    agents.revive(scene)
    if not scene.bridged and agent.phase == decide.NEW:  # its first request cannot be prevented
        agent.phase = decide.WORKING
    isolation.agent_started(scene, event.cwd)
    pacing.show_clock(scene)
    pacing.watch_tools_if_near(scene, meters.deadlines(scene))
    if not scene.bridged and (agent.run or agent.type == events.WORKFLOW_AGENT):
        from agent_pacer.engine import launches

        launches.hold_if_late(scene)


def _ended(scene: Scene, event: events.AgentEnded) -> None:
    agent = scene.agent
    counting.remember_words(scene, event.said)
    if event.unsent and (flight := scene.ledger.flight(event.unsent)):
        scene.ledger.remove(flight)
    finish(scene)
    if scene.bridged:
        scene.answer.halts = bool(agent.stopped_by)  # even if another hook would send it back to work
    else:
        agent.seen = scene.now  # so that its next end waits for a newer response
        if event.sent_back and (limit := admission.stopping_limit(scene)):
            admission.stop(scene, limit)
    if agent.worktree:
        isolation.agent_ended(scene, event)
    if agent.id != events.MAIN:
        return
    if event.schedules:  # each firing will have the directives of the turn that set it up
        known = schedules(scene.visit)
        checksums = map(schedule_key, event.schedules)
        scene.session.schedules = {key: known.get(key, scene.turn.directives) for key in checksums}
    if event.alone:
        for other in scene.ledger.undelivered(agent.session):
            deliver(scene.about(other))
        if scene.is_lead:
            scene.begin_waiting()


def schedules(visit: Visit) -> Json:
    """The directives behind each of the client's schedules, by its key."""
    oldest_first = reversed([visit.session, *sessions.siblings(visit.session, visit.ledger)])
    return {key: asked for session in oldest_first for key, asked in (session.schedules or {}).items()}


def schedule_key(prompt: str) -> str:
    return str(zlib.crc32(prompt.strip().encode()))


def finish(scene: Scene) -> None:
    agent = scene.agent
    if scene.session.bridged:
        counting.write_off_flights(scene)
    else:
        if agent.ended and agent.session != scene.visit.session.id:  # nothing will read it after this
            transcripts.await_rows_until(agent.ended)
        reading.catch_up(scene)
    agent.end(scene.now)
    if agent.wound_down_by and agent.stop_reason and not scene.is_lead:
        scene.tell(
            LEAD, f"wound down {agent.serial} {agent.turn}", notices.agent_wound_down(scene.who, agent.stop_reason)
        )


def deliver_named(
    scene: Scene, names: list[str], *, foreground_only: bool = False, also_in: Sequence[Session] = ()
) -> list[Agent]:
    """Delivers the agents that these agent, call or run ids stand for."""
    named = []
    for run in (name for name in names if name.startswith("wf_") and not scene.bridged):
        from agent_pacer.engine import launches

        launches.run_ended(scene, run)
    for agent in [one for session in (scene.session, *also_in) for one in scene.ledger.undelivered(session.id)]:
        other = scene.about(agent)
        if agent.transcript is None and not scene.bridged:
            other = agents.locate(other)
        if not {agent.id, agent.call, agent.run}.isdisjoint(names):
            named.append(agent)
            # A call that returned before its agent began is on record under that agent's id.
            in_background = agent.background or scene.ledger.call(agent.id) is not None
            still_running = agent.ended is None if scene.bridged else foreground_only and in_background
            if not still_running:
                deliver(other)
    return named


def deliver(scene: Scene) -> None:
    """No event marks some ends, such as by `maxTurns`, until the parent hears of them."""
    agent = scene.agent
    finish(scene)
    agent.delivered = True
    efforts.attribute(scene, thorough=True)
    if agent.worktree:  # a note with no text, as where its work lies is found out when the lead is told
        scene.tell(LEAD, f"worktree {agent.serial} {agent.resumed}", "", quoting=True)
