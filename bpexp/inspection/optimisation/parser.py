"""Parses the text of objectives and constraints into affine expressions. The text is never executed."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.quoting import quote_arguments
from bpexp.data.dataset import Column
from bpexp.errors import InputError, format_suggestion
from bpexp.i18n import translate
from bpexp.inspection.optimisation.arithmetic import (
    Ratio,
    describe_nonlinear_expression,
    parse_comparison_chain,
)
from bpexp.inspection.optimisation.expressions import (
    AffineExpression,
    CategoricalConstraint,
    Constraint,
    LinearConstraint,
    Objective,
    ObjectiveKind,
)
from bpexp.inspection.optimisation.thresholds import MAX_EXPRESSION_LENGTH, STRICT_INEQUALITY_MARGIN
from bpexp.inspection.optimisation.variables import VariableTable, find_level_index, normalise_text

_MEMBERSHIP_OPERATOR_PATTERN = re.compile(r"!=|==?|\sin\s")
_LEVEL_SEPARATOR_PATTERN = re.compile("[,|、]")
_LINEAR_OPERATORS = {"<", "<=", ">", ">=", "="}


class _MembershipTest(NamedTuple):
    """A condition on a categorical column, such as `kind = a, b` or `kind != a`."""

    variable_index: int
    is_negated: bool
    level_names: list[str]


class ExpressionParser:
    """Parses objectives and constraints over the columns of one model."""

    def __init__(
        self,
        inputs: Sequence[Column],
        targets: Sequence[Column],
        class_weights: Mapping[str, float],
        input_minima: FloatArray,
    ) -> None:
        """`class_weights` gives each class's weight in the decision rule; it is empty for regression."""
        self._variables = VariableTable(inputs, targets, list(class_weights))
        self._input_minima = input_minima
        self._decision_weights = np.append(np.zeros(len(inputs)), list(class_weights.values()))

    @property
    def variable_names(self) -> list[str]:
        return self._variables.names

    def parse_objective(self, kind: ObjectiveKind, text: str) -> Objective:
        """Parse the argument of `--max`, `--min` or `--aim`."""
        _validate_length(text)
        if self._variables.label_name:
            class_objective = self._parse_class_objective(kind, text)
            if class_objective is not None:
                return class_objective

        operands, operators = self._parse_chain(self._quote_numeric_name(text))
        expected_operators = ["="] if kind == "aim" else []
        if operators != expected_operators:
            output_name = self.variable_names[-1]
            raise InputError(
                translate(
                    "--{kind} {text} is not understood. Write it as in --{kind} {example}.",
                    kind=kind,
                    text=text,
                    example=quote_arguments([f"{output_name}=1" if kind == "aim" else output_name]),
                )
            )
        if any(operand.denominator is not None for operand in operands):
            raise InputError(
                translate(
                    "{text}: a ratio may be constrained with --where, but cannot be an objective.", text=text
                )
            )
        expression = operands[0].numerator
        if kind == "aim":
            expression = expression.add(operands[1].numerator, -1)
        if expression.is_constant:
            raise InputError(
                translate(
                    "{text} names no column. {suggestion}",
                    text=text,
                    suggestion=format_suggestion(text, self.variable_names),
                )
            )
        return Objective(text, kind, expression)

    def parse_constraints(self, text: str) -> list[Constraint]:
        """Parse one argument of `--where`. A range or a class gives several constraints."""
        _validate_length(text)
        membership_test = self._parse_membership_test(normalise_text(text))
        if membership_test is not None:
            return self._build_membership_constraints(text, membership_test)

        operands, operators = self._parse_chain(text)
        if operators == ["=", ".."]:  # value = lower..upper
            value, lower_bound, upper_bound = operands
            operands = [lower_bound, value, upper_bound]
            operators = ["<=", "<="]
        if not operators or not _LINEAR_OPERATORS.issuperset(operators):
            raise InputError(
                translate(
                    '--where "{text}" is not understood. Write it as in "{name} <= 3", "{name} = 2" or '
                    '"1 <= {name} <= 3".',
                    text=text,
                    name=self.variable_names[0],
                )
            )
        return [
            _build_linear_constraint(text, left, operator, right)
            for operator, (left, right) in zip(operators, pairwise(operands), strict=True)
        ]

    def _parse_chain(self, text: str) -> tuple[list[Ratio], list[str]]:
        return parse_comparison_chain(text, self._variables, self._input_minima)

    def _quote_numeric_name(self, text: str) -> str:
        """Quote an objective's column if its name is a number, as in a file with no header."""
        name, equals_sign, value = normalise_text(text).partition("=")
        name = name.strip()
        if name.isdecimal() and self._variables.find_index(name) is not None:
            return f"'{name}'{equals_sign}{value}"
        return text

    def _parse_class_objective(self, kind: ObjectiveKind, text: str) -> Objective | None:
        """Parse `label = a, b`, or a class name, as a probability. Return None if `text` is neither."""
        variables = self._variables
        normalised_text = normalise_text(text)
        membership_test = self._parse_membership_test(normalised_text)
        if (
            membership_test is not None
            and membership_test.variable_index == variables.label_index
            and not membership_test.is_negated
        ):
            names = membership_test.level_names
        else:
            names = [normalised_text]
        matches = [find_level_index(name, variables.class_names) for name in names]
        class_indices = [index for index in matches if index is not None]
        if class_indices:
            return Objective(text, "min" if kind == "min" else "max", self._sum_probabilities(class_indices))
        if membership_test is not None or variables.find_index(normalised_text) == variables.label_index:
            raise InputError(
                translate(
                    "{text}: name a class, as in --{kind} {example}. {suggestion}",
                    text=text,
                    kind=kind,
                    example=quote_arguments([f"{variables.label_name}={variables.class_names[0]}"]),
                    suggestion=format_suggestion(normalised_text, variables.class_names),
                )
            )
        return None

    def _parse_membership_test(self, normalised_text: str) -> _MembershipTest | None:
        """Return None unless the text compares a categorical input or the label with category names."""
        for operator_match in _MEMBERSHIP_OPERATOR_PATTERN.finditer(normalised_text):
            index = self._variables.find_index(normalised_text[: operator_match.start()])
            if index is None:
                continue
            levels = self._variables.get_levels(index)
            if not levels:
                continue
            right_side = normalised_text[operator_match.end() :].strip()
            if find_level_index(right_side, levels) is not None:  # a category's name may contain a comma
                level_names = [right_side]
            else:
                level_names = _LEVEL_SEPARATOR_PATTERN.split(right_side.strip("[]()"))
            return _MembershipTest(index, is_negated=operator_match[0] == "!=", level_names=level_names)
        return None

    def _build_membership_constraints(self, text: str, membership_test: _MembershipTest) -> list[Constraint]:
        levels = self._variables.get_levels(membership_test.variable_index)
        named_codes = {_resolve_level_code(text, name, levels) for name in membership_test.level_names}
        all_codes = set(range(len(levels)))
        allowed_codes = sorted(all_codes - named_codes if membership_test.is_negated else named_codes)
        if membership_test.variable_index < self._variables.input_count:
            return [CategoricalConstraint(text, membership_test.variable_index, tuple(allowed_codes))]

        # An allowed class is predicted if each other class scores less than the mean of the allowed ones.
        constraints: list[Constraint] = []
        for code in sorted(all_codes.difference(allowed_codes)):
            difference = self._sum_probabilities([code]).add(
                self._sum_probabilities(allowed_codes), -1 / max(len(allowed_codes), 1)
            )
            coefficients = difference.coefficients * self._decision_weights
            constraints.append(
                LinearConstraint(text, AffineExpression(coefficients, STRICT_INEQUALITY_MARGIN))
            )
        return constraints

    def _sum_probabilities(self, class_indices: Sequence[int]) -> AffineExpression:
        """Return the expression for the total probability of `class_indices`."""
        output_indices = np.arange(len(self.variable_names)) - self._variables.input_count
        return AffineExpression(np.isin(output_indices, class_indices).astype(float))


def _validate_length(text: str) -> None:
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise InputError(
            translate(
                "An objective or constraint may have at most {max_length:,} characters.",
                max_length=MAX_EXPRESSION_LENGTH,
            )
        )


def _resolve_level_code(text: str, name: str, levels: Sequence[str]) -> int:
    """Return the index of `name` in `levels`, or raise an InputError that quotes the constraint's `text`."""
    code = find_level_index(name, levels)
    if code is None:
        raise InputError(
            translate(
                "{text}: there is no category {name}. {suggestion}",
                text=text,
                name=name.strip(),
                suggestion=format_suggestion(name, levels),
            )
        )
    return code


def _build_linear_constraint(text: str, left: Ratio, operator: str, right: Ratio) -> LinearConstraint:
    """Rearrange `left operator right` as `expression ≤ 0` or `expression = 0`."""
    is_lower_bound = ">" in operator
    if right.denominator is not None:
        left, right = right, left
        is_lower_bound = not is_lower_bound
    if left.denominator is None:
        expression = left.numerator.add(right.numerator, -1)
    elif right.denominator is None and right.numerator.is_constant:
        expression = left.numerator.add(left.denominator, -right.numerator.constant)
    else:
        raise InputError(describe_nonlinear_expression(text))
    if is_lower_bound:
        expression = expression.scale(-1)
    if expression.is_constant:
        raise InputError(
            translate("{text} compares no column with anything. A column named 2 is written '2'.", text=text)
        )
    if operator in ("<", ">"):
        margin = STRICT_INEQUALITY_MARGIN * max(abs(expression.constant), 1)
        expression = AffineExpression(expression.coefficients, expression.constant + margin)
    return LinearConstraint(text, expression, is_equality=operator == "=")
