"""From the layers of policy to the rules in force.

Among a person's own layers the later wins. The result is then held within every ceiling.
"""

import os
from pathlib import Path

from agent_pacer import places
from agent_pacer.client import environment
from agent_pacer.policy import cache, directives
from agent_pacer.policy.directives import Directives
from agent_pacer.policy.rules import ANY_AGENT, AgentRules, Bounds, Limit, Rules, shared_counter
from agent_pacer.policy.units import TOKENS, UNITS
from agent_pacer.record import Json, Record, changed

OWN = ("user", "local", "prompt")
_STEERED = ("turn", "quota")  # the scopes that can pause, and that `pacer limit` can change
BOUNDS = ("effort", "min_effort", "max_effort", "models")


class Layer(Record):
    name: str
    source: str
    settings: Json

    def agent_table(self, name: str) -> Json:
        tables: dict[str, Json] = self.settings.get("agent", {})
        return next((tables[key] for key in (name, name.rpartition(":")[2], ANY_AGENT) if key in tables), {})


def files(project: str | Path) -> dict[str, Path]:
    """Where each layer's file would be."""
    if environment.OWN.switched_off:
        return {"managed": places.managed_policy()}
    return {
        "managed": places.managed_policy(),
        "project": places.project_policy(project),
        "user": places.user_policy(),
        "local": places.local_policy(project),
    }


def load(project: str | Path, data_folder: str | None = None) -> list[Layer]:
    """Every layer but the prompt's, cached in the folder if one is given. Raises PacerError if one is invalid."""
    found = []
    for name, path in files(project).items():
        if os.path.lexists(path):
            found.append(Layer(name=name, source=str(path), settings=cache.read(path, name, data_folder)))
    if not environment.OWN.switched_off and (budget := os.environ.get(directives.VARIABLE, "").strip()):
        settings = {"turn": directives.from_variable(budget).amounts}
        found.append(Layer(name="environment", source=directives.VARIABLE, settings=settings))
    return found


def with_prompt(layers: list[Layer], asked: Directives) -> list[Layer]:
    """Adds the prompt's layer. Raises PacerError if a lower-case `m` would raise a limit."""
    if asked.vague:
        standing = tightest(layers, "turn", TOKENS.name)
        if standing and asked.amounts[TOKENS.name] > standing.amount:
            raise directives.ambiguous(asked.vague)
    return [*layers, Layer(name="prompt", source="the prompt", settings={"turn": asked.amounts})]


def inside(jobs: list[Json], layers: list[Layer]) -> list[Layer]:
    """A job's amounts replace one's own limits on a turn, as a prompt's directives do."""
    given = {unit for job in jobs for unit in job["amounts"]}
    kept = ((one, {key: value for key, value in _table(one, "turn").items() if key not in given}) for one in layers)
    return [changed(one, settings=one.settings | {"turn": turn}) if one.name in OWN else one for one, turn in kept]


def resolve(layers: list[Layer]) -> Rules:
    limits = [tightest(layers, scope, unit) for scope in ("turn", "session", "quota") for unit in UNITS]
    # A project's calendar limits count other spend than the rest do, so both kinds stand.
    for group in ([one for one in layers if one.name != "project"], [one for one in layers if one.name == "project"]):
        limits += [tightest(group, scope, unit) for scope in ("day", "week") for unit in UNITS]
    names = list(dict.fromkeys(layer.settings["shared"]["name"] for layer in sharing(layers)))
    for name in names:
        alike = [layer for layer in sharing(layers) if layer.settings["shared"]["name"] == name]
        found = (tightest(alike, scope, unit) for scope in ("shared.day", "shared.week") for unit in UNITS)
        limits += [changed(limit, counter=shared_counter(name)) for limit in found if limit]
    types = {ANY_AGENT} | {name for layer in layers for name in layer.settings.get("agent", {})}
    imposed = [layer for layer in layers if layer.name not in OWN]
    pace = tightest(layers, "turn", "pace")
    return Rules(
        limits=[limit for limit in limits if limit],
        ceilings=[limit for scope in _STEERED for unit in UNITS if (limit := tightest(imposed, scope, unit))],
        pausing=[scope for scope in _STEERED if (chosen(layers, scope, "at_limit") or (None, "stop"))[1] == "pause"],
        agents={name: _agent_rules(layers, name) for name in sorted(types)},
        pace=pace.amount if pace else None,
        show_clock=str((chosen(layers, "clock", "show") or (None, "always"))[1]),
        urge=bool((chosen(layers, "clock", "urge") or (None, False))[1]),
        shared_name=" ".join(names) or None,
        worktree={
            "pool": int(pool.amount) if (pool := tightest(layers, "worktree", "pool")) else 0,
            "setup": _commands(layers, "setup"),
            "teardown": _commands(layers, "teardown"),
        },
    )


def echo(asked: dict[str, float], rules: Rules) -> str:
    """What the user is told of the directives that were understood."""
    parts = []
    for unit, value in asked.items():
        limit = next(limit for limit in rules.limits if limit.key == f"turn.{unit}")
        exact = f"{value:,.0f} output tokens" if unit == TOKENS.name else UNITS[unit].show(value)
        if limit.amount < value:
            exact += f", cut down to {limit.shown} by the {limit.layer} layer ({limit.source})"
        parts.append(exact)
    return f"This turn's budget: {'; '.join(parts)}."


def sharing(layers: list[Layer]) -> list[Layer]:
    return [layer for layer in layers if "shared" in layer.settings]


def chosen(layers: list[Layer], table: str, key: str) -> tuple[Layer, str | bool] | None:
    """A setting that is a preference and no limit: managed first, then one's own, then the project's."""
    by_name = {layer.name: layer for layer in layers if key in layer.settings.get(table, {})}
    winner = next((by_name[name] for name in ("managed", "local", "user", "project") if name in by_name), None)
    return (winner, winner.settings[table][key]) if winner else None


def _table(layer: Layer, scope: str, agent: str = ANY_AGENT) -> Json:
    if scope == "agent":
        return layer.agent_table(agent)
    table = layer.settings
    for part in scope.split("."):
        table = table.get(part, {})
    return table


def in_force(layers: list[Layer]) -> list[Layer]:
    """Of the layers that set something: every ceiling, and the last of one's own."""
    return [layer for layer in layers if layer.name not in OWN] + [one for one in layers if one.name in OWN][-1:]


def tightest(layers: list[Layer], scope: str, unit: str, agent: str = ANY_AGENT) -> Limit | None:
    limits = [
        Limit(scope=scope, unit=unit, amount=_table(layer, scope, agent)[unit], layer=layer.name, source=layer.source)
        for layer in in_force([layer for layer in layers if unit in _table(layer, scope, agent)])
    ]
    return min(limits, key=lambda limit: limit.amount, default=None)


def _agent_rules(layers: list[Layer], name: str) -> AgentRules:
    tables: dict[str, Json] = {"own": {}, "project": {}, "managed": {}}
    for layer in layers:
        settings = {key: value for key, value in layer.agent_table(name).items() if key in BOUNDS}
        tables[layer.name if layer.name in tables else "own"] |= settings
    return AgentRules(
        limits=[limit for unit in UNITS if (limit := tightest(layers, "agent", unit, name))],
        bounds=[Bounds(layer=layer, **table) for layer, table in tables.items() if table],
    )


def _commands(layers: list[Layer], key: str) -> list[list[str]]:
    setting = in_force([layer for layer in layers if key in _table(layer, "worktree")])
    return [[layer.name, command] for layer in setting for command in _table(layer, "worktree")[key]]
