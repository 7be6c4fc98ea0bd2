"""The moment between a response's tools and the next request: the one event on every request."""

from agent_pacer.budget import decide
from agent_pacer.engine import agents, meters, pacing, reading
from agent_pacer.engine.scene import Scene
from agent_pacer.events import BatchFinished


def finished(scene: Scene, event: BatchFinished) -> None:
    agent = scene.agent
    agents.revive(scene)
    if not scene.bridged:
        reading.catch_up(scene, event)
        if not agent.tool_calls and agent.parent and (parent := scene.ledger.agent(agent.session, agent.parent)):
            reading.catch_up(scene.about(parent))  # whose own batch may not end until this agent has
    agent.tool_calls, agent.open_calls = agent.tool_calls + len(event.calls), 0
    if event.delegations:
        _close_delegations(scene, event.delegations)
    if agent.worktree and event.writes:
        from agent_pacer.engine import isolation

        isolation.agent_wrote(scene)
    if not scene.bridged and scene.bounds:
        from agent_pacer.engine import policing

        policing.police(scene)
    if agent.phase == decide.NEW:
        agent.phase = decide.WORKING
    if event.reported and not (scene.is_lead or agent.stopped_by):
        pacing.show_clock(scene)
        return
    readings = meters.read(scene)
    pacing.brief(scene, readings, with_clock=True)
    if event.expected and not scene.answer.chores:  # after which the readings would be stale
        from agent_pacer.engine import requests

        requests.admit_early(scene, event.expected, readings)


def _close_delegations(scene: Scene, calls: list[str]) -> None:
    from agent_pacer.engine import lifecycle

    started = {agent.call for agent in lifecycle.deliver_named(scene, calls, foreground_only=True)}
    for id_ in calls:
        if id_ not in started and (call := scene.ledger.call(id_)) and call.counted:
            call.counted = False
            scene.turn.agents -= 1
