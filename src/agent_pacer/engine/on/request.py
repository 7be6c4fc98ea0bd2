"""Model requests as the bridge sees them: before they are sent, and with their exact usage after."""

from agent_pacer import events
from agent_pacer.budget import estimate, notices
from agent_pacer.effort.levels import traits
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.engine.effort import correct
from agent_pacer.engine.lifecycle import agents, entry
from agent_pacer.engine.limits import admission, gauges, pausing, quota, warnings
from agent_pacer.engine.usage import bill, forecast, record
from agent_pacer.ledger import spend
from agent_pacer.ledger.ledger import CAP_IGNORED
from agent_pacer.ledger.rows import Reservation
from agent_pacer.prices.usage import Usage

_SUMMARY = 8_000  # output tokens that are reserved for a compaction


def handle(outer: EventContext) -> None:
    ctx, event = entry.enter(outer), outer.event
    if isinstance(event, events.Requesting):
        _requesting(ctx, event)
    elif isinstance(event, events.Responded):
        _responded(ctx, event)
    elif isinstance(event, events.Compacting):
        readings = gauges.read(ctx)
        if not event.asked and pausing.holds(ctx, readings):
            ctx.answer.held = True
        elif not event.asked and (spent := gauges.exhausted(readings)):
            outcomes.refuse(ctx.answer, notices.spent(spent))
        else:
            admission.reserve(ctx, event.key, _SUMMARY if readings else None)


def _requesting(ctx: AgentContext, event: events.Requesting) -> None:
    if not event.repeated:
        agents.mark_active(ctx)
    if event.uncapped and ctx.session.cap_holds:
        _note_uncapped(ctx)
    correct.steer(ctx, event.model, event.effort)
    if reservation := ctx.ledger.reservation(event.key):  # admitted too early, or just before this process restarted
        if ctx.agent.phase == "overdue":  # the gate would take it for a request after the agent's last
            admission.reserve(ctx, event.key, reservation.tokens or None)
            return
        ctx.ledger.remove(reservation)
    record.write_off_reservations(ctx)
    admission.gate(ctx, gauges.read(ctx), event.key)


def _responded(ctx: AgentContext, event: events.Responded) -> None:
    record.remember_words(ctx, event.said)
    ctx.turn.note_work(ctx.now)
    if "Bash" in event.tools or "PowerShell" in event.tools:
        ctx.agent.shell_at = ctx.now
    if reservation := ctx.ledger.reservation(event.key):
        ctx.ledger.remove(reservation)
    if event.usage is None or not _count(ctx, event, event.usage):
        return
    if event.readings:
        spend.take_readings(ctx.ledger, ctx.turn, event.readings, ctx.now)
    elif event.whole and not event.compacted and ctx.turn.quota is None:
        quota.expect_no_reading(ctx)
        if limit := quota.unreadable(ctx):
            outcomes.cut_short(ctx, limit, quota.cause(ctx, limit))
    if event.compacted:
        forecast.note_compaction(ctx, event.usage.output_tokens)
    elif reservation:
        _learn(ctx, event, event.usage, reservation)
    if not event.tools:  # or else the batch that follows looks at the limits
        admission.note_passed(ctx)
        if event.was_cut:
            warnings.after_cut(ctx, gauges.read(ctx))
        elif ctx.turn.verdict and ctx.has_last_word:
            ctx.answer.text = notices.footer(ctx.turn.verdict)


def _count(ctx: AgentContext, event: events.Responded, used: Usage) -> bool:
    """Returns whether it had not been counted before."""
    if earlier := spend.find(ctx.ledger, event.key):
        if not earlier.estimated:
            return False
        spend.remove(ctx.ledger, earlier)
    used.model = used.model or ctx.agent.model or "unknown"
    if not event.whole:
        used.output_tokens = max(used.output_tokens, estimate.output_tokens(written=len(event.said), tool_calls=0))
    request = record.entry(ctx, event.key, used, estimated=not event.whole)
    # Tools run while a response streams, so a search of its own may be on the bill already.
    searching = not events.SIDE_REQUEST_TOOLS.isdisjoint(event.tools)
    bill.price(ctx, request, event.billed, had_help=searching or event.advised)
    spend.add(ctx.ledger, request)
    if not searching:  # which its batch accounts for
        bill.follow(ctx, event.billed, key=event.key, had_help=event.advised)
    return True


def _learn(ctx: AgentContext, event: events.Responded, used: Usage, reservation: Reservation) -> None:
    agent, model = ctx.agent, traits(ctx.agent.model or "unknown")
    forecast.learn(ctx, used, sent_at=agent.seen)
    agent.cached_model = agent.model  # a gateway may answer under another name
    agent.cuts, agent.delegating = agent.cuts + 1 if event.was_cut else 0, event.tools.count("Agent")
    if model.adaptive and 0 < reservation.tokens < min(used.output_tokens, admission.max_output(ctx)):
        _note_uncapped(ctx)


def _note_uncapped(ctx: AgentContext) -> None:
    ctx.session.cap_holds = False
    ctx.ledger.keep_fact(CAP_IGNORED, {"at": ctx.now})
