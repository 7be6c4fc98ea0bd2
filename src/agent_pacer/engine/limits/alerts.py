"""Telling someone who has walked away: once for each pause, or for each turn, limit and kind of event."""

from agent_pacer.engine import jobs
from agent_pacer.engine.context import EventContext
from agent_pacer.ledger.rows import Note, Turn

_EVENTS = {
    "nearly spent": ("nearly_spent", "80% of {} is used."),
    "paused": ("paused", "Paused by {}."),
    "wound down": ("winding_down", "Winding down because of {}."),
    "stopped": ("stopped", "Stopped by {}."),
    "cut short": ("stopped", "Stopped by {}."),
}


def announce(ctx: EventContext) -> None:
    for outcome in (one for one in ctx.answer.outcomes if one.kind in _EVENTS):
        (name, text), turn = _EVENTS[outcome.kind], ctx.ledger.by_serial(Turn, outcome.turn)
        session, when = turn.session, turn.pause_name if outcome.kind == "paused" else turn.serial
        if not ctx.ledger.note(
            Note(session=session, audience="away", topic=f"{name} {when} {outcome.key}", text="", told=True)
        ):
            continue
        ctx.answer.alerts.append(text.format(outcome.key))
        if command := ctx.cache.notify_command:
            event = {"event": name, "limit": outcome.key, "session": session, "turn": outcome.turn}
            ctx.later(
                jobs.notify,
                command,
                ctx.cache.notify_layer,
                event | {"project": ctx.session.project, "at": round(ctx.clock.wall())},
            )
