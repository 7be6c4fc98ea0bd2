"""Beginning a turn. The policy is read then, and at no other time."""

import contextlib
import re

from agent_pacer import wording
from agent_pacer.budget import notices
from agent_pacer.client import command_line, settings
from agent_pacer.client.environment import PARENT_VARIABLE
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext, Context, EventContext
from agent_pacer.engine.lifecycle import agents, sessions
from agent_pacer.engine.limits import admission, meters, quota
from agent_pacer.engine.usage import transcripts
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN
from agent_pacer.ledger import database, session_cache, transaction
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Agent, Turn
from agent_pacer.ledger.session_cache import SessionCache
from agent_pacer.policy import addresses, directives, layers
from agent_pacer.policy.rules import Rules, to_json
from agent_pacer.record import Json, Record, changed

_DAY = 86_400


class Opening(Record):
    """All that a new turn takes from files and the environment."""

    layers: list[layers.Layer]
    asked: directives.Directives
    surroundings: Json
    keywords: list[str]
    lead_definition: str | None = None
    shared: list[list[str]] | None = None  # each shared budget's name and address


def begin_unprompted(ctx: EventContext) -> Agent:
    """pacer has joined in mid-turn."""
    opening = read_opening(ctx, "")
    return begin(ctx, opening, {}, prompted=False).agent


def carry_on(ctx: EventContext) -> Agent:
    """A machine's prompt opens this session, as after `/clear`. The client's last turn is still the current one."""
    leads = (ctx.ledger.agent(earlier.id, MAIN) for earlier in ctx.siblings(ctx.session))
    if not (last := next(filter(None, leads), None)):
        return begin_unprompted(ctx)
    lead = agents.create(ctx, MAIN, ctx.ledger.by_serial(Turn, last.turn))
    lead.end(lead.started)  # it is idle, until this prompt wakes it
    _set_flags(AgentContext(ctx, lead), read_opening(ctx, ""))
    return lead


def read_opening(ctx: Context, prompt: str) -> Opening:
    heeded = not (ctx.env.switched_off or ctx.env.jobs)  # a job's prompts may be a stranger's
    flag = command_line.value("--effort")
    loaded, scopes = layers.load(ctx.cache.project, ctx.cache.data_folder), settings.scopes(ctx.cache.project)
    definition = command_line.value("--agent") or settings.value(scopes, "agent")
    return Opening(
        layers=layers.inside(ctx.env.jobs, loaded),
        shared=addresses.of_shared_budgets(loaded, ctx.cache.project),
        asked=directives.from_prompt(prompt if heeded else ""),
        surroundings=vars(settings.surroundings(scopes, flag)),
        lead_definition=wording.plain(definition) if isinstance(definition, str) else None,
        keywords=sorted(set(re.findall(r"\bultra(?:code|think)\b", prompt.lower()))),
    )


def remember(cache: SessionCache, opening: Opening, *, limited: bool) -> None:
    cache.limited, cache.complaint, cache.shown_verdict = limited, None, None
    cache.shared = opening.shared
    choice = layers.chosen(opening.layers, "notify", "command")
    cache.notify_layer, cache.notify_command = (choice[0].name, str(choice[1])) if choice else (None, None)


def begin(outer: EventContext, opening: Opening, asked: dict[str, float], *, prompted: bool) -> AgentContext:
    ledger, session = outer.ledger, outer.session
    teammate = command_line.teammate() if session.host else None
    if session.host:
        turn = ledger.by_serial(Turn, ledger.by_serial(Agent, session.host).turn)
        turn.agents += not teammate  # which was counted at its call
    else:
        given = layers.with_prompt(opening.layers, directives.Directives(amounts=asked))
        if outer.env.jobs:  # whose share of a quota stands in for directives
            given[-1] = changed(given[-1], name="job", source=outer.env.jobs[-1]["source"])
        rules = layers.resolve(given)
        turn = ledger.add(_new_turn(outer, opening, rules, asked, prompted=prompted))
    lead = ledger.agent(session.id, MAIN) or agents.create(outer, MAIN, turn)
    lead.definition = lead.definition if teammate else opening.lead_definition or lead.definition
    if teammate:
        lead.type = wording.plain(teammate.type)
        lead.name = lead.description = wording.plain(teammate.name)
    if lead.turn != turn.serial and lead.ended is None:  # the person interrupted, or typed in mid-turn
        lead.end(lead.seen)
    agents.recharge(lead, turn, outer.clock.wall())
    ctx = AgentContext(outer, lead)
    agents.mark_active(ctx)
    if prompted and not ctx.transport.counts_exactly:
        transcripts.catch_up(ctx)
    transcripts.recall_conversation(ctx)
    if not ctx.transport.sees_agents and lead.cached_at < session.since and (flag := command_line.value("--model")):
        lead.model = settings.resumed_model(flag, lead.cached_model)
    _set_flags(ctx, opening)
    if session.host and (limit := meters.exceeded_count(ctx)):
        admission.stop(ctx, limit)
    return ctx


def refuse_prompt(ctx: Context, ledger: Ledger, reason: str) -> None:
    """Before the ledger is locked."""
    outcomes.refuse(ctx.answer, f"pacer: {reason}")
    if not ctx.env.attended:  # the client exits 0 all the same, so CI learns of it from the report
        with contextlib.suppress(database.Error, OSError, PacerError):  # the refusal stands, recorded or not
            transaction.run(ledger, lambda attempt: add_refused(ctx.inside(ledger, attempt)))


def add_refused(ctx: EventContext, verdict: str = notices.REFUSED) -> None:
    """A turn that no agent joins."""
    ctx.session = sessions.find(ctx)
    ctx.session.active = ctx.clock.wall()
    nothing = directives.Directives(amounts={})
    opening = Opening(layers=[], asked=nothing, surroundings=vars(settings.surroundings({}, None)), keywords=[])
    outcomes.refuse_turn(ctx.ledger.add(_new_turn(ctx, opening, layers.resolve([]), {}, prompted=True)), verdict)


def _new_turn(ctx: EventContext, opening: Opening, rules: Rules, asked: dict[str, float], *, prompted: bool) -> Turn:
    return Turn(
        session=ctx.session.id,
        started=ctx.clock.wall(),
        steady=ctx.clock.steady(),
        prompted=prompted,
        rules=to_json(rules),
        directives=asked,
        surroundings=opening.surroundings,
        keywords=opening.keywords,
        shared=rules.shared_name,
        quota=quota.at_start(ctx, rules, asked),
    )


def _set_flags(ctx: AgentContext, opening: Opening) -> None:
    cache = ctx.outer.cache
    earlier = [one for one in ctx.ledger.running_in_client(ctx.session.client) if one.turn != ctx.turn.serial]
    cache.begun = True
    limited = ctx.rules.restrictive or any(ctx.about(one).rules.restrictive for one in earlier)
    remember(cache, opening, limited=limited)
    ctx.outer.flag(session_cache.SKIP_TOOLS, skips := ctx.turn.prompted and not earlier)
    cache.usual_tools_until = int(ctx.now + _DAY) if skips else 0
    for name in (session_cache.FOOTER, session_cache.WAITED):
        ctx.outer.flag(name, False)
    if ctx.env.attended and ctx.session.host and not ctx.agent.is_teammate:
        ctx.answer.messages.append(
            f"This client counts against the turn that started it. Unset {PARENT_VARIABLE} to part them."
        )
