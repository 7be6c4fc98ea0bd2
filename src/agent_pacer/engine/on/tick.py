"""What happens between requests: deadlines, the status line, and the last word of a headless run."""

from agent_pacer import events
from agent_pacer.budget import clock, notices
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.engine.lifecycle import agents
from agent_pacer.engine.limits import meters, pausing, warnings
from agent_pacer.ledger import session_cache
from agent_pacer.ledger.rows import Note
from agent_pacer.policy.rules import Limit
from agent_pacer.report import status


def handle(ctx: EventContext) -> None:
    if isinstance(ctx.event, events.Displaying):
        _add_footer(ctx, ctx.event.text)
    elif isinstance(ctx.event, events.StatusWanted):
        ctx.answer.text = status.detail(ctx.ledger, ctx.session, ctx.clock)
    else:
        _tick(ctx)
        if ctx.cache.is_asking != bool(ctx.answer.paused):
            ctx.cache.is_asking = not ctx.cache.is_asking
            ctx.flag(session_cache.PAUSED, ctx.cache.is_asking)
        if ctx.env.attended and (standing := status.read(ctx.ledger, ctx.session, ctx.clock)):
            ctx.answer.text, ctx.answer.alarming = status.line(standing), standing.is_alarming


def _add_footer(ctx: EventContext, text: str) -> None:
    """A headless run shows only the lead's last message, and exits 0 whatever ended it."""
    if not ctx.env.attended and (lead := agents.find(ctx)) and lead.id == events.MAIN:
        verdict = AgentContext(ctx, lead).turn.verdict
        if verdict and verdict not in text:
            ctx.answer.text = text + notices.footer(verdict)
            ctx.cache.shown_verdict = verdict


def _tick(ctx: EventContext) -> None:
    flying = set()
    for reservation in ctx.ledger.reservations():
        if reservation.client == ctx.session.client:
            flying.add(reservation.agent)
            reservation.renewed = ctx.clock.wall()
    running = ctx.ledger.running_in_client(ctx.session.client)
    ctx.answer.busy = bool(running)
    for agent in sorted(running, key=lambda agent: agent.id == events.MAIN):  # the lead last
        own = AgentContext(ctx, agent)
        if agent.serial in flying:
            own.turn.note_work(own.now)
        if limit := meters.stop_request(own, now_only=True):
            _end(own, limit)
        elif pausing.holds(own, []):
            _ask(own)
        elif deadline := next(iter(meters.deadlines(own)), None):
            _enforce(own, deadline, in_flight=agent.serial in flying)


def _ask(ctx: AgentContext) -> None:
    """Once for each pause, and about one pause at a time."""
    limit, name = pausing.paused_for(ctx), ctx.turn.pause_name
    if limit and ctx.env.attended and not ctx.session.host and not ctx.answer.paused:
        ctx.answer.paused = name
        if ctx.ledger.note(Note(session=ctx.session.id, audience="away", topic=f"asked {name}", text="", told=True)):
            is_ceiling = any(one.key == limit.key and one.amount <= limit.amount for one in ctx.rules.ceilings or ())
            ctx.answer.question = notices.question(limit, can_raise=not is_ceiling)


def _end(ctx: AgentContext, limit: Limit) -> None:
    """In the middle of whatever it is doing."""
    outcomes.stop_at(ctx, limit)
    if ctx.agent.id == events.MAIN:
        ctx.answer.interruption = notices.interrupted(limit)
    else:
        ctx.answer.overdue.append(ctx.agent.id)


def _enforce(ctx: AgentContext, deadline: meters.Deadline, *, in_flight: bool) -> None:
    agent, limit = ctx.agent, deadline.limit
    if deadline.left <= 0:
        _end(ctx, limit)
    elif ctx.is_lead and deadline.left <= clock.closing_time(limit.amount) and not in_flight:
        # Stuck in a command of its own. Ending that now leaves it time for a closing request.
        stuck = agent.phase == "working" and not ctx.others_running() and ctx.turn.stopped_by != limit.key
        if stuck:
            warnings.show_clock(ctx)
            told = (notices.interrupted(limit), outcomes.wind_down(ctx, limit), *ctx.answer.context)
            ctx.answer.interruption = "\n".join(told)
            outcomes.cut_short(ctx, limit)
            agent.end(ctx.now)
