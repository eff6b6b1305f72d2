"""Commands that name several data sets, as in `data=iris,wine,lab.csv`: each gets its own `SweepSpec`."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath

from bpexp.common.settings import PREPROCESSING_KEYS, get_field_types
from bpexp.config.composer import CONFIG_NAME_KEY, ConfigComposer
from bpexp.config.hydra_advice import reject_hydra_keys
from bpexp.config.overrides import parse_override_values, split_list_items, split_overrides
from bpexp.config.primary_config import locate_primary_config
from bpexp.config.spec_builder import build_sweep_spec
from bpexp.config.sweep_spec import SweepSpec
from bpexp.data.source import DataSource
from bpexp.errors import InputError
from bpexp.i18n import translate

_MAX_DATASETS = 500

_DatasetOverride = tuple[str, str]  # ("data", a built-in data set's name) or ("data.path", a path)


def build_specs_per_dataset(
    arguments: Sequence[str], config_directory: Path | None = None, config_name: str | None = None
) -> list[SweepSpec]:
    """Return a spec for each data set that the `key=value` `arguments`, or their sweep file, name."""
    expressions = split_overrides(arguments)
    reject_hydra_keys(expressions)
    config_directory, config_name = locate_primary_config(config_directory, config_name)
    if config_name:
        expressions[CONFIG_NAME_KEY] = config_name
    composer = ConfigComposer(config_directory)
    dataset_list = expressions.get("data", "").strip()
    if not dataset_list:
        spec = build_sweep_spec(expressions, composer, arguments)
        if "data.path" in expressions or not spec.dataset_list_expression:
            return [spec]
        dataset_list = spec.dataset_list_expression

    datasets = list(dict.fromkeys(_parse_dataset_list(dataset_list, composer)))
    if "data" in expressions and datasets == [("data", dataset_list)]:
        return [build_sweep_spec(expressions, composer, arguments)]
    if "data.path" in expressions:
        raise InputError(
            translate(
                "data.path would replace data={value}. List the file there, after a comma.",
                value=dataset_list,
            )
        )
    if len(datasets) > _MAX_DATASETS:
        raise InputError(
            translate(
                "{count:,} data sets are beyond the limit of {limit}.",
                count=len(datasets),
                limit=_MAX_DATASETS,
            )
        )
    shared_expressions = {key: expression for key, expression in expressions.items() if key != "data"}
    return _build_specs(datasets, shared_expressions, composer)


def _build_specs(
    datasets: Sequence[_DatasetOverride], expressions: Mapping[str, str], composer: ConfigComposer
) -> list[SweepSpec]:
    """Give each data set the overrides that apply to it. One that applies to none is kept, to be rejected."""
    inapplicable_key_sets = [_find_inapplicable_keys(dataset, expressions, composer) for dataset in datasets]
    never_applicable_keys = set.intersection(*inapplicable_key_sets)
    specs = []
    for (dataset_key, dataset_name), inapplicable_keys in zip(datasets, inapplicable_key_sets, strict=True):
        dropped_keys = inapplicable_keys - never_applicable_keys
        applicable = {key: expression for key, expression in expressions.items() if key not in dropped_keys}
        specs.append(build_sweep_spec({dataset_key: dataset_name} | applicable, composer))
    return specs


def _parse_dataset_list(expression: str, composer: ConfigComposer) -> list[_DatasetOverride]:
    """Return an override for each item of `expression`. An item with a suffix or a slash is a path."""
    if expression.startswith(("glob(", "choice(")):
        names = parse_override_values("data", expression, composer.list_group_options)
        return [("data", str(name)) for name in names]
    if "," in expression and Path(expression).expanduser().is_file():
        return [("data.path", expression)]
    datasets = []
    for item in split_list_items(expression) or [expression]:
        is_path = PurePath(item.strip("'\"")).suffix or "/" in item or "\\" in item
        datasets.append(("data.path" if is_path else "data", item))
    return datasets


def _find_inapplicable_keys(
    dataset: _DatasetOverride, expressions: Mapping[str, str], composer: ConfigComposer
) -> set[str]:
    """Return the overridden `data.*` keys that `dataset` does not have, such as data.noise for a file."""
    data_keys = {key for key in expressions if key.startswith("data.")}
    if expressions.get("data.group") == "none":  # applies to built-in data sets too
        data_keys.remove("data.group")
    if not data_keys:
        return set()
    dataset_key, dataset_name = dataset
    if dataset_key == "data":
        data_section = composer.compose_job_config({"data": dataset_name})["data"]
    else:
        data_section = {"path": dataset_name}
    file_settings = set(get_field_types(DataSource))
    if data_section.get("path"):
        applicable_names = file_settings
    else:
        applicable_names = (data_section.keys() - file_settings) | {"image"}
    return data_keys - {f"data.{name}" for name in (*applicable_names, *PREPROCESSING_KEYS)}
