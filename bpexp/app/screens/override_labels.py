"""Plain words for a `key=value` setting, on the buttons that apply or remove it."""

from pathlib import PurePosixPath

from bpexp.app.column_roles import ColumnRole
from bpexp.app.screens.column_list import ROLE_LABELS
from bpexp.app.screens.file_controls import FILE_CONTROLS, VALUE_LABELS
from bpexp.app.screens.setting_labels import MAIN_QUESTIONS, SETTING_LABELS
from bpexp.app.sweep_form import UPLOAD_KEYS
from bpexp.common.quoting import unescape_name
from bpexp.config.overrides import split_list_items, split_overrides
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.i18n import Translatable, join_messages, translate, translate_in_context

_LABEL_BY_OVERRIDE: dict[str, Translatable] = {
    **{f"{key}={value}": label for key in VALUE_LABELS for value, label in VALUE_LABELS[key].items()},
    **{f"sweep={name}": title for name, (_, title) in MAIN_QUESTIONS.items()},
    "data.footer=keep": translate("Keep the last rows"),
    "data.suspects=keep": translate("Keep suspect values"),
    "data.group=none": translate("Treat rows as independent"),
    "data.time=none": translate("Ignore the time order"),
    "data.join=order": translate("Pair the rows in order"),
    "data.target_sheet=none": translate("No sheet of targets"),
    "data.test_sheet=none": translate("No test sheet"),
    "split=random": translate("Hold out random test rows"),
}
_LABEL_BY_KEY: dict[str, Translatable] = {
    **SETTING_LABELS,
    **FILE_CONTROLS,
    "data.target": ROLE_LABELS[ColumnRole.TARGET],
    "data.inputs": ROLE_LABELS[ColumnRole.INPUT],
    "data.categorical": ROLE_LABELS[ColumnRole.CATEGORY],
    "data.ignore": ROLE_LABELS[ColumnRole.UNUSED],
    "data.group": ROLE_LABELS[ColumnRole.GROUP],
    "data.time": ROLE_LABELS[ColumnRole.TIME],
    "data.weight": ROLE_LABELS[ColumnRole.WEIGHT],
    "data.test_path": translate_in_context("app", "Test file"),
    "data.target_path": translate_in_context("app", "File of targets"),
    "split.val": translate_in_context("app", "Validation set"),
}
# For a decision's button, which says what a click does.
_ACTION_BY_KEY = {
    "data.target": lambda value: translate("Predict {column} instead", column=value),
    "data.sheet": lambda value: translate("Read {sheet} instead", sheet=value),
    "data.missing": lambda value: translate("Treat {values} as missing", values=value),
    "data.categorical": lambda _: translate("Read it as categories"),
}


def describe_setting(key: str, expression: str) -> Translatable:
    """Return a label for the setting. One that has no plain name is shown as on the command line."""
    override = f"{key}={expression}"
    if override in _LABEL_BY_OVERRIDE:
        return _LABEL_BY_OVERRIDE[override]
    if key not in _LABEL_BY_KEY:
        return override
    value = PurePosixPath(expression).name if key in UPLOAD_KEYS else _format_expression(expression)
    return translate_in_context("app setting", "{name}: {value}", name=_LABEL_BY_KEY[key], value=value)


def describe_override(decision: Decision) -> Translatable:
    """Return the label of the button that applies `decision.override`."""
    labels: list[Translatable] = []
    for key, expression in split_overrides(decision.override).items():
        if decision.kind is DecisionKind.EXCLUDED_COLUMN and key == "data.inputs":
            labels.append(translate("Use it as an input"))
        elif key in _ACTION_BY_KEY:
            labels.append(_ACTION_BY_KEY[key](_format_expression(expression)))
        else:
            labels.append(describe_setting(key, expression))
    return join_messages(*labels, separator=" · ")


def _format_expression(expression: str) -> str:
    """Return a name or a list of names without the brackets, quotes and escapes of an override."""
    is_list = expression.startswith("[") and expression.endswith("]")
    items = split_list_items(expression[1:-1]) if is_list else [expression]
    return ", ".join(unescape_name(item[1:-1]) if item.startswith("'") else item for item in items)
