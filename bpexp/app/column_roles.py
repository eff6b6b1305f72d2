"""The role that each column has in a preview, and the settings that give it another."""

from enum import StrEnum, auto

from bpexp.app.preview import DataPreview
from bpexp.app.sweep_form import SweepForm
from bpexp.common.quoting import format_override
from bpexp.data.decisions import DecisionKind
from bpexp.data.source import NO_GROUP, NO_TIME
from bpexp.errors import InputError
from bpexp.io.names import ColumnResolver


class ColumnRole(StrEnum):
    INPUT = auto()
    CATEGORY = auto()  # an input whose values are categories
    TARGET = auto()
    EXTRA_TARGET = auto()  # only requested: a target beside the present ones, where TARGET replaces them
    GROUP = auto()
    TIME = auto()
    WEIGHT = auto()
    UNUSED = auto()


_INPUT_ROLES = (ColumnRole.INPUT, ColumnRole.CATEGORY)
_KEY_BY_ROLE = {
    ColumnRole.CATEGORY: "data.categorical",
    ColumnRole.UNUSED: "data.ignore",
    ColumnRole.GROUP: "data.group",
    ColumnRole.TIME: "data.time",
    ColumnRole.WEIGHT: "data.weight",
    ColumnRole.TARGET: "data.target",
}
_SINGLE_COLUMN_KEYS = ("data.time", "data.weight")


def get_column_roles(preview: DataPreview) -> dict[str, ColumnRole]:
    """Return each column's role. If the data set could not be built, only the explicit roles are known."""
    if not preview.data:
        roles = dict.fromkeys(preview.column_names, ColumnRole.INPUT)
        for role, key in _KEY_BY_ROLE.items():
            roles |= dict.fromkeys(_list_selected_columns(preview, key), role)
        return roles
    schema = preview.data.dataset.schema
    roles = dict.fromkeys(preview.column_names, ColumnRole.UNUSED)
    for column in schema.inputs:
        roles[column.name] = ColumnRole.INPUT if column.levels is None else ColumnRole.CATEGORY
    roles |= dict.fromkeys(schema.group_columns, ColumnRole.GROUP)
    for name, role in ((schema.time_column, ColumnRole.TIME), (schema.weight_column, ColumnRole.WEIGHT)):
        if name:
            roles[name] = role
    target_names = schema.one_hot_columns or [column.name for column in schema.targets]
    return roles | dict.fromkeys(target_names, ColumnRole.TARGET)


def assign_role(form: SweepForm, preview: DataPreview, name: str, role: ColumnRole) -> SweepForm:
    """Return `form` with the settings that give column `name` this `role`, and no other."""
    roles = get_column_roles(preview)
    columns = {key: _list_selected_columns(preview, key) for key in (*_KEY_BY_ROLE.values(), "data.inputs")}
    targets = [column for column in roles if roles[column] is ColumnRole.TARGET]
    if ColumnRole.TARGET in (role, roles[name]) or role is ColumnRole.EXTRA_TARGET:
        columns["data.target"] = targets
    changes = {key: [column for column in names if column != name] for key, names in columns.items()}

    if role is ColumnRole.TARGET:
        if changes["data.inputs"]:
            changes["data.inputs"] += changes["data.target"]  # the former targets
        changes["data.target"] = [name]
    elif role is ColumnRole.EXTRA_TARGET:
        changes["data.target"].append(name)
    elif role is not ColumnRole.INPUT:
        key = _KEY_BY_ROLE[role]
        changes[key] = [name] if key in _SINGLE_COLUMN_KEYS else [*changes[key], name]
    if role in _INPUT_ROLES and (
        columns["data.inputs"] or _is_excluded(preview, name, columns["data.ignore"])
    ):
        inputs = changes["data.inputs"] or [column for column in roles if roles[column] in _INPUT_ROLES]
        changes["data.inputs"] = [column for column in roles if column in (*inputs, name)]

    # Without a setting, the reader would detect the former role again.
    if roles[name] is ColumnRole.TARGET and not changes["data.target"]:
        changes["data.target"] = [column for column in roles if roles[column] in _INPUT_ROLES][-1:]
        changes["data.inputs"] = [
            item for item in changes["data.inputs"] if item not in changes["data.target"]
        ]
    elif roles[name] is ColumnRole.GROUP and not changes["data.group"]:
        changes["data.group"] = list(NO_GROUP)
    elif roles[name] is ColumnRole.TIME and not changes["data.time"]:
        changes["data.time"] = [NO_TIME]

    changed = {key: names for key, names in changes.items() if names != _list_selected_columns(preview, key)}
    overrides = [
        format_override(key, names[0] if len(names) == 1 else names)
        for key, names in changed.items()
        if names
    ]
    return form.update(dict.fromkeys(changed)).apply_overrides(overrides)


def _is_excluded(preview: DataPreview, name: str, ignored_columns: list[str]) -> bool:
    """Return whether the reader, and not the user, has left out column `name`."""
    return name not in ignored_columns and any(
        decision.kind is DecisionKind.EXCLUDED_COLUMN and decision.column == name
        for decision in preview.decisions
    )


def _list_selected_columns(preview: DataPreview, key: str) -> list[str]:
    """Return the names of the columns that the setting `key` selects, by name, number or range."""
    if not (preview.source and preview.table):
        return []
    value = vars(preview.source)[key.removeprefix("data.")] or ()
    try:
        indices = ColumnResolver(preview.table).resolve_selectors(
            [value] if isinstance(value, str) else value, key
        )
    except InputError:  # such as data.group=none
        return []
    return [preview.table.column_names[index] for index in indices]
