"""Stopping an agent that hook scripts could not correct. It runs on each request, so it imports little."""

from agent_pacer.budget.notices import Cause
from agent_pacer.effort import bounds
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext


def enforce(ctx: AgentContext) -> None:
    agent = ctx.agent
    if agent.stopped_by or agent.model is None:
        return
    if agent.source != "locked" and (ceiling := bounds.exceeded_effort(agent.effort, ctx.bounds)):
        key, fault = "agent.max_effort", f"it ran at effort {agent.effort}, above {ceiling}"
        cure = f"Lower its level at the source ({agent.source})"
    elif bounds.correct_model(agent.model, ctx.bounds, ctx.turn.surroundings.get("pins")):
        key, fault, cure = "agent.models", f"it ran on {agent.model}, which is not allowed", "Give it an allowed model"
    else:
        return
    reason = f"the policy ({key}): {fault}"
    message = f"{agent.type} was stopped by {reason}. The work is incomplete. {cure}, or see `pacer policy show`."
    outcomes.stop(ctx, Cause(key=key, reason=reason, stop_message=message))
