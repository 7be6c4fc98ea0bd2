"""The slow work that an answer waits for. It touches no ledger, so it can run beside other events.

Each job imports what it needs, as most hook scripts run none.
"""

from agent_pacer.budget.notices import TAG
from agent_pacer.engine.context import Context
from agent_pacer.errors import PacerError
from agent_pacer.events import WorktreeWanted
from agent_pacer.record import Json
lazy from agent_pacer import detached
lazy from agent_pacer.worktrees import background
lazy from agent_pacer.worktrees.creation import Irreproducible
lazy from agent_pacer.worktrees.keeper import Ended, Ending, Keeper, Tenant


def hold(ctx: Context) -> None:
    """Keeps an agent from starting, until the client gives up on it or exits."""
    ctx.env.await_exit()


def tidy(ctx: Context, leaving_client: int | None) -> None:
    background.start("tidy", ctx.cache.data_folder, ctx.cache.project, leaving_client)


def notify(ctx: Context, command: str, layer: str | None, event: Json) -> None:
    detached.start("agent_pacer.notify", "notify", ctx.cache.data_folder, command, layer, event)


def refill(ctx: Context, policy: Json) -> None:
    _keeper(ctx).refill(policy)


def provide(ctx: Context, wanted: WorktreeWanted, policy: Json) -> None:
    try:
        ctx.answer.worktree = _keeper(ctx).provide(wanted.name, wanted.cwd, policy, ctx.env.client)
    except Irreproducible as reason:
        if not wanted.may_decline:
            cure = "Set worktree.pool to 0 and run `pacer install --hooks-only` again, and Claude Code will."
            raise PacerError(f"pacer cannot make this worktree, as {reason}. {cure}") from None


def adopt(ctx: Context, path: str, tenant: Tenant, policy: Json, *, watching: bool) -> None:
    problems = _keeper(ctx).adopt(path, tenant, policy, watching=watching)
    ctx.answer.context += [f"{TAG} {problem}" for problem in problems]
    ctx.answer.messages += problems


def save(ctx: Context, path: str, task: str | None = None) -> None:
    _keeper(ctx).save(path, task)


def note_end(ctx: Context, path: str, agent: str, ending: Ending, task: str) -> None:
    _keeper(ctx).note_end(path, agent, ending, task)


def inspect(ctx: Context, path: str) -> None:
    ctx.answer.worktree = _keeper(ctx).inspect(path)


def release(ctx: Context, path: str) -> None:
    ctx.answer.worktree = _keeper(ctx).release(path)


def conclude(ctx: Context, ended: list[Ended], transcript: str) -> None:
    left_work, left_none = _keeper(ctx).conclude(ended, transcript)
    ctx.answer.context += [f"{TAG} {text}" for text in (left_work, left_none) if text]
    ctx.answer.messages += filter(None, [left_work])


def _keeper(ctx: Context) -> Keeper:
    return Keeper(ctx.cache.data_folder, ctx.cache.project, complaints=ctx.answer.messages)
