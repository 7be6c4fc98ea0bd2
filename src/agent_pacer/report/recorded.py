"""Sessions as the ledger recorded them."""

import time

from agent_pacer import wording
from agent_pacer.client import layout, lookups
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN
from agent_pacer.ledger import queries
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import UNKNOWN_ERROR, Agent, Session, Turn
from agent_pacer.policy import rules
from agent_pacer.record import Json
from agent_pacer.report import analysis, shape


def named(ledger: Ledger, prefix: str) -> Session:
    match queries.starting_with(ledger, prefix):
        case [session]:
            return session
        case []:
            raise PacerError(f"No session begins with {wording.plain(prefix)}. `pacer report --since 7d` lists some.")
        case _:
            raise PacerError(f"Several sessions begin with {wording.plain(prefix)}. Give more of the id.")


def describe(ledger: Ledger, session: Session, *, with_findings: bool = True) -> Json:
    slices, agents = analysis.slices(ledger, session.id), ledger.agents(session.id)
    by_agent, by_turn = shape.split(slices, "agent"), shape.split(slices, "turn")
    known = {turn.serial for turn in queries.turns(ledger, session.id)} | {agent.turn for agent in agents}
    serials = sorted(known.union(filter(None, by_turn)))
    turns = [ledger.by_serial(Turn, serial) for serial in serials]
    for agent in (one for one in agents if one.failed_with == UNKNOWN_ERROR):
        path = agent.transcript or layout.agent_transcript(session.transcript, agent.id) or ""
        agent.failed_with = wording.plain(lookups.last_error(path), 40) or UNKNOWN_ERROR
    now = session.ended or time.time()
    host = ledger.by_serial(Agent, session.host) if session.host else None
    described = {
        "id": session.id,
        "title": wording.plain(lookups.title(session.transcript)) or None,
        "project": session.project,
        "started": session.started,
        "transport": "bridge" if session.bridged else "scripts",
        "started_by": host and {"session": host.session, "agent": host.id},
        "stopped_by": next((turn.stopped_by for turn in reversed(turns) if turn.stopped_by), None),
        "wound_down_by": next((turn.wound_down_by for turn in reversed(turns) if turn.wound_down_by), None),
        "passed": next((turn.passed for turn in reversed(turns) if turn.passed), None),
        **shape.figures(slices),
        "turns": [_turn(session, turn, by_turn.get(turn.serial, []), agents) for turn in turns],
        "agents": [_agent(ledger, agent, by_agent.get(agent.id, []), now) for agent in agents],
        "findings": analysis.findings_of(ledger, agents) if with_findings else [],
    }
    ledger.refresh()  # or a report on every session would hold every row
    return described


def _turn(session: Session, turn: Turn, slices: list[Json], agents: list[Agent]) -> Json:
    by_agent = shape.split(slices, "agent")
    own = by_agent.get(MAIN, [])
    moments = [part["last"] for part in slices] + [agent.ended for agent in agents if agent.turn == turn.serial]
    of_jobs = [vars(one) for one in rules.of_jobs(session.jobs) if turn.started >= (one.since or 0)]
    return {
        "id": turn.serial,
        "started": turn.started,
        "seconds": round(max(0.0, max(filter(None, moments), default=0) - turn.started - turn.waited), 3),
        "limits": [{"key": f"{one['scope']}.{one['unit']}", **one} for one in of_jobs + turn.rules["limits"]],
        "keywords": turn.keywords,
        "ultracode": turn.surroundings["ultracode"],
        "max_thinking_tokens": turn.surroundings["max_thinking_tokens"],
        "stopped_by": turn.stopped_by,
        "wound_down_by": turn.wound_down_by,
        "passed": turn.passed,
        "verdict": turn.verdict,
        "points": {unit: round(one.points, 1) for unit, one in turn.windows().items() if one.points is not None},
        **shape.figures(slices),
        "lead": shape.figures(own) | {key: own[-1][key] if own else None for key in ("model", "effort")},
        "agents": [
            _part(agent, turn.serial, by_agent.get(agent.id, []))
            for agent in agents
            if agent.id != MAIN and (agent.id in by_agent or agent.turn == turn.serial)
        ],
    }


def _part(agent: Agent, turn: int, slices: list[Json]) -> Json:
    """What a subagent did in one turn."""
    ending = agent.ending if agent.turn == turn else (agent.endings or {}).get(str(turn), dict.fromkeys(agent.ending))
    return {"id": agent.id, **shape.figures(slices), **ending}


def _agent(ledger: Ledger, agent: Agent, slices: list[Json], now: float) -> Json:
    changed = len({part["effort"] for part in slices}) > 1
    return {
        "id": agent.id,
        "type": agent.definition or agent.type,
        "description": agent.description,
        "parent": agent.parent,
        "turn": agent.turn,
        "workflow": agent.run,
        "model": agent.model,
        "effort": shape.effort(
            agent.effort if slices else None,
            declared=agent.declared,
            requested=agent.requested,
            source=(agent.source if slices else None) or "unknown",
            lowered_by=agent.lowered_by,
            changes=queries.effort_changes(ledger, agent.session, agent.id) if changed else [],
        ),
        **shape.figures(slices),
        "started": agent.started,
        "ended": agent.ended,
        "seconds": round(agent.seconds + (0 if agent.ended else max(0.0, now - agent.resumed)), 3),
        **agent.ending,
    }
