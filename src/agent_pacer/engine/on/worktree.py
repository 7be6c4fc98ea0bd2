"""The client wants a worktree, or is about to remove one."""

from agent_pacer import events
from agent_pacer.client import layout
from agent_pacer.engine import jobs
from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.engine.lifecycle import agents
from agent_pacer.record import Json


def handle(ctx: EventContext) -> None:
    match event := ctx.event:
        case events.WorktreeWanted():
            ctx.cache.client_asks_before_removing |= event.may_decline
            asker = agents.find(ctx)  # `claude --worktree` asks before there is a turn
            policy: Json = (
                AgentContext(ctx, asker).rules.worktree if asker else {"pool": 0, "setup": [], "teardown": []}
            )
            if policy["pool"] or not event.may_decline:
                ctx.later(jobs.provide, event, policy)
        case events.WorktreeInspected() | events.WorktreeReleased() if layout.agent_worktree(event.path) == event.path:
            ctx.later(jobs.inspect if isinstance(event, events.WorktreeInspected) else jobs.release, event.path)
        case events.WorktreeReleased() if event.by_script:
            ctx.answer.messages.append(f"{event.path} is not an agent's worktree, so pacer leaves it in place.")
