"""What agents and people are told about a limit. Text for a model is short and factual."""

from agent_pacer import wording
from agent_pacer.policy.rules import STOP, Limit
from agent_pacer.policy.units import UNITS
from agent_pacer.record import Json, Record

TAG = "[pacer]"
STOP_JOB, WAIT, MORE = "Stop", "Keep waiting", " more"  # in a pause's dialog
WAYS_OUT_OF_A_PAUSE = "In another terminal, `pacer limit` gives it more and `pacer stop` ends it."
REFUSED = "The prompt was refused, so nothing ran. The run's result says why."
_THE_USER = "the user's request to stop"

_OWNERS = {"turn": "the turn's", "session": "the session's", "day": "the daily", "week": "the weekly"}
_OWNERS |= {"agent": "the per-agent", "shared.day": "the shared daily", "shared.week": "the shared weekly"}
_OWNERS |= {"quota": "the account's", "job": "the job's"}
_RESETS = {
    "quota": "It lifts when that window resets.",
    "session": "It resets with a new session (/clear).",
    "day": "It resets at midnight.",
    "week": "It resets at the start of Monday.",
    "shared.day": "It resets at midnight UTC.",
    "shared.week": "It resets at the start of Monday, UTC.",
}


class Cause(Record):
    """Why work was stopped or wound down."""

    key: str
    reason: str  # for models
    stop_message: str  # for the person


def cause(limit: Limit, *, wound_down: bool = False) -> Cause:
    if limit.unit == STOP:
        message = "Stopped with `pacer stop`. The work is incomplete. To go on, type `continue`."
        return Cause(key=limit.key, reason=_THE_USER, stop_message=message)
    what, work = ("Wound down early because of", "may be") if wound_down else ("Stopped by", "is")
    way_on = _way_on(limit)
    message = f"{what} {name(limit)}, {_origin(limit, way_on)}. The work {work} incomplete. {way_on}"
    return Cause(key=limit.key, reason=name(limit), stop_message=message)


def too_dear(limit: Limit, price: float, left: float, is_lead: bool) -> Cause:
    """For a request whose prompt alone does not fit."""
    unit = UNITS[limit.unit]
    fact = f"its next request would cost {unit.show(price)} for the prompt alone, and {unit.show(left)} is left"
    shorter = " A new conversation (/clear) has a cheaper prompt." * is_lead
    way_on = _way_on(limit, price) + shorter
    message = f"Stopped by {name(limit)}, {_origin(limit, way_on)}: {fact}. The work is incomplete. {way_on}"
    return Cause(key=limit.key, reason=f"{name(limit)}: {fact}", stop_message=message)


def paused(limit: Limit, resets: float | None, now: float) -> str:
    by_itself = f" It goes on when the window resets, at {wording.moment(resets, now)}." if resets else ""
    return f"Paused: little is left of {name(limit)}.{by_itself} {WAYS_OUT_OF_A_PAUSE}"


def question(limit: Limit, *, can_raise: bool) -> Json:
    directive = UNITS[limit.unit].directive
    offer = [f"{directive(limit.amount)}{MORE}"] if directive and can_raise and limit.scope == "turn" else []
    return {"text": f"Paused: little is left of {name(limit)}. What now?", "options": [*offer, WAIT, STOP_JOB]}


def way_back(session: str) -> str:
    return f"`claude --resume {session}` opens this session again."


def passed(limit: Limit) -> str:
    return f"Spending passed {name(limit)}, {_origin(limit)}."


def name(limit: Limit) -> str:
    if limit.unit == STOP:
        return _THE_USER
    return f"{_OWNERS[limit.scope]} {UNITS[limit.unit].noun} of {limit.shown} ({limit.key})"


def nearly_spent(limit: Limit) -> str:
    return f"{TAG} 80% of {name(limit)} is used."


def looping(repeats: int) -> str:
    return f"made the same tool calls {repeats} times in a row, with the same results"


def cold_cache(tokens: float, usd: float) -> str:
    size = wording.tokens(round(tokens, -3))
    return (
        f"The prompt cache is cold, so this prompt writes {size} tokens to it again, for about {wording.dollars(usd)}."
    )


def report_now(limit: Limit) -> str:
    why = "The user has asked for this work to stop" if limit.unit == STOP else f"Little is left of {name(limit)}"
    return (
        f"{TAG} {why}. Give your final report in this response: what you found, "
        "and what is unfinished. Further work will be stopped."
    )


def stopped(reason: str, said: str) -> str:
    """Stands in for a stopped subagent's report."""
    return f"{TAG} Stopped by {reason}. The work is incomplete." + (f" Said so far:\n{said}" if said else "")


def agent_stopped(who: str, reason: str) -> str:
    return f"{TAG} {who} was stopped by {reason}{', not by the user' * (reason != _THE_USER)}. Its work is incomplete."


def agent_wound_down(who: str, reason: str) -> str:
    return f"{TAG} {who} was asked to report early because of {reason}. Its work may be incomplete."


def no_new_agent(limit: Limit) -> str:
    return f"{TAG} No new agent can start: {name(limit)} leaves no room. That work is not done."


def refuses_agent_for(text: str, limit: Limit) -> bool:
    """Whatever amount the limit had then."""
    return text.startswith(f"{TAG} No new agent can start") and f"({limit.key})" in text


def deferred(limit: Limit) -> str:
    why = "to stop, as the user asked" if limit.unit == STOP else f"to report, as little is left of {name(limit)}"
    return f"{TAG} Waiting for the remaining agents {why}."


def winding_down(reason: str) -> str:
    return "Stopping, as you asked." if reason == _THE_USER else f"Winding down: little is left of {reason}."


def interrupted(limit: Limit) -> str:
    if limit.unit == STOP:
        return f"{TAG} The user stopped this work. It is incomplete."
    return f"{TAG} The deadline ended the last step, not the user: {name(limit)}. The work is incomplete."


def footer(message: str) -> str:
    return f"\n\n{TAG} {message}"


def spent(limit: Limit) -> str:
    way_on = _way_on(limit)
    return f"Nothing is left of {name(limit)}, {_origin(limit, way_on)}. {way_on}"


def _origin(limit: Limit, way_on: str = "") -> str:
    """It names the file unless the way on does."""
    if limit.layer == "job" and limit.scope == "turn":
        return f"which is what was left of the share that {limit.source} gave"
    if limit.layer in ("prompt", "job"):
        return f"set by {limit.source}"
    return f"set by the {limit.layer} layer" + f" ({limit.source})" * (limit.source not in way_on)


def _way_on(limit: Limit, needed: float = 0) -> str:
    raise_it = "ask your administrator to raise it" if limit.layer == "managed" else f"raise it in {limit.source}"
    if limit.scope in _RESETS:
        return f"{_RESETS[limit.scope]} To go on sooner, {raise_it} and type `continue`."
    directive = UNITS[limit.unit].directive
    if directive and limit.scope == "job":
        return f"To go on, start it again with more, such as {directive(2 * max(limit.amount, needed))}."
    if limit.layer == "job":
        return "To go on, start it again with more."
    if directive and limit.scope == "turn" and limit.layer in ("prompt", "user", "local"):
        larger = f"`{directive(2 * max(limit.amount, needed))} continue`"
        return f"To go on, type {larger}." if needed else f"Type `continue` for as much again, or {larger} for more."
    return f"Type `continue` for as much again. For more, {raise_it}."
