"""The entry point of input optimisation: the best solutions, and the best measured row to compare with."""

from __future__ import annotations  # or inspect.signature would evaluate `pd`, which is imported lazily

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.common.progress import track_progress
from bpexp.errors import InputError
from bpexp.evaluation.diagnostics import ModelDiagnostics
from bpexp.i18n import Message, translate
from bpexp.inspection.optimisation import thresholds
from bpexp.inspection.optimisation.expressions import (
    AffineExpression,
    CategoricalConstraint,
    Constraint,
    LinearConstraint,
    Objective,
    ObjectiveKind,
    find_constrained_inputs,
)
from bpexp.inspection.optimisation.measured_rows import find_feasible_measured_rows, select_best_measured_row
from bpexp.inspection.optimisation.notes import (
    describe_best_measured_row,
    describe_bounds,
    describe_infeasible_search,
    describe_objective_attainment,
    describe_restrictions,
)
from bpexp.inspection.optimisation.parser import ExpressionParser
from bpexp.inspection.optimisation.result_tables import build_measured_table, build_solution_table
from bpexp.inspection.optimisation.search import CandidateBatch, DifferentialEvolutionSearch
from bpexp.inspection.optimisation.search_space import InputSearchSpace, detect_integer_columns
from bpexp.inspection.ties import detect_feature_ties
from bpexp.models.ensemble import Ensemble

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class ParetoFront:
    """The trade-off between two conflicting objectives."""

    objective_names: tuple[str, str]
    solution_values: FloatArray  # (solutions, 2): the values of the objectives
    measured_values: FloatArray  # (rows, 2): the same, for measured rows that meet the constraints


@dataclass(frozen=True, eq=False)
class InputOptimisationResult:
    """The result of `optimise`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each solution, the best first: the inputs, then the columns that `predict` gives. Each
        class that the problem names adds `lower_probability_CLASS` and `upper_probability_CLASS`.
    measured : pandas.DataFrame
        The best row of the data that meets the constraints. It is empty if no row does.
    notes : tuple of Message
        Remarks on the solutions. `str` gives the text of one.
    pareto_front : ParetoFront or None
        The trade-off, if there are two conflicting objectives.
    """

    table: pd.DataFrame
    measured: pd.DataFrame
    notes: tuple[Message, ...]
    pareto_front: ParetoFront | None = None

    def __repr__(self) -> str:
        table_texts = [frame.to_string() for frame in (self.table, self.measured) if len(frame)]
        return "\n\n".join([*table_texts, *map(str, self.notes)])


@track_progress(translate("Searching for the best inputs"))
def optimise_inputs(
    diagnostics: ModelDiagnostics,
    objective_specs: Sequence[tuple[ObjectiveKind, str]],
    constraint_texts: Sequence[str] = (),
    fractional_inputs: Sequence[str] = (),
) -> InputOptimisationResult:
    """Search for the inputs that best meet `objective_specs`, which are pairs of a kind and an expression.

    `fractional_inputs` names the inputs that may take any value, although they are integers or are tied in
    the data.
    """
    model = diagnostics.model
    _validate_model_inputs(model)
    table = diagnostics.train_inputs
    input_count = table.shape[1]
    parser = _create_parser(model, table)
    objectives, constraints = _parse_problem(parser, objective_specs, constraint_texts)
    input_constraints, output_constraints = _partition_constraints(constraints, input_count)
    blank_mask = model.ignored_column_mask & ~_find_named_inputs(objectives, constraints, input_count)
    fractional_mask = _find_named_inputs(
        [parser.parse_objective("max", name) for name in fractional_inputs], [], input_count
    )
    integer_mask = detect_integer_columns(model.columns, table) & ~fractional_mask & ~blank_mask
    ties = [
        tie
        for tie in detect_feature_ties(model.columns, np.where(blank_mask, np.nan, table))
        if not fractional_mask[tie.column_indices].any()
    ]
    searched_table = np.where(blank_mask, np.fmin.reduce(table), table)  # a constant is not searched
    space = InputSearchSpace(model.columns, searched_table, integer_mask, input_constraints, ties)
    search = DifferentialEvolutionSearch(diagnostics, space)

    is_trade_off = len(objectives) == 2 and objectives[0].kind != "aim"
    primary_objectives = objectives[:1] if is_trade_off else objectives
    best_candidate, is_feasible = search.find_best_candidate(primary_objectives, output_constraints)
    if not is_feasible:
        raise InputError(
            describe_infeasible_search(
                search, best_candidate, output_constraints, constraint_texts, parser.variable_names
            )
        )
    if is_trade_off:
        solutions = _find_pareto_solutions(search, objectives, output_constraints, best_candidate)
    else:
        solutions = _find_distinct_solutions(search, objectives, output_constraints, best_candidate)

    row_indices, measured_variables = find_feasible_measured_rows(diagnostics, search, constraints)
    best_row_indices = select_best_measured_row(
        diagnostics, search, primary_objectives, row_indices, measured_variables
    )
    measured_table = build_measured_table(diagnostics, best_row_indices)
    pareto_front = None
    if is_trade_off and len(solutions) > 1:
        pareto_front = _build_pareto_front(objectives, solutions, measured_variables)
    bounded_class_indices = _find_bounded_classes(diagnostics, [*objectives, *output_constraints])
    return InputOptimisationResult(
        table=build_solution_table(
            diagnostics, solutions[:, :input_count], blank_mask, bounded_class_indices
        ),
        measured=measured_table,
        notes=(
            *describe_objective_attainment(search, objectives, solutions),
            describe_best_measured_row(measured_table.index[0] if len(measured_table) else None),
            *describe_bounds(diagnostics, bounded_class_indices),
            *describe_restrictions(diagnostics, integer_mask, ties, blank_mask),
        ),
        pareto_front=pareto_front,
    )


def _validate_model_inputs(model: Ensemble) -> None:
    if model.lag_spec:
        raise InputError(
            translate("optimise needs inputs that can be set, and this model's are past values of a series.")
        )
    if model.image_preprocessor:
        raise InputError(translate("optimise needs inputs that can be set, and this model's are images."))


def _create_parser(model: Ensemble, table: FloatArray) -> ExpressionParser:
    weights = model.decision_rule.class_weights if model.decision_rule else np.ones(len(model.class_names))
    return ExpressionParser(
        inputs=model.columns,
        targets=model.schema.targets,
        class_weights=dict(zip(model.class_names, weights, strict=True)),
        input_minima=np.fmin.reduce(table),
    )


def _parse_problem(
    parser: ExpressionParser,
    objective_specs: Sequence[tuple[ObjectiveKind, str]],
    constraint_texts: Sequence[str],
) -> tuple[list[Objective], list[Constraint]]:
    """Return the objectives and the constraints.

    `--aim` has priority over `--max` and `--min`, so beside them it becomes an equality constraint.
    """
    objectives = [parser.parse_objective(kind, text) for kind, text in objective_specs]
    constraints = [constraint for text in constraint_texts for constraint in parser.parse_constraints(text)]
    if not objectives:
        raise InputError(
            translate(
                'Give an objective, as in --max "{name}"; or use --min or --aim.',
                name=parser.variable_names[-1],
            )
        )
    extremum_objectives = [objective for objective in objectives if objective.kind != "aim"]
    if len(extremum_objectives) > 2:
        raise InputError(
            translate("At most two objectives can be traded off. Constrain the others with --where.")
        )
    if not extremum_objectives:
        return objectives, constraints
    constraints.extend(
        LinearConstraint(objective.text, objective.expression, is_equality=True)
        for objective in objectives
        if objective.kind == "aim"
    )
    return extremum_objectives, constraints


def _find_named_inputs(
    objectives: Sequence[Objective], constraints: Sequence[Constraint], input_count: int
) -> BoolArray:
    """Return which inputs occur in any of `objectives` or `constraints`."""
    is_named = np.zeros(input_count, bool)
    for objective in objectives:
        is_named |= objective.expression.coefficients[:input_count] != 0
    for constraint in constraints:
        is_named |= find_constrained_inputs(constraint, input_count)
    return is_named


def _find_bounded_classes(
    diagnostics: ModelDiagnostics, terms: Sequence[Objective | LinearConstraint]
) -> IntArray:
    """Return the indices of the classes that occur in `terms`; none without test rows to bound them."""
    model = diagnostics.model
    if not model.class_names or not len(diagnostics.sweep_model.test_indices):
        return np.zeros(0, np.int64)
    coefficients = np.array([term.expression.coefficients for term in terms])
    return np.flatnonzero(coefficients[:, len(model.columns) :].any(axis=0))


def _partition_constraints(
    constraints: Sequence[Constraint], input_count: int
) -> tuple[list[Constraint], list[LinearConstraint]]:
    """Return the constraints on inputs alone, and those that involve an output and so need the model."""
    input_constraints: list[Constraint] = []
    output_constraints = []
    for constraint in constraints:
        if isinstance(constraint, CategoricalConstraint) or constraint.expression.uses_only_inputs(
            input_count
        ):
            input_constraints.append(constraint)
        else:
            output_constraints.append(constraint)
    return input_constraints, output_constraints


def _find_distinct_solutions(
    search: DifferentialEvolutionSearch,
    objectives: Sequence[Objective],
    output_constraints: Sequence[LinearConstraint],
    best_candidate: CandidateBatch,
) -> FloatArray:
    """Return the variables of `best_candidate` and of some distinct alternatives, the best first."""
    objective = objectives[0]
    if objective.kind != "aim":
        # A candidate with a better prediction than `best_candidate` has a larger penalty, so it is excluded.
        utility = objective.expression.scale(1 if objective.kind == "max" else -1)
        best_utility = utility(best_candidate.variables)[0]
        improvement = AffineExpression(utility.coefficients, utility.constant - best_utility)
        no_improvement = LinearConstraint(objective.text, improvement, uses_uncertainty_margin=False)
        output_constraints = [*output_constraints, no_improvement]
    candidates = [best_candidate]
    while len(candidates) < thresholds.MAX_SOLUTION_COUNT:
        candidate, is_feasible = search.find_best_candidate(
            objectives, output_constraints, distinct_from=candidates
        )
        if not is_feasible:
            break
        candidates.append(candidate)

    variables = CandidateBatch.concatenate(candidates).variables
    losses = search.compute_standardised_loss(objectives, variables)
    if objective.kind == "aim":  # solutions that reach the value tie, and so stay in order of uncertainty
        losses = np.maximum(losses, thresholds.EQUALITY_TOLERANCE * len(objectives))
    order = np.argsort(losses, kind="stable")
    max_loss = losses.min() + thresholds.MAX_SOLUTION_LOSS_GAP
    return variables[order[losses[order] <= max_loss]]


def _find_pareto_solutions(
    search: DifferentialEvolutionSearch,
    objectives: Sequence[Objective],
    output_constraints: Sequence[LinearConstraint],
    first_optimum: CandidateBatch,
) -> FloatArray:
    """Return the variables of the non-dominated solutions of two objectives, in order of the first.

    This is the ε-constraint method: the first objective is optimised at evenly spaced levels of the second.
    """
    first_objective, second_objective = objectives
    second_optimum, _ = search.find_best_candidate([second_objective], output_constraints)
    second_loss = second_objective.expression.scale(-1 if second_objective.kind == "max" else 1)
    tolerance = thresholds.CONSTRAINT_TOLERANCE * search.compute_expression_std(second_loss)
    levels = np.linspace(
        second_loss(second_optimum.variables)[0],
        second_loss(first_optimum.variables)[0],
        thresholds.PARETO_LEVEL_COUNT,
    )
    candidates = [first_optimum, second_optimum]
    for level in levels[:-1]:
        excess = AffineExpression(second_loss.coefficients, second_loss.constant - level - tolerance)
        level_constraint = LinearConstraint(second_objective.text, excess, uses_uncertainty_margin=False)
        candidate, is_feasible = search.find_best_candidate(
            [first_objective], [*output_constraints, level_constraint]
        )
        if is_feasible:
            candidates.append(candidate)

    variables = CandidateBatch.concatenate(candidates).variables
    first_losses = search.compute_standardised_loss([first_objective], variables)
    second_losses = search.compute_standardised_loss([second_objective], variables)
    return variables[_select_non_dominated_indices(first_losses, second_losses)]


def _select_non_dominated_indices(first_losses: FloatArray, second_losses: FloatArray) -> list[int]:
    """Return indices in ascending order of `first_losses`, each with a clearly lower second loss."""
    first_index, *other_indices = np.lexsort([second_losses, first_losses]).tolist()
    indices = [first_index]
    for index in other_indices:
        if second_losses[index] < second_losses[indices[-1]] - thresholds.MAX_NEGLIGIBLE_DIFFERENCE:
            indices.append(index)
    return indices


def _build_pareto_front(
    objectives: Sequence[Objective], solutions: FloatArray, measured_variables: FloatArray
) -> ParetoFront:
    plotted_variables = measured_variables[: thresholds.MAX_MEASURED_ROWS]
    return ParetoFront(
        objective_names=(objectives[0].text, objectives[1].text),
        solution_values=np.column_stack([objective.expression(solutions) for objective in objectives]),
        measured_values=np.column_stack(
            [objective.expression(plotted_variables) for objective in objectives]
        ),
    )
