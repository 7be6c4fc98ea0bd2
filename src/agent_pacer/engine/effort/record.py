"""Recording each agent's effort, and why it ran at that level."""

from agent_pacer import events
from agent_pacer.budget.notices import TAG
from agent_pacer.client import layout
from agent_pacer.effort import chain, reasons
from agent_pacer.effort.levels import LEVELS
from agent_pacer.effort.models import FAMILIES, canonical, read
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext
from agent_pacer.record import Json, changed
lazy from agent_pacer.client import definitions, lookups

_NEVER_DEFINED = (events.MAIN, "fork", events.WORKFLOW_AGENT, "unknown")
_EXPLICIT = ("call", "definition", "parent")


def observe(ctx: AgentContext, model: str, level: str | None) -> None:
    """The agent has sent a request at this level."""
    agent = ctx.agent
    if agent.source is None or (agent.model, agent.effort) != (model, level):
        read_definition(ctx)
        agent.model, agent.effort = model, level
        attribute(ctx)
        if agent.source == "policy":  # told only now, as an older client ignores the corrected call
            tell_lead(ctx, ctx.who, levels=(agent.requested or agent.declared or "its usual level", level))


def attribute(ctx: AgentContext, *, thorough: bool = False) -> None:
    """Finds why the agent runs at its level. `thorough` may wait for its parent's transcript."""
    agent = ctx.agent
    if agent.model is None:
        return
    if thorough and _request_is_hidden(ctx):
        agent.requested = level if (level := _call_in_transcript(ctx).get("effort")) in LEVELS else None
    if thorough:
        _tell_of_forced_model(ctx)
    if not thorough or not ctx.session.transport.holds or agent.source == "unknown":
        outcome = explain(ctx, agent.model, agent.effort, agent.corrected)
        agent.source, agent.lowered_by = outcome.source, outcome.lowered_by
    tell_of_departure(ctx, certain=thorough)


def tell_of_departure(ctx: AgentContext, *, certain: bool = False) -> None:
    """Unless `certain`, it waits while what the call asked for may yet come to light."""
    agent = ctx.agent
    asked = agent.requested or agent.declared
    if agent.model and asked and asked != agent.effort and (certain or not _request_is_hidden(ctx)):
        why = reasons.departure(agent.source or "unknown", agent.lowered_by, agent.model)
        why = reasons.IGNORED_FOR_LEAD if agent.definition and agent.source == "model-default" else why
        text = (
            f"{agent.definition or agent.type} was asked for effort {asked} and ran at {agent.effort or 'none'}: {why}."
        )
        outcomes.tell(ctx, "person", text, text)


def _tell_of_forced_model(ctx: AgentContext) -> None:
    """The client drops a call's model from its events when the environment overrides it."""
    agent, forced = ctx.agent, ctx.env.variables.get("CLAUDE_CODE_SUBAGENT_MODEL")
    if not (forced and agent.model and agent.call) or agent.run or agent.type == "fork":
        return
    asked, ran = _call_in_transcript(ctx).get("model"), read(agent.model).family
    if asked in FAMILIES and asked != ran and ran == (forced if forced in FAMILIES else read(forced).family):
        text = f"{agent.type} was asked to run on {asked} and ran on {ran}: CLAUDE_CODE_SUBAGENT_MODEL overrides it."
        outcomes.tell(ctx, "person", text, text)


def surroundings(ctx: AgentContext) -> chain.Surroundings:
    return chain.Surroundings(**ctx.turn.surroundings)


def read_definition(ctx: AgentContext) -> None:
    agent = ctx.agent
    if agent.source is None and (agent.definition or agent.type not in _NEVER_DEFINED):
        agent.declared = definitions.find(agent.definition or agent.type, ctx.outer.cache.project).effort


def session_case(ctx: AgentContext, model: str, lead_model: str | None = None) -> chain.Case:
    lead = ctx.ledger.agent(ctx.agent.session, events.MAIN)
    chosen = lead.explicit if lead else None
    return chain.Case(
        model=model, session=chosen or surroundings(ctx).flag, session_model=(lead and lead.model) or lead_model
    )


def explain(ctx: AgentContext, model: str, level: str | None, corrected: str | None) -> chain.Outcome:
    agent, around = ctx.agent, surroundings(ctx)
    if agent.id == events.MAIN:
        case = chain.Case(model=model, is_lead=True, session=around.flag)
        outcome = chain.explain(level, changed(case, declared=agent.declared), around)
        if outcome.source == "unknown":  # an older client ignores the lead's definition
            outcome = chain.explain(level, case, around)
        agent.explicit = level if outcome.source in ("unknown", "definition") else None
        if level and outcome.source == "unknown" and ctx.env.attended:  # `/effort` leaves no trace but the level itself
            return chain.explain(level, chain.Case(model=model, is_lead=True, session=level), around)
        return outcome
    case = session_case(ctx, model)
    case.policy, case.declared = corrected, agent.declared
    parent = ctx.ledger.agent(agent.session, agent.parent or events.MAIN)
    if agent.type == "fork":
        case.forked_at = parent.effort if parent else None
    else:
        case.requested, case.parent = agent.requested, parent.explicit if parent and parent.id != events.MAIN else None
    outcome = chain.explain(level, case, around)
    if outcome.source == "unknown" and agent.run and level in LEVELS:
        # The client records a workflow call's effort nowhere, so it is known only by elimination.
        case.requested = level
        outcome = chain.explain(level, case, around)
        agent.requested = level if outcome.source == "call" else None
    inherited = _EXPLICIT if ctx.session.transport.holds else (*_EXPLICIT, "policy")  # scripts correct the call itself
    agent.explicit = dict(chain.chain(case, around))[outcome.source] if outcome.source in inherited else None
    return outcome


def tell_lead(
    ctx: AgentContext,
    who: str,
    *,
    models: tuple[str, str] | None = None,
    levels: tuple[str | None, str | None] = (None, None),
) -> None:
    """Of a correction. Each pair is before and after."""
    changes = (
        [f"on {models[1]} instead of {models[0]}"] if models and canonical(models[0]) != canonical(models[1]) else []
    )
    changes += [f"at effort {levels[1]} instead of {levels[0] or 'none'}"] if levels[0] != levels[1] else []
    if changes:
        text = f"{TAG} {who} runs {' and '.join(changes)}, by policy."
        outcomes.tell(ctx, "lead", f"{ctx.turn.serial} {text}", text)


def _request_is_hidden(ctx: AgentContext) -> bool:
    """The client drops a call's effort from its events when the environment overrides it."""
    agent = ctx.agent
    return bool(surroundings(ctx).env and agent.call and not agent.run and agent.requested is None)


def _call_in_transcript(ctx: AgentContext) -> Json:
    agent, lead = ctx.agent, ctx.session.transcript
    path = lead if agent.parent == events.MAIN else layout.agent_transcript(lead, agent.parent or "") or lead
    call = agent.call or ""
    ctx.outer.wait_for(call, lambda: ctx.now - agent.started > 1 or lookups.tool_input(path, call))
    return lookups.tool_input(path, call) or {}
