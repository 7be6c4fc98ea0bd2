"""What an agent is told before a request, and whether that request is sent."""

from agent_pacer import clock, memo
from agent_pacer.budget import decide, notices
from agent_pacer.client import layout
from agent_pacer.engine import agents, meters
from agent_pacer.engine.meters import Deadline, Meter
from agent_pacer.engine.scene import LEAD, Scene
from agent_pacer.policy.rules import Limit

_NEAR_SECONDS = 20 * 60  # a command may take ten minutes, and the response that asks for it as long
_NEAR_CALLS = 50


def show_clock(scene: Scene) -> None:
    spans = [deadline.span for deadline in meters.deadlines(scene)]
    if scene.rules.pace:
        spans.append(clock.Span(elapsed=scene.elapsed, allowed=scene.rules.pace))
    if line := clock.reading(scene.elapsed, spans, show=scene.rules.show_clock, urge=scene.rules.urge):
        scene.answer.context.append(line)


def brief(scene: Scene, readings: list[Meter], *, with_clock: bool) -> None:
    """The bridge is asked again when the request is ready. For hook scripts this is the last chance."""
    agent, deadlines = scene.agent, meters.deadlines(scene)
    has_news = scene.is_lead and scene.ledger.untold(scene.session.id, LEAD)
    if has_news and agent.phase == decide.OVERDUE:  # it has not yet had its say on this
        agent.phase = decide.ASKED
    warnings = _warn(scene, readings, deadlines)
    watch_tools_if_near(scene, deadlines)
    if not scene.bridged:
        agent.near_limit = any(decide.must_report(one.gauge, one.crowd, margin=2) for one in readings)
        gate(scene, readings)
        if scene.answer.refusal:
            return
    if with_clock:
        show_clock(scene)
    if has_news:
        from agent_pacer.engine import news

        news.pass_on(scene)
    scene.answer.context += warnings


def watch_tools_if_near(scene: Scene, deadlines: list[Deadline]) -> None:
    """Hook scripts start before each tool only once one could pass a limit."""
    made = scene.agent.tool_calls
    few_calls = any(limit.amount - made < _NEAR_CALLS for limit in scene.own_limits if limit.unit == "tool_calls")
    if few_calls or (not scene.bridged and any(deadline.left < _NEAR_SECONDS for deadline in deadlines)):
        scene.visit.memo.flag(memo.SKIP_TOOLS, False)


def _warn(scene: Scene, readings: list[Meter], deadlines: list[Deadline]) -> list[str]:
    agent, warnings = scene.agent, []
    if not agent.noticed:
        used = [(meter.limit, meter.gauge.spent) for meter in readings]
        used += [(deadline.limit, deadline.span.elapsed) for deadline in deadlines]
        used += [(limit, agent.tool_calls) for limit in scene.own_limits if limit.unit == "tool_calls"]
        if limit := next((limit for limit, amount in used if decide.nearly_spent(amount, limit.amount)), None):
            agent.noticed = True
            warnings.append(notices.nearly_spent(limit))
    if agent.phase in (decide.NEW, decide.WORKING) and not agent.stopped_by:
        # A lead whose agents are still out is put off instead, until they have reported.
        tight = [one.limit for one in readings if not (scene.is_lead and one.crowd.running) and _is_tight(one)]
        tight += [deadline.limit for deadline in deadlines if deadline.left_to_work <= 0]
        if limit := next(iter(tight), None) or meters.spent_tool_calls(scene):
            warnings.append(ask_for_report(scene, limit))
    return warnings


def _is_tight(meter: Meter) -> bool:
    return decide.must_report(meter.gauge, meter.crowd)


def ask_for_report(scene: Scene, limit: Limit) -> str:
    agent, turn = scene.agent, scene.turn
    agent.phase, agent.wound_down_by, agent.stop_reason = decide.ASKED, limit.key, notices.name(limit)
    if limit.scope != "agent":
        turn.winding_down = limit.key
    if not turn.stopped_by:
        turn.wound_down_by, turn.verdict = limit.key, notices.for_person(limit, wound_down=True)
    agents.publish_verdict(
        scene, f"winding {turn.serial} {limit.key}", f"Winding down: little is left of {agent.stop_reason}."
    )
    return notices.report_now(limit)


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


def _verdicts(scene: Scene, readings: list[Meter]) -> dict[str, Limit]:
    """Each verdict, with the first limit that gives it."""
    phase = scene.agent.phase
    passed = [deadline.limit for deadline in meters.deadlines(scene) if deadline.left <= 0]
    verdicts = {decide.STOP: passed[0]} if passed else {}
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
        return
    answer.refusal = f"{notices.TAG} {scene.turn.verdict}"
    if not scene.bridged and not layout.attended() and scene.turn.verdict:
        answer.messages.append(scene.turn.verdict)
