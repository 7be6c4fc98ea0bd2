"""What agents and people are told about a limit. Text for a model is short and factual."""

from agent_pacer import wording
from agent_pacer.policy.rules import Limit

TAG = "[pacer]"

_OWNERS = {"turn": "the turn's", "session": "the session's", "day": "the daily", "week": "the weekly"}
_OWNERS |= {"agent": "the per-agent", "shared.day": "the shared daily", "shared.week": "the shared weekly"}
_EXAMPLES = {"tokens": "+{:.0f}k", "usd": "+${:.2f}", "time": "+{:.0f}min"}
_RESETS = {
    "session": "It resets with a new session (/clear).",
    "day": "It resets at midnight.",
    "week": "It resets at the start of Monday.",
    "shared.day": "It resets at midnight UTC.",
    "shared.week": "It resets at the start of Monday, UTC.",
}


def name(limit: Limit) -> str:
    kind = "time limit" if limit.unit == "time" else "limit"
    return f"{_OWNERS[limit.scope]} {kind} of {wording.amount(limit.unit, limit.amount)} ({limit.key})"


def nearly_spent(limit: Limit) -> str:
    return f"{TAG} 80% of {name(limit)} is used."


def report_now(limit: Limit) -> str:
    return (
        f"{TAG} Little is left of {name(limit)}. Give your final report in this response: what you found, "
        "and what is unfinished. Further work will be stopped."
    )


def stopped(reason: str, said: str) -> str:
    """Stands in for a stopped subagent's report."""
    return f"{TAG} Stopped by {reason}. The work is incomplete." + (f" Said so far:\n{said}" if said else "")


def agent_stopped(who: str, reason: str) -> str:
    return f"{TAG} {who} was stopped by {reason}, not by the user. Its work is incomplete."


def agent_wound_down(who: str, reason: str) -> str:
    return f"{TAG} {who} was asked to report early because of {reason}. Its work may be incomplete."


def no_new_agent(limit: Limit) -> str:
    return f"{TAG} No new agent can start: {name(limit)} leaves no room. That work is not done."


def deferred(limit: Limit) -> str:
    return f"{TAG} Waiting for the remaining agents, as little is left of {name(limit)}."


def interrupted(limit: Limit) -> str:
    return f"{TAG} The deadline ended the last step, not the user: {name(limit)}. The work is incomplete."


def for_person(limit: Limit, *, wound_down: bool = False) -> str:
    what = "Wound down early because of" if wound_down else "Stopped by"
    work = "may be" if wound_down else "is"
    return f"{what} {name(limit)}, {_origin(limit)}. The work {work} incomplete. {_way_on(limit)}"


def footer(verdict: str) -> str:
    return f"\n\n{TAG} {verdict}"


def spent(limit: Limit) -> str:
    return f"Nothing is left of {name(limit)}, {_origin(limit)}. {_way_on(limit)}"


def _origin(limit: Limit) -> str:
    return "set by the prompt" if limit.layer == "prompt" else f"set by the {limit.layer} layer ({limit.source})"


def _way_on(limit: Limit) -> str:
    raise_it = "ask your administrator to raise it" if limit.layer == "managed" else f"raise it in {limit.source}"
    if limit.scope in _RESETS:
        return f"{_RESETS[limit.scope]} To go on sooner, {raise_it}."
    if limit.scope == "turn" and limit.layer in ("prompt", "user", "local") and limit.unit in _EXAMPLES:
        doubled = 2 * limit.amount / {"tokens": 1000, "usd": 1, "time": 60}[limit.unit]
        raise_it = f"start it with a larger one, such as {_EXAMPLES[limit.unit].format(max(doubled, 1))}"
    return f"A new prompt has a fresh budget; for more, {raise_it}."
