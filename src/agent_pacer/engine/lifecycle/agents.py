"""An agent's life: learning who it is, its end, and that end reaching whoever waited for it."""

from collections.abc import Sequence

from agent_pacer import wording
from agent_pacer.budget import estimate, notices
from agent_pacer.client import layout
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.engine.effort import record as effort
from agent_pacer.engine.usage import record as usage
from agent_pacer.engine.usage import transcripts
from agent_pacer.events import MAIN
from agent_pacer.ledger.rows import Agent, Session, Turn
from agent_pacer.record import Json
lazy from agent_pacer.engine.limits import workflows


def find(ctx: EventContext) -> Agent | None:
    id_, ledger = ctx.event.agent, ctx.ledger
    agent = ledger.agent(ctx.session.id, id_)
    if agent or id_ == MAIN or not ctx.session.client:
        return agent
    return next((one for one in ledger.running_in_client(ctx.session.client) if one.id == id_), None)


def create(ctx: EventContext, id_: str, turn: Turn) -> Agent:
    now = ctx.clock.wall()
    agent = Agent(
        id=id_, session=ctx.session.id, turn=turn.serial, type=MAIN, started=now, resumed=now, seen=now, warned=[]
    )
    if id_ == MAIN:
        agent.transcript, agent.delivered = ctx.session.transcript, True
    else:
        agent.type, agent.parent = "unknown", MAIN
    agent.joined = turn.elapsed(now)
    return ctx.ledger.add(agent)


def locate(ctx: AgentContext) -> AgentContext:
    """Hook scripts learn a subagent's details from the file beside its transcript, once there is one."""
    ctx.agent.transcript = layout.agent_transcript(ctx.session.transcript, ctx.agent.id)
    if ctx.agent.transcript is None or ctx.session.transport.sees_agents:
        return ctx
    ctx = describe(ctx, layout.agent_details(ctx.agent.transcript))
    if ctx.agent.run:  # a workflow's agents come with no call at which to count them
        ctx.turn.agents += 1
    return ctx


def describe(ctx: AgentContext, details: Json) -> AgentContext:
    """Records the details, and charges the agent to the turn that started it."""
    agent = ctx.agent
    for name, value in details.items():
        if value:
            setattr(agent, name, wording.plain(value) if name in ("description", "type") else value)
    call = ctx.ledger.call(agent.call) or ctx.ledger.call(agent.run)
    if call and not agent.run:
        agent.requested, agent.corrected = call.requested, call.corrected
    origin = call or ctx.ledger.agent(agent.session, agent.parent or MAIN)
    if origin is None or origin.turn == agent.turn or agent.last_output:
        return ctx
    agent.turn = origin.turn
    agent.joined = ctx.ledger.by_serial(Turn, origin.turn).elapsed(agent.started)
    return ctx.about(agent)


def mark_active(ctx: AgentContext) -> None:
    """The agent is at work."""
    agent = ctx.agent
    agent.seen = ctx.now
    if agent.ended is not None and (ctx.is_lead or not agent.stopped_by):
        agent.resumed, agent.ended, agent.delivered = ctx.now, None, agent.id == MAIN
        ctx.session.settled, agent.failed_with = False, None
    if not ctx.transport.sees_agents and ctx.turn.waiter == agent.id:
        ctx.turn.end_waiting(ctx.now)
    ctx.turn.note_work(ctx.now)


def recharge(agent: Agent, turn: Turn, now: float) -> None:
    """Moves an agent to a new turn, in which it starts clean."""
    if agent.id != MAIN and any(agent.ending.values()):
        agent.endings = (agent.endings or {}) | {str(agent.turn): agent.ending}
    agent.turn, agent.joined, agent.trail = turn.serial, turn.elapsed(now), ""
    agent.tool_calls = agent.cuts = agent.repeats = 0
    outcomes.start_clean(agent)


def finish(ctx: AgentContext) -> None:
    agent = ctx.agent
    if ctx.session.transport.counts_exactly:
        usage.write_off_reservations(ctx)
    else:
        if agent.ended and agent.session != ctx.outer.session.id:  # nothing will read it after this
            ctx.outer.wait_for_rows(agent.ended)
        transcripts.catch_up(ctx)
    if agent.ended is None and agent.parent and (parent := ctx.ledger.agent(agent.session, agent.parent)):
        parent.added += 0 if agent.run else round(estimate.as_read(agent.last_output))
    agent.end(ctx.now)
    agent.trail, agent.repeats = "", 0  # whatever wakes it is news
    if agent.wound_down_by and agent.stop_reason and not ctx.is_lead:
        outcomes.tell(
            ctx, "lead", f"wound down {agent.serial} {agent.turn}", notices.agent_wound_down(ctx.who, agent.stop_reason)
        )


def deliver_named(
    ctx: AgentContext, names: list[str], *, foreground_only: bool = False, also_in: Sequence[Session] = ()
) -> list[Agent]:
    """Delivers the agents that these agent, call or run ids stand for."""
    named = []
    for run in (name for name in names if name.startswith("wf_") and not ctx.transport.holds):
        workflows.run_ended(ctx, run)
    for agent in [one for session in (ctx.session, *also_in) for one in ctx.ledger.undelivered(session.id)]:
        other = ctx.about(agent)
        if agent.transcript is None and not ctx.transport.sees_agents:
            other = locate(other)
        if not {agent.id, agent.call, agent.run}.isdisjoint(names):
            named.append(agent)
            # A call that returned before its agent began is on record under that agent's id.
            in_background = agent.background or ctx.ledger.call(agent.id) is not None
            still_running = agent.ended is None if ctx.transport.sees_agents else foreground_only and in_background
            if not still_running:
                deliver(other)
    return named


def deliver(ctx: AgentContext) -> None:
    """No event marks some ends, such as by `maxTurns`, until the parent hears of them."""
    agent = ctx.agent
    finish(ctx)
    agent.delivered = True
    effort.attribute(ctx, thorough=True)
    if agent.worktree:  # where its work lies is found out when the lead is told
        outcomes.tell(ctx, "worktrees", f"worktree {agent.serial} {agent.resumed}", agent.worktree, quoting=True)
