"""The only writer of phases, stops and refusals. Each stop becomes an `Outcome`, which is told from here."""

from agent_pacer.answers import Answer, Outcome
from agent_pacer.budget import notices
from agent_pacer.budget.notices import TAG, Cause
from agent_pacer.engine.context import AgentContext
from agent_pacer.events import MAIN, Prompted
from agent_pacer.ledger import session_cache
from agent_pacer.ledger.rows import REFUSAL, Agent, Note, Turn
from agent_pacer.policy.rules import Limit
lazy from agent_pacer.answers import OutcomeKind
lazy from agent_pacer.ledger.rows import Audience


def start_clean(agent: Agent) -> None:
    agent.phase, agent.warned = "new", []
    agent.stopped_by = agent.stop_reason = agent.wound_down_by = agent.stop_asked = None


def begin_work(agent: Agent) -> None:
    if agent.phase == "new":
        agent.phase = "working"


def let_request_go(agent: Agent) -> None:
    agent.phase = "overdue" if agent.phase in ("asked", "overdue") else "working"


def allow_another_report(agent: Agent) -> None:
    """It has reported, and something has come that it has not had its say on."""
    if agent.phase == "overdue":
        agent.phase = "asked"


def reopen(ctx: AgentContext, key: str) -> None:
    """The limit has a new amount, so new agents may start, and those still at work need not report for it."""
    if ctx.turn.winding_down == key:
        ctx.turn.winding_down = None
    if ctx.turn.paused_by == key:
        unpause(ctx.turn, ctx.now)
    for agent in (ctx.agent, *ctx.ledger.running_in_turn(ctx.turn.serial)):
        agent.warned = [one for one in agent.warned if one != key]
        if agent.wound_down_by == key and not agent.stopped_by:
            agent.phase = "working"


def pause(ctx: AgentContext, limit: Limit, message: str) -> None:
    turn = ctx.turn
    turn.begin_waiting(ctx.now, ctx.agent.id)
    turn.paused_by, turn.pauses = limit.key, turn.pauses + 1
    ctx.answer.outcomes.append(Outcome(kind="paused", key=limit.key, agent=ctx.agent.id, turn=turn.serial))
    tell(ctx, "person", f"paused {turn.pause_name}", message)


def unpause(turn: Turn, now: float) -> None:
    if turn.paused_by:
        turn.paused_by = None
        turn.end_waiting(now)


def refuse(answer: Answer, text: str, *, halting: bool = False) -> None:
    """The prompt, request, tool or spawn does not happen. `halting`, its agent ends too."""
    answer.refusal, answer.halts = text, halting


def refuse_turn(turn: Turn, verdict: str) -> None:
    turn.stopped_by, turn.verdict = REFUSAL, verdict


def refuse_stopped(ctx: AgentContext) -> None:
    """Ends an agent that has been stopped, with words that stand in for its answer."""
    message = ctx.turn.verdict
    if ctx.is_lead:
        refuse(ctx.answer, f"{TAG} {message}", halting=True)
        shown_anyway = ctx.transport.writes_answers or ctx.env.attended or isinstance(ctx.outer.event, Prompted)
        if message and not shown_anyway:
            ctx.answer.messages.append(message)
        return
    text = notices.stopped(ctx.agent.stop_reason or "pacer", ctx.outer.said.get(ctx.agent.id, ""))
    footer = notices.footer(message) if message and ctx.agent.id != MAIN and ctx.has_last_word else ""
    refuse(ctx.answer, text + footer, halting=True)


def warn(ctx: AgentContext, limit: Limit) -> str:
    """Returns what the agent is to be told, as does `wind_down`."""
    ctx.agent.warned.append(limit.key)
    ctx.answer.outcomes.append(Outcome(kind="nearly spent", key=limit.key, agent=ctx.agent.id, turn=ctx.turn.serial))
    return notices.nearly_spent(limit)


def wind_down(ctx: AgentContext, limit: Limit) -> str:
    agent, turn, cause = ctx.agent, ctx.turn, notices.cause(limit, wound_down=True)
    agent.phase, agent.wound_down_by, agent.stop_reason = "asked", cause.key, cause.reason
    if limit.scope != "agent":
        turn.winding_down = cause.key
    if not turn.stopped_by:
        turn.wound_down_by, turn.verdict = cause.key, _verdict(ctx, cause)
    _publish(ctx, "wound down", cause)
    return notices.report_now(limit)


def stop_at(ctx: AgentContext, limit: Limit, cause: Cause | None = None) -> None:
    if limit.scope != "agent":
        ctx.turn.winding_down = limit.key
    stop(ctx, cause or notices.cause(limit))


def stop(ctx: AgentContext, cause: Cause) -> None:
    agent = ctx.agent
    agent.stopped_by, agent.stop_reason, agent.wound_down_by = cause.key, cause.reason, None
    agent.end(ctx.now)
    _publish(ctx, "stopped", cause)


def cut_short(ctx: AgentContext, limit: Limit, cause: Cause | None = None) -> None:
    """The turn lost work to the limit, though no agent was stopped: one could not start, or a step was ended."""
    _publish(ctx, "cut short", cause or notices.cause(limit))


def passed(ctx: AgentContext, limit: Limit) -> None:
    """More was spent than the limit allows, whether or not anything was stopped."""
    turn = ctx.turn
    if turn.passed is None:
        turn.passed = limit.key
        turn.verdict = _with_excess(turn, turn.verdict) if turn.verdict else notices.passed(limit)
        _publish(ctx, "passed", Cause(key=limit.key, reason=notices.name(limit), stop_message=notices.passed(limit)))


def tell(ctx: AgentContext, audience: Audience, topic: str, text: str, *, quoting: bool = False) -> None:
    """Says something at the next chance, once for each topic."""
    about = ctx.agent.serial if quoting else None
    ctx.ledger.note(Note(session=_top_session(ctx), audience=audience, topic=topic, text=text, about=about))


def _publish(ctx: AgentContext, kind: OutcomeKind, cause: Cause) -> None:
    agent, turn = ctx.agent, ctx.turn
    ctx.answer.outcomes.append(Outcome(kind=kind, key=cause.key, agent=agent.id, turn=turn.serial))
    if not (ctx.env.attended or ctx.transport.writes_answers):
        ctx.outer.flag(session_cache.FOOTER, True, _top_session(ctx))
    if kind == "wound down":
        tell(ctx, "person", f"winding {turn.serial} {cause.key}", notices.winding_down(cause.reason))
        return
    if kind == "passed":
        tell(ctx, "person", f"passed {turn.serial}", cause.stop_message)
        return
    if turn.stopped_by is None or not cause.key.startswith("agent."):
        turn.stopped_by, turn.verdict = cause.key, _verdict(ctx, cause)
    if kind == "cut short" or not ctx.is_lead:  # the lead's stop is the last thing shown
        tell(ctx, "person", f"stopped {turn.serial} {cause.key}", cause.stop_message)
    if kind == "stopped" and not ctx.is_lead:
        tell(
            ctx,
            "lead",
            f"stopped {agent.serial} {agent.turn}",
            notices.agent_stopped(ctx.who, cause.reason),
            quoting=True,
        )


def _verdict(ctx: AgentContext, cause: Cause) -> str:
    way_back = "" if ctx.env.attended else f" {notices.way_back(ctx.turn.session)}"
    return _with_excess(ctx.turn, cause.stop_message + way_back)


def _with_excess(turn: Turn, message: str) -> str:
    return f"{message} The limit {turn.passed} was passed." if turn.passed else message


def _top_session(ctx: AgentContext) -> str:
    """The one whose lead and person are to hear."""
    return ctx.turn.session if ctx.session.host else ctx.outer.session.id
