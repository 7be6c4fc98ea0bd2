"""Prompts. Only a person's starts a turn."""

import contextlib
import re
import time

from agent_pacer.budget import decide, notices
from agent_pacer.client import command_line, definitions, lookups
from agent_pacer.engine import agents, isolation, lifecycle, meters, pacing, sessions, settlement, turns
from agent_pacer.engine.scene import PERSON, Scene, Visit
from agent_pacer.engine.turns import Opening
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN, Answer, Prompted
from agent_pacer.ledger import database
from agent_pacer.ledger.ledger import Ledger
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
    if event.by_script and (command := re.match(r"\s*/([\w:.-]+)", event.text)):
        event.forks = event.bridged or definitions.runs_as_fork(command[1], remembered.project)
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


def record_refusal(event: Prompted, remembered: Memo, ledger: Ledger) -> None:
    """The client exits 0 all the same, so CI learns of it from the report."""
    with contextlib.suppress(database.Error, OSError, PacerError), ledger:  # the refusal stands, recorded or not
        session = sessions.find(event, remembered, ledger)
        session.active = time.time()
        ledger.add(turns.refused(session.id))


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
        _go_on(Scene(visit, agents.find(visit) or turns.carry_on(visit)), event)


def _begin_for_person(visit: Visit, event: Prompted, opening: Opening) -> None:
    settlement.settle_abandoned(visit.ledger, since=time.time() - 8 * 86_400, most=3)
    asked = opening.asked.amounts
    inherited = lifecycle.schedules(visit).get(lifecycle.schedule_key(event.text))
    if inherited is not None or event.author == "schedule":
        asked = _for_firing(opening, inherited or {})
    elif carried := _interjected_over(visit, event):
        asked = carried | asked
    scene = turns.begin(visit, opening, asked, prompted=True)
    readings = meters.read(scene)
    if spent := meters.exhausted(readings):
        agents.stop(scene, spent.key, notices.name(spent), notices.spent(spent))
        visit.answer.refusal = f"pacer: {notices.spent(spent)}"
        return
    if asked and not visit.session.host:
        scene.tell(PERSON, f"echo {scene.turn.serial}", layers.echo(asked, scene.rules))
    if opening.asked.stray:
        scene.tell(PERSON, f"stray {scene.turn.serial}", directives.stray(opening.asked.stray))
    isolation.keep_pool(scene)
    _deliver_interrupted(scene)
    pacing.brief(scene, readings, with_clock=not event.forks)  # a fork gets its clock when it starts


def _deliver_interrupted(scene: Scene) -> None:
    """No event marks the end of a foreground agent at Esc, and its worktree may have held work."""
    undelivered = scene.ledger.undelivered(scene.session.id)
    isolated = [one for one in undelivered if one.worktree and one.parent == MAIN and not (one.run or one.background)]
    if calls := [one.call for one in isolated if one.call]:
        lifecycle.deliver_named(scene, calls, foreground_only=True)


def _interjected_over(visit: Visit, event: Prompted) -> dict[str, float]:
    """The directives of the job that this prompt joins. A word in mid-job must not lift its limits."""
    lead = visit.ledger.agent(visit.session.id, MAIN)
    if lead and lead.ended is None and (event.interjected or lookups.has_prompt(event.transcript, event.id)):
        return dict(visit.ledger.by_serial(Turn, lead.turn).directives)
    return {}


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
        lifecycle.deliver_named(scene, event.delivered, also_in=sessions.siblings(scene.session, scene.ledger))
    if agent.phase == decide.OVERDUE:
        agent.phase = decide.ASKED
    pacing.brief(scene, meters.read(scene), with_clock=was_idle)
