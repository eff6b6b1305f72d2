"""Finding the configuration that a user names by its index or by its settings."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from bpexp.common.quoting import quote_arguments
from bpexp.common.settings import format_value
from bpexp.errors import InputError, format_suggestion
from bpexp.i18n import translate
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import PlannedConfiguration

ConfigurationSelector = int | str | Mapping[str, Any]  # 3, "net.hidden=8 algo=lm" or {"net.hidden": 8}


def find_configuration_index(directory: SweepDirectory, selector: ConfigurationSelector) -> int:
    """Return the index of the one configuration that `selector` names, or raise `InputError`.

    The settings that the trials of a tuned candidate share name its best trial.
    """
    if isinstance(selector, Integral):
        validate_index("config", int(selector), len(directory.plan.configurations))
        return int(selector)
    return _find_by_settings(directory, _parse_settings(selector))


def validate_finished(directory: SweepDirectory, index: int) -> None:
    """Raise `InputError` unless configuration `index` has a result."""
    validate_index("config", index, len(directory.plan.configurations))
    if index in directory.find_pruned_rungs():
        raise InputError(
            translate(
                "{label} was pruned, so it has no model. To train it in full, run it as a sweep of its own.",
                label=directory.plan.configurations[index].label,
            )
        )
    if index not in directory.list_finished_indices():
        raise InputError(
            translate(
                "{label} has no result: it failed, or never ran.",
                label=directory.plan.configurations[index].label,
            )
        )


def validate_index(parameter: str, value: Any, count: int) -> None:
    """Raise `InputError` unless the `value` of `parameter` is an integer from 0 to `count` - 1."""
    if not isinstance(value, Integral) or not 0 <= int(value) < count:
        raise InputError(
            translate(
                "{parameter}={value} is out of range: this sweep has 0 to {max_index}.",
                parameter=parameter,
                value=repr(value),
                max_index=count - 1,
            )
        )


def _parse_settings(selector: ConfigurationSelector) -> dict[str, str]:
    if isinstance(selector, Mapping):
        return {key: _normalise_value(value) for key, value in selector.items()}
    assignments = (argument.partition("=") for argument in str(selector).split())
    return {key: _normalise_value(value) for key, _, value in assignments}


def _find_by_settings(directory: SweepDirectory, settings: Mapping[str, str]) -> int:
    configurations = directory.plan.configurations
    indices = [
        index
        for index, configuration in enumerate(configurations)
        if _matches_settings(configuration, settings)
    ]
    if len(indices) > 1 and len(directory.plan.group_by_candidate(indices)) == 1:
        rows = [row for row in directory.load_summary().leaderboard_rows if row.index in indices]
        if rows:
            return min(rows, key=lambda row: row.rank).index
    settings_text = " ".join(f"{key}={value}" for key, value in settings.items())
    if not indices:
        raise InputError(
            translate(
                "No configuration of {sweep} has {settings}. {suggestion}",
                sweep=directory.name,
                settings=settings_text,
                suggestion=format_suggestion(
                    settings_text, (configuration.label for configuration in configurations)
                ),
            )
        )
    if len(indices) > 1:
        raise InputError(
            translate(
                "{count} configurations have {settings}. Name more settings, as in: {example}",
                count=len(indices),
                settings=settings_text,
                example=quote_arguments([configurations[indices[0]].label]),
            )
        )
    return indices[0]


def _matches_settings(configuration: PlannedConfiguration, settings: Mapping[str, str]) -> bool:
    resolved_settings = configuration.config.to_flat_settings()
    for key, value in settings.items():
        resolved_value = resolved_settings.get(key if "." in key else f"{key}.name", "")
        if _normalise_value(configuration.settings.get(key, resolved_value)) != value:
            return False
    return True


def _normalise_value(value: Any) -> str:
    """Return one spelling for equivalent values, such as 8, 8.0, [8] and "8"."""
    text = format_value(value.tolist() if hasattr(value, "tolist") else value).replace(" ", "")
    try:
        return format_value(float(text.removeprefix("[").removesuffix("]")))
    except ValueError:
        return text
