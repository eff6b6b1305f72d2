"""The column roles that the `data.*` settings, or the file format, state explicitly."""

from dataclasses import dataclass

from bpexp.common.listing import format_truncated_list
from bpexp.data.source import NO_GROUP, NO_TIME, DataSource
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io.names import ColumnResolver
from bpexp.io.table import RawTable


@dataclass(frozen=True)
class ExplicitRoles:
    """Column indices by role. An empty list leaves the role to automatic detection, where there is any."""

    target_indices: list[int]
    input_indices: list[int] | None  # None is automatic, and an empty list means no inputs
    ignored_indices: list[int]
    categorical_indices: list[int]  # from `data.categorical` and from the file format
    user_categorical_indices: list[int]  # from `data.categorical` alone
    time_indices: list[int]
    group_indices: list[int]
    weight_indices: list[int]


def resolve_explicit_roles(table: RawTable, source: DataSource, series: bool) -> ExplicitRoles:
    """Resolve the column selectors of `source`. Raise `InputError` if the roles conflict."""
    resolve = ColumnResolver(table).resolve_selectors
    declared_target_indices = table.input_target_indices[1] if table.input_target_indices else []
    user_categorical_indices = resolve(source.categorical, "data.categorical")
    roles = ExplicitRoles(
        target_indices=resolve(source.target, "data.target") or declared_target_indices,
        input_indices=None if source.inputs is None else resolve(source.inputs, "data.inputs"),
        ignored_indices=resolve(source.ignore, "data.ignore"),
        categorical_indices=user_categorical_indices + table.categorical_indices,
        user_categorical_indices=user_categorical_indices,
        time_indices=resolve([source.time], "data.time") if source.time and source.time != NO_TIME else [],
        group_indices=[] if source.group == NO_GROUP else resolve(source.group, "data.group"),
        weight_indices=resolve([source.weight], "data.weight") if source.weight else [],
    )
    _validate_target_has_no_other_role(roles, table.column_names, series)
    if len(roles.weight_indices) > 1:
        raise InputError(translate("data.weight takes one column."))
    return roles


def _validate_target_has_no_other_role(roles: ExplicitRoles, column_names: list[str], series: bool) -> None:
    """A time series' target may be among the inputs, because its past values are one."""
    indices_by_setting = {
        "data.inputs": [] if series else roles.input_indices or [],
        "data.ignore": roles.ignored_indices,
        "data.time": roles.time_indices,
        "data.group": roles.group_indices,
        "data.weight": roles.weight_indices,
    }
    for setting, indices in indices_by_setting.items():
        conflicts = [column_names[index] for index in roles.target_indices if index in indices]
        if conflicts:
            raise InputError(
                translate(
                    "{target} is the target, so it cannot be in {setting} too.",
                    target=format_truncated_list(conflicts),
                    setting=setting,
                )
            )
