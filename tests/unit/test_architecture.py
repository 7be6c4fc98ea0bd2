"""Imports point one way."""

import ast
from pathlib import Path

import agent_pacer

PACKAGE = Path(agent_pacer.__file__).parent
LAYERS = [
    {"record", "errors", "codec", "wording", "atomic", "usage", "events", "clock", "shared", "__version__"},
    {"git"},
    {"policy.rules", "effort.levels"},
    {"budget", "effort", "prices"},
    {"client"},
    {"places"},
    {"memo"},
    {"policy", "ledger"},
    {"worktrees", "report", "rehearsal"},
    {"engine", "install"},
    {"transport", "cli"},
    {"__main__"},
]


def place(module):
    """Its layer and its part."""
    names = (".".join(module.split(".")[:2]), module.partition(".")[0])
    return next((height, name) for name in names for height, layer in enumerate(LAYERS) if name in layer)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("agent_pacer"):
            yield from (f"{node.module}.{alias.name}".removeprefix("agent_pacer.") for alias in node.names)


def test_no_module_imports_from_a_layer_above_or_beside_it():
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        for imported in imports(path):
            (height, part), (other_height, other_part) = place(module), place(imported)
            if other_height > height or (other_height == height > 0 and other_part != part):
                wrong.append(f"{module} imports {imported}")
    assert wrong == []
