"""What an agent is told before a request: the clock, the notice, and the call for its report."""

from agent_pacer import clock, memo
from agent_pacer.budget import decide, notices
from agent_pacer.engine import admission, agents, meters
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
        admission.gate(scene, readings)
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
        memo.flag(scene.visit.session.id, memo.SKIP_TOOLS, False)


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
