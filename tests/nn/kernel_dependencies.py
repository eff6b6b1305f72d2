"""Find every kernel of bpexp, and the definition of every global that a kernel reaches.

A number does not record which module defined it, so globals are traced through the source code.
"""

import ast
import importlib
import pkgutil
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import bpexp
from bpexp.nn.jit import Kernel


class GlobalName(NamedTuple):
    module_name: str
    name: str  # empty for the module itself


def find_kernels():
    """Import every module of bpexp, and return the kernels among their globals."""
    kernels = set()
    for module_info in pkgutil.walk_packages(bpexp.__path__, prefix="bpexp."):
        if module_info.name != "bpexp.__main__":
            module = importlib.import_module(module_info.name)
            kernels.update(value for value in vars(module).values() if isinstance(value, Kernel))
    return kernels


def get_source_path(module_name):
    return Path(importlib.import_module(module_name).__file__).resolve()


def find_reachable_globals(start):
    """Return `start` and every global that its definition reads, transitively.

    The search follows imports, calls, default arguments and the expressions that compute constants. It
    stops at a name in another top-level package, and at a module that is imported as an object.
    """
    package = start.module_name.partition(".")[0]
    reached = {start}
    pending = [start]
    while pending:
        current = pending.pop()
        if current.name and current.module_name.partition(".")[0] == package:
            dependencies = _build_dependency_graph(current.module_name).get(current.name, set())
            pending.extend(dependencies - reached)
            reached.update(dependencies)
    return reached


@cache
def _build_dependency_graph(module_name):
    """Return, for each global of the module, the globals that its definition reads directly."""
    tree = ast.parse(get_source_path(module_name).read_text(encoding="utf-8"))
    dependencies = defaultdict(set)
    read_names = defaultdict(set)
    for statement in tree.body:
        nodes = list(_iterate_evaluated_nodes(statement))
        imports = dict(pair for node in nodes for pair in _list_imports(node))
        loaded = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            read_names[statement.name] |= loaded
            dependencies[statement.name].update(imports.values())
            continue
        for name, origin in imports.items():
            dependencies[name].add(origin)
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                read_names[node.id] |= loaded
    global_names = dependencies.keys() | read_names.keys()
    for name, loaded in read_names.items():
        dependencies[name].update(GlobalName(module_name, other) for other in loaded & global_names)
    return dependencies


def _list_imports(node):
    """Return (bound name, origin) for each name that `node` imports."""
    if isinstance(node, ast.Import):
        return [
            (alias.asname or alias.name.partition(".")[0], GlobalName(alias.name, "")) for alias in node.names
        ]
    if isinstance(node, ast.ImportFrom):
        assert node.level == 0, "relative imports are not traced"
        return [
            (alias.asname or alias.name, _resolve_import(node.module, alias.name)) for alias in node.names
        ]
    return []


def _resolve_import(module_name, name):
    """Return the origin of `from module_name import name`, where `name` may be a submodule."""
    search_path = getattr(importlib.import_module(module_name), "__path__", [])
    if any(submodule.name == name for submodule in pkgutil.iter_modules(search_path)):
        return GlobalName(f"{module_name}.{name}", "")
    return GlobalName(module_name, name)


def _iterate_evaluated_nodes(node):
    """Yield `node` and its descendants, except those that cannot affect compiled code.

    These are the annotations, and the callee of a decorator such as `jit_kernel(signature)`, which leads to
    the cache and the logger. The decorator's arguments are included.
    """
    yield node
    for field_name, value in ast.iter_fields(node):
        if field_name in ("annotation", "returns"):
            continue
        for child in value if isinstance(value, list) else [value]:
            if field_name == "decorator_list" and isinstance(child, ast.Call):
                for argument in (*child.args, *child.keywords):
                    yield from _iterate_evaluated_nodes(argument)
            elif isinstance(child, ast.AST):
                yield from _iterate_evaluated_nodes(child)
