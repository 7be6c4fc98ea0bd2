"""What a person can do to a job while it runs: change its limits, and stop it."""

from agent_pacer import wording
from agent_pacer.budget import notices
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.limits import pausing, workflows
from agent_pacer.engine.usage import forecast
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN
from agent_pacer.ledger import spend
from agent_pacer.ledger.rows import Agent, Call, Turn
from agent_pacer.policy import rules
from agent_pacer.policy.directives import Directives, ambiguous
from agent_pacer.policy.rules import Limit
from agent_pacer.policy.units import QUOTA, TIME, UNITS
from agent_pacer.record import changed

ONLY_A_PERSON = "Only a person can change a limit or stop a job, and not from an agent's shell or a schedule."


def give(lead: AgentContext, asked: Directives, source: str) -> str:
    """Leaves the job that much more from now, within the ceilings. Returns what the person is told."""
    if asked.vague:  # which may raise a limit
        raise ambiguous(asked.vague)
    if lead.rules.ceilings is None:
        raise PacerError("This turn began under an older pacer. Start the next prompt with the directive.")
    if lead.turn.stop_asked:
        raise PacerError("This job has been told to stop. To go on, give it a new prompt.")
    if unread := {unit.name for unit in QUOTA}.intersection(asked.amounts).difference(lead.turn.quota or {}):
        raise PacerError(f"This job has had no reading of the quota, so turn.{min(unread)} cannot be held to.")
    was_paused = any(turn.paused_by for turn in _turns(lead))
    told = gather(lead, set(asked.amounts))
    used, parts = spend.of_turn(lead.ledger, lead.turn, lead.now), []
    for unit, more in asked.amounts.items():
        wanted = Limit(scope="turn", unit=unit, amount=used[unit] + more, layer="prompt", source=source)
        before = next((one for one in lead.rules.limits if one.key == wanted.key), wanted)
        limit = _change(lead, wanted)
        if (line := pausing.paused_for(lead)) and line.key == f"quota.{unit}":
            now_used = lead.turn.windows()[unit].of_account(used["usd"], lead.now)
            _change(lead, changed(wanted, scope="quota", amount=min(100, max(line.amount, now_used + more))))
        cut = "" if limit is wanted else f", which is the most that the {limit.layer} layer ({limit.source}) allows"
        lowered = f", which lowers the limit from {before.shown}" * (limit.amount < before.amount)
        parts.append(f"{UNITS[unit].show(max(0, limit.amount - used[unit]))} more, up to {limit.shown}{cut or lowered}")
    lead.turn.directives = lead.turn.directives | asked.amounts
    told += [*_tighter(lead, used), *(_lapsed_caches(lead) if was_paused else ())]
    if limit_left := pausing.paused_for(lead):
        told.append(f"It is still paused by {notices.name(limit_left)}. {notices.WAYS_OUT_OF_A_PAUSE}")
    workflows.publish_spend(lead)
    return " ".join([f"The job may now use {'; '.join(parts)}.", *told])


def gather(lead: AgentContext, replaced: set[str]) -> list[str]:
    """Brings earlier turns' agents into the lead's, with what is left of their directives that are not `replaced`."""
    ledger, told = lead.ledger, []
    for earlier in _turns(lead)[1:]:
        if lead.turn.origin and lead.turn.origin not in (earlier.serial, earlier.origin):
            continue  # a schedule's budget is for its own work
        now = earlier.now(lead.outer.clock)
        outcomes.unpause(earlier, now)
        spent, used = spend.of_turn(ledger, earlier, now), spend.of_turn(ledger, lead.turn, lead.now)
        for limit in rules.from_json(earlier.rules).limits:
            if limit.layer != "prompt" or limit.unit in replaced:
                continue
            left = max(0, limit.amount - spent[limit.unit])
            carried = changed(limit, amount=used[limit.unit] + left)
            if all(carried.amount < one.amount for one in lead.rules.limits if one.key == limit.key):
                _set(lead, carried)
                told.append(f"The {UNITS[limit.unit].show(left)} that they had left is now a limit on all of it.")
        for agent in ledger.running_in_turn(earlier.serial):
            _move(lead, agent, spent[TIME.name])
        for call in ledger.select(Call, "WHERE turn = ?", earlier.serial):  # a workflow's later agents follow these
            call.turn = lead.turn.serial
        told.insert(0, "This also binds the agents that were still running.")
    return list(dict.fromkeys(told))


def stop(lead: AgentContext, name: str | None, *, now: bool) -> str:
    """Ends the job, or the agent of that name with those that it started. Returns what the person is told."""
    how: rules.StopKind = "now" if now else "report"
    ending = "at once" if now else "after a final report"
    if name is None:
        for turn in _turns(lead):
            turn.stop_asked = "now" if turn.stop_asked == "now" else how
            outcomes.unpause(turn, turn.now(lead.outer.clock))
        return f"The job will stop {ending}."
    running = [one for one in lead.ledger.running_in_client(lead.session.client) if one.id != MAIN]
    chosen = _called(running, name)
    if len(chosen) != 1:
        listed = "".join(f"\n  {one.id}  {wording.plain(one.description or one.type, 60)}" for one in chosen or running)
        fault = "More than one running agent is" if chosen else "No running agent is"
        raise PacerError(
            f'{fault} called "{wording.plain(name, 60)}".{" Give one of these ids:" * bool(listed)}{listed}'
        )
    for agent in chosen:
        agent.stop_asked = "now" if agent.stop_asked == "now" else how
        chosen += [one for one in running if one.parent == agent.id]
    return f"{lead.about(chosen[0]).who} will stop {ending}."


def _called(agents: list[Agent], name: str) -> list[Agent]:
    """By name or description, or else by the start of an id."""
    exact = [one for one in agents if name in (one.id, one.name, one.description)]
    return exact or [one for one in agents if name and one.id.startswith(name)]


def _turns(lead: AgentContext) -> list[Turn]:
    """The lead's, and then the earlier ones in which agents are at work that have not been told to stop."""
    serials = {one.turn for one in lead.ledger.running_in_client(lead.session.client)} - {lead.turn.serial}
    earlier = (lead.ledger.by_serial(Turn, serial) for serial in sorted(serials))
    return [lead.turn, *(turn for turn in earlier if not turn.stop_asked)]


def _change(lead: AgentContext, wanted: Limit) -> Limit:
    """Returns the limit that is now in force, which may be a ceiling."""
    ceilings = (one for one in lead.rules.ceilings or () if one.key == wanted.key)
    limit = min([wanted, *ceilings], key=lambda one: one.amount)
    _set(lead, limit)
    outcomes.reopen(lead, limit.key)
    return limit


def _lapsed_caches(lead: AgentContext) -> list[str]:
    held = (lead.about(agent) for agent in lead.ledger.running_in_turn(lead.turn.serial))
    usd = sum(forecast.price_of_lapse(one) for one in held)
    return [f"Caches lapsed in the pause, and writing them again adds about {wording.dollars(usd)}."] if usd else []


def _set(lead: AgentContext, limit: Limit) -> None:
    lead.rules.limits = [limit, *(one for one in lead.rules.limits if one.key != limit.key)]
    lead.turn.rules = rules.to_json(
        changed(lead.rules, limits=[one for one in lead.rules.limits if one.scope != "job"])
    )


def _move(lead: AgentContext, agent: Agent, elapsed: float) -> None:
    """It keeps its place against its own limits."""
    spend.carry_over(lead.ledger, agent.serial, agent.turn, lead.turn.serial)
    agent.turn, agent.joined = lead.turn.serial, lead.elapsed - (elapsed - agent.joined)
    for reservation in lead.ledger.reservations_of(agent):
        reservation.scopes = [*reservation.scopes, spend.turn_scope(lead.turn.serial)]


def _tighter(lead: AgentContext, used: dict[str, float]) -> list[str]:
    """Names the longer limits that will bind first."""
    names = spend.scopes(lead.session, lead.turn, lead.agent.serial)
    own = (one for one in lead.rules.limits if one.scope == "turn" and one.unit in used)
    room = {one.unit: one.amount - used[one.unit] for one in own}
    longer = [one for one in lead.rules.limits if one.scope != "turn" and one.unit in room]
    spent = spend.against(lead.ledger, longer, names, lead.turn, lead.now)
    left = ((limit, max(0, limit.amount - amount)) for limit, amount in zip(longer, spent, strict=True))
    return [
        f"Only {UNITS[limit.unit].show(amount)} is left of {notices.name(limit)}."
        for limit, amount in left
        if amount < room[limit.unit]
    ]
