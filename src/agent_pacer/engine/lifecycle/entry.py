"""Finding an event's agent. Whichever event comes first, the agent and a turn for it come to exist."""

from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.engine.lifecycle import agents
from agent_pacer.events import MAIN, AgentStarted, BatchFinished, Requesting, ToolStarting
from agent_pacer.ledger.rows import Agent, Turn
lazy from agent_pacer.engine.lifecycle import turns


def enter(ctx: EventContext) -> AgentContext:
    agent = agents.find(ctx) or _add(ctx)
    if agent.ended is not None and isinstance(ctx.event, AgentStarted | Requesting | BatchFinished | ToolStarting):
        _follow_owner(ctx, agent)
    own = AgentContext(ctx, agent)
    ctx.cache.limited = ctx.cache.limited or bool(own.rules.limits)  # `pacer limit` may have set the first
    return own if own.transport.sees_agents or agent.transcript else agents.locate(own)


def _add(ctx: EventContext) -> Agent:
    if not (lead := ctx.ledger.agent(ctx.session.id, MAIN)):
        lead = turns.begin_unprompted(ctx)
    return (
        lead if ctx.event.agent == MAIN else agents.create(ctx, ctx.event.agent, ctx.ledger.by_serial(Turn, lead.turn))
    )


def _follow_owner(ctx: EventContext, agent: Agent) -> None:
    """A teammate that wakes in a later turn works for that one, as does the agent of a workflow that is resumed."""
    host = ctx.session.host if agent.is_teammate else None
    owner = ctx.ledger.by_serial(Agent, host) if host else ctx.ledger.call(agent.run) if agent.run else None
    if owner and owner.turn > agent.turn:
        agents.recharge(agent, ctx.ledger.by_serial(Turn, owner.turn), ctx.clock.wall())
