"""Following each agent's tool calls, and telling it and the person once when they go round in a loop."""

from agent_pacer.budget import loops, notices
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext
from agent_pacer.events import BatchFinished
from agent_pacer.ledger.rows import Loop

_TOLD = "loop"  # among the limits that an agent has been warned of


def follow(ctx: AgentContext, batch: BatchFinished) -> None:
    agent, trail = ctx.agent, loops.Trail(ctx.agent.trail)
    run = trail.add(batch.digest, batch.failed)
    agent.trail, agent.repeats = str(trail), trail.repeats
    if run is None:
        return
    if not run.is_new:
        for shorter in ctx.ledger.loops_of(agent)[-1:]:
            ctx.ledger.remove(shorter)
    ctx.ledger.add(
        Loop(session=agent.session, agent=agent.id, cause=run.cause, at=ctx.now, length=run.length, repeats=run.repeats)
    )


def notice(ctx: AgentContext) -> list[str]:
    """What the agent is to be told."""
    agent = ctx.agent
    if agent.repeats < loops.REPEATS or _TOLD in agent.warned:
        return []
    agent.warned.append(_TOLD)
    who, fact = "The lead" if ctx.is_lead else ctx.who, notices.looping(agent.repeats)
    outcomes.tell(ctx, "person", f"loop {agent.serial} {agent.turn}", f"{who} has {fact}.")
    return [f"{notices.TAG} You have {fact}."]
