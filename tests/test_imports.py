"""Imports run one way."""

import ast
import graphlib
from pathlib import Path

import bpexp

PACKAGE = Path(bpexp.__file__).parent

# A module may import from its own layer and from those before it. docs/development.md has the same order.
LAYERS = """
    i18n errors common nn optimizers data metrics vision preprocessing io config models plugins storage model
    selection evaluation summary inspection export tracking report comparison
    sweeps.budget sweeps.execution sweeps.planning sweeps
    estimators loaded_model results sweep_arguments api app cli __main__
""".split()  # noqa: SIM905


def get_layer_index(module):
    """Return the index of the first layer that holds `module`. Raises StopIteration if none does."""
    return next(index for index, layer in enumerate(LAYERS) if f"{module}.".startswith(f"bpexp.{layer}."))


def build_import_graph():
    """Return the modules that each module imports, inside functions and for type checking too."""
    files = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in PACKAGE.rglob("*.py")
    }
    graph = {}
    for module, path in files.items():
        names = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                full = (f"{node.module}.{alias.name}" for alias in node.names)
                names |= {name if name in files else node.module for name in full}
            elif isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
        graph[module] = names & files.keys() - {"bpexp"}
    del graph["bpexp"]  # the public names, loaded on first use
    return graph


def test_no_module_imports_from_a_later_layer():
    graph = build_import_graph()
    assert [
        (a, b) for a, used in graph.items() for b in used if get_layer_index(b) > get_layer_index(a)
    ] == []


def test_every_module_has_a_layer_and_every_layer_has_a_module():
    assert set(map(get_layer_index, build_import_graph())) == set(range(len(LAYERS)))


def test_there_is_no_import_cycle():
    graph = build_import_graph()
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= graph.keys()
