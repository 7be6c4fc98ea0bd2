"""Agents in worktrees. The git is left to jobs."""

import os

from agent_pacer import events
from agent_pacer.budget.notices import TAG, Cause
from agent_pacer.client import layout
from agent_pacer.engine import jobs, outcomes
from agent_pacer.engine.context import AgentContext
from agent_pacer.ledger import session_cache
from agent_pacer.ledger.rows import Agent
lazy from agent_pacer.worktrees.keeper import Ended, Tenant

_NO_WORKTREE = "its worktree is gone, so it would write in the main checkout"


def agent_started(ctx: AgentContext, cwd: str) -> None:
    agent, path = ctx.agent, layout.agent_worktree(cwd)
    if agent.worktree and path != agent.worktree:  # resumed in a way that no hook could refuse
        ctx.outer.flag(session_cache.SKIP_TOOLS, False)
        message = f"{ctx.who} was not resumed: {_NO_WORKTREE}."
        outcomes.stop(ctx, Cause(key="worktree", reason=f"pacer, as {_NO_WORKTREE}", stop_message=message))
    elif path:
        agent.worktree = path
        tenant: Tenant = {
            "agent": agent.id,
            "session": agent.session,
            "client": ctx.env.client,
            "task": agent.description,
            "parents_folder": ctx.env.starting_folder or ctx.outer.cache.project,
        }
        watching = ctx.env.attended and not _client_waits(ctx)
        ctx.outer.later(jobs.adopt, path, tenant, ctx.rules.worktree, watching=watching)


def refuse_resuming(ctx: AgentContext) -> None:
    if ctx.agent.worktree and not os.path.exists(os.path.join(ctx.agent.worktree, ".git")):
        outcomes.refuse(ctx.answer, f"{TAG} {ctx.who} cannot be resumed: {_NO_WORKTREE}. Start a new agent.")


def agent_wrote(ctx: AgentContext) -> None:
    if ctx.agent.worktree and not _client_waits(ctx):
        ctx.outer.later(jobs.save, ctx.agent.worktree, ctx.agent.description)


def agent_ended(ctx: AgentContext, event: events.AgentEnded) -> None:
    agent = ctx.agent
    if event.client_waits:
        agent_wrote(ctx)
    if agent.worktree:
        ending = "stopped" if agent.stopped_by or agent.wound_down_by else event.ending
        ctx.outer.later(jobs.note_end, agent.worktree, agent.id, ending, agent.description)


def report(ctx: AgentContext, isolated: list[Agent]) -> None:
    """Tells the lead and the person where each agent's work is."""
    taken = {agent.worktree for agent in ctx.ledger.running_in_client(ctx.session.client)}
    ended: list[Ended] = []
    for agent in sorted(isolated, key=lambda agent: agent.serial):  # a parent first, as its agents share its worktree
        if agent.worktree and agent.worktree not in taken:
            taken.add(agent.worktree)
            ended.append(
                {"path": agent.worktree, "who": ctx.about(agent).who, "task": agent.description, "run": agent.run}
            )
    if ended:
        ctx.outer.later(jobs.conclude, ended, ctx.session.transcript)


def _client_waits(ctx: AgentContext) -> bool:
    """For pacer's answer, before it removes a worktree."""
    return ctx.transport.holds and ctx.outer.cache.client_asks_before_removing
