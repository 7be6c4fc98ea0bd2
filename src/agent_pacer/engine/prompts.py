"""Prompts. Only a person's starts a turn, and the policy is read then and at no other time."""

import re
import time

from agent_pacer import memo, wording
from agent_pacer.budget import decide, notices
from agent_pacer.client import command_line, layout, settings
from agent_pacer.engine import agents, isolation, lifecycle, meters, pacing, reading, settlement
from agent_pacer.engine.scene import Scene, Visit
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN, Answer, Prompted
from agent_pacer.ledger.rows import Agent, Turn
from agent_pacer.memo import Memo
from agent_pacer.policy import directives, layers
from agent_pacer.policy.rules import Rules, flatten
from agent_pacer.record import Json, Record

STATUS_COMMAND = "/pacer:status"


class Opening(Record):
    """All that a new turn takes from files and the environment."""

    layers: list[layers.Layer]
    asked: directives.Directives
    surroundings: Json
    keywords: list[str]


def prepare(event: Prompted, remembered: Memo, answer: Answer) -> None:
    if event.author == "machine" or event.text.strip() == STATUS_COMMAND:
        return
    try:
        event.opening = opening = _read_opening(remembered, event.text)
        rules = layers.resolve(layers.with_prompt(opening.layers, opening.asked))
    except PacerError as error:
        answer.refusal = f"pacer: {error}"
        return
    _remember(remembered, opening, limited=rules.restrictive)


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


def begin_unprompted(visit: Visit) -> Agent:
    """pacer has joined in mid-turn."""
    opening = _read_opening(visit.memo, "")
    return _begin(visit, opening, {}, prompted=False).agent


def _read_opening(remembered: Memo, prompt: str) -> Opening:
    heeded = not layers.switched_off()
    flag = command_line.value("--effort")
    return Opening(
        layers=layers.load(remembered.project),
        asked=directives.from_prompt(prompt if heeded else ""),
        surroundings=vars(settings.surroundings(settings.scopes(remembered.project), flag)),
        keywords=sorted(set(re.findall(r"\bultra(?:code|think)\b", prompt.lower()))),
    )


def _remember(remembered: Memo, opening: Opening, *, limited: bool) -> None:
    shared = layer.settings["shared"] if (layer := layers.shared_layer(opening.layers)) else {}
    remembered.limited, remembered.complaint = limited, None
    remembered.shared_name, remembered.shared_url = shared.get("name"), shared.get("url")
    remembered.save()


def _begin_for_person(visit: Visit, event: Prompted, opening: Opening) -> None:
    settlement.settle_abandoned(visit.ledger, since=time.time() - 8 * 86_400, most=3)
    asked = opening.asked.amounts
    inherited = (visit.session.schedules or {}).get(lifecycle.schedule_key(event.text))
    if inherited is not None or event.author == "schedule":
        asked = _for_firing(opening, inherited or {})
    scene = _begin(visit, opening, asked, prompted=True)
    if spent := meters.exhausted(scene):
        agents.stop(scene, spent.key, notices.name(spent), notices.spent(spent))
        visit.answer.refusal = f"pacer: {notices.spent(spent)}"
        return
    if asked and not visit.session.host:
        visit.answer.messages.append(layers.echo(asked, scene.rules))
    isolation.keep_pool(scene)
    pacing.brief(scene, meters.read(scene), with_clock=True)


def _for_firing(opening: Opening, inherited: dict[str, float]) -> dict[str, float]:
    """A model wrote a loop's prompt, so its directives can lower the limits and never raise them."""
    standing = layers.resolve(layers.with_prompt(opening.layers, directives.Directives(amounts=inherited))).limits
    in_force = {limit.unit: limit.amount for limit in standing if limit.scope == "turn"}
    return inherited | {
        unit: value for unit, value in opening.asked.amounts.items() if value <= in_force.get(unit, value)
    }


def _begin(visit: Visit, opening: Opening, asked: dict[str, float], *, prompted: bool) -> Scene:
    ledger, session = visit.ledger, visit.session
    teammate = command_line.teammate() if session.host else None
    if session.host:
        turn = ledger.by_serial(Turn, ledger.by_serial(Agent, session.host).turn)
        turn.agents += not teammate  # which was counted at its call
    else:
        rules = layers.resolve(layers.with_prompt(opening.layers, directives.Directives(amounts=asked)))
        turn = ledger.add(_new_turn(session.id, opening, rules, asked, prompted=prompted))
    lead = ledger.agent(session.id, MAIN) or agents.create(visit, MAIN, turn)
    if teammate:
        lead.type = wording.plain(teammate.type)
        lead.name = lead.description = wording.plain(teammate.name)
    if lead.turn != turn.serial and lead.ended is None:  # the person interrupted, or typed in mid-turn
        lead.end(lead.seen)
    agents.recharge(lead, turn, time.time())
    scene = Scene(visit, lead)
    agents.revive(scene)
    if prompted and not scene.bridged:
        reading.catch_up(scene)
    _set_flags(scene, opening)
    if session.host and (limit := meters.exceeded_count(scene)):
        pacing.stop(scene, limit)
    return scene


def _new_turn(session: str, opening: Opening, rules: Rules, asked: dict[str, float], *, prompted: bool) -> Turn:
    return Turn(
        session=session,
        started=time.time(),
        steady=time.monotonic(),
        prompted=prompted,
        rules=flatten(rules),
        directives=asked,
        surroundings=opening.surroundings,
        keywords=opening.keywords,
        shared=rules.shared_name,
    )


def _set_flags(scene: Scene, opening: Opening) -> None:
    remembered = scene.visit.memo
    earlier = [one for one in scene.ledger.running_in_client(scene.session.client) if one.turn != scene.turn.serial]
    remembered.begun = True
    limited = scene.rules.restrictive or any(scene.about(one).rules.restrictive for one in earlier)
    _remember(remembered, opening, limited=limited)
    remembered.flag(memo.SKIP_TOOLS, scene.turn.prompted and not earlier)
    for name in (memo.FOOTER, memo.WAITED):
        remembered.flag(name, False)
    if layout.attended() and scene.session.host and not scene.agent.is_teammate:
        scene.answer.messages.append(
            f"This client counts against the turn that started it. Unset {layout.PARENT_VARIABLE} to part them."
        )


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
