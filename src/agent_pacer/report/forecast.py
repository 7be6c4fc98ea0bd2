"""`pacer effort explain`: an agent's level before it runs."""

from agent_pacer import wording
from agent_pacer.client import definitions, settings
from agent_pacer.effort import bounds, chain, reasons
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN
from agent_pacer.policy import layers


def explain(agent_type: str, model: str | None, level: str | None, project: str) -> list[str]:
    scopes = settings.scopes(project)
    around, is_lead = settings.surroundings(scopes, None), agent_type == MAIN
    definition = definitions.find(agent_type, project)
    if not (is_lead or agent_type in definitions.BUILT_IN_TYPES or definition.path):
        known = ", ".join([MAIN, *definitions.BUILT_IN_TYPES, *sorted(definitions.defined_types(project))])
        hint = "`pacer install` adds pacer's own." if agent_type.startswith("pacer:") and "pacer:" not in known else ""
        missing = f"No definition of {wording.plain(agent_type)} was found."
        raise PacerError(f"{missing} Known: {wording.plain(known, 900)}. {hint}".rstrip())
    lead_model = settings.full_model(model) if is_lead and model else settings.lead_model(scopes)
    limits = [] if is_lead else layers.resolve(layers.load(project)).for_agent(agent_type).bounds
    natural_model = (
        lead_model if is_lead or agent_type == "fork" else settings.subagent_model(model, definition.model, lead_model)
    )
    sent = settings.full_model(bounds.correct_model(natural_model, limits, around.pins) or natural_model)
    case = chain.Case(model=sent, is_lead=is_lead, declared=definition.effort)
    if agent_type == "fork":
        case.forked_at = chain.predict(chain.Case(model=lead_model, is_lead=True), around).level
    else:
        case.session, case.requested = (level, None) if is_lead else (None, level)
    correction = bounds.correct_effort(chain.predict(case, around), sent, limits, around)
    case.policy = correction.level
    outcome = chain.predict(case, around)
    lines = [
        f"{agent_type} on {sent}: {outcome.level or 'no effort is sent'}, from {reasons.SOURCES[outcome.source]}",
        "",
    ]
    for source, asked in chain.chain(case, around):
        lines.append(
            f"{'>' if source == outcome.source else ' '} {source:<14} {asked or '-':<7} {reasons.SOURCES[source]}"
        )
    lead_case = chain.Case(model=sent if definition.model else lead_model, is_lead=True, declared=definition.effort)
    as_lead = chain.predict(lead_case, around)
    notes = [
        definition.effort
        and f"As the lead, under `claude --agent`, it runs at {as_lead.level or 'none'}, "
        f"from {reasons.SOURCES[as_lead.source]}.",
        outcome.lowered_by and f"Lowered: {reasons.departure('call', outcome.lowered_by, sent)}.",
        "claude-" not in sent and f"pacer does not know {sent}, and takes it for a model newer than itself.",
        definition.path and f"The definition is {definition.path}.",
        sent != natural_model and f"The policy replaces {natural_model}.",
        correction.clash and f"The project's policy wants more than the {correction.clash} that you set. Yours holds.",
        not (model or definition.model)
        and f"It runs on the session's model, taken to be {lead_model}; --model names one.",
        *reasons.switches(around, sent),
    ]
    return [*lines, "", *(wording.plain(note, 400) for note in notes if note)]
