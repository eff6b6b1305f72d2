"""Experiments on back-propagation networks."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bpexp.api import compare, extend, load, load_result, sweep
    from bpexp.errors import InputError, SweepError
    from bpexp.estimators import BPClassifier, BPRegressor
    from bpexp.loaded_model import LoadedModel
    from bpexp.plugins.registration import activation, algorithm, initialiser, loss, metric
    from bpexp.results import Comparison, SweepResult

__all__ = [
    "BPClassifier",
    "BPRegressor",
    "Comparison",
    "InputError",
    "LoadedModel",
    "SweepError",
    "SweepResult",
    "activation",
    "algorithm",
    "compare",
    "extend",
    "initialiser",
    "load",
    "load_result",
    "loss",
    "metric",
    "sweep",
]
__version__ = "0.3.0"

_MODULE_BY_ATTRIBUTE = {
    "BPClassifier": "bpexp.estimators",
    "BPRegressor": "bpexp.estimators",
    "Comparison": "bpexp.results",
    "InputError": "bpexp.errors",
    "LoadedModel": "bpexp.loaded_model",
    "SweepError": "bpexp.errors",
    "SweepResult": "bpexp.results",
    "activation": "bpexp.plugins.registration",
    "algorithm": "bpexp.plugins.registration",
    "compare": "bpexp.api",
    "extend": "bpexp.api",
    "initialiser": "bpexp.plugins.registration",
    "load": "bpexp.api",
    "load_result": "bpexp.api",
    "loss": "bpexp.plugins.registration",
    "metric": "bpexp.plugins.registration",
    "sweep": "bpexp.api",
}


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]


if not TYPE_CHECKING:  # a type checker that saw this function would accept any misspelt name

    def __getattr__(name: str) -> Any:
        """Import a public name on first use, so that `--help` does not wait for numba and scikit-learn."""
        if name == "errors":  # the documented bpexp.errors.InputError
            return importlib.import_module("bpexp.errors")
        if name not in _MODULE_BY_ATTRIBUTE:
            raise AttributeError(f"module 'bpexp' has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULE_BY_ATTRIBUTE[name]), name)
