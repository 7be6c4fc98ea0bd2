"""Giving a workflow the figures that `client/guard.js` counts against: output tokens, seconds and agents."""

from agent_pacer.budget import decide, notices
from agent_pacer.client import workflows
from agent_pacer.engine import admission, agents, counting, meters
from agent_pacer.engine.scene import LEAD, PERSON, Scene
from agent_pacer.events import WORKFLOW_AGENT, Chore, ToolStarting
from agent_pacer.ledger import spend
from agent_pacer.ledger.rows import Call
from agent_pacer.policy.rules import Limit
from agent_pacer.record import Json

_AGENTS_AT_ONCE = 4
_DEAREST_PROMPTS = 5  # times the cost of the output; a session's first request alone would suggest far more


def launching(scene: Scene, event: ToolStarting) -> None:
    if not scene.ledger.call(event.call):
        scene.ledger.add(Call(id=event.call, turn=scene.turn.serial))
    project = scene.visit.memo.project
    scene.answer.input = workflows.guarded(event.input, _figures(scene), cwd=event.cwd, project=project)


def hold_if_late(scene: Scene) -> None:
    """A workflow's agent that starts past a limit has escaped the guard. Hook scripts can only stall it."""
    uncounted = sum(one.type == WORKFLOW_AGENT and not one.run for one in (scene.agent, *scene.others_running()))
    if limit := meters.exceeded_count(scene, uncounted) or _passed_for_good(scene):
        admission.stop(scene, limit)
        scene.tell(PERSON, f"held {scene.turn.serial}", "A workflow is being held at the limit. End it in /workflows.")
        scene.answer.chores.append(Chore(name="hold", arguments={}))


def _passed_for_good(scene: Scene) -> Limit | None:
    """A guard may have let some agents start before it knew."""
    if not (limit := meters.exhausted(meters.read(scene)) or meters.passed_deadline(scene)):
        return None
    name = f"late starts {scene.turn.serial}"
    late = scene.ledger.fact(name).get("count", 0) + 1
    scene.ledger.keep_fact(name, {"count": late})
    return limit if late > workflows.agents_at_once() else None


def run_ended(scene: Scene, run: str) -> None:
    """Records the stop, if the guard refused the script an agent."""
    logged = workflows.log_of(scene.session.transcript, run)
    for limit in scene.rules.limits:
        if (refusal := notices.no_new_agent(limit)) in logged:
            agents.record_stop(scene, limit.key, notices.for_person(limit))
            scene.tell(LEAD, f"no new agent {scene.turn.serial}", refusal)


def _figures(scene: Scene) -> Json | None:
    readings = meters.read(scene, newcomer=True)
    limits = []
    for meter in readings:
        gauge, per_token = meter.gauge, 1 if meter.limit.unit == "tokens" else _usd_per_output_token(scene)
        calm = max(gauge.room / 2, gauge.room - 2 * _AGENTS_AT_ONCE * gauge.report)
        amounts = (gauge.limit - gauge.spent, calm, gauge.room - 2 * gauge.report)
        limits.append(_limit(scene, meter.limit, "tokens", *(amount / per_token for amount in amounts)))
    for one in meters.deadlines(scene):
        limits.append(_limit(scene, one.limit, "seconds", one.left, one.left_to_work, one.left_to_work))
    for limit in scene.rules.limits:
        if limit.unit == "agents":
            left = limit.amount - scene.turn.agents
            limits.append(_limit(scene, limit, "agents", left, left, left) | {"calmUntil": left})
    in_tokens = [meter.gauge for meter in readings if meter.limit.unit == "tokens"]
    tightest = min(in_tokens, key=lambda gauge: gauge.limit - gauge.spent, default=None)
    totals = {"total": tightest and tightest.limit, "spent": tightest.spent if tightest else 0}
    at_once = None if scene.bridged else workflows.agents_at_once()
    return {**totals, "limits": limits, "atOnce": at_once} if limits else None


def _limit(scene: Scene, limit: Limit, unit: str, size: float, calm_until: float, stops_at: float) -> Json:
    """Each figure is counted from now."""
    return {
        "unit": unit,
        "size": size,
        "calmUntil": min(calm_until, decide.NOTICE_AT * size),
        "stopsAt": stops_at,
        "refusal": None if scene.bridged else notices.no_new_agent(limit),
    }


def _usd_per_output_token(scene: Scene) -> float:
    """What the session has paid for each output token so far, its prompts included."""
    total = spend.total(scene.ledger, meters.scope_names(scene)["session"])
    listed = counting.per_output_token(scene, scene.agent.model)
    return min(max(listed, total["usd"] / max(1, total["tokens"])), _DEAREST_PROMPTS * listed)
