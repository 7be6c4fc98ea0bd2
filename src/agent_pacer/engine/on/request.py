"""Model requests as the bridge sees them: before they are sent, and with their exact usage after."""

from agent_pacer import events
from agent_pacer.budget import estimate, notices
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.engine.effort import correct
from agent_pacer.engine.lifecycle import agents, entry
from agent_pacer.engine.limits import admission, meters
from agent_pacer.engine.usage import record as usage
from agent_pacer.ledger import spend
from agent_pacer.ledger.rows import Request

_ROUNDING_USD = 1e-9


def handle(outer: EventContext) -> None:
    ctx, event = entry.enter(outer), outer.event
    if isinstance(event, events.Requesting):
        _requesting(ctx, event)
    elif isinstance(event, events.Responded):
        _responded(ctx, event)
    elif spent := meters.exhausted(meters.read(ctx)):
        outcomes.refuse(ctx.answer, notices.spent(spent))


def _requesting(ctx: AgentContext, event: events.Requesting) -> None:
    if not event.repeated:
        agents.mark_active(ctx)
    correct.steer(ctx, event.model, event.effort)
    if reservation := ctx.ledger.reservation(
        event.key
    ):  # admitted too early, or just before this process was restarted
        if ctx.agent.phase == "overdue":  # the gate would take it for a request after the agent's last
            return
        ctx.ledger.remove(reservation)
    usage.write_off_reservations(ctx)
    admission.gate(ctx, meters.read(ctx))
    if not (ctx.answer.held or ctx.answer.refusal):
        admission.reserve(ctx, event.key)


def _responded(ctx: AgentContext, event: events.Responded) -> None:
    ledger, used = ctx.ledger, event.usage
    usage.remember_words(ctx, event.said)
    ctx.turn.note_work(ctx.now)
    if reservation := ledger.reservation(event.key):
        ledger.remove(reservation)
    if used is None:
        return
    if earlier := spend.find(ledger, event.key):
        if not earlier.estimated:
            return
        spend.remove(ledger, earlier, ctx.session.project)
    used.model = used.model or ctx.agent.model or "unknown"
    if not event.whole:
        used.output_tokens = max(used.output_tokens, estimate.output_tokens(written=len(event.said), tool_calls=0))
    request = usage.entry(ctx, event.key, used, estimated=not event.whole)
    request.usd += _surcharge(ctx, request, event.billed)
    spend.add(ledger, request, ctx.session.project)
    if reservation:  # a compaction has none, and says nothing of the responses to come
        usage.learn_from(ctx, request)


def _surcharge(ctx: AgentContext, request: Request, billed: float | None) -> float:
    """What the client's own total holds beyond the ledger's: fast mode, an advisor, a web search.

    That total may already include other responses in flight, so their reservations are allowed for.
    """
    session = ctx.outer.session
    if billed is None or session.bill_offset is None:
        return 0.0
    session.bill_offset += request.usd
    in_flight = sum(
        reservation.usd for reservation in ctx.ledger.reservations() if reservation.client == session.client
    )
    surplus = billed - session.bill_offset - in_flight
    if surplus <= _ROUNDING_USD:
        return 0.0
    session.bill_offset += surplus
    return surplus
