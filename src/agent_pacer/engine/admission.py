"""Whether a request is sent, held or refused."""

from agent_pacer.budget import decide, notices
from agent_pacer.client import layout
from agent_pacer.engine import agents, meters
from agent_pacer.engine.meters import Meter
from agent_pacer.engine.scene import Scene
from agent_pacer.events import MAIN, Prompted
from agent_pacer.policy.rules import Limit


def gate(scene: Scene, readings: list[Meter]) -> None:
    """Sets the answer to a refusal or a hold, or lets the request go."""
    agent = scene.agent
    if agent.stopped_by and not scene.is_lead:
        refuse(scene)
        return
    verdicts = _verdicts(scene, readings)
    if limit := verdicts.get(decide.STOP):
        stop(scene, limit)
    elif limit := verdicts.get(decide.DEFER):
        scene.answer.refusal = notices.deferred(limit)
    elif decide.HOLD in verdicts:
        scene.answer.held = True
    else:
        agent.phase = decide.OVERDUE if agent.phase in (decide.ASKED, decide.OVERDUE) else decide.WORKING


def is_clear(scene: Scene, readings: list[Meter]) -> bool:
    """Whether the gate would let a request go, and change nothing."""
    agent = scene.agent
    return agent.phase == decide.WORKING and not agent.stopped_by and set(_verdicts(scene, readings)) <= {decide.SEND}


def stopping_limit(scene: Scene) -> Limit | None:
    return _verdicts(scene, meters.read(scene)).get(decide.STOP)


def _verdicts(scene: Scene, readings: list[Meter]) -> dict[str, Limit]:
    """Each verdict, with the first limit that gives it."""
    phase = scene.agent.phase
    passed = meters.passed_deadline(scene)
    verdicts = {decide.STOP: passed} if passed else {}
    if phase == decide.OVERDUE and (limit := meters.spent_tool_calls(scene)):
        verdicts.setdefault(decide.STOP, limit)
    admit = decide.admit_lead if scene.is_lead else decide.admit_subagent
    for meter in readings:
        verdict = admit(meter.gauge, phase, meter.crowd)
        if verdict == decide.HOLD and not scene.bridged:
            verdict = decide.SEND if scene.is_lead else decide.STOP
        verdicts.setdefault(verdict, meter.limit)
    return verdicts


def stop(scene: Scene, limit: Limit) -> None:
    if limit.scope != "agent":
        scene.turn.winding_down = limit.key
    agents.stop(scene, limit.key, notices.name(limit), notices.for_person(limit))
    refuse(scene)


def refuse(scene: Scene) -> None:
    answer = scene.answer
    answer.halts = True
    if not scene.is_lead:
        answer.refusal = notices.stopped(scene.agent.stop_reason or "pacer", scene.visit.said.get(scene.agent.id, ""))
        if scene.turn.verdict and scene.agent.id != MAIN and scene.has_last_word and not layout.attended():
            answer.refusal += notices.footer(scene.turn.verdict)
        return
    answer.refusal = f"{notices.TAG} {scene.turn.verdict}"
    shown_anyway = scene.bridged or layout.attended() or isinstance(scene.visit.event, Prompted)
    if scene.turn.verdict and not shown_anyway:
        answer.messages.append(scene.turn.verdict)
