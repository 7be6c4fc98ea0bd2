"""The tools that bear on a limit: those that start or resume agents, and those that can run long."""

from agent_pacer import events
from agent_pacer.budget import clock, decide, notices
from agent_pacer.client.transcripts import latest
from agent_pacer.engine import outcomes, worktrees
from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.engine.lifecycle import agents, entry
from agent_pacer.engine.limits import admission, gauges, meters, pausing, warnings
from agent_pacer.engine.usage import transcripts
from agent_pacer.ledger.rows import Call
from agent_pacer.record import Json
lazy from agent_pacer.client import definitions
lazy from agent_pacer.engine.effort import correct
lazy from agent_pacer.engine.limits import workflows


def handle(outer: EventContext) -> None:
    ctx, event = entry.enter(outer), outer.event
    if isinstance(event, events.ToolStarting):
        _starting(ctx, event)
    elif isinstance(event, events.ToolFinished):
        _finished(ctx, event)
    elif isinstance(event, events.Spawning):
        call = ctx.ledger.call(event.call)  # a workflow's agents belong to the turn that launched it
        ctx = AgentContext(ctx.outer, ctx.agent, call.turn) if call else ctx
        ctx.turn.agents += _admit_agent(ctx, event.type)


def _starting(ctx: AgentContext, event: events.ToolStarting) -> None:
    agent = ctx.agent
    agent.model = agent.model or event.model or None
    if event.tool == "Workflow" and not event.by_script and ctx.ledger.reservations_of(agent):
        ctx.answer.held = True  # its figures must include the response that launches it
        return
    if not ctx.transport.counts_exactly and event.tool in ("Agent", "Workflow"):
        _count_own_response(ctx, event.call)
    if agent.stopped_by and not ctx.is_lead:
        outcomes.refuse_stopped(ctx)
        return
    if limit := meters.spent_tool_calls(ctx, counting_open=True):
        outcomes.refuse(ctx.answer, f"{notices.TAG} Not run: nothing is left of {notices.name(limit)}.")
        return
    if any(limit.measure == "calls" for limit in ctx.own_limits):
        agent.open_calls += 1
    match event.tool:
        case "Bash" | "PowerShell":
            agent.shell_at = ctx.now
            if not ctx.transport.interrupts:
                _shorten(ctx, event.input)
        case "Agent":
            _delegating(ctx, event)
        case "Workflow" if _admit_agent(ctx):
            workflows.launching(ctx, event)
        case "Skill":
            if definitions.runs_as_fork(str(event.input.get("skill")).lstrip("/"), ctx.outer.cache.project):
                ctx.turn.agents += _admit_agent(ctx)
        case "SendMessage":
            _messaging(ctx, str(event.input.get("to")))
        case "TaskStop":
            _stopping(ctx, str(event.input.get("task_id")))


def _count_own_response(ctx: AgentContext, call: str) -> None:
    agent = ctx.agent
    if agent.model is None and ctx.rules.restrictive:  # an older client's events do not name it
        ctx.outer.wait_for(call, lambda: any(call in one.calls for one in latest(agent.transcript)))
    transcripts.catch_up(ctx)


def _finished(ctx: AgentContext, event: events.ToolFinished) -> None:
    if ctx.turn.waiter == ctx.agent.id:
        ctx.turn.end_waiting(ctx.now - event.seconds)
    if event.started:
        if call := ctx.ledger.call(event.call):
            call.counted = False
        if agent := ctx.ledger.agent(ctx.agent.session, event.started):
            agents.describe(ctx.about(agent), {"call": event.call, "background": event.background})
        elif call and not ctx.ledger.call(event.started):
            ctx.ledger.add(Call(id=event.started, turn=call.turn))
    if event.ended:
        agents.deliver_named(ctx, [event.ended])


def _admit_agent(ctx: AgentContext, type_: str | None = None) -> bool:
    """Refuses the call, unless there is room for one more agent."""
    limits = [limit for limit in ctx.rules.limits if limit.key == ctx.turn.winding_down]
    limits += [one.limit for one in gauges.for_newcomer(ctx, type_) if decide.must_report(one.gauge)]
    limits += [one.limit for one in meters.deadlines(ctx) if one.limit.scope != "agent" and one.left_to_work <= 0]
    # In a pause it may start, as its first request is held.
    reached = next((one for one in limits if not pausing.begin(ctx, one)), None)
    limit = meters.stop_request(ctx) or meters.exceeded_count(ctx, 1) or reached
    if limit:
        outcomes.refuse(ctx.answer, notices.no_new_agent(limit))
        outcomes.cut_short(ctx, limit)
        if not isinstance(ctx.outer.event, events.ToolStarting) or not ctx.is_lead:
            outcomes.tell(
                ctx, "lead", f"no new agent {ctx.turn.serial}", notices.no_new_agent(limit)
            )  # a script may swallow it
    return limit is None


def _delegating(ctx: AgentContext, event: events.ToolStarting) -> None:
    """The bridge admits the agent when it is about to start. Hook scripts must do so at the call."""
    if ctx.ledger.call(event.call) or not (
        ctx.transport.holds or _admit_agent(ctx, str(event.input.get("subagent_type") or "general-purpose"))
    ):
        return
    effort = event.input.get("effort")
    call = Call(id=event.call, turn=ctx.turn.serial, requested=effort if isinstance(effort, str) else None)
    ctx.ledger.add(call)
    if not ctx.transport.holds:
        call.counted = True
        ctx.turn.agents += 1
        if any(rules.bounds for rules in ctx.rules.agents.values()):
            correct.correct_call(ctx, event, call)


def _messaging(ctx: AgentContext, name: str) -> None:
    """A message resumes an agent that has ended."""
    target = ctx.ledger.agent_called(ctx.agent.session, name)
    if target is None or target.ended is None or target.id == events.MAIN:
        return
    worktrees.refuse_resuming(ctx.about(target))
    if ctx.answer.refusal:
        return
    if target.turn < ctx.turn.serial:
        agents.recharge(target, ctx.turn, ctx.now)
    resumed = ctx.about(target)
    # Hook scripts cannot refuse its first request, so they refuse the message.
    if not (ctx.transport.holds or target.stopped_by) and (limit := admission.stopping_limit(resumed)):
        outcomes.stop(resumed, notices.cause(limit))
    if target.stopped_by:
        outcomes.refuse(ctx.answer, notices.agent_stopped(resumed.who, target.stop_reason or "pacer"))


def _stopping(ctx: AgentContext, name: str) -> None:
    """The agent may be in mid-command, and the client will wait for no hook before it cleans up."""
    if target := ctx.ledger.agent_called(ctx.agent.session, name):
        worktrees.agent_wrote(ctx.about(target))


def _shorten(ctx: AgentContext, command: Json) -> None:
    """Returns control in time. The client then moves the command to the background."""
    deadline = next(iter(meters.deadlines(ctx)), None)
    if deadline is None or command.get("run_in_background"):
        return
    closing = clock.closing_time(deadline.limit.amount) if ctx.is_lead else 0
    left_ms = max(100, round(1000 * (deadline.left - closing if deadline.left > closing else deadline.left)))
    timeout = command.get("timeout")
    if left_ms < (timeout if isinstance(timeout, int | float) else 1000 * warnings.USUAL_TIMEOUT_SECONDS):
        ctx.answer.input = command | {"timeout": left_ms}
