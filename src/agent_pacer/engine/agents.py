"""Finding an event's agent, learning who it is, and stopping it."""

import time

from agent_pacer import memo, wording
from agent_pacer.budget import decide
from agent_pacer.client import layout
from agent_pacer.engine.scene import LEAD, PERSON, Scene, Visit
from agent_pacer.events import MAIN, BatchFinished, Requesting, ToolStarting
from agent_pacer.ledger.rows import Agent, Turn
from agent_pacer.record import Json


def find(visit: Visit) -> Agent | None:
    id_, ledger = visit.event.agent, visit.ledger
    agent = ledger.agent(visit.session.id, id_)
    if agent or id_ == MAIN or not visit.session.client:
        return agent
    return next((one for one in ledger.running_in_client(visit.session.client) if one.id == id_), None)


def enter(visit: Visit) -> Scene:
    """Whichever event comes first, the agent and a turn for it come to exist."""
    agent = find(visit) or _add(visit)
    if agent.is_teammate and agent.ended is not None and visit.session.host:
        _follow_lead(visit, agent, visit.ledger.by_serial(Agent, visit.session.host))
    scene = Scene(visit, agent)
    if not scene.bridged and scene.agent.transcript is None:
        scene = locate(scene)
    return scene


def lead(visit: Visit) -> Agent:
    found = visit.ledger.agent(visit.session.id, MAIN)
    if found is None:
        from agent_pacer.engine import turns

        return turns.begin_unprompted(visit)
    return found


def create(visit: Visit, id_: str, turn: Turn) -> Agent:
    now = time.time()
    agent = Agent(id=id_, session=visit.session.id, turn=turn.serial, type=MAIN, started=now, resumed=now, seen=now)
    if id_ == MAIN:
        agent.transcript, agent.delivered = visit.session.transcript, True
    else:
        agent.type, agent.parent = "unknown", MAIN
    agent.joined = turn.elapsed(now)
    return visit.ledger.add(agent)


def _add(visit: Visit) -> Agent:
    main, id_ = lead(visit), visit.event.agent
    return main if id_ == MAIN else create(visit, id_, visit.ledger.by_serial(Turn, main.turn))


def _follow_lead(visit: Visit, teammate: Agent, its_lead: Agent) -> None:
    """A teammate that wakes in a later turn works for that one, as a resumed subagent does."""
    if its_lead.turn != teammate.turn and isinstance(visit.event, Requesting | BatchFinished | ToolStarting):
        recharge(teammate, visit.ledger.by_serial(Turn, its_lead.turn), time.time())


def locate(scene: Scene) -> Scene:
    """Hook scripts learn a subagent's details from the file beside its transcript, once there is one."""
    scene.agent.transcript = layout.agent_transcript(scene.session.transcript, scene.agent.id)
    if scene.agent.transcript is None or scene.session.bridged:
        return scene
    scene = describe(scene, layout.agent_details(scene.agent.transcript))
    if scene.agent.run:  # a workflow's agents come with no call at which to count them
        scene.turn.agents += 1
    return scene


def describe(scene: Scene, details: Json) -> Scene:
    """Records the details, and charges the agent to the turn that started it."""
    agent = scene.agent
    for name, value in details.items():
        if value:
            setattr(agent, name, wording.plain(value) if name in ("description", "type") else value)
    call = scene.ledger.call(agent.call) or scene.ledger.call(agent.run)
    if call and not agent.run:
        agent.requested, agent.corrected = call.requested, call.corrected
    origin = call or scene.ledger.agent(agent.session, agent.parent or MAIN)
    if origin is None or origin.turn == agent.turn or agent.peak_tokens:
        return scene
    agent.turn = origin.turn
    agent.joined = scene.ledger.by_serial(Turn, origin.turn).elapsed(agent.started)
    return scene.about(agent)


def revive(scene: Scene) -> None:
    """The agent is at work."""
    agent = scene.agent
    agent.seen = scene.now
    if agent.ended is not None and (scene.is_lead or not agent.stopped_by):
        agent.resumed, agent.ended, agent.delivered = scene.now, None, agent.id == MAIN
        scene.session.settled = False
    if not scene.bridged and scene.turn.waiter == agent.id:
        scene.end_waiting()
    scene.note_work()


def recharge(agent: Agent, turn: Turn, now: float) -> None:
    """Moves an agent to a new turn, in which it starts clean."""
    agent.turn, agent.joined, agent.phase = turn.serial, turn.elapsed(now), decide.NEW
    agent.noticed, agent.tool_calls, agent.peak_tokens, agent.peak_usd = False, 0, 0, 0
    agent.stopped_by = agent.stop_reason = agent.wound_down_by = None


def stop(scene: Scene, key: str, reason: str, verdict: str) -> None:
    """`reason` is for models, and `verdict` for the person."""
    agent = scene.agent
    agent.stopped_by, agent.stop_reason, agent.wound_down_by = key, reason, None
    agent.end(scene.now)
    record_stop(scene, key, verdict, announce=not scene.is_lead)  # the lead's stop is the last thing shown
    if not scene.is_lead:
        from agent_pacer.budget import notices

        scene.tell(LEAD, f"stopped {agent.serial} {agent.turn}", notices.agent_stopped(scene.who, reason), quoting=True)


def record_stop(scene: Scene, key: str, verdict: str, *, announce: bool = True) -> None:
    turn = scene.turn
    if turn.stopped_by is None or not key.startswith("agent."):
        turn.stopped_by, turn.verdict = key, verdict
    publish_verdict(scene, f"stopped {turn.serial} {key}", verdict if announce else None)


def publish_verdict(scene: Scene, topic: str, announcement: str | None) -> None:
    if announcement:
        scene.tell(PERSON, topic, announcement)
    if not (layout.attended() or scene.bridged):
        memo.flag(scene.turn.session if scene.session.host else scene.visit.session.id, memo.FOOTER, True)
