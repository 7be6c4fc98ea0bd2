"""The tools that bear on a limit: those that start or resume agents, and those that can run long."""

from agent_pacer import clock, events
from agent_pacer.budget import decide, notices
from agent_pacer.client import transcripts
from agent_pacer.engine import admission, agents, meters, reading
from agent_pacer.engine.scene import LEAD, Scene
from agent_pacer.ledger.rows import Call
from agent_pacer.record import Json

_USUAL_TIMEOUT_MS = 120_000


def handle(scene: Scene, event: events.ToolStarting | events.ToolFinished | events.Spawning) -> None:
    if isinstance(event, events.ToolStarting):
        _starting(scene, event)
    elif isinstance(event, events.ToolFinished):
        _finished(scene, event)
    else:
        call = scene.ledger.call(event.call)  # a workflow's agents belong to the turn that launched it
        scene = Scene(scene.visit, scene.agent, call.turn) if call else scene
        scene.turn.agents += _admit_agent(scene)


def _starting(scene: Scene, event: events.ToolStarting) -> None:
    agent = scene.agent
    agent.model = agent.model or event.model or None
    if event.tool == "Workflow" and not event.by_script and scene.ledger.flights_of(agent):
        scene.answer.held = True  # its figures must include the response that launches it
        return
    if not scene.bridged and event.tool in ("Agent", "Workflow"):
        _count_own_response(scene, event.call)
    if agent.stopped_by and not scene.is_lead:
        admission.refuse(scene)
        return
    if limit := meters.spent_tool_calls(scene, counting_open=True):
        scene.answer.refusal = f"{notices.TAG} Not run: nothing is left of {notices.name(limit)}."
        return
    if any(limit.unit == "tool_calls" for limit in scene.own_limits):
        agent.open_calls += 1
    match event.tool:
        case "Bash" | "PowerShell":
            agent.shell_at = scene.now
            if not scene.bridged:
                _shorten(scene, event.input)
        case "Agent":
            _delegating(scene, event)
        case "Workflow" if _admit_agent(scene):
            from agent_pacer.engine import launches

            launches.launching(scene, event)
        case "Skill":
            from agent_pacer.client import definitions

            if definitions.runs_as_fork(str(event.input.get("skill")).lstrip("/"), scene.visit.memo.project):
                scene.turn.agents += _admit_agent(scene)
        case "SendMessage":
            _messaging(scene, str(event.input.get("to")))
        case "TaskStop":
            _stopping(scene, str(event.input.get("task_id")))


def _count_own_response(scene: Scene, call: str) -> None:
    agent = scene.agent
    if agent.model is None and scene.rules.restrictive:  # an older client's events do not name it
        transcripts.await_flush(lambda: any(call in one.calls for one in transcripts.latest(agent.transcript)))
    reading.catch_up(scene)


def _finished(scene: Scene, event: events.ToolFinished) -> None:
    if scene.turn.waiter == scene.agent.id:
        scene.end_waiting(event.seconds)
    if event.started:
        if call := scene.ledger.call(event.call):
            call.counted = False
        if agent := scene.ledger.agent(scene.agent.session, event.started):
            agents.describe(scene.about(agent), {"call": event.call, "background": event.background})
        elif call and not scene.ledger.call(event.started):
            scene.ledger.add(Call(id=event.started, turn=call.turn))
    if event.ended:
        from agent_pacer.engine import lifecycle

        lifecycle.deliver_named(scene, [event.ended])


def _admit_agent(scene: Scene) -> bool:
    """Refuses the call, unless there is room for one more agent."""
    limits = [limit for limit in scene.rules.limits if limit.key == scene.turn.winding_down]
    limits += [one.limit for one in meters.read(scene, newcomer=True) if decide.must_report(one.gauge, decide.Crowd())]
    limits += [one.limit for one in meters.deadlines(scene) if one.limit.scope == "turn" and one.left_to_work <= 0]
    limit = meters.exceeded_count(scene, 1) or next(iter(limits), None)
    if limit:
        scene.answer.refusal = notices.no_new_agent(limit)
        agents.record_stop(scene, limit.key, notices.for_person(limit))
        if not isinstance(scene.visit.event, events.ToolStarting) or not scene.is_lead:
            scene.tell(LEAD, f"no new agent {scene.turn.serial}", scene.answer.refusal)  # a script may swallow it
    return limit is None


def _delegating(scene: Scene, event: events.ToolStarting) -> None:
    """The bridge admits the agent when it is about to start. Hook scripts must do so at the call."""
    if scene.ledger.call(event.call) or not (scene.bridged or _admit_agent(scene)):
        return
    effort = event.input.get("effort")
    call = Call(id=event.call, turn=scene.turn.serial, requested=effort if isinstance(effort, str) else None)
    scene.ledger.add(call)
    if not scene.bridged:
        call.counted = True
        scene.turn.agents += 1
        if any(rules.bounds for rules in scene.rules.agents.values()):
            from agent_pacer.engine import corrections

            corrections.correct_call(scene, event, call)


def _messaging(scene: Scene, name: str) -> None:
    """A message resumes an agent that has ended."""
    target = scene.ledger.agent_called(scene.agent.session, name)
    if target is None or target.ended is None or target.id == events.MAIN:
        return
    if target.worktree:
        from agent_pacer.engine import isolation

        isolation.agent_resuming(scene, target)
    if scene.answer.refusal:
        return
    if target.turn < scene.turn.serial:
        agents.recharge(target, scene.turn, scene.now)
    resumed = scene.about(target)
    # Hook scripts cannot refuse its first request, so they refuse the message.
    if not (scene.bridged or target.stopped_by) and (limit := admission.stopping_limit(resumed)):
        agents.stop(resumed, limit.key, notices.name(limit), notices.for_person(limit))
    if target.stopped_by:
        scene.answer.refusal = notices.agent_stopped(resumed.who, target.stop_reason or "pacer")


def _stopping(scene: Scene, name: str) -> None:
    """The agent may be in mid-command, and the client will wait for no hook before it cleans up."""
    if (target := scene.ledger.agent_called(scene.agent.session, name)) and target.worktree:
        from agent_pacer.engine import isolation

        isolation.agent_wrote(scene.about(target))


def _shorten(scene: Scene, command: Json) -> None:
    """Returns control in time. The client then moves the command to the background."""
    deadline = next(iter(meters.deadlines(scene)), None)
    if deadline is None or command.get("run_in_background"):
        return
    closing = clock.closing_time(deadline.limit.amount) if scene.is_lead else 0
    left_ms = max(100, round(1000 * (deadline.left - closing if deadline.left > closing else deadline.left)))
    timeout = command.get("timeout")
    if left_ms < (timeout if isinstance(timeout, int | float) else _USUAL_TIMEOUT_MS):
        scene.answer.input = command | {"timeout": left_ms}
