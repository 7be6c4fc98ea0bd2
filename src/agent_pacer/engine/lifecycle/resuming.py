"""Going on after a stop, with no finished step done again."""

from agent_pacer import codec, wording
from agent_pacer.budget.notices import TAG
from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.events import MAIN
from agent_pacer.ledger.rows import Turn
from agent_pacer.policy.units import UNITS
lazy from agent_pacer.client import workflows

_MOST_NAMED = 40


def stopped_turn(ctx: EventContext) -> Turn | None:
    """The session's last turn, if a limit cut it short."""
    lead = ctx.ledger.agent(ctx.session.id, MAIN)
    last = ctx.ledger.by_serial(Turn, lead.turn) if lead else None
    return last if last and (last.stopped_by or last.wound_down_by or last.paused_by) else None


def directives_of(ctx: EventContext, stopped: Turn) -> dict[str, float]:
    """A plain "continue" must not finish with no limit what a limit has just stopped."""
    asked = ctx.ledger.by_serial(Turn, stopped.origin or stopped.serial).directives
    # A share of a quota that has no reading would have every later prompt refused.
    return {unit: one for unit, one in asked.items() if stopped.quota or UNITS[unit].measure != "quota"}


def tell_lead(ctx: AgentContext, stopped: Turn) -> None:
    lines = []
    own = [one for one in ctx.ledger.unfinished(stopped) if not one.run and one.parent == MAIN]
    if named := [f"{one.id} ({_quoted(wording.plain(one.description or one.type, 60))})" for one in own]:
        lines.append(f"SendMessage to an agent's id resumes it where it stopped: {wording.some(named, _MOST_NAMED)}.")
    for run, script in workflows.runs_since(ctx.session.transcript, stopped.started)[:_MOST_NAMED]:
        call = _quoted({"scriptPath": script, "resumeFromRunId": run})
        lines.append(f"Workflow with {call} and the same args runs only the agents that did not finish.")
    if lines:
        ctx.answer.context.append(
            " ".join([f"{TAG} The last turn was cut short, and this one has a new budget.", *lines])
        )


def _quoted(value: object) -> str:
    return codec.dumps(value).decode()
