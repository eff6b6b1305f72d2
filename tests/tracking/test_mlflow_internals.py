"""Only bpexp/tracking/mlflow_internals.py may depend on MLflow's internals."""

import ast
import importlib
import re
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

import bpexp

PACKAGE_DIRECTORY = Path(bpexp.__file__).parent
INTERNALS_PATH = PACKAGE_DIRECTORY / "tracking/mlflow_internals.py"
PUBLIC_MODULES = ("mlflow", "mlflow.entities")
# Private modules and variables, tables, and the page's tags, as they would appear in a string.
INTERNAL_STRING_PATTERN = re.compile(
    r"mlflow\.(store|server|utils|sharedViewState|runColor|experimentKind)|_MLFLOW_|alembic_version"
    r"|(FROM|UPDATE) (experiments|runs)\b|viewStateShareKey"
)


def is_public_name(module_name, name):
    return module_name in PUBLIC_MODULES and name in importlib.import_module(module_name).__all__


def find_internal_uses(source):
    """Return the non-public MLflow names that `source` imports, accesses, or holds in a string."""
    uses = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom(module=str(module_name)) if module_name.split(".")[0] == "mlflow":
                uses += [alias.name for alias in node.names if not is_public_name(module_name, alias.name)]
            case ast.Import():
                module_names = [alias.name for alias in node.names if alias.name.startswith("mlflow.")]
                uses += [name for name in module_names if name not in PUBLIC_MODULES]
            case ast.Attribute(value=ast.Name(id="mlflow"), attr=name) if not is_public_name("mlflow", name):
                uses.append(name)
            case ast.Constant(value=str(text)):
                uses += [match[0] for match in INTERNAL_STRING_PATTERN.finditer(text)]
    return uses


def test_only_one_module_uses_mlflow_internals():
    paths = PACKAGE_DIRECTORY.rglob("*.py")
    uses = {path: find_internal_uses(path.read_text(encoding="utf-8")) for path in paths}
    assert uses.pop(INTERNALS_PATH)
    assert {path: names for path, names in uses.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "from mlflow.store.db.utils import _upgrade_db",
        "from mlflow import store",
        "import mlflow.server",
        "import mlflow; mlflow.utils.validation",
        "importlib.import_module('mlflow.store.tracking')",
        "connection.execute('SELECT * FROM runs')",
    ],
)
def test_internal_use_is_detected(source):
    assert find_internal_uses(source)


def test_mlflow_is_pinned_to_installed_minor_version():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))
    major, minor = map(int, version("mlflow").split(".")[:2])
    assert f"mlflow>={major}.{minor},<{major}.{minor + 1}" in project["project"]["dependencies"]
