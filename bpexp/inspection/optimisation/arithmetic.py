"""A tokeniser and a recursive descent parser for chains of comparisons between linear expressions.

chain   = sum {comparison sum}
sum     = product {("+" | "-") product}
product = factor {["*" | "/"] factor}      the operator may be omitted after a constant
factor  = {"+" | "-"} (number | name | "(" sum ")")
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.errors import InputError, format_suggestion
from bpexp.i18n import Message, translate
from bpexp.inspection.optimisation.expressions import AffineExpression
from bpexp.inspection.optimisation.thresholds import MAX_PARENTHESIS_COUNT
from bpexp.inspection.optimisation.variables import VariableTable, normalise_text

_NUMBER_PATTERN = re.compile(r"(?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_OPERATOR_PATTERN = re.compile(r"<=|>=|==|!=|\.\.|[-+*/()<>=~]")
_WORD_PATTERN = re.compile(r"[^-+*/()<>=!~]+")
_CONJUNCTION_PATTERN = re.compile(r"\band\b|[,;&]")
_OPERATOR_SYNONYMS = {"==": "=", "~": ".."}
_COMPARISON_OPERATORS = ("<", "<=", ">", ">=", "=", "!=", "..")

_Token = AffineExpression | str  # an operand or an operator


class Ratio(NamedTuple):
    """An affine expression, optionally divided by a non-negative affine expression of the inputs."""

    numerator: AffineExpression
    denominator: AffineExpression | None = None


def parse_comparison_chain(
    text: str, variables: VariableTable, input_minima: FloatArray
) -> tuple[list[Ratio], list[str]]:
    """Return the operands of `text`, and the comparison operators between them."""
    tokens = list(_tokenise(text, variables))
    if tokens.count("(") > MAX_PARENTHESIS_COUNT:
        raise InputError(
            translate(
                "An objective or constraint may have at most {max_count} pairs of brackets.",
                max_count=MAX_PARENTHESIS_COUNT,
            )
        )
    return _TokenParser(text, tokens, input_minima).parse_chain()


def describe_nonlinear_expression(text: str) -> Message:
    return translate(
        "{text} is not linear. Columns may be multiplied by numbers and added. A ratio of such sums may be "
        "compared with a number, if its denominator has only inputs and is never negative.",
        text=text,
    )


def _tokenise(text: str, variables: VariableTable) -> Iterator[_Token]:
    variable_count = len(variables.names)
    remaining = normalise_text(text)
    while remaining:
        number_match = _NUMBER_PATTERN.match(remaining)
        # A name must be longer than a number that starts it, so a column named 2 has to be quoted.
        min_name_length = number_match.end() + 1 if number_match else 1
        if name_match := variables.match_longest_name(remaining, min_name_length):
            lexeme, index = name_match
            if levels := variables.get_levels(index):
                raise InputError(
                    translate(
                        '{text}: {name} is categorical. Write "{name} = {level}".',
                        text=text,
                        name=lexeme.strip(),
                        level=levels[0],
                    )
                )
            yield AffineExpression(np.eye(1, variable_count, index)[0])
        elif number_match:
            lexeme = number_match[0]
            yield AffineExpression(np.zeros(variable_count), float(lexeme))
        elif operator_match := _OPERATOR_PATTERN.match(remaining):
            lexeme = operator_match[0]
            yield _OPERATOR_SYNONYMS.get(lexeme, lexeme)
        else:
            raise InputError(_describe_unknown_token(text, remaining, variables))
        remaining = remaining.removeprefix(lexeme).lstrip()


def _describe_unknown_token(text: str, remaining: str, variables: VariableTable) -> Message:
    """Return the error for the start of `remaining`, the suffix of `text` that cannot be tokenised."""
    word_match = _WORD_PATTERN.match(remaining)
    word = word_match[0].strip() if word_match else remaining[0]
    if _CONJUNCTION_PATTERN.search(word):
        return translate("{text}: give each constraint its own --where, and write 1,000 as 1000.", text=text)
    return translate(
        "{text}: the model has no column {name}. {suggestion}",
        text=text,
        name=word,
        suggestion=format_suggestion(word, variables.names),
    )


class _TokenParser:
    """Has a method for each rule of the grammar. `text` is used in error messages only."""

    def __init__(self, text: str, tokens: list[_Token], input_minima: FloatArray) -> None:
        self._text = text
        self._stack = tokens[::-1]  # the next token is last
        self._input_minima = input_minima

    def parse_chain(self) -> tuple[list[Ratio], list[str]]:
        operands = [self._parse_sum()]
        operators = []
        while operator := self._consume_operator(*_COMPARISON_OPERATORS):
            operators.append(operator)
            operands.append(self._parse_sum())
        is_finite = all(
            np.isfinite([*numerator.coefficients, numerator.constant]).all() for numerator, _ in operands
        )
        if self._stack or not is_finite:
            raise InputError(
                translate(
                    "{text} is not understood: an operator is missing, or a number is too large.",
                    text=self._text,
                )
            )
        return operands, operators

    def _parse_sum(self) -> Ratio:
        result = self._parse_product()
        while operator := self._consume_operator("+", "-"):
            left = self._require_affine(result)
            right = self._require_affine(self._parse_product())
            result = Ratio(left.add(right, -1 if operator == "-" else 1))
        return result

    def _parse_product(self) -> Ratio:
        numerator, denominator = self._parse_factor()
        while operator := self._consume_product_operator(numerator):
            operand = self._require_affine(self._parse_factor())
            if operator == "*" and operand.is_constant:
                numerator = numerator.scale(operand.constant)
            elif operator == "*" and numerator.is_constant:
                numerator = operand.scale(numerator.constant)
            elif operator == "/" and operand.is_constant and operand.constant != 0:
                numerator = numerator.scale(1 / operand.constant)
            elif operator == "/" and denominator is None and self._is_valid_denominator(operand):
                denominator = operand
            else:
                raise InputError(describe_nonlinear_expression(self._text))
        return Ratio(numerator, denominator)

    def _parse_factor(self) -> Ratio:
        sign = 1
        while operator := self._consume_operator("-", "+"):
            if operator == "-":
                sign = -sign
        if self._consume_operator("("):
            numerator, denominator = self._parse_sum()
            if self._consume_operator(")"):
                return Ratio(numerator.scale(sign), denominator)
        elif self._stack:
            token = self._stack.pop()
            if isinstance(token, AffineExpression):
                return Ratio(token.scale(sign))
        raise InputError(
            translate(
                "{text} is not understood: a number, a column or a bracket is missing.", text=self._text
            )
        )

    def _consume_operator(self, *operators: str) -> str | None:
        """Consume and return the next token if it is one of `operators`."""
        if self._stack and self._stack[-1] in operators:
            return str(self._stack.pop())
        return None

    def _consume_product_operator(self, left_operand: AffineExpression) -> str | None:
        """Consume and return "*" or "/". Also return "*" where it is implicit, as in "2 cement"."""
        operator = self._consume_operator("*", "/")
        if operator or not self._stack or not left_operand.is_constant:
            return operator
        next_token = self._stack[-1]
        is_variable = isinstance(next_token, AffineExpression) and not next_token.is_constant
        return "*" if is_variable or next_token == "(" else None

    def _require_affine(self, ratio: Ratio) -> AffineExpression:
        if ratio.denominator is not None:
            raise InputError(describe_nonlinear_expression(self._text))
        return ratio.numerator

    def _is_valid_denominator(self, expression: AffineExpression) -> bool:
        """Return whether `expression` has only inputs and is never negative.

        Both sides of an inequality can then be multiplied by it.
        """
        input_count = len(self._input_minima)
        coefficients = expression.coefficients[:input_count]
        is_used = coefficients != 0
        if not (is_used.any() and expression.uses_only_inputs(input_count) and (coefficients >= 0).all()):
            return False
        return bool(coefficients[is_used] @ self._input_minima[is_used] + expression.constant >= 0)
