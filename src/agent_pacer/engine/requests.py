"""Model requests as the bridge sees them: before they are sent, and with their exact usage after."""

import time

from agent_pacer import events
from agent_pacer.budget import decide, estimate, notices
from agent_pacer.client import layout
from agent_pacer.engine import admission, agents, corrections, counting, meters
from agent_pacer.engine.meters import Meter
from agent_pacer.engine.scene import Scene
from agent_pacer.ledger import spend
from agent_pacer.ledger.rows import Flight, Request

_ROUNDING_USD = 1e-9


def handle(scene: Scene, event: events.Requesting | events.Responded | events.Compacting) -> None:
    if isinstance(event, events.Requesting):
        _requesting(scene, event)
    elif isinstance(event, events.Responded):
        _responded(scene, event)
    elif spent := meters.exhausted(meters.read(scene)):
        scene.answer.refusal = notices.spent(spent)


def admit_early(scene: Scene, expected: events.Requesting, readings: list[Meter]) -> None:
    """Spares the bridge a question, where the answer is a plain yes. Any other is given when the request comes."""
    if admission.is_clear(scene, readings):
        corrections.steer(scene, expected.model, expected.effort)
        if not scene.ledger.flight(expected.key):
            _take_off(scene, expected.key)
        scene.answer.admitted = True


def _requesting(scene: Scene, event: events.Requesting) -> None:
    if not event.repeated:
        agents.revive(scene)
    corrections.steer(scene, event.model, event.effort)
    if flight := scene.ledger.flight(event.key):  # admitted too early, or just before this process was restarted
        if scene.agent.phase == decide.OVERDUE:  # the gate would take it for a request after the agent's last
            return
        scene.ledger.remove(flight)
    counting.write_off_flights(scene)
    admission.gate(scene, meters.read(scene))
    if not (scene.answer.held or scene.answer.refusal):
        _take_off(scene, event.key)


def _take_off(scene: Scene, key: str) -> None:
    reserved = {unit: estimate.reservation(meters.evidence_for(scene, unit)) for unit in meters.SPEND_UNITS}
    flight = Flight(
        key=key,
        agent=scene.agent.serial,
        client=scene.session.client,
        scopes=list(meters.scope_names(scene).values()),
        tokens=reserved["tokens"],
        usd=reserved["usd"],
        renewed=time.time(),
    )
    scene.ledger.add(flight)
    if scene.turn.verdict and scene.has_last_word and not layout.attended():
        scene.answer.text = notices.footer(scene.turn.verdict)


def _responded(scene: Scene, event: events.Responded) -> None:
    ledger, usage = scene.ledger, event.usage
    counting.remember_words(scene, event.said)
    scene.note_work()
    if flight := ledger.flight(event.key):
        ledger.remove(flight)
    if usage is None:
        return
    if earlier := spend.find(ledger, event.key):
        if not earlier.estimated:
            return
        spend.remove(ledger, earlier, scene.session.project)
    usage.model = usage.model or scene.agent.model or "unknown"
    if not event.whole:
        usage.output_tokens = max(usage.output_tokens, estimate.output_tokens(written=len(event.said), tool_calls=0))
    request = counting.entry(scene, event.key, usage, estimated=not event.whole)
    request.usd += _surcharge(scene, request, event.billed)
    spend.add(ledger, request, scene.session.project)
    if flight:  # a compaction has none, and says nothing of the responses to come
        counting.learn_from(scene, request)


def _surcharge(scene: Scene, request: Request, billed: float | None) -> float:
    """What the client's own total holds beyond the ledger's: fast mode, an advisor, a web search.

    That total may already include other responses in flight, so their reservations are allowed for.
    """
    session = scene.visit.session
    if billed is None or session.bill_offset is None:
        return 0.0
    session.bill_offset += request.usd
    in_flight = sum(flight.usd for flight in scene.ledger.flights() if flight.client == session.client)
    surplus = billed - session.bill_offset - in_flight
    if surplus <= _ROUNDING_USD:
        return 0.0
    session.bill_offset += surplus
    return surplus
