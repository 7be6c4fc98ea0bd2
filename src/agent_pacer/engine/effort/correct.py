"""Holding each agent's effort and model within the policy."""

from agent_pacer import events, wording
from agent_pacer.client import definitions, settings
from agent_pacer.effort import bounds, chain
from agent_pacer.effort.models import FAMILIES
from agent_pacer.engine import outcomes
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.effort import record as effort
from agent_pacer.ledger.rows import Call
from agent_pacer.policy.rules import Bounds
from agent_pacer.record import changed


def steer(ctx: AgentContext, model: str, level: str | None) -> None:
    """Corrects one request through the bridge."""
    if not ctx.bounds:
        effort.observe(ctx, model, level)
        return
    agent, around = ctx.agent, effort.surroundings(ctx)
    effort.read_definition(ctx)
    natural = effort.explain(ctx, model, level, None)
    if other := bounds.correct_model(model, ctx.bounds, around.pins):
        ctx.answer.model = other
    sent = settings.full_model(other or model)
    agent.corrected = ctx.answer.effort = _correct(ctx, natural, sent, ctx.bounds, agent.type)
    # Settings can cap the corrected level, and the other model may lack the natural one.
    outcome = chain.predict(chain.Case(model=sent, policy=agent.corrected or natural.level), around)
    if not agent.corrected:
        outcome = changed(natural, level=outcome.level if level else None)
    if (agent.model, agent.effort, agent.source) != (sent, outcome.level, outcome.source):
        agent.model, agent.effort = sent, outcome.level
        agent.source, agent.lowered_by = outcome.source, outcome.lowered_by
        effort.tell_of_departure(ctx)
        effort.tell_lead(ctx, ctx.who, models=(model, sent), levels=(level, agent.effort if agent.corrected else level))


def correct_call(ctx: AgentContext, event: events.ToolStarting, call: Call) -> None:
    """Hook scripts can only rewrite the Agent call, from a prediction. `enforce` catches what that misses."""
    type_ = str(event.input.get("subagent_type") or "general-purpose")
    limits, around = ctx.rules.for_agent(type_).bounds, effort.surroundings(ctx)
    if not limits or type_ == "fork":
        return
    definition = definitions.find(type_, ctx.outer.cache.project)
    own_model = event.model or ctx.agent.model or "unknown"
    called = event.input.get("model")
    model = settings.subagent_model(called if isinstance(called, str) else None, definition.model, own_model)
    other = bounds.correct_model(model, limits, around.pins)
    changes = {"model": other} if other in FAMILIES else {}  # a call can name only a family
    sent = settings.full_model(changes.get("model") or model)
    case = effort.session_case(ctx, sent, own_model)
    case.requested, case.declared = call.requested, definition.effort
    case.parent = None if ctx.agent.id == events.MAIN else ctx.agent.explicit
    natural = chain.predict(case, around)
    if (level := _correct(ctx, natural, sent, limits, type_)) and not around.env:  # which no call can override
        call.corrected = changes["effort"] = level
    if changes:
        ctx.answer.input = event.input | changes
        who = f'Agent "{wording.plain(str(event.input.get("description")), 60)}"'
        effort.tell_lead(ctx, who, models=(model, sent))


def _correct(ctx: AgentContext, natural: chain.Outcome, model: str, limits: list[Bounds], type_: str) -> str | None:
    correction = bounds.correct_effort(natural, model, limits, effort.surroundings(ctx))
    if correction.clash:
        text = (
            f"The project's policy wants more effort for {type_} than the {correction.clash} that you set. Yours holds."
        )
        outcomes.tell(ctx, "person", text, text)
    return correction.level
