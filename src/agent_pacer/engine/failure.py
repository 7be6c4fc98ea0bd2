"""When pacer itself fails: with no limit in force work goes on, and with one it stops. Either way, loudly."""

import contextlib
import os
import time
import traceback

from agent_pacer import events, wording
from agent_pacer.budget.notices import TAG
from agent_pacer.client import layout
from agent_pacer.engine import jobs, outcomes
from agent_pacer.engine.context import Context
from agent_pacer.errors import PacerError
from agent_pacer.ledger import database
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Note
from agent_pacer.ledger.session_cache import SessionCache

WAY_OUT = "To work without pacer, start Claude Code with PACER=off; a managed limit stays in force."
_LOG_BYTES = 1024 * 1024


def answer(error: Exception, event: events.Event, ctx: Context | None) -> events.Answer:
    """`ctx` is None if pacer failed before it had found its data."""
    result, cache = (ctx.answer, ctx.cache) if ctx else (events.Answer(), None)
    problem = describe(error, cache.data_folder if cache else None)
    if ctx and isinstance(event, events.BatchFinished) and event.writes and (path := layout.agent_worktree(event.cwd)):
        ctx.later(jobs.save, path)  # which needs no ledger
    if isinstance(event, events.WorktreeInspected | events.WorktreeReleased | events.WorktreeWanted):
        tell_of_job(result, event, problem)
    elif _limited(event, cache) and _leads_to_spending(event):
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


def tell_of_job(result: events.Answer, event: events.Event, problem: str) -> None:
    result.messages.append(problem)
    if isinstance(event, events.WorktreeInspected):
        result.worktree = {"unknown": problem}  # which makes the client keep it
    elif isinstance(event, events.WorktreeReleased):
        result.worktree = {"kept": problem}
    elif isinstance(event, events.WorktreeWanted) and not event.may_decline:
        outcomes.refuse(result, problem)


def describe(error: Exception, data_folder: str | None) -> str:
    """An expected failure explains itself. A crash leaves its traceback in a file, never on the screen."""
    if isinstance(error, PacerError):
        return str(error)
    if data_folder and (explained := database.explain(error, os.path.join(data_folder, database.FILE))):
        return explained
    if isinstance(error, OSError) and error.strerror:
        cure = "Check that it is writable, and that its disk has space."
        return f"{error.filename or 'A file'} cannot be used ({error.strerror}). {cure}"
    summary = f"pacer failed ({type(error).__name__}: {wording.plain(str(error), 160)})."
    with contextlib.suppress(OSError):
        if data_folder:
            log = os.path.join(data_folder, "errors.log")
            mode = "w" if os.path.exists(log) and os.path.getsize(log) > _LOG_BYTES else "a"
            with open(log, mode, encoding="utf-8", errors="replace") as file:
                file.write(f"{time.ctime()}\n{''.join(traceback.format_exception(error))}\n")
            return f"{summary} The details are in {log}."
    return summary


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


def _limited(event: events.Event, cache: SessionCache | None) -> bool:
    if cache and (cache.begun or cache.limited):
        return cache.limited
    try:
        from agent_pacer.policy import layers

        return layers.resolve(layers.load(cache.project if cache else event.cwd)).restrictive
    except Exception:
        return True


def _leads_to_spending(event: events.Event) -> bool:
    if event.transport.holds:
        return isinstance(event, events.Prompted | events.Requesting | events.Spawning)
    return isinstance(event, events.Prompted | events.BatchFinished | events.ToolStarting)
