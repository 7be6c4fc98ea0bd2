"""Finding an event's agent. Whichever event comes first, the agent and a turn for it come to exist."""

from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.engine.lifecycle import agents
from agent_pacer.events import MAIN, BatchFinished, Requesting, ToolStarting
from agent_pacer.ledger.rows import Agent, Turn


def enter(ctx: EventContext) -> AgentContext:
    agent = agents.find(ctx) or _add(ctx)
    if agent.is_teammate and agent.ended is not None and ctx.session.host:
        _follow_lead(ctx, agent, ctx.ledger.by_serial(Agent, ctx.session.host))
    own = AgentContext(ctx, agent)
    ctx.cache.limited = ctx.cache.limited or bool(own.rules.limits)  # `pacer limit` may have set the first
    return own if own.transport.sees_agents or agent.transcript else agents.locate(own)


def _add(ctx: EventContext) -> Agent:
    if not (lead := ctx.ledger.agent(ctx.session.id, MAIN)):
        from agent_pacer.engine.lifecycle import turns  # which reads the policy

        lead = turns.begin_unprompted(ctx)
    return (
        lead if ctx.event.agent == MAIN else agents.create(ctx, ctx.event.agent, ctx.ledger.by_serial(Turn, lead.turn))
    )


def _follow_lead(ctx: EventContext, teammate: Agent, its_lead: Agent) -> None:
    """A teammate that wakes in a later turn works for that one, as a resumed subagent does."""
    if its_lead.turn != teammate.turn and isinstance(ctx.event, Requesting | BatchFinished | ToolStarting):
        agents.recharge(teammate, ctx.ledger.by_serial(Turn, its_lead.turn), ctx.clock.wall())
