"""Pricing a response and writing it down."""

from agent_pacer.budget import estimate
from agent_pacer.engine.context import AgentContext
from agent_pacer.ledger import spend
from agent_pacer.ledger.rows import Request
from agent_pacer.prices import rates
from agent_pacer.prices.usage import COUNTS, Usage
from agent_pacer.record import Json

_REMEMBERED_CHARACTERS = 4_000
_REMEMBERED_AGENTS = 200


def rates_of(ctx: AgentContext, usage: Usage) -> Json:
    name, today = f"rates {usage.model}{' fast' if usage.fast else ''}", spend.utc_day(ctx.now)
    known = ctx.ledger.fact(name)
    if known.get("day") != today:
        from agent_pacer.prices import catalog

        known = catalog.look_up(usage.model, fast=usage.fast, at=ctx.now) | {"day": today}
        ctx.ledger.keep_fact(name, known)
    return known


def per_output_token(ctx: AgentContext, model: str | None) -> float:
    token = Usage(model=model or "unknown", output_tokens=1)
    return rates.cost(token, rates_of(ctx, token))


def entry(ctx: AgentContext, key: str, usage: Usage, *, at: float | None = None, estimated: bool = False) -> Request:
    listed, at = rates_of(ctx, usage), at or ctx.now
    return Request(
        **{name: getattr(usage, name) for name in COUNTS},
        key=key,
        session=ctx.agent.session,
        agent=ctx.agent.id,
        turn=ctx.turn.serial,
        owner=ctx.owner.serial,
        at=at,
        day=spend.local_day(at),
        type=ctx.agent.type,
        model=usage.model,
        effort=ctx.agent.effort,
        usd=rates.cost(usage, listed),
        estimated=estimated,
        priced=listed["priced"],
    )


def learn_from(ctx: AgentContext, request: Request) -> None:
    """Corrects the estimate of the responses to come."""
    for holder in (ctx.agent,) if ctx.is_lead else (ctx.agent, ctx.turn):
        holder.peak_tokens = estimate.next_peak(holder.peak_tokens, request.output_tokens)
        holder.peak_usd = estimate.next_peak(holder.peak_usd, request.usd)
    ctx.turn.samples += not ctx.is_lead


def write_off_reservations(ctx: AgentContext) -> None:
    """A request that was cut short cost something that nobody measured."""
    for reservation in ctx.ledger.reservations_of(ctx.agent):
        ctx.ledger.remove(reservation)
        usage = Usage(model=ctx.agent.model or "unknown", output_tokens=1)
        request = entry(ctx, reservation.key, usage, at=reservation.renewed, estimated=True)
        spend.add(ctx.ledger, request, ctx.session.project)


def remember_words(ctx: AgentContext, words: str) -> None:
    said = ctx.outer.said
    before = said.get(ctx.agent.id, "")
    if words.strip() and not before.endswith(words) and not words.startswith("[pacer]"):
        said.pop(ctx.agent.id, None)
        said[ctx.agent.id] = f"{before}\n{words}".lstrip("\n")[-_REMEMBERED_CHARACTERS:]
        if len(said) > _REMEMBERED_AGENTS:
            del said[next(iter(said))]
