"""Pricing a response and writing it down."""

from agent_pacer.budget.estimate import Conversation
from agent_pacer.engine.context import AgentContext
from agent_pacer.ledger import spend
from agent_pacer.ledger.rows import Request
from agent_pacer.prices import rates
from agent_pacer.prices.usage import COUNTS, Usage
from agent_pacer.record import Json
lazy from agent_pacer.prices import catalog

_REMEMBERED_CHARACTERS = 4_000
_REMEMBERED_AGENTS = 200


def rates_of(ctx: AgentContext, model: str, *, fast: bool = False) -> Json:
    name, today = f"rates {model}{' fast' if fast else ''}", spend.utc_day(ctx.now)
    if name not in ctx.outer.rates:
        known, around = ctx.ledger.fact(name), ctx.turn.surroundings
        real = (around.get("pins") or {}).get(model.lower(), model)
        if (known.get("day"), known.get("of")) != (today, real):
            known |= catalog.look_up(real, fast=fast, at=ctx.now) | {"day": today, "of": real}
            ctx.ledger.keep_fact(name, known)
        pricing = around.get("pricing")
        ctx.outer.rates[name] = rates.for_organisation(known, model, pricing) if pricing else known
    return ctx.outer.rates[name]


def factor(ctx: AgentContext, model: str) -> float:
    """How many times its list price the client charges for the model, as far as is known."""
    known = rates_of(ctx, model)
    return float((ctx.outer.session.factors or {}).get(model) or (not known["priced"] and known.get("factor")) or 1)


def prices(ctx: AgentContext, model: str | None, conversation: Conversation | None = None) -> rates.Prices:
    size, hour = (conversation.size, conversation.hour_cache) if conversation else (0, False)
    listed = rates_of(ctx, model or "unknown", fast=ctx.agent.fast)
    return rates.prices(listed, size, hour_cache=hour, factor=factor(ctx, model or "unknown"))


def entry(ctx: AgentContext, key: str, usage: Usage, *, at: float | None = None, estimated: bool = False) -> Request:
    listed, at = rates_of(ctx, usage.model, fast=usage.fast), at or ctx.now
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
        usd=rates.cost(usage, listed) * factor(ctx, usage.model),
        estimated=estimated,
        priced=listed["priced"],
    )


def write_off_reservations(ctx: AgentContext) -> None:
    """A request that was cut short cost something that nobody measured."""
    for reservation in ctx.ledger.reservations_of(ctx.agent):
        ctx.ledger.remove(reservation)
        usage = Usage(model=ctx.agent.model or "unknown", output_tokens=1)
        request = entry(ctx, reservation.key, usage, at=reservation.renewed, estimated=True)
        spend.add(ctx.ledger, request)


def remember_words(ctx: AgentContext, words: str) -> None:
    said = ctx.outer.said
    before = said.get(ctx.agent.id, "")
    if words.strip() and not before.endswith(words) and not words.startswith("[pacer]"):
        said.pop(ctx.agent.id, None)
        said[ctx.agent.id] = f"{before}\n{words}".lstrip("\n")[-_REMEMBERED_CHARACTERS:]
        if len(said) > _REMEMBERED_AGENTS:
            del said[next(iter(said))]
