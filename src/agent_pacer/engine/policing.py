"""Stopping an agent that hook scripts could not correct. It runs on each request, so it imports little."""

from agent_pacer.effort import bounds
from agent_pacer.engine import agents
from agent_pacer.engine.scene import Scene


def police(scene: Scene) -> None:
    agent = scene.agent
    if agent.stopped_by or agent.model is None:
        return
    if agent.source != "locked" and (ceiling := bounds.exceeded_effort(agent.effort, scene.bounds)):
        key, fault = "agent.max_effort", f"it ran at effort {agent.effort}, above {ceiling}"
        cure = f"Lower its level at the source ({agent.source})"
    elif bounds.correct_model(agent.model, scene.bounds):
        key, fault, cure = "agent.models", f"it ran on {agent.model}, which is not allowed", "Give it an allowed model"
    else:
        return
    reason = f"the policy ({key}): {fault}"
    verdict = f"{agent.type} was stopped by {reason}. The work is incomplete. {cure}, or see `pacer policy show`."
    agents.stop(scene, key, reason, verdict)
