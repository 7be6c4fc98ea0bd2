"""Limits on a subscription's quota that have no reading to go by, or that several turns share."""

import os

from agent_pacer.budget.notices import Cause
from agent_pacer.budget.quota import Window
from agent_pacer.client import layout
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN, Prompted
from agent_pacer.ledger import spend
from agent_pacer.ledger.rows import Turn
from agent_pacer.policy.rules import Limit, Rules
from agent_pacer.policy.units import QUOTA
from agent_pacer.record import Json

_FRESH_SECONDS, _RECENT_TURNS = 300, 20
_NO_SUBSCRIPTION = "this session has no subscription quota, as under an API key. Use a limit in dollars, such as +$5"
_NO_STATUS_LINE = (
    "hook scripts have no reading of the quota. Make `pacer statusline` your status line and send one prompt, "
    "or use the bridge (`pacer install`)"
)


def expect_no_reading(ctx: AgentContext) -> None:
    """A policy also serves people with no subscription, so they are only told."""
    if ctx.turn.quota is None:
        ctx.turn.quota = {}
        for limit in (one for one in ctx.rules.limits if one.measure == "quota" and not _is_directed(ctx, one)):
            outcomes.tell(ctx, "person", f"unread {limit.key}", f"{limit.key} does not apply: {_reason(ctx)}.")


def unreadable(ctx: AgentContext) -> Limit | None:
    """A directive that cannot be held to, under which nothing may run."""
    if not ctx.turn.has_no_quota:
        return None
    return next((one for one in ctx.rules.limits if one.measure == "quota" and _is_directed(ctx, one)), None)


def cause(ctx: AgentContext, limit: Limit) -> Cause:
    message = f"{limit.shown} ({limit.key}) cannot be held to: {_reason(ctx)}."
    return Cause(key=limit.key, reason="a limit that has no reading", stop_message=message)


def at_start(ctx: EventContext, rules: Rules, asked: dict[str, float]) -> Json | None:
    """The windows that a new turn starts from."""
    in_job = [turn for job in ctx.env.jobs[-1:] for turn in ctx.ledger.turns_in(job) if turn.quota and asked]
    lead = ctx.ledger.agent(ctx.session.id, MAIN)
    if isinstance(ctx.event, Prompted) and ctx.event.signed_in:
        return None
    if in_job or lead:
        known = (ctx.ledger.by_serial(Turn, lead.turn) if lead and not in_job else in_job[-1]).windows()
    else:
        known = _just_read(ctx) if any(limit.scope == "quota" for limit in rules.limits) else {}
    return {unit: vars(window.for_next_turn(unbroken=bool(in_job))) for unit, window in known.items()} or None


def _just_read(ctx: EventContext) -> dict[str, Window]:
    """By another session, or a loop of headless runs would pass the account's line with every first request.

    The client does not say whose account it has, so this goes by its folder, and not for long.
    """
    if ctx.env.attended or ctx.env.pays_by_token:
        return {}
    for turn in ctx.ledger.select(Turn, "ORDER BY serial DESC LIMIT ?", _RECENT_TURNS):
        windows, session = turn.windows(), ctx.ledger.session(turn.session)
        is_fresh = any(ctx.clock.wall() - one.seen < _FRESH_SECONDS for one in windows.values())
        if is_fresh and session and session.transcript.startswith(os.path.join(layout.config_folder(), "")):
            return windows
    return {}


def left_of_jobs(ctx: EventContext) -> dict[str, float]:
    """Each turn sees what those beside it draw, so the least that any has left is what the job has."""
    left: dict[str, float] = {}
    for job in ctx.env.jobs:
        for unit in (one for one in QUOTA if one.name in job["amounts"]):
            given, turns = job["amounts"][unit.name], ctx.ledger.turns_in(job)
            used = ((turn, spend.of_turn(ctx.ledger, turn, 0)[unit.name]) for turn in turns)
            remainders = (turn.directives.get(unit.name, given) - points for turn, points in used)
            left[unit.name] = min([left.get(unit.name, given), given, *remainders])
            if left[unit.name] <= 0:
                raise PacerError(f"The job has used the {unit.show(given)} that {job['source']} gave it.")
    return left


def _is_directed(ctx: AgentContext, limit: Limit) -> bool:
    return limit.layer == "environment" or (limit.scope == "turn" and limit.unit in ctx.turn.directives)


def _reason(ctx: AgentContext) -> str:
    return _NO_SUBSCRIPTION if ctx.transport.holds else _NO_STATUS_LINE
