"""Parsing of `key=value` overrides: Hydra's grammar, plus MATLAB ranges and unquoted paths and column names.

`split_overrides` turns the arguments into a value expression per key, which a sweep records.
`parse_override_values` evaluates one such expression, from an override or from a sweep file.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, Override, RangeSweep, Sweep
from hydra.errors import HydraException

from bpexp.common.quoting import format_override, quote_arguments, quote_setting, unescape_name
from bpexp.common.strings import replace_surrogates
from bpexp.config.search_space import SearchRange
from bpexp.config.sweep_labels import is_label_key
from bpexp.errors import InputError
from bpexp.i18n import Message, join_messages, translate

MAX_CONFIGURATIONS = 10_000

# Paths and column names are taken literally, because Hydra's grammar would need quotes around most of them.
PATH_KEYS = frozenset({"data.path", "data.test_path", "data.target_path", "out"})
TEXT_KEYS = PATH_KEYS | {
    "data.sheet",
    "data.test_sheet",
    "data.target_sheet",
    "data.join",
    "data.encoding",
    "data.time",
    "data.weight",
    "cluster",
}
TEXT_LIST_KEYS = frozenset(
    {"data.target", "data.inputs", "data.ignore", "data.missing", "data.categorical", "data.group"}
)

ValuesByKey = dict[str, list[Any]]  # a key with several values is an axis
GroupOptionsGetter = Callable[[str], list[str]]  # lists the options of a config group, for glob()

_NUMBER = r"\d*\.?\d+(?:e-?\d+)?"
_MATLAB_RANGE = re.compile(rf"({_NUMBER}):(?:({_NUMBER}):)?({_NUMBER})")
_LAG_RANGE = re.compile(r"\[(\d{1,4}):(\d{1,4})\]")
_RANGE_INSIDE_LIST = re.compile(r"\[[^\]]*(\b(range|interval|choice)\(|\d:\d)")
_SPACE_BETWEEN_DIGITS = re.compile(r"(?<=\d) +(?=\d)")  # as in MATLAB's [10 5]
_FULL_WIDTH_TO_ASCII = str.maketrans("，［］【】（）：", ",[][]():")
_BRACKETED_TEXT = r"\[(?:'[^']*'|[^\[\]'])*\]|\[[^\[\]]*\]"  # a quoted name in it may have brackets too
_LIST_ITEM = re.compile(rf"""\s*("[^"]*"|'[^']*'|(?:\([^()]*\)|（[^（）]*）|{_BRACKETED_TEXT}|[^,，])+)""")


def split_overrides(arguments: Iterable[str]) -> dict[str, str]:
    """Return the value expression of each key. A leading + is optional, and a key's last value is used."""
    expressions = {}
    for argument in arguments:
        prefixed_key, separator, expression = argument.partition("=")
        key = prefixed_key.strip().lstrip("+")
        if key.startswith("~"):
            raise InputError(
                translate(
                    "{argument}: a setting cannot be removed. Give it another value.", argument=argument
                )
            )
        if not separator or not key:
            raise InputError(
                translate(
                    '"{argument}" is not of the form key=value. Put quotes around a setting that contains '
                    'spaces, as in "data.path=my file.xlsx".',
                    argument=argument,
                )
            )
        expressions[key] = expression
    return expressions


def parse_overrides(expressions: Mapping[str, str], list_group_options: GroupOptionsGetter) -> ValuesByKey:
    """Return the values of each key's expression."""
    overrides = {}
    for key, expression in expressions.items():
        text = expression if key in PATH_KEYS else replace_surrogates(expression)
        overrides[key] = parse_override_values(key, text, list_group_options)
    return overrides


def parse_override_values(key: str, expression: str, list_group_options: GroupOptionsGetter) -> list[Any]:
    """Return the values of `expression`: one value, those of an axis, or one `SearchRange`."""
    if is_label_key(key):  # any text, in which a comma separates nothing
        return [None if expression == "null" else _unquote(key, expression)]
    if key == "data.inputs":
        items = split_list_items(expression)
        if len(items) > 1 and all(re.fullmatch(r"\[.*\]|null", item) for item in items):
            return [_parse_text_value(key, item) for item in items]
    if key in TEXT_KEYS or key in TEXT_LIST_KEYS:
        return [_parse_text_value(key, expression.strip())]

    normalised = _SPACE_BETWEEN_DIGITS.sub(",", expression.translate(_FULL_WIDTH_TO_ASCII).strip())
    lag_range = _LAG_RANGE.fullmatch(normalised)
    if key == "data.lags" and lag_range:  # one list of lags, not an axis
        return [list(range(int(lag_range[1]), int(lag_range[2]) + 1))]
    normalised = _convert_matlab_range(normalised)
    if _RANGE_INSIDE_LIST.search(normalised):
        raise InputError(
            translate(
                "{setting}={value} has a range inside a [list]. A list is one value, so write each out, "
                "as in {example}. To try every number of a range, omit the brackets.",
                setting=key,
                value=expression,
                example=quote_setting(key, "[4,2],[8,2]"),
            )
        )
    return _parse_hydra_expression(key, expression, normalised, list_group_options)


def split_list_items(text: str) -> list[str]:
    """Split `text` at the commas that are outside quotes and brackets."""
    return [item.strip() for item in _LIST_ITEM.findall(text) if item.strip()]


def _convert_matlab_range(expression: str) -> str:
    """Convert MATLAB's inclusive `first:last` or `first:step:last` to Hydra's range(). Keep anything else."""
    match = _MATLAB_RANGE.fullmatch(expression.strip("[]"))
    if not match:
        return expression
    first, step, last = match.groups(default="1")
    is_integer_range = (first + step + last).isdecimal()
    stop = int(last) + 1 if is_integer_range else float(last) + float(step) / 2
    return f"range({first},{stop},{step})"


def _parse_hydra_expression(
    key: str, expression: str, normalised: str, list_group_options: GroupOptionsGetter
) -> list[Any]:
    """Parse `normalised` with Hydra's grammar. Errors quote the original `expression`."""
    try:
        override = OverridesParser.create().parse_override(f"key={normalised}")
        if not override.is_sweep_override():
            return [override.value()]
        sweep = override._value
        if isinstance(sweep, IntervalSweep):
            return [SearchRange.from_interval(key, expression, sweep)]
        values: list[Any]
        if isinstance(sweep, Glob):
            values = sweep.filter(list_group_options(key))
        else:
            values = list(islice(_iter_sweep_values(override), MAX_CONFIGURATIONS + 1))
    except InputError:
        raise
    except HydraException, ValueError, ArithmeticError:
        raise InputError(
            translate(
                "Cannot read {setting}={value}. Write a value, a,b,c, a [list], range(1,10), "
                "or interval(0,1).",
                setting=key,
                value=expression,
            )
        ) from None
    _validate_value_count(key, expression, len(values))
    # Hydra's range(0.1,0.4,0.1) yields 0.30000000000000004, and then includes its stop value.
    values = [float(f"{value:.15g}") if isinstance(value, float) else value for value in values]
    if isinstance(sweep, RangeSweep):
        return [value for value in values if value != sweep.stop]
    return values


def _iter_sweep_values(override: Override) -> Iterator[Any]:
    """Yield the values of a choice or range sweep. A range among the choices is expanded."""
    for choice in override.sweep_iterator():
        elements = choice.range() if isinstance(choice, RangeSweep) else [choice]
        for element in elements:
            value = override._convert_value(element)
            if isinstance(value, Sweep | Glob):
                raise ValueError("Only range() can be nested in a choice")
            yield value


def _validate_value_count(key: str, expression: str, value_count: int) -> None:
    if value_count == 0:
        raise InputError(translate("{setting}={value} gives no values.", setting=key, value=expression))
    if value_count > MAX_CONFIGURATIONS:
        raise InputError(
            translate(
                "{setting}={value} is beyond the limit of {limit:,} configurations.",
                setting=key,
                value=expression,
                limit=MAX_CONFIGURATIONS,
            )
        )


def _parse_text_value(key: str, text: str) -> str | list[str] | None:
    """Parse a path, a column name or a [list] of column names."""
    if text == "null":
        return None
    if not text:
        raise InputError(translate("{setting}= needs a value.", setting=key))
    if key in TEXT_LIST_KEYS and text.startswith("[") and text.endswith("]"):
        return _parse_names(key, text[1:-1])
    is_comma_literal = ", " in text or "，" in text or (key in PATH_KEYS and Path(text).expanduser().exists())
    if len(_LIST_ITEM.findall(text)) > 1 and not is_comma_literal:
        raise InputError(_describe_ambiguous_comma(key, text))
    return _unquote(key, text)


def _describe_ambiguous_comma(key: str, text: str) -> Message:
    """Return the error message for a text setting with a comma, with each possible correction."""
    if key == "data.inputs":
        problem = translate('To compare sets of inputs, write "data.inputs=[a],[a,b]".')
    else:
        problem = translate("{setting} cannot be swept.", setting=key)
    sentences = [problem]
    if key in TEXT_LIST_KEYS:
        sentences.append(
            translate(
                "For several, write {suggestion}.",
                suggestion=quote_arguments([format_override(key, _parse_names(key, text))]),
            )
        )
    elif key == "data.path":
        sentences.append(
            translate("For several data sets, write {suggestion}.", suggestion=quote_setting("data", text))
        )
    quoting_advice = translate(
        "If the comma is part of it, write {suggestion}.",
        suggestion=quote_setting(key, f"'{text}'")
        if key in PATH_KEYS
        else quote_arguments([format_override(key, text)]),
    )
    return join_messages(*sentences, quoting_advice)


def _parse_names(key: str, text: str) -> list[str]:
    return [_unquote(key, item) for item in split_list_items(text)]


def _unquote(key: str, text: str) -> str:
    """Remove the quotes around `text`, and decode the escapes in a quoted name. A path has no escapes."""
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    if not is_quoted:
        return text
    return text[1:-1] if key in PATH_KEYS else unescape_name(text[1:-1])
