"""Prompts. Only a person's starts a turn."""

import re
from pathlib import Path

from agent_pacer.budget import notices
from agent_pacer.client import command_line, definitions, lookups, settings
from agent_pacer.engine import jobs, outcomes
from agent_pacer.engine.context import AgentContext, Context, EventContext
from agent_pacer.engine.lifecycle import agents, resuming, schedules, settlement, turns
from agent_pacer.engine.lifecycle.turns import Opening
from agent_pacer.engine.limits import gauges, pausing, quota, warnings
from agent_pacer.engine.usage import forecast, record
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN, Prompted
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Turn
from agent_pacer.policy import directives, layers
from agent_pacer.policy.rules import of_jobs
from agent_pacer.record import changed
lazy from agent_pacer.engine.limits import steering
lazy from agent_pacer.report import status

STATUS_COMMAND, LIMIT_COMMAND = "/pacer:status", "/pacer:limit"
_DEAR_USD, _SMALLEST_DEAR_CACHE = 1.0, 10_000
_NO_TRANSCRIPTS = (
    "Hook scripts count from transcripts, and this client writes none, so the limit cannot hold. "
    "Leave out --no-session-persistence and CLAUDE_CODE_SKIP_PROMPT_HISTORY, or use the bridge (`pacer install`)."
)


def prepare(ctx: Context, ledger: Ledger) -> None:
    event = ctx.event
    assert isinstance(event, Prompted)
    if event.author == "machine" or _own_command(ctx, event):
        return
    if event.by_script and (command := re.match(r"\s*/([\w:.-]+)", event.text)):
        event.forks = event.transport.sees_agents or definitions.runs_as_fork(command[1], ctx.cache.project)
    try:
        event.opening = opening = turns.read_opening(ctx, event.text)
        if opening.asked.leads_with_stray and not ctx.env.attended:  # nobody would see that it sets no limit
            raise directives.not_a_budget(opening.asked.stray or "")
        rules = layers.resolve(layers.with_prompt(opening.layers, opening.asked))
        counts_spend = any(limit.measure in ("spend", "quota") for limit in rules.every_limit + of_jobs(ctx.env.jobs))
        if counts_spend and not event.transport.counts_exactly and not command_line.writes_transcripts():
            raise PacerError(_NO_TRANSCRIPTS)
    except PacerError as error:
        turns.refuse_prompt(ctx, ledger, str(error))
    else:
        turns.remember(ctx.cache, opening, limited=rules.restrictive or bool(ctx.env.jobs))
        ctx.cache.save()


def handle(ctx: EventContext) -> None:
    event = ctx.event
    assert isinstance(event, Prompted)
    if (command := _own_command(ctx, event)) == STATUS_COMMAND:
        outcomes.refuse(ctx.answer, status.detail(ctx.ledger, ctx.session, ctx.clock))
        return
    if command:
        outcomes.refuse(ctx.answer, f"pacer: {_change_limit(ctx, event)}")
        return
    ctx.session.active, ctx.session.ended, ctx.session.settled = ctx.clock.wall(), None, False
    if ctx.session.bill_offset is None:
        ctx.session.bill_offset = event.billed
    if isinstance(event.opening, Opening):
        _begin_for_person(ctx, event, event.opening)
    else:
        _go_on(AgentContext(ctx, agents.find(ctx) or turns.carry_on(ctx)), event)


def _own_command(ctx: Context, event: Prompted) -> str | None:
    words = event.text.split(maxsplit=1)
    is_own = words == [STATUS_COMMAND] or words[:1] == [LIMIT_COMMAND]
    return words[0] if is_own and (ctx.env.attended or not ctx.env.jobs) else None


def _is_scheduled(ctx: EventContext, event: Prompted) -> bool:
    return event.author == "schedule" or schedules.origin_of(ctx, event.text) is not None


def _change_limit(ctx: EventContext, event: Prompted) -> str:
    if event.author == "machine" or _is_scheduled(ctx, event) or ctx.session.host or ctx.env.parent_session:
        return steering.ONLY_A_PERSON
    leads = (ctx.ledger.agent(one.id, MAIN) for one in (ctx.session, *ctx.siblings(ctx.session)))
    if not (lead := next(filter(None, leads), None)) or not ctx.ledger.running_in_client(ctx.session.client):
        return "No job is running. To limit the next one, start its prompt with a directive, such as +50k."
    try:
        asked = directives.from_words(event.text.strip().removeprefix(LIMIT_COMMAND))
        return steering.give(AgentContext(ctx, lead), asked, LIMIT_COMMAND)
    except PacerError as error:
        return str(error)


def _begin_for_person(outer: EventContext, event: Prompted, opening: Opening) -> None:
    settlement.settle_abandoned(outer, since=outer.clock.wall() - 8 * 86_400, most=3)
    origin, scheduled = schedules.origin_of(outer, event.text), _is_scheduled(outer, event)
    stopped = None if scheduled else resuming.stopped_turn(outer)
    try:
        asked = _directives(outer, event, opening, origin, stopped)
    except PacerError as error:
        outcomes.refuse(outer.answer, f"pacer: {error}")
        if outer.env.jobs:
            turns.add_refused(outer, str(error))
        return
    ctx = turns.begin(outer, opening, asked, prompted=True)
    ctx.answer.may_pause = any(pausing.is_possible(ctx, scope) for scope in ctx.rules.pausing)
    ctx.turn.origin = origin.serial if origin else None
    ctx.agent.added += forecast.tokens_in(len(event.text.encode()))
    if ctx.env.pays_by_token or not ctx.transport.holds:
        quota.expect_no_reading(ctx)
    if limit := quota.unreadable(ctx):
        outcomes.stop(ctx, cause := quota.cause(ctx, limit))
        outcomes.refuse(ctx.answer, f"pacer: {cause.stop_message}")
        return
    readings = gauges.read(ctx)
    if (spent := gauges.exhausted(readings)) and not pausing.begin(ctx, spent):
        outcomes.stop(ctx, changed(notices.cause(spent), stop_message=notices.spent(spent)))
        outcomes.refuse(ctx.answer, f"pacer: {notices.spent(spent)}")
        return
    if asked and not outer.session.host:
        told = [layers.echo(asked, ctx.rules)]
        if origin or (opening.asked.amounts and not scheduled):
            told += steering.gather(ctx, set(asked if origin else opening.asked.amounts))
            readings = gauges.read(ctx)
        outcomes.tell(ctx, "person", f"echo {ctx.turn.serial}", " ".join(told))
    if opening.asked.stray:
        outcomes.tell(ctx, "person", f"stray {ctx.turn.serial}", directives.stray(opening.asked.stray))
    _tell_of_cold_cache(ctx, event.model)
    if stopped:
        resuming.tell_lead(ctx, stopped)
    _keep_pool(ctx)
    _deliver_interrupted(ctx)
    warnings.brief(ctx, readings, with_clock=not event.forks)  # a fork gets its clock when it starts


def _directives(
    ctx: EventContext, event: Prompted, opening: Opening, origin: Turn | None, stopped: Turn | None
) -> dict[str, float]:
    """Those that the new turn has. Raises PacerError if a budget that it shares with earlier turns is spent."""
    asked = opening.asked.amounts
    if ctx.env.jobs:
        return quota.left_of_jobs(ctx)
    if _is_scheduled(ctx, event):
        return _for_firing(opening, schedules.left_for_firing(ctx, origin) if origin else {})
    if carried := _interjected_over(ctx, event):
        return carried | asked
    return resuming.directives_of(ctx, stopped) if stopped and not asked else asked


def _tell_of_cold_cache(ctx: AgentContext, model: str | None) -> None:
    lead = ctx.agent
    if lead.cached >= _SMALLEST_DEAR_CACHE:
        model = settings.full_model(model or lead.model or lead.cached_model or "unknown")
        conversation = forecast.conversation(ctx, lead, model)
        usd = conversation.price(record.prices(ctx, model, conversation), after=0)
        if usd > _DEAR_USD and not conversation.is_warm(after=0):
            outcomes.tell(ctx, "person", f"cold {ctx.turn.serial}", notices.cold_cache(conversation.size, usd))


def _keep_pool(ctx: AgentContext) -> None:
    """Fills the pool, or empties one that is no longer wanted."""
    policy, project = ctx.rules.worktree, ctx.outer.cache.project
    folder = Path(project, ".claude", "worktrees")
    if policy["pool"] and not (
        ctx.transport.holds or settings.value(settings.scopes(project), "hooks", "WorktreeCreate")
    ):
        ctx.answer.messages.append("worktree.pool needs the bridge, or `pacer install --hooks-only` run from here.")
    elif policy["pool"] or any(folder.glob("pacer-*")):
        ctx.outer.later(jobs.refill, policy)


def _deliver_interrupted(ctx: AgentContext) -> None:
    """No event marks the end of a foreground agent at Esc, and its worktree may have held work."""
    undelivered = ctx.ledger.undelivered(ctx.session.id)
    isolated = [one for one in undelivered if one.worktree and one.parent == MAIN and not (one.run or one.background)]
    if calls := [one.call for one in isolated if one.call]:
        agents.deliver_named(ctx, calls, foreground_only=True)


def _interjected_over(ctx: EventContext, event: Prompted) -> dict[str, float]:
    """The directives of the job that this prompt joins. A word in mid-job must not lift its limits."""
    lead = ctx.ledger.agent(ctx.session.id, MAIN)
    if lead and lead.ended is None and (event.interjected or lookups.has_prompt(event.transcript, event.id)):
        return dict(ctx.ledger.by_serial(Turn, lead.turn).directives)
    return {}


def _for_firing(opening: Opening, inherited: dict[str, float]) -> dict[str, float]:
    """A model wrote a loop's prompt, so its directives can lower the limits and never raise them."""
    standing = layers.resolve(layers.with_prompt(opening.layers, directives.Directives(amounts=inherited))).limits
    in_force = {limit.unit: limit.amount for limit in standing if limit.scope == "turn"}
    return inherited | {
        unit: value for unit, value in opening.asked.amounts.items() if value <= in_force.get(unit, value)
    }


def _go_on(ctx: AgentContext, event: Prompted) -> None:
    """A machine's prompt, such as a task notification, resets nothing."""
    agent = ctx.agent
    was_idle = agent.ended is not None  # or else this joins a request that has its clock already
    if was_idle:
        ctx.turn.end_waiting(ctx.now)
    agents.mark_active(ctx)
    if event.delivered:
        agents.deliver_named(ctx, event.delivered, also_in=ctx.outer.siblings(ctx.session))
    outcomes.allow_another_report(agent)
    warnings.brief(ctx, gauges.read(ctx), with_clock=was_idle)
