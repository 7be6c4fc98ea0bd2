"""Finding the running job that `pacer limit` or `pacer stop` means."""

import os
from collections.abc import Callable

import click
import psutil

from agent_pacer import places, wording
from agent_pacer.client.environment import PARENT_VARIABLE
from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.engine.core import Engine
from agent_pacer.engine.limits import steering
from agent_pacer.errors import PacerError
from agent_pacer.events import MAIN
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Session

session_option = click.option("--session", metavar="ID", help="The start of its id, where several jobs are running.")
_SET_IN_AN_AGENTS_SHELL = ("CLAUDECODE", PARENT_VARIABLE)


def steer(session: str | None, action: Callable[[AgentContext], str]) -> None:
    """Does the action to the job's lead, and prints what it returns."""
    if any(os.environ.get(name) for name in _SET_IN_AN_AGENTS_SHELL):
        raise PacerError(steering.ONLY_A_PERSON)
    ancestors, project = {one.pid for one in psutil.Process().parents()}, str(places.project_root("."))

    def act(ctx: EventContext) -> str:
        running = _running(ctx)
        if any(one.client in ancestors for one in running):
            raise PacerError(steering.ONLY_A_PERSON)
        ctx.session = _choose([one for one in running if not one.host], session, project)
        lead = ctx.ledger.agent(ctx.session.id, MAIN)
        assert lead
        return f"Session {ctx.session.id[:8]}: {action(AgentContext(ctx, lead))}"

    click.echo(Engine().outside_any_event(Ledger(str(places.data_folder())), act))


def _running(ctx: EventContext) -> list[Session]:
    """For each client in which an agent is at work, its latest session that has a lead."""
    ledger, latest = ctx.ledger, {}
    for id_ in {agent.session for agent in ledger.running_since(0, or_in_turn=0)}:
        if (session := ledger.session(id_)) and ctx.is_open(session):
            led = [one for one in (session, *ctx.siblings(session)) if ledger.agent(one.id, MAIN)]
            latest[session.client] = max(led, key=lambda one: one.started, default=session)
    return sorted(latest.values(), key=lambda one: one.started)


def _choose(running: list[Session], prefix: str | None, project: str) -> Session:
    here = [one for one in running if one.project == project]
    found = (here or running) if prefix is None else [one for one in running if one.id.startswith(prefix)]
    if len(found) == 1:
        return found[0]
    if not running:
        raise PacerError("No job is running.")
    listed = "".join(f"\n  --session {one.id[:8]}  {wording.plain(one.project)}" for one in found or running)
    raise PacerError(f"Which job? Add one of these:{listed}")
