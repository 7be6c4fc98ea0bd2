"""Imports point one way, lazy ones too."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import agent_pacer

PACKAGE = Path(agent_pacer.__file__).parent
SOURCES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path.read_text(
        encoding="utf-8"
    )
    for path in PACKAGE.rglob("*.py")
}
ENGINE = {name: source for name, source in SOURCES.items() if name.startswith("engine.")}
# Lowest first. A part imports only from itself and from lower rows.
LAYERS = [
    {"record", "errors", "wording", "atomic", "detached", "bundle", "installer", "__init__"},
    {"codec", "git", "shell", "prices.usage", "policy.units", "effort.models"},
    {"effort.levels", "prices.rates"},
    {"events", "answers", "policy.rules"},
    {"budget", "effort", "prices"},
    {"client"},
    {"places"},
    {"policy", "ledger"},
    {"worktrees", "report", "rehearsal", "faults", "notify"},
    *({f"engine.{part}"} for part in ("context", "outcomes", "jobs", "worktrees", "effort", "usage", "limits")),
    *({f"engine.{part}"} for part in ("lifecycle", "on", "failure")),
    {"engine", "install"},
    {"runner"},
    {"transport", "cli"},
    {"__main__"},
]


def place(module):
    """Its layer and its part."""
    names = (".".join(module.split(".")[:2]), module.partition(".")[0])
    return next((height, name) for name in names for height, layer in enumerate(LAYERS) if name in layer)


def imports(module):
    found = set()
    if module == "__init__":  # which offers the public names, and loads them only when they are asked for
        return found
    for node in ast.walk(ast.parse(SOURCES[module])):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("agent_pacer"):
            package = node.module.partition(".")[2]
            names = (f"{package}.{alias.name}".lstrip(".") for alias in node.names)
            found |= {name if name in SOURCES else package or "__init__" for name in names}
    return found


def test_no_module_imports_from_a_layer_above_or_beside_it():
    pairs = ((module, other, place(module), place(other)) for module in SOURCES for other in imports(module))
    assert [pair[:2] for pair in pairs if pair[3] != pair[2] and pair[3][0] >= pair[2][0]] == []


def test_there_is_no_circle_inside_a_package_either():
    assert set(graphlib.TopologicalSorter({name: imports(name) for name in SOURCES}).static_order()) == set(SOURCES)


def test_no_handler_imports_another():
    handlers = {name for name in SOURCES if name.startswith("engine.on.")}
    assert handlers and not any(imports(name) & handlers for name in handlers)


def test_one_module_writes_phases_stops_and_refusals():
    fields = {"phase", "stopped_by", "stop_reason", "wound_down_by", "winding_down", "paused_by", "verdict", "refusal"}
    nodes = ((name, node) for name, source in ENGINE.items() for node in ast.walk(ast.parse(source)))
    writes = (
        (name, node.attr) for name, node in nodes if isinstance(node, ast.Attribute) and type(node.ctx) is ast.Store
    )
    assert {name for name, field in writes if field in fields} == {"engine.outcomes"}


@pytest.mark.parametrize("pattern", [r"\btime\.(time|monotonic|sleep)\(", r"os\.environ", r"\.bridged\b(?! =)"])
def test_the_engine_is_given_its_clock_its_environment_and_what_its_transport_can_do(pattern):
    assert [name for name, source in ENGINE.items() if re.search(pattern, source)] == []
