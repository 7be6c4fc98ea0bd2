"""Loops and schedules. The directives of the turn that sets one up bound all of its firings together."""

import zlib
from collections.abc import Iterable

from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.errors import PacerError
from agent_pacer.ledger import spend
from agent_pacer.ledger.rows import Turn
from agent_pacer.policy import rules
from agent_pacer.policy.units import UNITS


def remember(ctx: AgentContext, prompts: Iterable[str]) -> None:
    known = _known(ctx.outer)
    ctx.session.schedule_turns = {key: known.get(key, ctx.turn.origin or ctx.turn.serial) for key in map(_key, prompts)}


def origin_of(ctx: EventContext, prompt: str) -> Turn | None:
    """The turn that set up the schedule that fires this prompt."""
    serial = _known(ctx).get(_key(prompt))
    return ctx.ledger.by_serial(Turn, serial) if serial else None


def left_for_firing(ctx: EventContext, origin: Turn) -> dict[str, float]:
    """Each firing has the whole of a time limit. Raises PacerError if nothing is left of another."""
    raised = {one.unit: one.amount for one in rules.from_json(origin.rules).limits if one.layer == "prompt"}
    given = origin.directives | raised
    left = dict(given)
    for turn in (origin, *ctx.ledger.firings_of(origin)) if given else ():
        used = spend.of_turn(ctx.ledger, turn, turn.now(ctx.clock))
        left = {unit: one - used[unit] * (UNITS[unit].measure != "time") for unit, one in left.items()}
    if unit := next((unit for unit, one in left.items() if one <= 0), None):
        cure = "To go on, set it up again with a new directive."
        raise PacerError(f"This schedule has used the {UNITS[unit].show(given[unit])} that it was given. {cure}")
    return left


def _known(ctx: EventContext) -> dict[str, int]:
    oldest_first = reversed([ctx.session, *ctx.siblings(ctx.session)])
    return {key: turn for session in oldest_first for key, turn in (session.schedule_turns or {}).items()}


def _key(prompt: str) -> str:
    return str(zlib.crc32(prompt.strip().encode()))
