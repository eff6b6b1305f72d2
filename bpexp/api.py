"""The Python interface to sweeps and their models."""

from __future__ import annotations  # otherwise inspect.signature would evaluate the lazily imported types

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bpexp.common.arguments import build_argument_error, validate_flag, validate_language, validate_path
from bpexp.i18n import Language, translate
from bpexp.results import Comparison, SweepResult
from bpexp.storage.lookup import find_sweep, list_sweeps_in_batch
from bpexp.storage.sweep_directory import SweepDirectory

if TYPE_CHECKING:
    import pandas as pd

    from bpexp.loaded_model import LoadedModel


RunReference = str | Path | SweepResult  # a sweep directory's path or name, an MLflow run id, or "latest"


def sweep(
    *overrides: str | Mapping[Any, Any] | pd.DataFrame,
    data: Any = None,
    config_dir: str | Path | None = None,
    config_name: str | None = None,
    **settings: Any,
) -> SweepResult | Any:
    """Run a sweep.

    Parameters
    ----------
    *overrides : str, dict, OmegaConf config or DataFrame
        The command line's `key=value` arguments, and dicts of settings, flat or nested, in which a list is
        an axis and a tuple is one value. A later one takes precedence. A DataFrame stands for `data`.
    data : DataFrame, array, path, name of a built-in data set, or a list of these, optional
        The table of inputs and targets. The target is the last column, unless `data.target` names it.
    config_dir : str or Path, optional
        A directory of config files, as for `--config-dir`.
    config_name : str, optional
        The primary config, as for `--config-name`.
    **settings
        Further settings, as in `repeats=20`.

    Returns
    -------
    SweepResult or Comparison
        A `Comparison` if there are several data sets.

    Raises
    ------
    InputError
        If an argument, a setting or the data is invalid.

    Examples
    --------
    >>> sweep("+sweep=auto", {"net.hidden": [4, 8]}, data=frame)
    """
    from bpexp.sweep_arguments import prepare_specs
    from bpexp.sweeps.pipeline import SweepPipeline

    config_directory = None if config_dir is None else validate_path("config_dir", config_dir)
    if config_name is not None:
        config_name = str(validate_path("config_name", config_name))
    pipeline = SweepPipeline()  # a budget counts from here
    with prepare_specs(overrides, settings, data, config_directory, config_name) as specs:
        directories = pipeline.run_sweeps(specs)
    return _build_result(directories)


def extend(
    run: RunReference | Comparison,
    *additions: str | Mapping[Any, Any],
    config_dir: str | Path | None = None,
    **settings: Any,
) -> SweepResult | Any:
    """Run a new sweep that adds values to a finished one, and reuses its trials.

    Parameters
    ----------
    run : str, Path, SweepResult or Comparison
        The sweep to extend. "latest" is all the sweeps of the last command.
    *additions : str or dict
        The values to add, as in `extend(result, {"net.hidden": [48, 64]}, "repeats=20")`, and any of
        `out`, `jobs`, `cluster` and `track`.
    config_dir : str or Path, optional
        The directory of config files. The default is the one that the sweep was run with.
    **settings
        Further additions, as in `repeats=20`.

    Returns
    -------
    SweepResult or Comparison
        As for `sweep`.
    """
    from bpexp.config.execution_options import ExecutionOptions
    from bpexp.sweep_arguments import format_additions
    from bpexp.sweeps.pipeline import SweepPipeline

    config_directory = None if config_dir is None else validate_path("config_dir", config_dir)
    options, arguments = ExecutionOptions.extract_from_arguments(format_additions(additions, settings))
    originals = open_sweeps(_list_runs([run]), options.output_directory)
    return _build_result(SweepPipeline().extend_sweeps(originals, arguments, options, config_directory))


def compare(*runs: RunReference | Comparison, out: str | Path = "runs", lang: Language = "en") -> Comparison:
    """Compare sweeps, and write the comparison's report.

    Parameters
    ----------
    *runs : str, Path, SweepResult or Comparison
        The sweeps. The default, "latest", is all the sweeps of the last command.
    out : str or Path, default="runs"
        The directory in which sweeps are looked up and the report is written. By default, the report is
        written beside the last sweep.
    lang : {"en", "zh"}, default="en"
        The language of the report.

    Returns
    -------
    Comparison
    """
    validate_language(lang)
    output_directory = validate_path("out", out)
    directories = open_sweeps(_list_runs(runs) if runs else ["latest"], output_directory)
    if out == "runs":
        output_directory = directories[-1].path.parent
    return Comparison(directories, output_directory, lang)


def load_result(run: RunReference = "latest", *, out: str | Path = "runs") -> SweepResult:
    """Return the result of a finished sweep, as `sweep` returns it.

    Parameters
    ----------
    run : str or Path, default="latest"
        A sweep directory's path or name, "latest", an MLflow run id, or an MLflow model.
    out : str or Path, default="runs"
        The directory in which `run` is looked up.
    """
    return SweepResult(open_sweep(run, validate_path("out", out)))


def load(
    run: RunReference = "latest",
    config: int | str | Mapping[str, Any] | None = None,
    repeat: int | None = None,
    *,
    out: str | Path = "runs",
    single: bool = False,
) -> LoadedModel:
    """Load a sweep's final model, or the model of another configuration or repeat.

    Parameters
    ----------
    run : str, Path or SweepResult, default="latest"
        A sweep directory's path or name, "latest", an MLflow run id, which selects its configuration, or
        an MLflow model, such as "models:/name@alias".
    config : int, str or dict, optional
        A configuration, by its number in trials.csv or by its settings: "net.hidden=8" or {"net.hidden": 8}.
    repeat : int, optional
        Load only the network of this repeat.
    out : str or Path, default="runs"
        The directory in which `run` is looked up.
    single : bool, default=False
        Load only the best network of the ensemble.

    Returns
    -------
    LoadedModel
    """
    from bpexp.loaded_model import LoadedModel
    from bpexp.selection.configuration_lookup import find_configuration_index
    from bpexp.sweeps.configuration_model import load_ensemble, load_repeat_model
    from bpexp.tracking.lookup import DetachedModelError

    validate_flag("single", single)
    _validate_configuration_selector(config)
    try:
        directory, configuration_index = resolve_run(run, validate_path("out", out))
    except DetachedModelError as error:
        if config is not None or repeat is not None:
            raise
        error.warn_of_missing_diagnostics()
        model = LoadedModel.from_ensemble(error.model, None, detachment_reason=error.args[0])
        return model.select_best_network() if single else model
    if config is not None:
        configuration_index = find_configuration_index(directory, config)
    if repeat is None:
        ensemble = load_ensemble(directory, configuration_index)
    else:
        ensemble = load_repeat_model(directory, configuration_index, repeat)
    model = LoadedModel.from_ensemble(ensemble, directory, configuration_index)
    return model.select_best_network() if single else model


def resolve_run(run: RunReference, output_directory: Path) -> tuple[SweepDirectory, int | None]:
    """Return the sweep that `run` names, and the index of its configuration if `run` is an MLflow run id."""
    from bpexp.tracking.lookup import resolve_mlflow_reference

    output_directory = output_directory.expanduser()
    reference = run.folder if isinstance(run, SweepResult) else run
    if not isinstance(reference, str | os.PathLike) or "\0" in str(reference):
        expected = translate('the result of one sweep, its directory or name, an MLflow ID, or "latest"')
        raise build_argument_error("run", run, expected)
    if location := resolve_mlflow_reference(str(reference), output_directory):
        path, configuration_index = location
        return find_sweep(path, output_directory), configuration_index
    return find_sweep(reference, output_directory), None


def open_sweep(run: RunReference, output_directory: Path) -> SweepDirectory:
    """Return the sweep that `run` names, or that its MLflow run is part of."""
    directory, _ = resolve_run(run, output_directory)
    return directory


def open_sweeps(runs: Iterable[RunReference], output_directory: Path) -> list[SweepDirectory]:
    """As `open_sweep` for each of `runs`, except that "latest" is all the sweeps of the last command."""
    directories = []
    for run in runs:
        directory = open_sweep(run, output_directory)
        directories += list_sweeps_in_batch(directory) if run == "latest" else [directory]
    return directories


def _list_runs(runs: Iterable[Any]) -> list[RunReference]:
    """Return `runs`, with each comparison or non-empty list replaced by its sweeps."""
    references: list[RunReference] = []
    for run in runs:
        items = run.sweeps if isinstance(run, Comparison) else run
        references += _list_runs(items) if isinstance(items, list | tuple) and items else [run]
    return references


def _validate_configuration_selector(config: Any) -> None:
    is_settings = isinstance(config, Mapping) and all(isinstance(key, str) for key in config)
    if isinstance(config, bool) or not (is_settings or isinstance(config, Integral | str | None)):
        expected = translate('the number of a configuration, or its settings, as in {{"net.hidden": 8}}')
        raise build_argument_error("config", config, expected)


def _build_result(directories: Sequence[SweepDirectory]) -> SweepResult | Comparison:
    if len(directories) == 1:
        return SweepResult(directories[0])
    return Comparison(directories, directories[0].path.parent)
