"""Pricing a response and writing it down."""

from agent_pacer.budget import estimate
from agent_pacer.engine.scene import Scene
from agent_pacer.ledger import spend
from agent_pacer.ledger.rows import Request
from agent_pacer.prices import rates
from agent_pacer.record import Json
from agent_pacer.usage import COUNTS, Usage

_REMEMBERED_CHARACTERS = 4_000
_REMEMBERED_AGENTS = 200


def rates_of(scene: Scene, usage: Usage) -> Json:
    name, today = f"rates {usage.model}{' fast' if usage.fast else ''}", spend.utc_day(scene.now)
    known = scene.ledger.fact(name)
    if known.get("day") != today:
        from agent_pacer.prices import catalog

        known = catalog.look_up(usage.model, fast=usage.fast, at=scene.now) | {"day": today}
        scene.ledger.keep_fact(name, known)
    return known


def per_output_token(scene: Scene, model: str | None) -> float:
    token = Usage(model=model or "unknown", output_tokens=1)
    return rates.cost(token, rates_of(scene, token))


def entry(scene: Scene, key: str, usage: Usage, *, at: float | None = None, estimated: bool = False) -> Request:
    listed, at = rates_of(scene, usage), at or scene.now
    return Request(
        **{name: getattr(usage, name) for name in COUNTS},
        key=key,
        session=scene.agent.session,
        agent=scene.agent.id,
        turn=scene.turn.serial,
        owner=scene.owner.serial,
        at=at,
        day=spend.local_day(at),
        type=scene.agent.type,
        model=usage.model,
        effort=scene.agent.effort,
        usd=rates.cost(usage, listed),
        estimated=estimated,
        priced=listed["priced"],
    )


def learn_from(scene: Scene, request: Request) -> None:
    """Corrects the estimate of the responses to come."""
    for holder in (scene.agent,) if scene.is_lead else (scene.agent, scene.turn):
        holder.peak_tokens = estimate.next_peak(holder.peak_tokens, request.output_tokens)
        holder.peak_usd = estimate.next_peak(holder.peak_usd, request.usd)
    scene.turn.samples += not scene.is_lead


def write_off_flights(scene: Scene) -> None:
    """A request that was cut short cost something that nobody measured."""
    for flight in scene.ledger.flights_of(scene.agent):
        scene.ledger.remove(flight)
        usage = Usage(model=scene.agent.model or "unknown", output_tokens=1)
        request = entry(scene, flight.key, usage, at=flight.renewed, estimated=True)
        spend.add(scene.ledger, request, scene.session.project)


def remember_words(scene: Scene, words: str) -> None:
    said = scene.visit.said
    before = said.get(scene.agent.id, "")
    if words.strip() and not before.endswith(words) and not words.startswith("[pacer]"):
        said.pop(scene.agent.id, None)
        said[scene.agent.id] = f"{before}\n{words}".lstrip("\n")[-_REMEMBERED_CHARACTERS:]
        if len(said) > _REMEMBERED_AGENTS:
            del said[next(iter(said))]
