"""A table from named matrices: which are inputs and targets, and whether samples are rows or columns.

A matrix is called transposed if it has one sample per column, as is usual in MATLAB.
"""

import re
from dataclasses import replace

import numpy as np

from bpexp.common.listing import format_truncated_list
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.errors import InputError, SheetSelectionError
from bpexp.i18n import Message, Translatable, join_messages, translate, translate_in_context
from bpexp.io.cells import CellArray
from bpexp.io.formats.frames import convert_array_to_table, to_cell_array
from bpexp.io.layout.orientation import has_variables_in_rows, is_short_and_wide
from bpexp.io.names import (
    INPUT_NAME_PATTERN,
    TARGET_NAME_PATTERN,
    TEST_NAME_PATTERN,
    find_test_counterpart,
    make_unique_names,
    normalise_name,
)
from bpexp.io.table import RawTable, ReadOptions, validate_table_shape

type NamedArrays = dict[str, np.ndarray]

_MAX_LISTED_VARIABLES = 20
_TRAINING_SETTINGS_HINT = translate(
    "data.inputs=NAME data.target=NAME, or data.sheet=NAME for one matrix that holds both"
)


def build_table_from_arrays(variables: NamedArrays, file_name: str, options: ReadOptions) -> RawTable:
    """Build a table from the 2-D `variables` of a file. `options.sheet` selects a single one."""
    if not variables:
        raise InputError(
            translate(
                "{file} holds no matrix. "
                "If it holds a MATLAB table, save that with writetable(T, 'data.xlsx').",
                file=file_name,
            )
        )
    selected_name = _resolve_variable(variables, options.sheet, file_name) if options.sheet else None
    if options.for_inference:
        candidates = {selected_name: variables[selected_name]} if selected_name else variables
        return _build_inference_table(candidates, file_name, options)
    non_test_names = _exclude_test_names(list(variables))
    if not selected_name and len(non_test_names) > 1:
        return _build_training_table(variables, file_name, options)

    name = selected_name or non_test_names[0]
    row_count, column_count = variables[name].shape
    is_transposed = options.transpose
    if is_transposed is None:
        is_transposed = is_short_and_wide(row_count, column_count) or has_variables_in_rows(variables[name])
    table = _convert_single_matrix(name, variables[name], file_name, is_transposed=is_transposed)
    if options.transpose is None:
        table = _add_orientation_override(table, is_transposed=is_transposed)
    return replace(table, sheet=name, other_sheets=tuple(other for other in variables if other != name))


def _add_orientation_override(table: RawTable, *, is_transposed: bool) -> RawTable:
    """Give the table's first decision, which is on its orientation, the override for the other one."""
    decision, *other_decisions = table.decisions
    override = ("data.transpose=false" if is_transposed else "data.transpose=true",)
    return replace(table, decisions=(replace(decision, override=override), *other_decisions))


def find_variable(variables: NamedArrays, selector: str) -> str | None:
    """Return the variable that `selector` names, or that contains its columns, as X contains X_3."""
    for candidate in (selector, re.sub(r"(_\d+)([-:].*)?$", "", selector)):
        if candidate in variables:
            return candidate
        matches = [name for name in variables if normalise_name(name) == normalise_name(candidate)]
        if len(matches) == 1:
            return matches[0]
    return None


def _resolve_variable(variables: NamedArrays, selector: str, file_name: str) -> str:
    """As `find_variable`, but raise `InputError` if there is no match."""
    if name := find_variable(variables, selector):
        return name
    problem = translate("{file} has no variable {variable}.", file=file_name, variable=selector)
    raise _make_selection_error(problem, variables)


def _build_training_table(variables: NamedArrays, file_name: str, options: ReadOptions) -> RawTable:
    """Join the input and target variables, and attach their test counterparts if all have one."""
    target_names = _select_target_variables(variables, file_name, options)
    target_shape = variables[target_names[0]].shape
    candidate_counts = [length for length in sorted(target_shape, reverse=True) if length > 1]
    if options.transpose is not None:
        candidate_counts = [target_shape[options.transpose] if min(target_shape) > 1 else max(target_shape)]
    input_names = [_resolve_variable(variables, selector, file_name) for selector in options.input_selectors]
    input_names = list(dict.fromkeys(input_names))
    if not input_names:
        input_names = _infer_input_variables(variables, target_names, candidate_counts, file_name)
    arrays = {name: variables[name] for name in (*input_names, *target_names)}
    sample_counts = [
        count for count in candidate_counts if all(count in array.shape for array in arrays.values())
    ]
    if not sample_counts:
        problem = translate(
            "{file} has no common number of samples in {variables}.",
            file=file_name,
            variables=format_truncated_list(arrays),
        )
        raise _make_selection_error(problem, variables)
    sample_count = sample_counts[0]
    is_transposed = target_shape[0] != sample_count
    transpose_square = is_transposed if options.transpose is None else options.transpose
    table = _join_matrices(arrays, sample_count, file_name, transpose_square=transpose_square)
    if options.transpose is None and len(set(sample_counts)) > 1:  # The shapes allow either orientation.
        table = _add_orientation_override(table, is_transposed=is_transposed)

    # A column of `data` may be the target, and its neighbours inputs; all columns of `output` are targets.
    if (
        TARGET_NAME_PATTERN.fullmatch(target_names[0])
        or any(map(INPUT_NAME_PATTERN.fullmatch, input_names))
        or target_names[0] in options.target_selectors
    ):
        input_indices = [index for name in input_names for index in table.aliases[name]]
        target_indices = [index for name in target_names for index in table.aliases[name]]
        table = replace(table, input_target_indices=(input_indices, target_indices))

    used_names = list(arrays)
    test_names = _find_test_variables(variables, used_names, options.test_variable)
    if len(test_names) == len(arrays):
        test_table = _build_test_table(table, variables, test_names, sample_count)
        table = replace(table, test_table=test_table and replace(test_table, sheet=options.test_variable))
    if table.test_table:
        used_names += test_names.values()
    return replace(table, other_sheets=tuple(name for name in variables if name not in used_names))


def _find_test_variables(
    variables: NamedArrays, training_names: list[str], test_selector: str | None
) -> dict[str, str]:
    """Return the test variable of each of `training_names` that has one.

    `test_selector` names the first one's. The others are named by analogy: if `Learn` becomes `Test`, then
    `LearnC` becomes `TestC`; if `Xold` becomes `Xnew`, then `Yold` becomes `Ynew`.
    """
    if test_selector is None:
        return {
            name: test_name
            for name in training_names
            if (test_name := find_test_counterpart(name, variables))
        }
    first_test_name = find_variable(variables, test_selector)
    if first_test_name is None or first_test_name in training_names:
        return {}
    first_name, *other_names = training_names
    training_part, test_part = _strip_common_affixes(first_name, first_test_name)
    test_names = {first_name: first_test_name}
    for name in other_names:
        analogues = [
            name.replace(first_name, first_test_name),
            name.replace(training_part, test_part) if training_part else name + test_part,
        ]
        for analogue in analogues:
            if analogue in variables and analogue not in (*training_names, *test_names.values()):
                test_names.setdefault(name, analogue)
    return test_names


def _strip_common_affixes(first: str, second: str) -> tuple[str, str]:
    """Return both strings without their common prefix and suffix."""
    while first and first[:1] == second[:1]:
        first, second = first[1:], second[1:]
    while first and first[-1:] == second[-1:]:
        first, second = first[:-1], second[:-1]
    return first, second


def _select_target_variables(variables: NamedArrays, file_name: str, options: ReadOptions) -> list[str]:
    if options.target_selectors:
        return [_resolve_variable(variables, selector, file_name) for selector in options.target_selectors]
    names = _filter_conventional_names(_exclude_test_names(list(variables)), TARGET_NAME_PATTERN)
    if len(names) == 1:
        return names
    problem = translate("{file} does not show which variable is the target.", file=file_name)
    raise _make_selection_error(problem, variables)


def _infer_input_variables(
    variables: NamedArrays, target_names: list[str], candidate_counts: list[int], file_name: str
) -> list[str]:
    """Return the variables whose shape has one of the target's candidate sample counts.

    They are the only such matrix, several vectors, or the one that is named like inputs. The result is empty
    if all other variables are too small, as beside a time series.
    """
    other_arrays = {name: array for name, array in variables.items() if name not in target_names}
    for sample_count in candidate_counts:
        names = _exclude_test_names(
            [name for name, array in other_arrays.items() if sample_count in array.shape]
        )
        if len(names) == 1 or (names and all(1 in variables[name].shape for name in names)):
            return names
        conventional_names = _filter_conventional_names(names, INPUT_NAME_PATTERN)
        if len(conventional_names) == 1:
            return conventional_names
    if all(max(array.shape) < candidate_counts[0] for array in other_arrays.values()):
        return []
    problem = translate("{file} does not show which variables are the inputs.", file=file_name)
    raise _make_selection_error(problem, variables)


def _exclude_test_names(names: list[str]) -> list[str]:
    """Drop the names of test sets, unless there are no others."""
    return [name for name in names if not TEST_NAME_PATTERN.search(name)] or names


def _filter_conventional_names(names: list[str], pattern: re.Pattern[str]) -> list[str]:
    """Return the names that match `pattern`, without `p_train` beside `P_train`: it is a scaled copy."""
    return [
        name
        for name in names
        if pattern.fullmatch(name) and (name[0].isupper() or name[0].upper() + name[1:] not in names)
    ]


def _build_test_table(
    training_table: RawTable, variables: NamedArrays, test_names: dict[str, str], training_sample_count: int
) -> RawTable | None:
    """Join the test variables under the training variables' names; None if their shapes disagree."""
    arrays = {}
    for name, test_name in test_names.items():
        array = variables[test_name]
        column_count = len(training_table.aliases[name])
        training_is_transposed = len(variables[name]) != training_sample_count
        is_transposed = array.shape[1] != column_count or (
            len(array) == column_count and training_is_transposed
        )
        arrays[name] = array.T if is_transposed else array
    sample_counts = {len(array) for array in arrays.values()}
    if len(sample_counts) > 1:
        return None
    separator = translate_in_context("variable list separator", " and ")
    table_name = join_messages(*test_names.values(), separator=separator)
    test_table = _join_matrices(arrays, sample_counts.pop(), table_name, transpose_square=False)
    return test_table if test_table.column_names == training_table.column_names else None


def _build_inference_table(variables: NamedArrays, file_name: str, options: ReadOptions) -> RawTable:
    """Use the one new variable with the model's number of inputs, or else the training variables."""
    input_count = len(options.input_selectors)
    input_names = [find_variable(variables, selector) for selector in options.input_selectors]
    target_names = [find_variable(variables, selector) for selector in options.target_selectors]
    training_names = input_names + target_names
    new_names = [
        name for name, array in variables.items() if input_count in array.shape and name not in training_names
    ]
    if len(new_names) > 1:
        problem = translate("{file} has several variables that fit the model.", file=file_name)
        raise _make_selection_error(problem, variables, hint=f"--sheet {new_names[0]}")
    if not new_names and all(input_names):
        row_count, column_count = variables[str(input_names[0])].shape
        feature_count = input_names.count(input_names[0])
        is_transposed = column_count != feature_count and (
            row_count == feature_count or row_count < column_count
        )
        sample_count = column_count if is_transposed else row_count
        arrays = {
            name: variables[name] for name in training_names if name and sample_count in variables[name].shape
        }
        return _join_matrices(arrays, sample_count, file_name, transpose_square=is_transposed)
    if not new_names and len(variables) > 1:
        problem = translate(
            "{file} has no variable with the model's {input_count} inputs.",
            file=file_name,
            input_count=input_count,
        )
        raise _make_selection_error(problem, variables, hint="--sheet NAME")
    name = new_names[0] if new_names else next(iter(variables))
    row_count, column_count = variables[name].shape
    is_transposed = column_count != input_count and row_count == input_count
    return _convert_single_matrix(name, variables[name], file_name, is_transposed=is_transposed)


def _convert_single_matrix(name: str, array: np.ndarray, file_name: str, *, is_transposed: bool) -> RawTable:
    table = convert_array_to_table(array.T if is_transposed else array, file_name)
    table = replace(table, aliases={name: list(range(table.column_count))})
    return table.prepend_decision(_describe_orientation([name], file_name, is_transposed))


def _join_matrices(
    arrays: NamedArrays, sample_count: int, table_name: Translatable, *, transpose_square: bool
) -> RawTable:
    """Join `arrays` column-wise. `transpose_square` gives the orientation of a square one."""
    validate_table_shape(
        sample_count, sum(array.size // sample_count for array in arrays.values()), table_name
    )
    column_names: list[str] = []
    columns: list[CellArray] = []
    aliases = {}
    transposed_flags = []
    for name, array in arrays.items():
        is_square = array.shape == (sample_count, sample_count)
        is_transposed = transpose_square if is_square else len(array) != sample_count
        transposed_flags.append(is_transposed)
        features = array if is_transposed else array.T
        aliases[name] = list(range(len(columns), len(columns) + len(features)))
        if len(features) == 1:
            column_names.append(name)
        else:
            column_names += [f"{name}_{number}" for number in range(1, len(features) + 1)]
        columns += map(to_cell_array, features)
    decision = _describe_orientation(list(arrays), table_name, transposed_flags[0])
    return RawTable(
        table_name, make_unique_names(column_names), columns, aliases=aliases, decisions=(decision,)
    )


def _describe_orientation(names: list[str], file_name: Translatable, is_transposed: bool) -> Decision:
    if is_transposed:
        return Decision(
            DecisionKind.ORIENTATION,
            None,
            translate(
                "Read {variables} from {file}, with a sample in each column.",
                variables=format_truncated_list(names),
                file=file_name,
            ),
        )
    return Decision(
        DecisionKind.ORIENTATION,
        None,
        translate(
            "Read {variables} from {file}, with a sample in each row.",
            variables=format_truncated_list(names),
            file=file_name,
        ),
    )


def _make_selection_error(
    problem: Message, variables: NamedArrays, hint: Translatable = _TRAINING_SETTINGS_HINT
) -> InputError:
    """Return an error that states `problem`, lists the variables and says how to choose among them."""
    descriptions = [f"{name} ({array.shape[0]}×{array.shape[1]})" for name, array in variables.items()]
    return SheetSelectionError(
        translate(
            "{problem} It holds {variables}. Choose with {hint}.",
            problem=problem,
            variables=format_truncated_list(descriptions, _MAX_LISTED_VARIABLES),
            hint=hint,
        ),
        variables,
    )
