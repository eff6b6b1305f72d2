"""The decorators that register a function as a plug-in, and the loading of plug-in files."""

import inspect
import linecache
import sys
from annotationlib import Format
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from bpexp.common.plugin import (
    Plugin,
    PluginError,
    SettingValue,
    describe_component,
    unwrap_compiled_function,
    wrap_plugin_errors,
)
from bpexp.common.registry import Registry
from bpexp.common.settings import PLUGIN_CONFIGS
from bpexp.data.dataset import TaskType
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.metrics.definitions import METRICS, PLUGIN_METRICS
from bpexp.nn.activations import ACTIVATIONS
from bpexp.nn.losses import LOSSES, Loss
from bpexp.optimizers.catalogue import ALGORITHMS, MATLAB_ALIASES, PluginAlgorithm
from bpexp.optimizers.initialisers import INITIALISERS, Initialiser
from bpexp.plugins.probing import infer_activation_properties

REGISTRIES: dict[str, Registry[Any]] = {
    registry.kind: registry for registry in (ALGORITHMS, ACTIVATIONS, LOSSES, INITIALISERS, PLUGIN_METRICS)
}
# The positional arguments that each kind of plug-in receives, named as in docs/plugins.md.
_POSITIONAL_PARAMETERS = {
    "algorithm": ("problem", "w"),
    "activation": ("x",),
    "loss": ("y", "t"),
    "initialiser": ("problem", "w"),
    "metric": ("truth", "predicted"),
}
_CONFIG_GROUP_BY_KIND = {"algorithm": "algo", "initialiser": "init"}
# Names that have a built-in meaning but are not keys of the kind's registry.
_RESERVED_NAMES = {"algorithm": MATLAB_ALIASES, "metric": (*METRICS, "goal")}


def algorithm(function: Any = None, /) -> Any:
    """Register a training algorithm, to be selected with `algo=NAME`.

    Parameters
    ----------
    function : generator function
        Takes `(problem, w)`, where `w` is the flat vector of initial weights, and yields the weights after
        each epoch. bpexp applies the stopping rules. Keyword defaults become the settings `algo.KEY`.

    Returns
    -------
    callable
        `function` itself, or the decorator if `function` is omitted.
    """
    return _register_function("algorithm", function)


def activation(function: Any = None, /, *, check: bool = True) -> Any:
    """Register an activation function, to be selected with `net.activation=NAME` or `net.output=NAME`.

    Parameters
    ----------
    function : callable
        Takes a scalar `x` and returns `(value, derivative)`. Keyword defaults become the settings
        `activation.KEY`.
    check : bool, default True
        Whether to compare the derivative with finite differences before training.

    Returns
    -------
    callable
        `function` itself, or the decorator if `function` is omitted.
    """
    return _register_function("activation", function, check=check)


def loss(function: Any = None, /, *, check: bool = True) -> Any:
    """Register a loss function, to be selected with `train.loss=NAME`.

    Parameters
    ----------
    function : callable
        Takes one output `y` and its scaled target `t`, and returns the non-negative value and its
        derivative with respect to `y`. Keyword defaults become the settings `loss.KEY`.
    check : bool, default True
        Whether to compare the derivative with finite differences before training.

    Returns
    -------
    callable
        `function` itself, or the decorator if `function` is omitted.
    """
    return _register_function("loss", function, check=check)


def initialiser(function: Any = None, /) -> Any:
    """Register a weight initialiser, to be selected with `init=NAME`.

    Parameters
    ----------
    function : callable
        Takes `(problem, w)`, where `w` is the default random initialisation, and returns the initial
        weights. Keyword defaults become the settings `init.KEY`.

    Returns
    -------
    callable
        `function` itself, or the decorator if `function` is omitted.
    """
    return _register_function("initialiser", function)


def metric(
    function: Any = None,
    /,
    *,
    higher_is_better: bool = False,
    task: TaskType | None = None,
    probabilities: bool = False,
) -> Any:
    """Register a metric, which every sweep then reports and `rank_by=NAME` can select.

    Parameters
    ----------
    function : callable
        Takes the true and the predicted values of one target, and returns a number. Classes are given as
        indices from 0.
    higher_is_better : bool, default False
        The direction in which `rank_by` ranks.
    task : {"regression", "classification"}, optional
        Restricts the metric to one task.
    probabilities : bool, default False
        Whether the predictions are probabilities, with a column for each class. Implies classification.

    Returns
    -------
    callable
        `function` itself, or the decorator if `function` is omitted.
    """
    if task not in (None, "regression", "classification"):
        raise PluginError(
            translate("A metric's task is regression or classification, not {task}.", task=task)
        )
    return _register_function(
        "metric",
        function,
        higher_is_better=higher_is_better,
        task="classification" if probabilities else task,
        probabilities=probabilities,
    )


def register_plugin(plugin: Plugin) -> None:
    """Add `plugin` to its registry. It replaces one of the same name, as when a notebook cell is rerun."""
    registry = REGISTRIES[plugin.kind]
    registry[plugin.name] = _build_registry_entry(plugin)
    registry.plugins[plugin.name] = plugin
    if group := _CONFIG_GROUP_BY_KIND.get(plugin.kind):
        PLUGIN_CONFIGS[f"{group}/{plugin.name}"] = {"name": plugin.name, **plugin.defaults}


def list_registered_plugins() -> list[Plugin]:
    return [plugin for registry in REGISTRIES.values() for plugin in registry.plugins.values()]


def load_plugin_files(paths: Iterable[Path]) -> None:
    """Execute each file. Raise InputError if one is missing, fails, or registers no plug-in."""
    for path in paths:
        if not path.is_file():
            raise InputError(translate("--plugin {path} is not a file.", path=path))
        previous_plugins = list_registered_plugins()
        _execute_plugin_file(path)
        if list_registered_plugins() == previous_plugins:
            raise InputError(
                translate(
                    "{path} defines no plug-in. Decorate a function with @bpexp.algorithm or the like.",
                    path=path,
                )
            )


def _execute_plugin_file(path: Path) -> None:
    """Execute `path` as a new module. An import could run the stale .pyc of a file that was just edited."""
    module = ModuleType(f"bpexp_plugin_{path.stem}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    sys.path.append(str(path.resolve().parent))  # so that it can import its sibling modules
    linecache.checkcache(module.__file__)
    with wrap_plugin_errors(translate("plug-in file {path}", path=path)):
        exec(compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True), vars(module))


def _build_registry_entry(plugin: Plugin) -> Any:
    """Return an entry for `plugin` of the type that its registry holds."""
    match plugin.kind:
        case "activation":
            return infer_activation_properties(plugin)
        case "loss":
            return Loss(plugin.name, label=plugin.name, function=plugin.function)
        case "initialiser":
            return Initialiser(plugin.name, label=plugin.name)
        case "algorithm":
            return PluginAlgorithm
        case _:
            return plugin


def _register_function(kind: str, function: Callable[..., Any] | None, **options: Any) -> Any:
    """Validate and register `function`, and return it. If it is None, return a decorator that does so."""
    if function is None:
        return partial(_register_function, kind, **options)
    python_function = unwrap_compiled_function(function)
    if not inspect.isfunction(python_function) or not python_function.__name__.isidentifier():
        raise PluginError(
            translate("@bpexp.{decorator} must decorate a function that is defined with def.", decorator=kind)
        )
    name = python_function.__name__
    _validate_plugin_name(kind, name)
    _validate_generator_usage(kind, python_function)
    defaults = _extract_setting_defaults(kind, python_function)
    register_plugin(Plugin(kind, name, python_function, defaults, options))
    return function


def _validate_plugin_name(kind: str, name: str) -> None:
    if REGISTRIES[kind].is_builtin(name) or name == "auto" or name in _RESERVED_NAMES.get(kind, ()):
        raise PluginError(
            translate(
                "The {component} is built in. Give yours another name, such as my_{name}.",
                component=describe_component(kind, name),
                name=name,
            )
        )


def _validate_generator_usage(kind: str, function: Callable[..., Any]) -> None:
    """Require that an algorithm is a generator function, and that no other kind is."""
    is_generator = inspect.isgeneratorfunction(inspect.unwrap(function))
    label = describe_component(kind, function.__name__)
    if kind == "algorithm" and not is_generator:
        raise PluginError(translate("The {plugin} must yield the weights after each epoch.", plugin=label))
    if kind != "algorithm" and is_generator:
        raise PluginError(translate("The {plugin} must return its result, not yield it.", plugin=label))


def _extract_setting_defaults(kind: str, function: Callable[..., Any]) -> dict[str, SettingValue]:
    """Validate the signature of `function`, and return the keyword defaults that can be settings."""
    label = describe_component(kind, function.__name__)
    positional_parameters = _POSITIONAL_PARAMETERS[kind]
    try:
        signature = inspect.signature(function, annotation_format=Format.STRING)
        signature.bind(*positional_parameters)
    except TypeError:
        raise PluginError(
            translate(
                "The {plugin} must take ({parameters}), then only settings with defaults.",
                plugin=label,
                parameters=", ".join(positional_parameters),
            )
        ) from None

    defaults = {}
    for parameter in list(signature.parameters.values())[len(positional_parameters) :]:
        default = parameter.default
        if callable(default):  # this includes Parameter.empty, the default of *args and **kwargs
            continue
        if parameter.name == "name":  # that key holds the name of a config group's option
            raise PluginError(
                translate("The {plugin} cannot have a setting that is called name.", plugin=label)
            )
        if hasattr(default, "tolist"):  # a NumPy scalar or array
            default = default.tolist()
        if isinstance(default, SettingValue):
            defaults[parameter.name] = default
    return defaults
