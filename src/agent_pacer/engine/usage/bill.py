"""Following the client's running bill, which is the authority on dollars.

What the bill holds beyond the ledger is a gap. It may be a neighbour's response that has yet to be reported,
so it is kept in one row that can shrink again, until it is known to be a side request's.
"""

from agent_pacer.budget import estimate
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.usage import record
from agent_pacer.events import MAIN
from agent_pacer.ledger import spend
from agent_pacer.ledger.rows import Request
from agent_pacer.prices.usage import Usage

_ROUNDING_USD = 1e-9
_LONGEST_SIDE_REQUEST = 4_000  # output tokens, as most of a dear one's price is its prompt


def price(ctx: AgentContext, request: Request, billed: float | None, *, had_help: bool) -> None:
    """Gives the response the client's own price, if that can be told. `had_help` from a search or an advisor."""
    session = ctx.outer.session
    if billed is None or session.bill_offset is None:
        return
    factor = record.factor(ctx, request.model)
    listed, charged = request.usd / factor, billed - session.bill_offset
    ratio = charged / listed if listed else 0
    # A multiplier or fast mode scales the price by a round number. A side request adds to it.
    scaled = abs(ratio * 1000 - round(ratio * 1000)) < 1e-6 or ratio < 1 or not request.priced
    if ratio > 0 and scaled and not had_help and abs(ratio - factor) > 1e-6 and _is_alone(ctx):
        session.factors, request.usd = (session.factors or {}) | {request.model: ratio}, charged
    session.bill_offset += request.usd


def follow(
    ctx: AgentContext, billed: float | None, *, key: str, side_requests: int = 0, had_help: bool = False
) -> None:
    """Makes the ledger's dollars the bill's. The agent is known to have caused `side_requests` since its last event."""
    ledger, session = ctx.ledger, ctx.outer.session
    change = 0.0
    if billed is not None and session.bill_offset is not None:
        change, session.bill_offset = billed - session.bill_offset, billed
    is_alone, gap_key = _is_alone(ctx), f"gap:{session.id}:{ctx.turn.serial}"
    if abs(change) <= _ROUNDING_USD and not (is_alone or side_requests):
        return
    earlier = spend.find(ledger, gap_key)
    gap = change + (earlier.usd if earlier else 0)
    if earlier:
        spend.remove(ledger, earlier)
    lead = ctx.about(ledger.agent(ctx.agent.session, MAIN) or ctx.agent, ctx.turn.serial)
    if (side_requests or (gap > _ROUNDING_USD and (is_alone or had_help))) and not spend.find(ledger, f"side:{key}"):
        by_price = min(_LONGEST_SIDE_REQUEST, gap / record.prices(ctx, ctx.agent.model).output)
        tokens = side_requests * estimate.SIDE_REQUEST or round(by_price)
        is_its_own = side_requests or had_help or all(one.id == ctx.agent.parent for one in ctx.others_running())
        _add(ctx if is_its_own else lead, f"side:{key}", max(gap, 0), tokens)
        gap = min(gap, 0)
    if abs(gap) > _ROUNDING_USD:
        _add(lead, gap_key, gap, 0)


def _add(ctx: AgentContext, key: str, usd: float, tokens: int) -> None:
    request = record.entry(
        ctx, key, Usage(model=ctx.agent.model or "unknown", output_tokens=tokens), estimated=tokens > 0
    )
    request.usd = usd
    spend.add(ctx.ledger, request)


def _is_alone(ctx: AgentContext) -> bool:
    """Whether no other response of this client can be on the bill and not yet in the ledger."""
    return all(one.client != ctx.env.client for one in ctx.ledger.reservations())
