"""When pacer itself fails: with no limit in force work goes on, and with one it stops. Either way, loudly."""

import contextlib
import os
import time
import traceback

from agent_pacer import events, wording
from agent_pacer.budget.notices import TAG
from agent_pacer.client import layout
from agent_pacer.engine.scene import PERSON
from agent_pacer.errors import PacerError
from agent_pacer.ledger import database
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Note
from agent_pacer.memo import Memo

WAY_OUT = "To work without pacer, start Claude Code with PACER=off; a managed limit stays in force."
_LOG_BYTES = 1024 * 1024


def answer(error: Exception, event: events.Event, memo: Memo | None) -> events.Answer:
    result = events.Answer()
    problem = describe(error, memo.data_folder if memo else None)
    if isinstance(event, events.BatchFinished) and event.writes and (path := layout.agent_worktree(event.cwd)):
        result.chores.append(events.Chore(name="save", arguments={"path": path}))  # which needs no ledger
    if isinstance(event, events.WorktreeInspected | events.WorktreeReleased | events.WorktreeWanted):
        tell_of_chore(result, event, problem)
    elif _limited(event, memo) and _leads_to_spending(event):
        result.refusal = f"{TAG} Stopped, because a limit is in force and pacer cannot keep count. {problem} {WAY_OUT}"
        result.halts = True
        if not isinstance(event, events.Prompted):  # whose refusal is shown
            result.messages.append(result.refusal.removeprefix(f"{TAG} "))
    elif not memo or memo.complaint != problem or isinstance(event, events.Prompted):
        result.messages.append(f"Work is not being recorded. {problem}")
        if memo and event.reaches_person:
            memo.complaint = problem
            memo.save()
    return result


def tell_of_chore(result: events.Answer, event: events.Event, problem: str) -> None:
    result.messages.append(problem)
    if isinstance(event, events.WorktreeInspected):
        result.worktree = {"unknown": problem}  # which makes the client keep it
    elif isinstance(event, events.WorktreeReleased):
        result.worktree = {"kept": problem}
    elif isinstance(event, events.WorktreeWanted) and not event.may_decline:
        result.refusal = problem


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


def replace_ledger(ledger: Ledger, memo: Memo) -> None:
    ledger.close()
    if not (aside := database.set_aside(ledger.path, ledger.inode)):
        return
    outcome = "Session, day and week counts begin again from zero." if ledger.is_empty() else "Its rows were recovered."
    news = f"The ledger was corrupt, and has been set aside as {aside}. {outcome}"
    memo.complaint = news
    memo.save()
    with ledger:
        ledger.note(Note(session=memo.session, audience=PERSON, topic=aside, text=news))


def _limited(event: events.Event, memo: Memo | None) -> bool:
    if memo and (memo.begun or memo.limited):
        return memo.limited
    try:
        from agent_pacer.policy import layers

        return layers.resolve(layers.load(memo.project if memo else event.cwd)).restrictive
    except Exception:
        return True


def _leads_to_spending(event: events.Event) -> bool:
    if event.bridged:
        return isinstance(event, events.Prompted | events.Requesting | events.Spawning)
    return isinstance(event, events.Prompted | events.BatchFinished | events.ToolStarting)
