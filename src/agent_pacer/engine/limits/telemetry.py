"""Records for the organisation's OpenTelemetry collector, which the client sends. They hold no content."""

import re

from agent_pacer import wording
from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.ledger.rows import Note
from agent_pacer.record import Json
from agent_pacer.report import analysis, shape

_WORD = 36  # the client redacts any longer text, and any with other characters than a word's


def limits_acted(ctx: EventContext) -> None:
    for outcome in ctx.answer.outcomes:
        scope, _, unit = outcome.key.rpartition(".")
        about = {"agent_id": outcome.agent, "turn": outcome.turn, "limit_scope": scope, "limit_unit": unit}
        _send(ctx, outcome.kind, f"{outcome.agent} {outcome.turn} {outcome.key}", about)


def agent_ended(ctx: AgentContext) -> None:
    """Of the run that has just ended, so that a collector's sums are right for an agent that is resumed."""
    agent, ledger = ctx.agent, ctx.ledger
    since = ledger.fact(name := f"sent {agent.serial}").get("at", 0)
    if not (slices := analysis.slices(ledger, agent.session, agent=agent.id, after=since)):
        return
    ledger.keep_fact(name, {"at": max(part["last"] for part in slices)})
    figures, run = shape.figures(slices), f"{agent.serial} {since}"
    about = {"agent_id": agent.id, "agent_type": agent.type, "turn": agent.turn}
    ran = {"model": wording.model(agent.model), "effort": agent.effort, "effort_source": agent.source}
    ran |= {"effort_asked": agent.requested or agent.declared} | agent.ending
    used = {key: value for key, value in figures.items() if key in ("usd", "requests") or key.endswith("_tokens")}
    _send(ctx.outer, "agent", run, about | ran | used)
    for index, finding in enumerate(analysis.findings_of(ledger, [agent], after=since)):
        facts = {key: finding[key] for key in ("kind", "cause", "usd", "count")}
        _send(ctx.outer, "finding", f"{run} {index}", about | facts)


def _send(ctx: EventContext, event: str, topic: str, attributes: Json) -> None:
    if ctx.ledger.note(
        Note(session=ctx.session.id, audience="away", topic=f"sent {event} {topic}", text="", told=True)
    ):
        words = {key: _word(one) if isinstance(one, str) else one for key, one in attributes.items() if one is not None}
        ctx.answer.records.append({"event": _word(event), "attributes": words})


def _word(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", text)[:_WORD]
