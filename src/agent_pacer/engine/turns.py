"""Beginning a turn. The policy is read then, and at no other time."""

import re
import time

from agent_pacer import memo, wording
from agent_pacer.client import command_line, layout, settings
from agent_pacer.engine import admission, agents, meters, reading, sessions
from agent_pacer.engine.scene import Scene, Visit
from agent_pacer.events import MAIN
from agent_pacer.ledger.rows import REFUSAL, Agent, Turn
from agent_pacer.memo import Memo
from agent_pacer.policy import directives, layers
from agent_pacer.policy.rules import Rules, flatten
from agent_pacer.record import Json, Record


class Opening(Record):
    """All that a new turn takes from files and the environment."""

    layers: list[layers.Layer]
    asked: directives.Directives
    surroundings: Json
    keywords: list[str]


def begin_unprompted(visit: Visit) -> Agent:
    """pacer has joined in mid-turn."""
    opening = read_opening(visit.memo, "")
    return begin(visit, opening, {}, prompted=False).agent


def carry_on(visit: Visit) -> Agent:
    """A machine's prompt opens this session, as after `/clear`. The client's last turn is still the current one."""
    leads = (visit.ledger.agent(earlier.id, MAIN) for earlier in sessions.siblings(visit.session, visit.ledger))
    if not (last := next(filter(None, leads), None)):
        return begin_unprompted(visit)
    lead = agents.create(visit, MAIN, visit.ledger.by_serial(Turn, last.turn))
    lead.end(lead.started)  # it is idle, until this prompt wakes it
    _set_flags(Scene(visit, lead), read_opening(visit.memo, ""))
    return lead


def read_opening(remembered: Memo, prompt: str) -> Opening:
    heeded = not layout.switched_off()
    flag = command_line.value("--effort")
    return Opening(
        layers=layers.load(remembered.project),
        asked=directives.from_prompt(prompt if heeded else ""),
        surroundings=vars(settings.surroundings(settings.scopes(remembered.project), flag)),
        keywords=sorted(set(re.findall(r"\bultra(?:code|think)\b", prompt.lower()))),
    )


def remember(remembered: Memo, opening: Opening, *, limited: bool) -> None:
    shared = layer.settings["shared"] if (layer := layers.shared_layer(opening.layers)) else {}
    remembered.limited, remembered.complaint, remembered.shown_verdict = limited, None, None
    remembered.shared_name, remembered.shared_url = shared.get("name"), shared.get("url")
    remembered.save()


def begin(visit: Visit, opening: Opening, asked: dict[str, float], *, prompted: bool) -> Scene:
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
        admission.stop(scene, limit)
    return scene


def refused(session: str) -> Turn:
    """A turn that no agent joins."""
    nothing = directives.Directives(amounts={})
    opening = Opening(layers=[], asked=nothing, surroundings=vars(settings.surroundings({}, None)), keywords=[])
    turn = _new_turn(session, opening, layers.resolve([]), {}, prompted=True)
    turn.stopped_by, turn.verdict = REFUSAL, "The prompt was refused, so nothing ran. The run's result says why."
    return turn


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
    remember(remembered, opening, limited=limited)
    memo.flag(remembered.session, memo.SKIP_TOOLS, scene.turn.prompted and not earlier)
    for name in (memo.FOOTER, memo.WAITED):
        memo.flag(remembered.session, name, False)
    if layout.attended() and scene.session.host and not scene.agent.is_teammate:
        scene.answer.messages.append(
            f"This client counts against the turn that started it. Unset {layout.PARENT_VARIABLE} to part them."
        )
