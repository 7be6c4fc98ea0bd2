"""What is known of each agent's next request, and keeping that up to date."""

from agent_pacer.budget import estimate
from agent_pacer.budget.estimate import Conversation
from agent_pacer.effort.models import canonical
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.usage import record
from agent_pacer.events import MAIN
from agent_pacer.ledger.rows import Agent
from agent_pacer.prices.usage import Usage
from agent_pacer.record import changed


def learn(ctx: AgentContext, used: Usage, *, sent_at: float) -> None:
    """From one of the agent's own responses."""
    agent, session = ctx.agent, ctx.session
    if not agent.context and agent.type != "fork" and not (agent.id == MAIN and session.since):
        session.openings = (session.openings or {}) | {agent.type: used.prompt_tokens}
    remember_prompt(agent, used, sent_at)
    before = usual(ctx, agent)
    agent.usual = estimate.next_usual(before, used.output_tokens, 0 if agent.cuts else agent.last_output)
    if not ctx.is_lead:
        ctx.turn.usual = estimate.next_usual(ctx.turn.usual or before, used.output_tokens, 0)
    agent.last_output = used.output_tokens


def remember_prompt(agent: Agent, used: Usage, sent_at: float) -> None:
    agent.context, agent.added, agent.fast = used.prompt_tokens + used.output_tokens, 0, used.fast
    agent.cached, agent.cached_at, agent.cached_model = (
        used.cache_read_tokens + used.cache_write_tokens,
        sent_at,
        used.model,
    )
    if used.cache_write_tokens:
        agent.hour_cache = used.hour_cache_write_tokens > 0


def note_compaction(ctx: AgentContext, summary: int) -> None:
    agent = ctx.agent
    agent.context, agent.added, agent.cached = min(agent.context, _opening(ctx, agent) + summary), 0, 0


def tokens_in(size: int) -> int:
    """Of that many bytes."""
    return round(size / estimate.BYTES_PER_TOKEN)


def usual(ctx: AgentContext, agent: Agent) -> float:
    return agent.usual or (agent.id != MAIN and ctx.turn.usual) or estimate.FIRST_RESPONSE


def conversation(ctx: AgentContext, agent: Agent, model: str) -> Conversation:
    known = agent if agent.context else ctx.ledger.agent(agent.session, agent.parent or MAIN)
    if known is None or not known.context or (known is not agent and agent.type != "fork"):
        return Conversation(size=_opening(ctx, agent) + agent.added, hour_cache=bool(known and known.hour_cache))
    same_model = known.cached_model == model or canonical(known.cached_model or "") == canonical(model)
    return Conversation(
        size=known.context + agent.added,
        cached=known.cached * same_model,
        idle=ctx.now - known.cached_at,
        hour_cache=known.hour_cache,
    )


def price_of_lapse(ctx: AgentContext) -> float:
    """How many dollars more the agent's next prompt costs than it would with a warm cache."""
    now = conversation(ctx, ctx.agent, ctx.agent.model or "unknown")
    prices = record.prices(ctx, ctx.agent.model, now)
    return now.price(prices) - changed(now, idle=0).price(prices)


def is_guessed(ctx: AgentContext, agent: Agent) -> bool:
    return not (agent.context or ctx.session.openings or agent.type == "fork")


def _opening(ctx: AgentContext, agent: Agent) -> int:
    """The size of its first prompt: as the last of its type had, or else as the lead had, with all the same tools."""
    known = ctx.session.openings or {}
    return int(known.get(agent.type) or known.get(MAIN) or estimate.FIRST_PROMPT)
