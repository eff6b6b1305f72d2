"""Notes on data quality: missing values, unparseable cells, and values that differ from their cells."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from bpexp.common.arrays import BoolArray
from bpexp.common.listing import format_truncated_list
from bpexp.common.quoting import format_override
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.i18n import Message, pluralise, translate
from bpexp.io import thresholds
from bpexp.io.cells import sample_cells
from bpexp.io.names import MAX_EXAMPLE_LENGTH
from bpexp.io.parsing.parsed_column import ParsedColumn

_MAX_EXAMPLES = 3
_EXAMPLE_LIMIT = 0.2  # the limit that the decision on censored values uses as its example


def describe_data_quality(
    inputs: list[ParsedColumn],
    targets: list[ParsedColumn],
    categorical_selectors: Sequence[str] | None = None,
) -> list[Decision]:
    """Return the decisions on the missing, unparseable and adjusted values of the columns.

    `categorical_selectors` is `data.categorical`; None if these rows cannot change a column's kind.
    """
    numeric_columns = [column for column in (*inputs, *targets) if column.kind == "number"]
    return [
        *_describe_missing_inputs(inputs),
        *_describe_unparseable_cells(inputs, categorical_selectors),
        *_describe_unparseable_cells(targets, categorical_selectors=None),
        *describe_stripped_units(numeric_columns),
        *describe_adjusted_values(inputs, targets),
    ]


def describe_stripped_units(columns: list[ParsedColumn]) -> Iterator[Decision]:
    """Yield a decision if the cells of any column carry a unit."""
    items = [
        f"{column.name} ({'45% = 0.45' if column.cell_unit == '%' else column.cell_unit})"
        for column in columns
        if column.cell_unit
    ]
    if items:
        yield Decision(
            DecisionKind.STRIPPED_UNIT,
            None,
            translate("Read as numbers without their unit: {columns}.", columns=format_truncated_list(items)),
        )


def describe_adjusted_values(inputs: list[ParsedColumn], targets: list[ParsedColumn]) -> Iterator[Decision]:
    """Yield decisions on the values that were converted to another unit, and on censored values."""
    for column in inputs + targets:
        if column.converted_cell_example:
            evidence = translate(
                "Values of {column} in another unit are converted to the column's unit.", column=column.name
            )
            examples = _select_examples([column.converted_cell_example])
            yield Decision(DecisionKind.CONVERTED_UNIT, column.name, evidence, examples=examples)
    yield from _describe_censored_values(inputs, thresholds.LEFT_CENSORED_FRACTION)
    yield from _describe_censored_values(targets, limit_fraction=1)


def describe_rows_without_target(targets: list[ParsedColumn], is_kept: BoolArray) -> Iterator[Decision]:
    """Yield decisions on the rows outside `is_kept`: whose target is missing or unparseable."""
    is_unparseable = np.any([target.unparseable_mask for target in targets], axis=0)
    missing_count = int((~is_kept & ~is_unparseable).sum())
    unparseable_count = int((~is_kept & is_unparseable).sum())
    if missing_count:
        yield Decision(
            DecisionKind.MISSING_TARGETS,
            None,
            pluralise(
                "Left out {count:,} row with no target.",
                "Left out {count:,} rows with no target.",
                missing_count,
            ),
        )
    if unparseable_count:
        yield Decision(
            DecisionKind.UNPARSEABLE_TARGETS,
            targets[0].name if len(targets) == 1 else None,
            pluralise(
                "Left out {count:,} row whose target is text among numbers.",
                "Left out {count:,} rows whose target is text among numbers.",
                unparseable_count,
            ),
            examples=_select_examples(
                text for target in targets for text in sample_cells(target.unparseable_cells)
            ),
        )


def _describe_missing_inputs(inputs: list[ParsedColumn]) -> Iterator[Decision]:
    missing_counts = {column.name: column.row_count - column.valid_count for column in inputs}
    if any(missing_counts.values()):
        yield Decision(
            DecisionKind.MISSING_INPUTS,
            None,
            pluralise(
                "{count:,} missing input value, to be imputed: {missing_counts}.",
                "{count:,} missing input values, to be imputed: {missing_counts}.",
                sum(missing_counts.values()),
                missing_counts=_format_nonzero_counts(missing_counts),
            ),
        )


def _describe_unparseable_cells(
    columns: list[ParsedColumn], categorical_selectors: Sequence[str] | None
) -> Iterator[Decision]:
    for column in columns:
        if column.kind != "number" or not column.unparseable_mask.any():
            continue
        evidence = pluralise(
            "{count:,} cell of {column} is text or in another unit, and is read as missing.",
            "{count:,} cells of {column} are text or in another unit, and are read as missing.",
            len(column.unparseable_cells),
            column=column.name,
        )
        override: tuple[str, ...] = ()
        can_be_categorical = column.is_integer and column.cardinality < column.valid_count / 2
        if categorical_selectors is not None and can_be_categorical:
            override = (format_override("data.categorical", [*categorical_selectors, column.name]),)
        examples = _select_examples(sample_cells(column.unparseable_cells))
        yield Decision(DecisionKind.UNPARSEABLE_CELLS, column.name, evidence, override, examples)


def _describe_censored_values(columns: list[ParsedColumn], limit_fraction: float) -> Iterator[Decision]:
    censored_counts = {column.name: int(column.censored_mask.sum()) for column in columns}
    if any(censored_counts.values()):
        yield Decision(
            DecisionKind.CENSORED_VALUES,
            None,
            translate(
                "Values beyond a limit are read by rule (<{limit} as {substitute:g}, >9 as 9, <LOD as 0): "
                "{censored_counts}.",
                limit=_EXAMPLE_LIMIT,
                substitute=limit_fraction * _EXAMPLE_LIMIT,
                censored_counts=_format_nonzero_counts(censored_counts),
            ),
        )


def _format_nonzero_counts(count_by_column: Mapping[str, int]) -> Message:
    return format_truncated_list(f"{name} {count:,}" for name, count in count_by_column.items() if count)


def _select_examples(cells: Iterable[str]) -> tuple[str, ...]:
    """Return the first few distinct `cells`, truncated."""
    return tuple(dict.fromkeys(cell[:MAX_EXAMPLE_LENGTH] for cell in cells))[:_MAX_EXAMPLES]
