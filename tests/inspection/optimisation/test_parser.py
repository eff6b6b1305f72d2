import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpexp.data.dataset import Column
from bpexp.errors import InputError, format_suggestion
from bpexp.inspection.optimisation.arithmetic import describe_nonlinear_expression
from bpexp.inspection.optimisation.parser import ExpressionParser
from bpexp.inspection.optimisation.thresholds import MAX_EXPRESSION_LENGTH, MAX_PARENTHESIS_COUNT

NUMERIC_NAMES = ["a", "b", "a-b", "水泥 (kg/m³)", "2"]
PARSER = ExpressionParser(
    inputs=[*map(Column, NUMERIC_NAMES), Column("kind", ("x", "y, z", "w"))],
    targets=[Column("y")],
    class_weights={},
    input_minima=np.zeros(6),
)
VARIABLE_COUNT = len(PARSER.variable_names)
TEXT_FRAGMENTS = [*NUMERIC_NAMES, *"+-*/()<=>!~., '", "kind", "x", "1e999", "0", " in "]


def capture_error_message(constraint_text):
    with pytest.raises(InputError) as error:
        PARSER.parse_constraints(constraint_text)
    return error.value.args[0]


@pytest.mark.parametrize(
    ("text", "expected_coefficients", "expected_constant"),
    [
        ("a + b <= 1", [1, 1, 0, 0, 0], -1),
        ("2a - 0.5*(b + 4) >= 1e1", [-2, 0.5, 0, 0, 0], 12),
        ("a-b <= 3", [0, 0, 1, 0, 0], -3),
        ("a - b <= 3", [1, -1, 0, 0, 0], -3),
        ("a-'b' <= 3", [1, -1, 0, 0, 0], -3),
        ("水泥（kg/m³）／２ ≤ ３００", [0, 0, 0, 0.5, 0], -300),
        ("水泥<=A", [-1, 0, 0, 1, 0], 0),
        ("'2' <= 2", [0, 0, 0, 0, 1], -2),
        ("0.4 <= a / (b + 水泥)", [-1, 0.4, 0, 0.4, 0], 0),
    ],
)
def test_inequality_is_parsed_to_affine_expression(text, expected_coefficients, expected_constant):
    (constraint,) = PARSER.parse_constraints(text)
    assert constraint.expression.coefficients[:5].tolist() == pytest.approx(expected_coefficients)
    assert constraint.expression.constant == pytest.approx(expected_constant)


def test_objective_accepts_numeric_column_name():
    assert PARSER.parse_objective("aim", "2=3").expression(np.arange(VARIABLE_COUNT, dtype=float)) == 4 - 3


@pytest.mark.parametrize("text", ["1 <= a <= 3", "a = 1..3", "3 ≥ a ≥ 1", "a=1~3"])
@pytest.mark.parametrize(("value", "is_feasible"), [(0.9, False), (1, True), (3, True), (3.1, False)])
def test_range_includes_both_bounds(text, value, is_feasible):
    variables = np.full(VARIABLE_COUNT, value)
    constraints = PARSER.parse_constraints(text)
    assert all(constraint.expression(variables) <= 0 for constraint in constraints) == is_feasible


@pytest.mark.parametrize(
    ("text", "expected_codes"),
    [("kind = y, z", (1,)), ("kind != X", (1, 2)), ("kind in [x, w]", (0, 2)), ("kind=='w'", (2,))],
)
def test_categorical_constraint_is_parsed_to_codes(text, expected_codes):
    (constraint,) = PARSER.parse_constraints(text)
    assert constraint.allowed_codes == expected_codes


@pytest.mark.parametrize(
    ("text", "expected_arguments"),
    [
        ("__import__('os').system('x') <= 1", {"name": "__import__"}),
        ("knd = x", {"name": "knd", "suggestion": format_suggestion("knd", ["kind"])}),
        ("kind = v", {"name": "v", "suggestion": format_suggestion("v", ["x", "y, z", "w"])}),
        ("kind <= 1", {"name": "kind", "level": "x"}),
        ("a", {"text": "a", "name": "a"}),
        ("(" * 500 + "a <= 1", {"max_count": MAX_PARENTHESIS_COUNT}),
        ("a + " * 500 + "a <= 1", {"max_length": MAX_EXPRESSION_LENGTH}),
    ],
    ids=["code", "column", "category", "categorical_operand", "no_comparison", "nesting", "length"],
)
def test_invalid_constraint_error_names_cause(text, expected_arguments):
    arguments = capture_error_message(text).arguments
    assert {name: arguments[name] for name in expected_arguments} == expected_arguments


@pytest.mark.parametrize("text", ["a * b <= 1", "a / 0 <= 1", "a / y <= 1", "a / b <= a"])
def test_nonlinear_constraint_is_rejected(text):
    assert capture_error_message(text) == describe_nonlinear_expression(text)


def test_error_for_joined_constraints_suggests_separate_options():
    assert "its own --where" in capture_error_message("a <= 1, b <= 2").template


@given(st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=9))
def test_arbitrary_text_is_parsed_or_raises_input_error(fragments):
    try:
        constraints = PARSER.parse_constraints("".join(fragments))
    except InputError:
        return
    assert constraints
