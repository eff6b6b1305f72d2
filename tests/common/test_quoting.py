import re
import shlex

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bpexp.common.quoting import escape_formula, format_command_line, format_override, quote_arguments
from bpexp.config.overrides import parse_overrides, split_overrides


@given(st.lists(st.text(st.sampled_from("a数=,[]() '\"$`\\;&*#~"), min_size=1), max_size=4))
@example(["data.path=C:\\my data\\", "algo=lm,scg"])
def test_command_line_round_trips_through_shell_parsing(arguments):
    assert shlex.split(format_command_line(arguments))[3:] == arguments


def test_command_line_prefers_portable_double_quotes():
    command_line = format_command_line(["+sweep=depth", "data.target=强度(MPa)", "data.path=C:\\a b.csv"])
    assert command_line == 'python -m bpexp +sweep=depth "data.target=强度(MPa)" "data.path=C:\\a b.csv"'
    assert format_command_line(["data.target=$(rm x)"]).endswith("'data.target=$(rm x)'")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("=1+1", "'=1+1"), ("\t@A1", "'\t@A1"), ("-2+3", "'-2+3"), ("-1", "-1"), ("a=b", "a=b")],
)
def test_escape_formula_changes_only_formulas(text, expected):
    assert escape_formula(text) == expected


NAMES = st.one_of(
    st.text(st.sampled_from("au0数=,，[]()（） '\"“$`\\%!;&*{}\n"), min_size=1),
    st.sampled_from(["null", "\\u0024", "%PATH%", "${seed}", "Flow (m3/h)"]),
)


@given(NAMES, st.lists(NAMES, max_size=4))
def test_override_round_trips_and_needs_only_double_quotes(name, names):
    arguments = [format_override("data.time", name), format_override("data.inputs", names)]
    command_line = quote_arguments(arguments)
    overrides = parse_overrides(split_overrides(shlex.split(command_line)), list_group_options=list)
    assert overrides == {"data.time": [name], "data.inputs": [names]}
    # cmd has no single quotes, and some shell expands each of these between double quotes.
    assert not re.search(r"(^| )'data|\$[\w{(]|[`!“\n]|%\w+%", command_line)


def test_override_leaves_ordinary_names_readable():
    assert format_override("data.group", ["Flow (m3/h)", "a, b", "Cost ($)", "强度"]) == (
        "data.group=[Flow (m3/h),'a, b','Cost ($)',强度]"
    )
