"""One small table, with the titles, headers and footers that real files have."""

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from bpexp.errors import InputError
from tests.io.helpers import (
    assert_input_error,
    collect_arguments,
    get_input_names,
    get_target_names,
    stack_inputs_and_targets,
)

NAMES = ["a", "b", "y"]
ROWS = [[1.5, 20, 3.25], [2.5, 35, 4.5], [0.5, 12, 2.75], [4.25, 27, 6.5], [3.5, 31, 5.25], [2.75, 18, 4.75]]
BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
PLAIN_CSV = "a,b,y\n" + BODY
LINES = PLAIN_CSV.splitlines(keepends=True)

TEXT_BY_VARIANT = {
    "plain": PLAIN_CSV,
    "windows line ends": PLAIN_CSV.replace("\n", "\r\n"),
    "doubled carriage returns": PLAIN_CSV.replace("\n", "\r\r\n"),
    "old mac line ends": PLAIN_CSV.replace("\n", "\r"),
    "tabs": PLAIN_CSV.replace(",", "\t"),
    "bars": PLAIN_CSV.replace(",", " | "),
    "full-width commas": PLAIN_CSV.replace(",", "，"),
    "aligned": "  " + PLAIN_CSV.replace(",", "    ").replace("\n", " \n  "),
    "decimal commas": PLAIN_CSV.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": PLAIN_CSV.replace(",", " ").replace(".", ","),
    "quoted decimal commas": '"' + PLAIN_CSV.replace(",", '","').replace(".", ",").replace("\n", '"\n"')[:-1],
    "spaces around quotes": '"a" , "b" , "y"\n' + BODY,
    "separator line": "sep=;\n" + PLAIN_CSV.replace(",", ";"),
    "title": "Trial of 3 May\n\n" + PLAIN_CSV,
    "padded title": "Trial,,\n,,\n" + PLAIN_CSV,
    "metadata": "Operator,Lab 2\nRows,6\n\n" + PLAIN_CSV,
    "metadata without blank row": "Rows,6\nVersion,2.1\n" + PLAIN_CSV,
    "comments": "# made by a logger\n# rate: 5\n" + PLAIN_CSV,
    "numpy header": "# a b y\n" + BODY.replace(",", " "),
    "matlab comment": "% three columns of data\n" + PLAIN_CSV.replace(",", " "),
    "comment among rows": "".join([*LINES[:3], "# paused here\n", *LINES[3:]]),
    "units": "a,b,y\nkg,m/s,MPa\n" + BODY,
    "units with blanks": "a,b,y\n,,(MPa)\n" + BODY,
    "groups": "Inputs,,Output\n" + PLAIN_CSV,
    "repeated groups": "Input,Input,Output\n" + PLAIN_CSV,
    "groups, names and units": "Inputs,,Output\na,b,y\nkg,-,MPa\n" + BODY,
    "symbols, names and units": ",X2,(Y)\na,b,y\na,b,(MPa)\n" + BODY,
    "name merged down": "Inputs,,y\na,b,\n" + BODY,
    "header twice": "a,b,y\n" + PLAIN_CSV,
    "two languages": "a,b,y\n温度,压力,强度\n" + BODY,
    "header repeated among rows": "".join([*LINES[:4], LINES[0], *LINES[4:]]),
    "empty rows": "".join([*LINES[:3], "\n,,\n   \n", *LINES[3:], ",,\n\n"]),
    "empty columns": "".join("," + line.replace(",", ",,", 1).replace("\n", ",,\n") for line in LINES),
    "notes beside": "".join(
        line[:-1] + (",,checked twice\n" if index in (0, 2) else ",,\n") for index, line in enumerate(LINES)
    ),
    "total": PLAIN_CSV + "Total,143,27\n",
    "total with no label": PLAIN_CSV + "15,143,27\n",
    "mean and deviation": PLAIN_CSV + "\n平均值,23.8,4.5\n标准差,8.5,1.3\n",
    "means with no label": PLAIN_CSV + "\n2.5,23.83,4.5\n",
    "statistics labelled beside": PLAIN_CSV + "2.5,23.8,4.5,Moyenne\n4.25,35,6.5,Plus haut\n",
    "subtotal": "".join([*LINES[:4], "小计,67,10.5\n", *LINES[4:]]),
    "tabs for alignment": PLAIN_CSV.replace(",", "\t").replace("\t", "\t\t", 1),
    "footnote": PLAIN_CSV + "\nSource: our own trial\n",
    "markdown": "```\n| a | b | y |\n|---|---|---|\n"
    + "".join(f"| {a} | {b} | {y} |\n" for a, b, y in ROWS)
    + "```\n",
    "r row names": '"a" "b" "y"\n'
    + "".join(f'"{index}" {a} {b} {y}\n' for index, (a, b, y) in enumerate(ROWS, 1)),
    "pandas index": "".join(f"{index - 1 if index else ''},{line}" for index, line in enumerate(LINES)),
}
TEXT_FRAGMENTS = [*',,;\t \n\n\n"#-.%:', "1", "25", "0", "3.5", "a", "y", "是", "2024-01-02", "NA"]


def assert_equals_plain_table(dataset):
    assert [column.name for column in dataset.schema.inputs + dataset.schema.targets] == NAMES
    assert stack_inputs_and_targets(dataset).tolist() == ROWS


@pytest.mark.parametrize("target", [(), "y"])
@pytest.mark.parametrize("variant", TEXT_BY_VARIANT)
def test_text_variant_gives_plain_table(read_data, variant, target):
    assert_equals_plain_table(read_data(TEXT_BY_VARIANT[variant], target=target))


@pytest.mark.parametrize(
    "rows",
    [
        [[], [None, "Trial"], [], *([None, None, *row] for row in [NAMES, *ROWS])],
        [NAMES, ["kg", "m", "MPa"], *ROWS, [], ["合计", 143, 27]],
        [[*NAMES, None, "mean", 4.5], [*ROWS[0], None, "most", 6.5], *ROWS[1:]],
        [NAMES, [*ROWS[0], "mean", 4.5], [*ROWS[1], "most", 6.5], *ROWS[2:]],
        [NAMES, *([str(cell) for cell in row] for row in ROWS)],
    ],
    ids=["offset with title", "units and total", "separate notes", "adjacent notes", "numbers as text"],
)
def test_sheet_variant_gives_plain_table(read_data, write_workbook, rows):
    assert_equals_plain_table(read_data(write_workbook(Data=rows)))


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_columns_without_header_are_numbered(read_data, separator):
    dataset = read_data(BODY.replace(",", separator))
    assert not dataset.schema.has_header
    assert get_input_names(dataset) == ["1", "2"]
    assert dataset.row_count == 6


def test_first_row_with_unparseable_cell_is_not_header(read_data):
    dataset = read_data("oops,25,3.5\n" + BODY)
    assert dataset.row_count == 7
    assert np.isnan(dataset.x[0, 0])


@pytest.mark.parametrize(
    ("header", "input_names"),
    [("900,902,y", ["900", "902"]), ("0,1,2", ["0", "1"]), ("x,x,y", ["x", "x_2"]), ("a,,y", ["a", "2"])],
)
def test_numeric_duplicate_and_blank_names(read_data, header, input_names):
    dataset = read_data(f"{header}\n{BODY}")
    assert get_input_names(dataset) == input_names
    assert dataset.row_count == 6


def test_group_names_prefix_duplicate_names(read_data):
    assert get_input_names(read_data("Top,Bottom,\nT,T,y\n" + BODY)) == ["Top T", "Bottom T"]


def test_target_can_be_named_from_second_header_row(read_data):
    assert get_target_names(read_data(TEXT_BY_VARIANT["two languages"], target="压力")) == ["压力"]


def test_samples_in_columns_are_transposed(read_data, write_workbook):
    assert_equals_plain_table(
        read_data(write_workbook(Data=list(zip(NAMES, *ROWS, strict=True))), target="y")
    )


def test_short_target_after_empty_column_is_kept(read_data):
    text = "a,,y\n1.5,,2\n2.5,,3.5\n" + "3.5,,\n4.5,,\n" * 3
    assert read_data(text, target="y").y.ravel().tolist() == [2, 3.5]


def test_last_value_of_doubling_series_is_not_total(read_data):
    assert read_data("y\n" + "".join(f"{2**power}\n" for power in range(25)), series=True).row_count == 25


def test_aligned_names_can_contain_spaces(read_data):
    dataset = read_data("Flow rate   b   Strength (MPa)\n" + BODY.replace(",", "   "))
    assert get_input_names(dataset) == ["Flow rate", "b"]
    assert get_target_names(dataset) == ["Strength (MPa)"]


@pytest.mark.parametrize(("header", "input_names"), [("sky,wind,play\n", ["sky", "wind"]), ("", ["1", "2"])])
def test_header_detection_in_text_only_table(read_data, header, input_names):
    dataset = read_data(header + "sun,low,yes\nrain,high,no\nsun,high,yes\nrain,low,no\nsun,low,no\n")
    assert get_input_names(dataset) == input_names
    assert dataset.row_count == 5


def test_single_column_with_decimal_commas(read_data):
    assert read_data("level\n1,5\n2,25\n3\n4,5\n", series=True).y.ravel().tolist() == [1.5, 2.25, 3, 4.5]


def test_category_named_average_is_not_summary_row(read_data):
    assert read_data("grade,y\ngood,1.5\naverage,2.5\ngood,3.1\npoor,0.3\naverage,2.2\n").row_count == 5


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ("", {"match": "empty"}),
        ("\n,,\n", {"match": "empty"}),
        ("a,b,y\n", {"match": "no rows"}),
        (PLAIN_CSV + "1,234.5,20,3\n", {"row_number": 8, "field_count": 4, "expected_count": 3}),
        (PLAIN_CSV.replace(".", ","), {"row_number": 2, "field_count": 5, "expected_count": 3}),
        (
            PLAIN_CSV.replace(",", " ").replace(" 35 ", "   "),
            {"row_number": 3, "field_count": 2, "expected_count": 3},
        ),
        (PLAIN_CSV.replace("35", '"35'), {"row_number": 3, "match": "quote"}),
        (PLAIN_CSV + "\np,q,r\n" + BODY, {"row_number": 9, "first_name": "p", "second_name": "q"}),
        ("<html><table><tr><td>1</td></tr></table>", {"file_format": "HTML or XML"}),
        ('[{"a": 1, "y": 2}]', {"file_format": "JSON"}),
    ],
)
def test_malformed_text_is_rejected(read_data, text, expected_error):
    with assert_input_error(file="data.csv", **expected_error):
        read_data(text)


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("has_blank_line", [False, True])
def test_long_file_is_read_exactly(read_data, separator, has_blank_line):
    values = np.random.default_rng(0).normal(size=(900, 3))
    lines = [separator.join(map(repr, row)) for row in values.tolist()]
    if has_blank_line:
        lines.insert(500, "")
    dataset = read_data("\n".join(["Trial", "", separator.join(NAMES), *lines]))
    assert np.array_equal(stack_inputs_and_targets(dataset), values)


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(fragments=st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=50), series=st.booleans())
@example(fragments=LINES, series=False)
def test_arbitrary_text_is_read_or_rejected_without_parser_error(read_data, fragments, series):
    try:
        dataset = read_data("".join(fragments), series=series)
    except InputError as error:
        assert "parser_error" not in collect_arguments(error.args[0])
    else:
        assert dataset.x.shape == (dataset.row_count, len(dataset.schema.inputs))


def test_statistics_with_unknown_labels_are_dropped(read_data):
    numbered_lines = "".join(f"{number},{line}" for number, line in enumerate(LINES[1:], 1))
    footer = "Mittelwert,2.5,23.83,4.5\nStandardabw.,1.35,8.66,1.36\n"
    assert_equals_plain_table(read_data(f"Nr,a,b,y\n{numbered_lines}{footer}"))


@pytest.mark.parametrize(
    "footer", ["2.5,23.83,4.5\n", "\n2.5,23.83,4.9\n"], ids=["centre point", "row after blank line"]
)
def test_last_row_that_resembles_means_is_data(read_data, footer):
    assert read_data(PLAIN_CSV + footer).row_count == 7


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        (
            "".join(f"{name},{BODY.replace('\n', ',')}{ord(name)}\n" for name in NAMES),
            {"example": "data.target=y"},
        ),
        ("".join(f"{line[:-1]},,{line}" for line in LINES), {"match": r"data\.inputs and data\.target"}),
    ],
    ids=["samples in columns", "two tables side by side"],
)
def test_ambiguous_layout_requires_explicit_target(read_data, text, expected_error):
    with assert_input_error(**expected_error):
        read_data(text)
    assert get_target_names(read_data(text, target="y")) == ["y"]


@pytest.mark.parametrize("separator", ",;")
def test_unsplit_rows_are_rejected(read_data, write_workbook, separator):
    cells = [line.strip().replace(",", separator) for line in LINES]
    with assert_input_error(unsplit_row=cells[-1]):
        read_data(write_workbook(data=[[cell] for cell in cells]))
