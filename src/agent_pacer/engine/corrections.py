"""Holding each agent's effort and model within the policy."""

from agent_pacer import events, wording
from agent_pacer.client import definitions, settings
from agent_pacer.effort import bounds, chain
from agent_pacer.effort.levels import FAMILIES
from agent_pacer.engine import efforts
from agent_pacer.engine.scene import PERSON, Scene
from agent_pacer.ledger.rows import Call
from agent_pacer.policy.rules import Bounds
from agent_pacer.record import changed


def steer(scene: Scene, model: str, level: str | None) -> None:
    """Corrects one request through the bridge."""
    if not scene.bounds:
        efforts.observe(scene, model, level)
        return
    agent, around = scene.agent, efforts.surroundings(scene)
    efforts.read_definition(scene)
    natural = efforts.explain(scene, model, level, None)
    if other := bounds.correct_model(model, scene.bounds):
        scene.answer.model = other
    sent = settings.full_model(other or model)
    agent.corrected = scene.answer.effort = _correct(scene, natural, sent, scene.bounds, agent.type)
    # Settings can cap the corrected level, and the other model may lack the natural one.
    outcome = chain.predict(chain.Case(model=sent, policy=agent.corrected or natural.level), around)
    if not agent.corrected:
        outcome = changed(natural, level=outcome.level if level else None)
    if (agent.model, agent.effort, agent.source) != (sent, outcome.level, outcome.source):
        agent.model, agent.effort = sent, outcome.level
        agent.source, agent.lowered_by = outcome.source, outcome.lowered_by
        efforts.tell_of_departure(scene)
        efforts.tell_lead(
            scene, scene.who, models=(model, sent), levels=(level, agent.effort if agent.corrected else level)
        )


def correct_call(scene: Scene, event: events.ToolStarting, call: Call) -> None:
    """Hook scripts can only rewrite the Agent call, from a prediction. `policing` catches what that misses."""
    type_ = str(event.input.get("subagent_type") or "general-purpose")
    limits, around = scene.rules.for_agent(type_).bounds, efforts.surroundings(scene)
    if not limits or type_ == "fork":
        return
    definition = definitions.find(type_, scene.visit.memo.project)
    own_model = event.model or scene.agent.model or "unknown"
    called = event.input.get("model")
    model = settings.subagent_model(called if isinstance(called, str) else None, definition.model, own_model)
    other = bounds.correct_model(model, limits)
    changes = {"model": other} if other in FAMILIES else {}  # a call can name only a family
    sent = settings.full_model(changes.get("model") or model)
    case = efforts.session_case(scene, sent, own_model)
    case.requested, case.declared = call.requested, definition.effort
    case.parent = None if scene.agent.id == events.MAIN else scene.agent.explicit
    natural = chain.predict(case, around)
    if (level := _correct(scene, natural, sent, limits, type_)) and not around.env:  # which no call can override
        call.corrected = changes["effort"] = level
    if changes:
        scene.answer.input = event.input | changes
        who = f'Agent "{wording.plain(str(event.input.get("description")), 60)}"'
        efforts.tell_lead(scene, who, models=(model, sent))


def _correct(scene: Scene, natural: chain.Outcome, model: str, limits: list[Bounds], type_: str) -> str | None:
    correction = bounds.correct_effort(natural, model, limits, efforts.surroundings(scene))
    if correction.clash:
        text = (
            f"The project's policy wants more effort for {type_} than the {correction.clash} that you set. Yours holds."
        )
        scene.tell(PERSON, text, text)
    return correction.level
