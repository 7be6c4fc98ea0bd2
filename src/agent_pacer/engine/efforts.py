"""Recording each agent's effort, and why it ran at that level."""

from agent_pacer import events
from agent_pacer.budget.notices import TAG
from agent_pacer.client import layout
from agent_pacer.effort import chain, reasons
from agent_pacer.effort.levels import LEVELS, canonical
from agent_pacer.engine.scene import LEAD, PERSON, Scene

_NEVER_DEFINED = (events.MAIN, "fork", events.WORKFLOW_AGENT, "unknown")
_EXPLICIT = ("call", "definition", "parent")


def observe(scene: Scene, model: str, level: str | None) -> None:
    """The agent has sent a request at this level."""
    agent = scene.agent
    if agent.source is None or (agent.model, agent.effort) != (model, level):
        read_definition(scene)
        agent.model, agent.effort = model, level
        attribute(scene)
        if agent.source == "policy":  # told only now, as an older client ignores the corrected call
            tell_lead(scene, scene.who, levels=(agent.requested or agent.declared or "its usual level", level))


def attribute(scene: Scene, *, thorough: bool = False) -> None:
    """Finds why the agent runs at its level. `thorough` may wait for its parent's transcript."""
    agent = scene.agent
    if agent.model is None:
        return
    if thorough and _request_is_hidden(scene):
        agent.requested = _requested_in_transcript(scene)
    if not thorough or not scene.session.bridged or agent.source == "unknown":
        outcome = explain(scene, agent.model, agent.effort, agent.corrected)
        agent.source, agent.lowered_by = outcome.source, outcome.lowered_by
    tell_of_departure(scene, certain=thorough)


def tell_of_departure(scene: Scene, *, certain: bool = False) -> None:
    """Unless `certain`, it waits while what the call asked for may yet come to light."""
    agent = scene.agent
    asked = agent.requested or agent.declared
    if agent.model and asked and asked != agent.effort and (certain or not _request_is_hidden(scene)):
        why = reasons.departure(agent.source or "unknown", agent.lowered_by, agent.model)
        text = f"{agent.type} was asked for effort {asked} and ran at {agent.effort or 'none'}: {why}."
        scene.tell(PERSON, text, text)


def surroundings(scene: Scene) -> chain.Surroundings:
    return chain.Surroundings(**scene.turn.surroundings)


def read_definition(scene: Scene) -> None:
    if scene.agent.source is None and scene.agent.type not in _NEVER_DEFINED:
        from agent_pacer.client import definitions

        scene.agent.declared = definitions.find(scene.agent.type, scene.visit.memo.project).effort


def session_case(scene: Scene, model: str, lead_model: str | None = None) -> chain.Case:
    lead = scene.ledger.agent(scene.agent.session, events.MAIN)
    chosen = lead.explicit if lead else None
    return chain.Case(
        model=model, session=chosen or surroundings(scene).flag, session_model=(lead and lead.model) or lead_model
    )


def explain(scene: Scene, model: str, level: str | None, corrected: str | None) -> chain.Outcome:
    agent, around = scene.agent, surroundings(scene)
    if agent.id == events.MAIN:
        outcome = chain.explain(level, chain.Case(model=model, is_lead=True, session=around.flag), around)
        agent.explicit = level if outcome.source == "unknown" else None
        if agent.explicit and layout.attended():  # `/effort` leaves no trace but the level itself
            return chain.explain(level, chain.Case(model=model, is_lead=True, session=level), around)
        return outcome
    case = session_case(scene, model)
    case.policy, case.declared = corrected, agent.declared
    parent = scene.ledger.agent(agent.session, agent.parent or events.MAIN)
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
    inherited = _EXPLICIT if scene.session.bridged else (*_EXPLICIT, "policy")  # scripts correct the call itself
    agent.explicit = dict(chain.chain(case, around))[outcome.source] if outcome.source in inherited else None
    return outcome


def tell_lead(
    scene: Scene, who: str, *, models: tuple[str, str] = ("", ""), levels: tuple[str | None, str | None] = (None, None)
) -> None:
    """Of a correction. Each pair is before and after."""
    changes = [f"on {models[1]} instead of {models[0]}"] if canonical(models[0]) != canonical(models[1]) else []
    changes += [f"at effort {levels[1]} instead of {levels[0] or 'none'}"] if levels[0] != levels[1] else []
    if changes:
        text = f"{TAG} {who} runs {' and '.join(changes)}, by policy."
        scene.tell(LEAD, f"{scene.turn.serial} {text}", text)


def _request_is_hidden(scene: Scene) -> bool:
    """The client drops a call's effort from its events when the environment overrides it."""
    agent = scene.agent
    return bool(surroundings(scene).env and agent.call and not agent.run and agent.requested is None)


def _requested_in_transcript(scene: Scene) -> str | None:
    from agent_pacer.client import lookups, transcripts

    agent, lead = scene.agent, scene.session.transcript
    path = lead if agent.parent == events.MAIN else layout.agent_transcript(lead, agent.parent or "") or lead
    transcripts.await_flush(lambda: scene.now - agent.started > 1 or lookups.tool_input(path, agent.call or ""))
    effort = (lookups.tool_input(path, agent.call or "") or {}).get("effort")
    return effort if effort in LEVELS else None
