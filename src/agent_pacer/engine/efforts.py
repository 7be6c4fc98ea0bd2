"""Recording each agent's effort, and holding it and the model within the policy."""

from agent_pacer import events, wording
from agent_pacer.budget.notices import TAG
from agent_pacer.client import layout
from agent_pacer.effort import bounds, chain, reasons
from agent_pacer.effort.levels import FAMILIES, LEVELS, canonical
from agent_pacer.engine import agents
from agent_pacer.engine.scene import LEAD, PERSON, Scene
from agent_pacer.ledger.rows import Call
from agent_pacer.policy.rules import Bounds

_NEVER_DEFINED = (events.MAIN, "fork", "workflow-subagent", "unknown")
_EXPLICIT = ("call", "definition", "parent")


def observe(scene: Scene, model: str, level: str | None) -> None:
    """The agent has sent a request at this level."""
    agent = scene.agent
    if agent.source is None or (agent.model, agent.effort) != (model, level):
        _read_definition(scene)
        agent.model, agent.effort = model, level
        attribute(scene)
        if agent.source == "policy":  # told only now, as an older client ignores the corrected call
            _tell_lead(
                scene, scene.who, (model, model), (agent.requested or agent.declared or "its usual level", level)
            )


def attribute(scene: Scene, *, thorough: bool = False) -> None:
    """Finds why the agent runs at its level. `thorough` may wait for its parent's transcript."""
    agent, around = scene.agent, _surroundings(scene)
    if agent.model is None:
        return
    hidden = around.env and agent.call and not agent.run and agent.requested is None
    if hidden and thorough:
        agent.requested = _requested_in_transcript(scene)
    if not thorough or not scene.session.bridged or agent.source == "unknown":
        outcome = _explain(scene, agent.model, agent.effort, agent.corrected)
        agent.source, agent.lowered_by = outcome.source, outcome.lowered_by
    asked = agent.requested or agent.declared
    if asked and asked != agent.effort and (thorough or not hidden):
        why = reasons.departure(agent.source or "unknown", agent.lowered_by, agent.model)
        text = f"{agent.type} was asked for effort {asked} and ran at {agent.effort or 'none'}: {why}."
        scene.tell(PERSON, text, text)


def steer(scene: Scene, model: str, level: str | None) -> None:
    """Corrects one request through the bridge."""
    if not scene.bounds:
        observe(scene, model, level)
        return
    from agent_pacer.client import settings

    agent, around = scene.agent, _surroundings(scene)
    _read_definition(scene)
    natural = _explain(scene, model, level, None)
    if other := bounds.correct_model(model, scene.bounds):
        scene.answer.model = other
    sent = settings.full_model(other or model)
    agent.corrected = scene.answer.effort = _correct(scene, natural, sent, scene.bounds, agent.type)
    outcome = chain.predict(chain.Case(model=sent, policy=agent.corrected or natural.level), around)
    if not agent.corrected:
        outcome = chain.Outcome(
            level=outcome.level if level else None, source=natural.source, lowered_by=natural.lowered_by
        )
    if (agent.model, agent.effort, agent.source) != (sent, outcome.level, outcome.source):
        agent.model, agent.effort, agent.source, agent.lowered_by = (
            sent,
            outcome.level,
            outcome.source,
            outcome.lowered_by,
        )
        attribute(scene, thorough=not around.env)
        _tell_lead(scene, scene.who, (model, sent), (level, agent.effort if agent.corrected else level))


def correct_call(scene: Scene, event: events.ToolStarting, call: Call) -> None:
    """Hook scripts can only rewrite the Agent call, from a prediction. `police` catches what that misses."""
    from agent_pacer.client import definitions, settings

    type_ = str(event.input.get("subagent_type") or "general-purpose")
    limits, around = scene.rules.for_agent(type_).bounds, _surroundings(scene)
    if not limits or type_ == "fork":
        return
    definition = definitions.find(type_, scene.visit.memo.project)
    own_model = event.model or scene.agent.model or "unknown"
    called = event.input.get("model")
    model = settings.subagent_model(called if isinstance(called, str) else None, definition.model, own_model)
    other = bounds.correct_model(model, limits)
    changes = {"model": other} if other in FAMILIES else {}  # a call can name only a family
    sent = settings.full_model(changes.get("model") or model)
    case = _session_case(scene, sent, own_model)
    case.requested, case.declared = call.requested, definition.effort
    case.parent = None if scene.agent.id == events.MAIN else scene.agent.explicit
    natural = chain.predict(case, around)
    if not around.env and (level := _correct(scene, natural, sent, limits, type_)):
        call.corrected = changes["effort"] = level
    if changes:
        scene.answer.input = event.input | changes
        who = f'Agent "{wording.plain(str(event.input.get("description")), 60)}"'
        _tell_lead(scene, who, (model, sent), (None, None))


def police(scene: Scene) -> None:
    agent = scene.agent
    if agent.stopped_by or agent.model is None:
        return
    if agent.source != "locked" and (ceiling := bounds.exceeded_effort(agent.effort, scene.bounds)):
        key, fault = "agent.max_effort", f"it ran at effort {agent.effort}, above {ceiling}"
        cure = f"Its level came from {reasons.SOURCES[agent.source or 'unknown']}; lower it there"
    elif bounds.correct_model(agent.model, scene.bounds):
        key, fault, cure = "agent.models", f"it ran on {agent.model}, which is not allowed", "Give it an allowed model"
    else:
        return
    reason = f"the policy ({key}): {fault}"
    verdict = f"{agent.type} was stopped by {reason}. The work is incomplete. {cure}, or see `pacer policy show`."
    agents.stop(scene, key, reason, verdict)


def _surroundings(scene: Scene) -> chain.Surroundings:
    return chain.Surroundings(**scene.turn.surroundings)


def _read_definition(scene: Scene) -> None:
    if scene.agent.source is None and scene.agent.type not in _NEVER_DEFINED:
        from agent_pacer.client import definitions

        scene.agent.declared = definitions.find(scene.agent.type, scene.visit.memo.project).effort


def _session_case(scene: Scene, model: str, lead_model: str | None = None) -> chain.Case:
    lead = scene.ledger.agent(scene.agent.session, events.MAIN)
    chosen = lead.explicit if lead else None
    return chain.Case(
        model=model, session=chosen or _surroundings(scene).flag, session_model=(lead and lead.model) or lead_model
    )


def _explain(scene: Scene, model: str, level: str | None, corrected: str | None) -> chain.Outcome:
    agent, around = scene.agent, _surroundings(scene)
    if agent.id == events.MAIN:
        outcome = chain.explain(level, chain.Case(model=model, is_lead=True, session=around.flag), around)
        agent.explicit = level if outcome.source == "unknown" else None
        if agent.explicit and layout.attended():  # `/effort` leaves no trace but the level itself
            return chain.explain(level, chain.Case(model=model, is_lead=True, session=level), around)
        return outcome
    case = _session_case(scene, model)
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


def _correct(scene: Scene, natural: chain.Outcome, model: str, limits: list[Bounds], type_: str) -> str | None:
    correction = bounds.correct_effort(natural, model, limits, _surroundings(scene))
    if correction.clash:
        text = (
            f"The project's policy wants more effort for {type_} than the {correction.clash} that you set. Yours holds."
        )
        scene.tell(PERSON, text, text)
    return correction.level


def _tell_lead(scene: Scene, who: str, models: tuple[str, str], levels: tuple[str | None, str | None]) -> None:
    changes = [f"on {models[1]} instead of {models[0]}"] if canonical(models[0]) != canonical(models[1]) else []
    changes += [f"at effort {levels[1]} instead of {levels[0] or 'none'}"] if levels[0] != levels[1] else []
    if changes:
        text = f"{TAG} {who} runs {' and '.join(changes)}, by policy."
        scene.tell(LEAD, f"{scene.turn.serial} {text}", text)


def _requested_in_transcript(scene: Scene) -> str | None:
    from agent_pacer.client import lookups, transcripts

    agent, lead = scene.agent, scene.session.transcript
    path = lead if agent.parent == events.MAIN else layout.agent_transcript(lead, agent.parent or "") or lead
    transcripts.await_flush(lambda: scene.now - agent.started > 1 or lookups.tool_input(path, agent.call or ""))
    effort = (lookups.tool_input(path, agent.call or "") or {}).get("effort")
    return effort if effort in LEVELS else None
