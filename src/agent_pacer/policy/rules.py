"""The policy in force for one turn, as plain values that the ledger keeps."""

lazy from collections.abc import Sequence
lazy from typing import Literal

from agent_pacer.policy.units import UNITS
from agent_pacer.record import Json, Record, changed

type StopKind = Literal["report", "now"]

ANY_AGENT = "*"
STOP = "stop"  # in place of a unit, where the limit is a person's word


class Limit(Record):
    scope: str  # turn, job, session, day, week, quota, agent, shared.day or shared.week
    unit: str  # a key of `units.UNITS`
    amount: float
    layer: str
    source: str  # the file that set it, or "the prompt" or "PACER_BUDGET"
    counter: str | None = None  # the total that it is measured in, where its scope has several
    since: float | None = None  # when a job's time began to run

    @property
    def key(self) -> str:
        return f"{self.scope}.{self.unit}"

    @property
    def measure(self) -> str:
        return UNITS[self.unit].measure

    @property
    def shown(self) -> str:
        return UNITS[self.unit].show(self.amount)


class Bounds(Record):
    """One layer's say on an agent's effort and model."""

    layer: str  # own, project or managed
    effort: str | None = None
    min_effort: str | None = None
    max_effort: str | None = None
    models: list[str] | None = None


class AgentRules(Record):
    limits: list[Limit]
    bounds: list[Bounds]  # weakest first


class Rules(Record):
    limits: list[Limit]
    ceilings: list[Limit] | None = None  # on the turn's and the account's limits, for `pacer limit`
    agents: dict[str, AgentRules]
    pausing: Sequence[str] = ()  # the scopes whose limits pause a job, and do not wind it down
    pace: float | None = None
    show_clock: str = "always"
    urge: bool = False
    shared_name: str | None = None  # of each shared budget, with spaces between
    worktree: Json  # pool, and setup and teardown as [layer, command] pairs

    def for_agent(self, type_: str) -> AgentRules:
        names = (type_.lower(), type_.lower().rpartition(":")[2], ANY_AGENT)
        return next(self.agents[name] for name in names if name in self.agents)

    @property
    def every_limit(self) -> list[Limit]:
        return self.limits + [limit for rules in self.agents.values() for limit in rules.limits]

    @property
    def restrictive(self) -> bool:
        """Whether going on without pacer would break a promise."""
        bounds = (bound for rules in self.agents.values() for bound in rules.bounds)
        return bool(self.every_limit) or any(bound.max_effort or bound.models for bound in bounds)


def job_counter(job: Json) -> str:
    return f"job {job['id']}"


def shared_counter(name: str) -> str:
    return f"shared {name}"


def of_jobs(jobs: list[Json] | None) -> list[Limit]:
    """A share of a quota is not among them. Only a turn can follow one, so each turn is given what is left."""
    origins = ((job, {"layer": "job", "source": job["source"], "counter": job_counter(job)}) for job in jobs or ())
    return [
        Limit(scope="job", unit=unit, amount=amount, since=job["started"], **origin)
        for job, origin in origins
        for unit, amount in job["amounts"].items()
        if UNITS[unit].measure != "quota"
    ]


def to_json(rules: Rules) -> Json:
    agents = {
        name: {"limits": list(map(vars, one.limits)), "bounds": list(map(vars, one.bounds))}
        for name, one in rules.agents.items()
    }
    ceilings = None if rules.ceilings is None else list(map(vars, rules.ceilings))
    return vars(rules) | {"limits": list(map(vars, rules.limits)), "ceilings": ceilings, "agents": agents}


def from_json(stored: Json) -> Rules:
    agents = {
        name: AgentRules(
            limits=[Limit(**limit) for limit in rules["limits"]],
            bounds=[Bounds(**bound) for bound in rules["bounds"]],
        )
        for name, rules in stored["agents"].items()
    }
    lists = {name: [Limit(**one) for one in stored[name]] for name in ("limits", "ceilings") if stored.get(name)}
    for limit in (one for one in lists.get("limits", ()) if one.scope.startswith("shared") and not one.counter):
        limit.counter = shared_counter(stored["shared_name"])  # as format 1 stored it
    return changed(Rules(**stored), **lists, agents=agents)
