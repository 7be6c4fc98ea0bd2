"""Prompts. Only a person's starts a turn."""

import time

from agent_pacer.budget import decide, notices
from agent_pacer.client import command_line, lookups
from agent_pacer.engine import agents, isolation, lifecycle, meters, pacing, settlement, turns
from agent_pacer.engine.scene import Scene, Visit
from agent_pacer.engine.turns import Opening
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN, Answer, Prompted
from agent_pacer.ledger.rows import Turn
from agent_pacer.memo import Memo
from agent_pacer.policy import directives, layers

STATUS_COMMAND = "/pacer:status"
_NO_TRANSCRIPTS = (
    "Hook scripts count from transcripts, and this client writes none, so the limit cannot hold. "
    "Leave out --no-session-persistence and CLAUDE_CODE_SKIP_PROMPT_HISTORY, or use the bridge (`pacer install`)."
)


def prepare(event: Prompted, remembered: Memo, answer: Answer) -> None:
    if event.author == "machine" or event.text.strip() == STATUS_COMMAND:
        return
    try:
        event.opening = opening = turns.read_opening(remembered, event.text)
        rules = layers.resolve(layers.with_prompt(opening.layers, opening.asked))
    except PacerError as error:
        answer.refusal = f"pacer: {error}"
        return
    counts_spend = any(limit.unit in meters.SPEND_UNITS for limit in rules.every_limit)
    if counts_spend and not event.bridged and not command_line.writes_transcripts():
        answer.refusal = f"pacer: {_NO_TRANSCRIPTS}"
        return
    turns.remember(remembered, opening, limited=rules.restrictive)


def submitted(visit: Visit, event: Prompted) -> None:
    if event.text.strip() == STATUS_COMMAND:
        from agent_pacer.report import status

        visit.answer.refusal = status.detail(visit.ledger, visit.session)
        return
    visit.session.active, visit.session.ended, visit.session.settled = time.time(), None, False
    if visit.session.bill_offset is None:
        visit.session.bill_offset = event.billed
    if isinstance(event.opening, Opening):
        _begin_for_person(visit, event, event.opening)
    else:
        _go_on(Scene(visit, agents.lead(visit)), event)


def _begin_for_person(visit: Visit, event: Prompted, opening: Opening) -> None:
    settlement.settle_abandoned(visit.ledger, since=time.time() - 8 * 86_400, most=3)
    asked = opening.asked.amounts
    inherited = (visit.session.schedules or {}).get(lifecycle.schedule_key(event.text))
    if inherited is not None or event.author == "schedule":
        asked = _for_firing(opening, inherited or {})
    elif carried := _interjected_over(visit, event):
        asked = carried | asked
    scene = turns.begin(visit, opening, asked, prompted=True)
    if spent := meters.exhausted(scene):
        agents.stop(scene, spent.key, notices.name(spent), notices.spent(spent))
        visit.answer.refusal = f"pacer: {notices.spent(spent)}"
        return
    if asked and not visit.session.host:
        visit.answer.messages.append(layers.echo(asked, scene.rules))
    if opening.asked.stray:
        visit.answer.messages.append(directives.stray(opening.asked.stray))
    isolation.keep_pool(scene)
    pacing.brief(scene, meters.read(scene), with_clock=True)


def _interjected_over(visit: Visit, event: Prompted) -> dict[str, float]:
    """The directives of the job that this prompt joins. A word in mid-job must not lift its limits."""
    lead = visit.ledger.agent(visit.session.id, MAIN)
    if (
        lead is None
        or lead.ended is not None
        or not (event.interjected or lookups.has_prompt(event.transcript, event.id))
    ):
        return {}
    return dict(visit.ledger.by_serial(Turn, lead.turn).directives)


def _for_firing(opening: Opening, inherited: dict[str, float]) -> dict[str, float]:
    """A model wrote a loop's prompt, so its directives can lower the limits and never raise them."""
    standing = layers.resolve(layers.with_prompt(opening.layers, directives.Directives(amounts=inherited))).limits
    in_force = {limit.unit: limit.amount for limit in standing if limit.scope == "turn"}
    return inherited | {
        unit: value for unit, value in opening.asked.amounts.items() if value <= in_force.get(unit, value)
    }


def _go_on(scene: Scene, event: Prompted) -> None:
    """A machine's prompt, such as a task notification, resets nothing."""
    agent = scene.agent
    was_idle = agent.ended is not None  # or else this joins a request that has its clock already
    if was_idle:
        scene.end_waiting()
    agents.revive(scene)
    if event.delivered:
        lifecycle.deliver_named(scene, event.delivered)
    if agent.phase == decide.OVERDUE:
        agent.phase = decide.ASKED
    pacing.brief(scene, meters.read(scene), with_clock=was_idle)
