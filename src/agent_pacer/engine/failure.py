"""When pacer itself fails: with no limit in force work goes on, and with one it stops. Either way, loudly."""

from agent_pacer import events, faults
from agent_pacer.answers import Answer
from agent_pacer.budget.notices import TAG
from agent_pacer.client import layout
from agent_pacer.client.environment import Environment
from agent_pacer.engine import jobs, outcomes
from agent_pacer.engine.context import Context
from agent_pacer.ledger import database
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Note
from agent_pacer.ledger.session_cache import SessionCache
lazy from agent_pacer.policy import directives, layers

WAY_OUT = "To work without pacer, start Claude Code with PACER=off; a managed limit stays in force."


def answer(error: Exception, event: events.Event, ctx: Context | None, env: Environment) -> Answer:
    """`ctx` is None if pacer failed before it had found its data."""
    result, cache = (ctx.answer, ctx.cache) if ctx else (Answer(), None)
    problem = faults.describe(error, cache.data_folder if cache else None)
    if ctx and isinstance(event, events.BatchFinished) and event.writes and (path := layout.agent_worktree(event.cwd)):
        ctx.later(jobs.save, path)  # which needs no ledger
    if isinstance(event, events.WorktreeInspected | events.WorktreeReleased | events.WorktreeWanted):
        tell_of_job(result, event, problem)
    elif _leads_to_spending(event) and _limited(event, cache, env):
        text = f"Stopped, because a limit is in force and pacer cannot keep count. {problem} {WAY_OUT}"
        outcomes.refuse(result, f"{TAG} {text}", halting=True)
        if not isinstance(event, events.Prompted):  # whose refusal is shown
            result.messages.append(text)
    elif not cache or cache.complaint != problem or isinstance(event, events.Prompted):
        result.messages.append(f"Work is not being recorded. {problem}")
        if cache and event.reaches_person:
            cache.complaint = problem
            cache.save()
    return result


def tell_of_job(result: Answer, event: events.Event, problem: str) -> None:
    result.messages.append(problem)
    if isinstance(event, events.WorktreeInspected):
        result.worktree = {"unknown": problem}  # which makes the client keep it
    elif isinstance(event, events.WorktreeReleased):
        result.worktree = {"kept": problem}
    elif isinstance(event, events.WorktreeWanted) and not event.may_decline:
        outcomes.refuse(result, problem)


def replace_ledger(ledger: Ledger, cache: SessionCache) -> None:
    ledger.close()
    if not (aside := database.set_aside(ledger.path, ledger.inode)):
        return
    outcome = "Session, day and week counts begin again from zero." if ledger.is_empty() else "Its rows were recovered."
    text = f"The ledger was corrupt, and has been set aside as {aside}. {outcome}"
    cache.complaint = text
    cache.save()
    with ledger:
        ledger.note(Note(session=cache.session, audience="person", topic=aside, text=text))


def _limited(event: events.Event, cache: SessionCache | None, env: Environment) -> bool:
    typed = event.text if isinstance(event, events.Prompted) and event.author != "machine" else None
    if cache and (cache.limited or (cache.begun and typed is None)):
        return cache.limited
    try:
        if env.jobs or directives.from_prompt(typed or "").amounts:
            return True
        return layers.resolve(layers.load(cache.project if cache else event.cwd)).restrictive
    except Exception:
        return True


def _leads_to_spending(event: events.Event) -> bool:
    if event.transport.holds:
        return isinstance(event, events.Prompted | events.Requesting | events.Spawning)
    return isinstance(event, events.Prompted | events.BatchFinished | events.ToolStarting)
