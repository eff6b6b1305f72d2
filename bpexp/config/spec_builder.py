"""Building a `SweepSpec` from overrides and config files."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from bpexp.common.log import get_logger
from bpexp.common.quoting import quote_setting
from bpexp.common.settings import (
    ConfigTree,
    build_settings,
    describe_invalid_choice,
    format_value,
    get_field_types,
    load_defaults,
)
from bpexp.common.strings import replace_surrogates
from bpexp.config.composer import (
    CONFIG_GROUPS,
    CONFIG_NAME_KEY,
    GROUPS_WITH_DEFAULT,
    ConfigComposer,
    resolve_interpolations,
)
from bpexp.config.config_tree import flatten_config, override_settings
from bpexp.config.execution_options import ExecutionOptions
from bpexp.config.hydra_advice import describe_hydra_key, reject_instantiation_keys
from bpexp.config.image_keys import has_image_data
from bpexp.config.inactive_settings import describe_no_effect
from bpexp.config.keys import is_sweepable_key, reject_unknown_keys, validate_overrides
from bpexp.config.overrides import TEXT_KEYS, TEXT_LIST_KEYS, ValuesByKey, parse_overrides, split_overrides
from bpexp.config.primary_config import BUILTIN_CONFIG_NAME, reject_missing_values
from bpexp.config.search_space import extract_search_ranges
from bpexp.config.sweep_labels import is_label_key
from bpexp.config.sweep_spec import SweepOptions, SweepSpec
from bpexp.errors import InputError, format_suggestion
from bpexp.i18n import translate
from bpexp.optimizers.catalogue import ALGORITHMS, MATLAB_ALIASES

logger = get_logger(__name__)


def parse_sweep_spec(arguments: Sequence[str], config_directory: Path | None = None) -> SweepSpec:
    """Return the spec for `key=value` `arguments` that name one data set."""
    return build_sweep_spec(split_overrides(arguments), ConfigComposer(config_directory), arguments)


def build_sweep_spec(
    expressions: Mapping[str, str], composer: ConfigComposer, arguments: Sequence[str] | None = None
) -> SweepSpec:
    """Return the spec for the overrides `expressions` (key -> value expression).

    `arguments` is their original spelling, if there is one. It is used only for `SweepSpec.command`.
    """
    setting_expressions = dict(expressions)
    config_name = setting_expressions.pop(CONFIG_NAME_KEY, composer.default_config_name)
    overrides = parse_overrides(setting_expressions, composer.list_group_options)
    user_choices = _select_user_group_choices(overrides, composer)
    if config_name:
        user_choices[CONFIG_NAME_KEY] = config_name
    overrides = {key: values for key, values in overrides.items() if key not in user_choices}
    overrides = validate_overrides(overrides, partial(_has_image_data, overrides, user_choices, composer))

    file_axes, dataset_list_expression = _load_file_axes(
        composer, _select_group_choices(overrides) | user_choices
    )
    settings = file_axes | overrides
    choices = _select_group_choices(settings) | user_choices
    composed_config = _compose_validated_config(composer, choices)
    reject_missing_values(composed_config, settings)
    base_config, shared_config = _apply_shared_settings(composed_config, settings, overrides)
    if isinstance(shared_config["seed"], list) and shared_config["seed"]:  # in a file, it means an axis
        validate_overrides({"seed": shared_config["seed"]})
    options = build_settings(SweepOptions, {key: shared_config[key] for key in get_field_types(SweepOptions)})

    axes = {key: values for key, values in settings.items() if is_sweepable_key(key)}
    grids = _build_case_grids(shared_config["cases"] or {}, axes, overrides, composer)
    if not options.trials:
        grids = [_drop_search_ranges(grid, overrides) for grid in grids]

    explicit_keys = set(overrides)
    if user_choices or _has_user_sweep_file(composer, choices):
        _reject_shadowed_data_option(overrides, shared_config, composer)
        explicit_keys |= file_axes.keys() | _find_keys_set_by_user_files(composer, choices, base_config)

    return SweepSpec(
        command=_format_command(expressions, arguments, composer),
        override_expressions={key: replace_surrogates(expression) for key, expression in expressions.items()},
        overrides=overrides,
        config_directory=composer.config_directory,
        sweep_name=_select_sweep_name(_select_group_choices(overrides), user_choices),
        options=options,
        execution_options=ExecutionOptions.from_settings(shared_config),
        shared_config=shared_config,
        grids=grids,
        explicit_keys=frozenset(explicit_keys),
        default_axis_keys=frozenset(
            file_axes.keys() - explicit_keys - extract_search_ranges(file_axes).keys()
        ),
        dataset_list_expression=dataset_list_expression,
        group_choices=choices,
        base_config=base_config,
        option_sections=_compose_option_sections(composer, choices, grids),
    )


def _format_command(
    expressions: Mapping[str, str], arguments: Sequence[str] | None, composer: ConfigComposer
) -> tuple[str, ...]:
    """Return the command-line arguments that reproduce the spec."""
    command = list(arguments or ())
    if arguments is None:
        for key, expression in expressions.items():
            prefix = "+" if key == "sweep" or composer.is_user_defined_group(key) else ""
            if key != CONFIG_NAME_KEY:
                command.append(f"{prefix}{key}={expression}")
    if composer.config_directory:
        command += ["--config-dir", str(composer.config_directory)]
    if CONFIG_NAME_KEY in expressions:
        command += ["--config-name", expressions[CONFIG_NAME_KEY]]
    return tuple(map(replace_surrogates, command))


def _select_sweep_name(choices: Mapping[str, str], user_choices: Mapping[str, str]) -> str | None:
    """Return the name of the sweep file, or else of the user's first file. "config" says nothing."""
    user_names = (Path(option).name for option in user_choices.values() if option != BUILTIN_CONFIG_NAME)
    return choices.get("sweep") or next(user_names, None)


def _has_image_data(
    overrides: ValuesByKey, user_choices: Mapping[str, str], composer: ConfigComposer
) -> bool:
    """Return whether the data are images, from `overrides` that have not been validated."""
    config = composer.compose_job_config(_select_group_choices(overrides) | dict(user_choices))
    data_values = {key: values[0] for key, values in overrides.items() if key.startswith("data.")}
    return has_image_data(override_settings(config, data_values))


def _select_user_group_choices(overrides: ValuesByKey, composer: ConfigComposer) -> dict[str, str]:
    """Return the option of each user-defined group, such as experiment/, that `overrides` select."""
    choices = {}
    for key, values in overrides.items():
        if not composer.is_user_defined_group(key):
            continue
        if len(values) > 1:
            raise InputError(
                translate(
                    "{setting} cannot be swept. Run a sweep for each, or compare them as `cases`.",
                    setting=key,
                )
            )
        choices[key] = str(values[0])
    return choices


def _select_group_choices(settings: ValuesByKey) -> dict[str, str]:
    """Return the option of each built-in group that has one value, so that it is composed only once."""
    choices = {
        key: str(values[0]) for key, values in settings.items() if key in CONFIG_GROUPS and len(values) == 1
    }
    if "algo" in choices:
        choices["algo"], _ = _resolve_matlab_alias(choices["algo"])
    return choices


def _resolve_matlab_alias(name: str) -> tuple[str, dict[str, str]]:
    """Return the algorithm for `name`, such as traincgf, and the `algo.*` settings that the name implies."""
    if not name.startswith("train") or name in ALGORITHMS:
        return name, {}
    if name not in MATLAB_ALIASES:
        raise InputError(describe_invalid_choice("algo", name, MATLAB_ALIASES))
    return MATLAB_ALIASES[name]


def _load_file_axes(composer: ConfigComposer, choices: Mapping[str, str]) -> tuple[ValuesByKey, str]:
    """Return the values in `hydra.sweeper.params`, and separately any list of data sets among them."""
    parameters = composer.compose_hydra_config(choices)["sweeper"].get("params") or {}
    expressions = {str(key).lstrip("+"): format_value(value) for key, value in parameters.items()}
    dataset_list_expression = ""
    if set(expressions.get("data", "")) & set(",.("):  # each data set gets its own spec
        dataset_list_expression = expressions.pop("data")
    file_axes = validate_overrides(parse_overrides(expressions, composer.list_group_options))
    return file_axes, dataset_list_expression


def _compose_validated_config(composer: ConfigComposer, choices: Mapping[str, str]) -> ConfigTree:
    config = composer.compose_job_config(choices)
    reject_instantiation_keys(config)
    if dotted_key := next((key for key in config if "." in key), None):
        section, _, name = dotted_key.partition(".")
        example = f"{section}: {{{name}: …}}"
        raise InputError(
            translate("In a config file, write {key} as {example}", key=dotted_key, example=example)
        )
    for group in ("sweep", *composer.list_user_defined_groups()):
        if group in config and group not in load_defaults("config"):
            raise InputError(
                translate("A file in {group}/ must begin with the line: # @package _global_", group=group)
            )
    has_images = partial(has_image_data, config)
    reject_unknown_keys(flatten_config(config), has_images, is_from_config_file=True)
    return config


def _apply_shared_settings(
    config: ConfigTree, settings: ValuesByKey, overrides: ValuesByKey
) -> tuple[ConfigTree, ConfigTree]:
    """Apply the `settings` that cannot be swept. Return the spec's `base_config` and `shared_config`."""
    interpolated_values = {}
    literal_values = {}
    for key, values in settings.items():
        if is_sweepable_key(key) or key in CONFIG_GROUPS:
            continue
        # An overridden path, column name or label is never an interpolation, even if it contains ${...}.
        if key in overrides and (key in TEXT_KEYS | TEXT_LIST_KEYS or is_label_key(key)):
            literal_values[key] = values[0]
        else:
            interpolated_values[key] = values[0]
    base_config = override_settings(config, interpolated_values)
    return base_config, override_settings(resolve_interpolations(base_config), literal_values)


def _build_case_grids(
    cases: ConfigTree, axes: ValuesByKey, overrides: ValuesByKey, composer: ConfigComposer
) -> list[ValuesByKey]:
    """Return one grid for each selected case, or `axes` alone if there are no cases.

    A case's single values define it, and take precedence over `overrides`. Its axes do not.
    """
    if not isinstance(cases, dict):
        raise InputError(
            translate('cases takes names with their overrides, as in {{small: "net.hidden=2"}}.')
        )
    definitions = {str(name): str(definition or "") for name, definition in cases.items()}
    selected_names = [str(name) for name in axes.get("case", definitions)]
    axes = {key: values for key, values in axes.items() if key != "case"}
    if not selected_names:
        return [axes]
    grids = []
    for name in selected_names:
        grid = {"case": [name]} | axes
        for key, values in _parse_case(name, definitions, composer).items():
            if len(values) == 1 or key not in overrides:
                grid[key] = values
        grids.append(grid)
    for key, values in axes.items():
        if key in overrides and all(grid[key] != values for grid in grids):
            reason = translate("every case of this sweep sets it")
            raise InputError(describe_no_effect(key, reason))
    return grids


def _parse_case(name: str, definitions: Mapping[str, str], composer: ConfigComposer) -> ValuesByKey:
    if name not in definitions:
        raise InputError(
            translate(
                "case={value} is not a case of this sweep. {suggestion}",
                value=name,
                suggestion=format_suggestion(name, definitions) if definitions else "",
            )
        )
    expressions = split_overrides(definitions[name].split())
    settings = validate_overrides(parse_overrides(expressions, composer.list_group_options))
    for key in settings:
        if not is_sweepable_key(key):
            raise InputError(
                translate(
                    "The case {case} sets {setting}, which must be the same for the whole sweep.",
                    case=name,
                    setting=key,
                )
            )
    return settings


def _drop_search_ranges(grid: ValuesByKey, overrides: ValuesByKey) -> ValuesByKey:
    """Apply trials=0: given as an override, it replaces a sweep file's search ranges by the defaults."""
    ranges = extract_search_ranges(grid)
    for key, search_range in ranges.items():
        if key in overrides or "trials" not in overrides:
            raise InputError(
                translate(
                    "{setting}={value} is a range to search. Add how many values to try: trials=20",
                    setting=key,
                    value=str(search_range),
                )
            )
    return {key: values for key, values in grid.items() if key not in ranges}


def _reject_shadowed_data_option(
    overrides: ValuesByKey, config: ConfigTree, composer: ConfigComposer
) -> None:
    """Reject `data=OPTION` if another of the user's files sets `data.path`, which would replace it."""
    path = config["data"]["path"]
    if not path or "data" not in overrides or "data.path" in overrides:
        return
    option = str(overrides["data"][0])
    option_path = composer.compose_job_config({"data": option})["data"]["path"]
    if option_path != path and "${" not in str(option_path):
        reason = translate(
            "your config sets data.path={path}. Add {override}",
            path=path,
            override=quote_setting("data.path", format_value(option_path)),
        )
        raise InputError(describe_no_effect(f"data={option}", reason))


def _has_user_sweep_file(composer: ConfigComposer, choices: Mapping[str, str]) -> bool:
    return "sweep" in choices and composer.is_user_defined_option("sweep", choices["sweep"])


def _find_keys_set_by_user_files(
    composer: ConfigComposer, choices: Mapping[str, str], base_config: ConfigTree
) -> set[str]:
    """Return the keys in which `base_config` differs from a composition without the user's files.

    Log a warning if those files set Hydra's output directories or launcher.
    """
    effective_choices = composer.compose_hydra_config(choices)["runtime"]["choices"]
    reference_choices = {group: effective_choices[group] for group in GROUPS_WITH_DEFAULT}
    if "sweep" in choices and not _has_user_sweep_file(composer, choices):
        reference_choices["sweep"] = choices["sweep"]
    hydra_config, hydra_reference = map(composer.compose_hydra_config, (choices, reference_choices))
    for key in ("run", "sweep", "launcher"):
        if hydra_config[key] != hydra_reference[key]:
            logger.warning(describe_hydra_key(f"hydra.{key}"))
    reference = flatten_config(composer.compose_job_config(reference_choices))
    return {
        key
        for key, value in flatten_config(base_config).items()
        if key not in reference or reference[key] != value
    }


def _compose_option_sections(
    composer: ConfigComposer, choices: dict[str, str], grids: Sequence[ValuesByKey]
) -> dict[tuple[str, str], ConfigTree]:
    """Compose the section of each (group, option) that occurs in `grids`."""
    group_options = dict.fromkeys(
        (key, str(value))
        for grid in grids
        for key, values in grid.items()
        if key in CONFIG_GROUPS
        for value in values
    )
    sections = {}
    for group, option in group_options:
        name, implied_settings = _resolve_matlab_alias(option) if group == "algo" else (option, {})
        sections[group, option] = (
            composer.compose_job_config(choices | {group: name})[group] | implied_settings
        )
    return sections
