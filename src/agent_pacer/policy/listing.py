"""Each value in force, with where it came from."""

from agent_pacer import wording
from agent_pacer.client import definitions
from agent_pacer.policy import addresses, layers
from agent_pacer.policy.layers import Layer
from agent_pacer.policy.rules import ANY_AGENT, Limit

type Row = tuple[str, str, str]  # key, value, origin


def rows(loaded: list[Layer]) -> list[Row]:
    rules = layers.resolve(loaded)
    found = [_limit(limit, limit.key) for limit in rules.limits]
    for scope, key, show in (("turn", "pace", wording.duration), ("worktree", "pool", "{:.0f}".format)):
        if limit := layers.tightest(loaded, scope, key):
            found.append((limit.key, show(limit.amount), f"{limit.layer}: {limit.source}"))
    for name, agent in rules.agents.items():
        table = 'agent."*"' if name == "*" else f"agent.{name}"
        found += [_limit(limit, f"{table}.{limit.unit}") for limit in agent.limits]
        for key in layers.BOUNDS:
            for layer in layers.in_force([layer for layer in loaded if key in layer.agent_table(name)]):
                value = layer.agent_table(name)[key]
                found.append((f"{table}.{key}", value if isinstance(value, str) else ", ".join(value), _origin(layer)))
    for table, key in (("turn", "at_limit"), ("quota", "at_limit"), ("clock", "show"), ("clock", "urge")):
        if choice := layers.chosen(loaded, table, key):
            found.append((f"{table}.{key}", str(choice[1]).lower(), _origin(choice[0])))
    by_name = {layer.name: layer for layer in loaded}
    for key in ("setup", "teardown"):
        found += [(f"worktree.{key}", command, _origin(by_name[name])) for name, command in rules.worktree[key]]
    if choice := layers.chosen(loaded, "notify", "command"):
        found.append(("notify.command", "(set)", _origin(choice[0])))  # it may hold a secret address
    for source in layers.sharing(loaded):
        found.append(("shared.name", source.settings["shared"]["name"], _origin(source)))
        url = source.settings["shared"].get("url")
        found.append(("shared.url", wording.redacted(url) if url else f"(from {addresses.VARIABLE})", _origin(source)))
    return found


def idle_tables(loaded: list[Layer], project: str) -> list[str]:
    """A warning for each `[agent.NAME]` that matches no known type. A flag may yet define one, so it is no fault."""
    types = {name.lower() for name in (*definitions.BUILT_IN_TYPES, *definitions.defined_types(project))}
    known = {ANY_AGENT, *types, *(name.rpartition(":")[2] for name in types)}
    hint = 'Only "*" is a wildcard, and the lead is limited by [turn].'
    return [
        wording.plain(f'{layer.source}: agent."{name}" matches no agent that is defined here. {hint}', 900)
        for layer in loaded
        for name in layer.settings.get("agent", {})
        if name not in known
    ]


def _limit(limit: Limit, key: str) -> Row:
    value = limit.shown
    counts = " in this project" if limit.layer == "project" and limit.scope in ("day", "week") else ""
    counts += ", with a subscription only" * (limit.measure == "quota")
    return key, value + counts, f"{limit.layer}: {limit.source}"


def _origin(layer: Layer) -> str:
    return f"{layer.name}: {layer.source}"
