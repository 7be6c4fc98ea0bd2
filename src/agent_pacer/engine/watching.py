"""What happens between requests: deadlines, the status line, and the last word of a headless run."""

import time

from agent_pacer import clock, events
from agent_pacer.budget import decide, notices
from agent_pacer.client import layout
from agent_pacer.engine import admission, agents, meters, pacing
from agent_pacer.engine.scene import Scene, Visit


def handle(visit: Visit, event: events.Tick | events.StatusWanted | events.Displaying) -> None:
    if isinstance(event, events.Displaying):
        _add_footer(visit, event.text)
        return
    from agent_pacer.report import status

    if isinstance(event, events.StatusWanted):
        visit.answer.text = status.detail(visit.ledger, visit.session)
        return
    _tick(visit)
    if layout.attended():
        visit.answer.text = status.line(visit.ledger, visit.session)


def _add_footer(visit: Visit, text: str) -> None:
    """A headless run shows only the lead's last message, and exits 0 whatever ended it."""
    if not layout.attended() and (lead := agents.find(visit)) and lead.id == events.MAIN:
        verdict = Scene(visit, lead).turn.verdict
        if verdict and verdict not in text:
            visit.answer.text = text + notices.footer(verdict)
            visit.memo.shown_verdict = verdict
            visit.memo.save()


def _tick(visit: Visit) -> None:
    flying = set()
    for flight in visit.ledger.flights():
        if flight.client == visit.session.client:
            flying.add(flight.agent)
            flight.renewed = time.time()
    running = visit.ledger.running_in_client(visit.session.client)
    visit.answer.busy = bool(running)
    for agent in sorted(running, key=lambda agent: agent.id == events.MAIN):  # the lead last
        scene = Scene(visit, agent)
        if agent.serial in flying:
            scene.note_work()
        if deadline := next(iter(meters.deadlines(scene)), None):
            _enforce(scene, deadline, in_flight=agent.serial in flying)
    visit.answer.refusal, visit.answer.halts = None, False


def _enforce(scene: Scene, deadline: meters.Deadline, *, in_flight: bool) -> None:
    agent, limit = scene.agent, deadline.limit
    if deadline.left <= 0:
        admission.stop(scene, limit)
        if agent.id == events.MAIN:
            scene.answer.interruption = notices.interrupted(limit)
        else:
            scene.answer.overdue.append(agent.id)
    elif scene.is_lead and deadline.left <= clock.closing_time(limit.amount) and not in_flight:
        # Stuck in a command of its own. Ending that now leaves it time for a closing request.
        stuck = agent.phase == decide.WORKING and not scene.others_running() and scene.turn.stopped_by != limit.key
        if stuck:
            pacing.show_clock(scene)
            told = (notices.interrupted(limit), pacing.ask_for_report(scene, limit), *scene.answer.context)
            scene.answer.interruption = "\n".join(told)
            agents.record_stop(scene, limit.key, notices.for_person(limit))
            agent.end(scene.now)
