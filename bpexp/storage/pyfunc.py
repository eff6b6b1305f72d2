"""The files that make a model directory an MLflow model, loadable where bpexp is not installed.

bpexp is on no package index, so the directory includes a copy of its source, and requires only its
dependencies. Only MLflow runs that copy: bpexp never runs code from a sweep directory.
"""

import io
import json
import platform
import re
import threading
import tomllib
import zipfile
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bpexp.common.files import write_atomically, write_text
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.models.ensemble import Ensemble
from bpexp.storage.migrations import is_obsolete_requirements_file
from bpexp.storage.schema import ModelFile

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
_BUNDLED_FILE_GLOBS = ("**/*.py", "locale/**/*.mo")
_LOADER_SOURCE = '''"""Loads this model for MLflow, with the installed bpexp or else the bundled copy."""

import importlib.util
import pathlib
import shutil
import sys
import tempfile

if not getattr(importlib.util.find_spec("bpexp"), "origin", None):  # a namespace package has no origin
    source_directory = tempfile.TemporaryDirectory()
    shutil.unpack_archive(pathlib.Path(__file__).with_name("bpexp.zip"), source_directory.name)
    sys.path.append(source_directory.name)

from bpexp.model.storage import _load_pyfunc
'''
_SOURCES_LOCK = threading.Lock()


class PackageSources(NamedTuple):
    """The parts of an MLflow model that depend only on the installation."""

    archive: bytes
    requirements: list[str]


class PyfuncModel:
    """The object that MLflow serves."""

    def __init__(self, model: Ensemble) -> None:
        self._model = model

    def predict(self, rows: Any) -> np.ndarray:
        """Return the predictions for `rows`.

        Text in a numeric column is rejected instead of imputed, because a response cannot carry a warning.
        """
        has_unknown_value = self._model.read_input_rows(rows).unknown_value_mask.any(axis=0)
        for column, is_affected in zip(self._model.schema.inputs, has_unknown_value, strict=True):
            if is_affected and column.levels is None:
                raise InputError(
                    translate(
                        "{column} takes numbers, and was given other text. Use null for a missing value.",
                        column=column.name,
                    )
                )
        return self._model.predict(rows)


def write_mlflow_package(model: Ensemble, model_directory: Path) -> None:
    """Write MLmodel, the loader module, the source archive and the environment files."""
    import yaml

    python_version = platform.python_version()
    archive, requirements = load_package_sources()
    loader_path = model_directory / ModelFile.LOADER
    virtualenv = {
        "python": python_version,
        "build_dependencies": ["pip"],
        "dependencies": [f"-r {ModelFile.REQUIREMENTS}"],
    }
    conda_env = {
        "channels": ["conda-forge"],
        "dependencies": [f"python={python_version}", "pip", {"pip": requirements}],
    }
    flavor = {
        "loader_module": loader_path.stem,
        "code": loader_path.parent.name,
        "python_version": python_version,
        "env": {"virtualenv": ModelFile.VIRTUALENV.value, "conda": ModelFile.CONDA_ENV.value},
    }
    mlmodel = {"flavors": {"python_function": flavor}, "signature": _build_signature(model)}

    loader_path.parent.mkdir(exist_ok=True)
    with write_atomically(model_directory / ModelFile.SOURCE_ARCHIVE) as temporary_path:
        temporary_path.write_bytes(archive)
    write_text(loader_path, _LOADER_SOURCE)
    write_text(model_directory / ModelFile.VIRTUALENV, yaml.safe_dump(virtualenv))
    write_text(model_directory / ModelFile.CONDA_ENV, yaml.safe_dump(conda_env))
    write_text(model_directory / ModelFile.MLMODEL, yaml.safe_dump(mlmodel))
    # Last, so that an interrupted repair is still detected by `has_mlflow_package`.
    write_text(model_directory / ModelFile.REQUIREMENTS, "".join(f"{line}\n" for line in requirements))


def has_mlflow_package(model_directory: Path) -> bool:
    """Return whether all of the model's files exist, and its requirements are safe to install."""
    if not all((model_directory / name).is_file() for name in ModelFile):
        return False
    return not is_obsolete_requirements_file((model_directory / ModelFile.REQUIREMENTS).read_bytes())


def load_package_sources() -> PackageSources:
    """Return bpexp's source archive and pinned requirements, which are built once in a process."""
    with _SOURCES_LOCK:
        return _build_package_sources(_PACKAGE_DIRECTORY)


@cache
def _build_package_sources(package_directory: Path) -> PackageSources:
    return PackageSources(_zip_sources(package_directory), _list_pinned_requirements(package_directory))


def _zip_sources(package_directory: Path) -> bytes:
    """Zip bpexp's modules and message catalogues. A fixed entry date makes the archive reproducible."""
    source_paths = sorted(
        source_path for pattern in _BUNDLED_FILE_GLOBS for source_path in package_directory.glob(pattern)
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for source_path in source_paths:
            entry = zipfile.ZipInfo(source_path.relative_to(package_directory.parent).as_posix())
            archive.writestr(entry, source_path.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def _list_pinned_requirements(package_directory: Path) -> list[str]:
    """Return bpexp's dependencies, each pinned to its installed version."""
    pyproject_path = package_directory.parent / "pyproject.toml"
    if pyproject_path.is_file():
        dependencies = tomllib.loads(pyproject_path.read_text(encoding="utf-8"))["project"]["dependencies"]
    else:
        dependencies = [line for line in metadata.requires("bpexp") or () if "extra ==" not in line]
    requirements = []
    for name in dict.fromkeys(re.split(r"[^\w.-]", dependency)[0] for dependency in dependencies):
        with suppress(metadata.PackageNotFoundError):  # a dependency of another platform
            requirements.append(f"{name}=={metadata.version(name)}")
    return requirements


def _build_signature(model: Ensemble) -> dict[str, str]:
    """Return the `signature` entry of MLmodel."""
    labels = model.classes_ if model.class_names else np.zeros(1)
    target_count = len(model.schema.targets)
    tensor_spec = {
        "dtype": "str" if labels.dtype.kind == "U" else labels.dtype.name,
        "shape": [-1] if target_count == 1 else [-1, target_count],
    }
    return {
        "inputs": json.dumps(_build_input_specs(model)),
        "outputs": json.dumps([{"type": "tensor", "tensor-spec": tensor_spec}]),
    }


def _build_input_specs(model: Ensemble) -> list[dict[str, Any]]:
    """Return MLflow's column specs. Their type is `any`, as MLflow rejects 1 for a `double` or a `string`."""
    schema = model.schema
    columns = schema.inputs + schema.targets if model.lag_spec else schema.inputs
    if not schema.has_header:
        return [{"type": "any", "required": True} for _ in columns]
    specs = [{"type": "any", "name": column.name, "required": True} for column in columns]
    if model.lag_spec and schema.time_column:
        # MLflow drops unlisted columns, and a timestamp may span several, such as year and month.
        required_names = {column.name for column in columns}
        optional_names = dict.fromkeys((schema.time_column, *schema.source_columns))
        specs += [
            {"type": "any", "name": name, "required": False}
            for name in optional_names
            if name not in required_names
        ]
    return specs
