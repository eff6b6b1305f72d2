"""The rows of the data set that meet the constraints, as a baseline for the predicted solutions."""

from collections.abc import Sequence

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.evaluation.diagnostics import ModelDiagnostics
from bpexp.inspection.common import predict_outputs
from bpexp.inspection.optimisation import thresholds
from bpexp.inspection.optimisation.expressions import CategoricalConstraint, Constraint, Objective
from bpexp.inspection.optimisation.search import DifferentialEvolutionSearch


def find_feasible_measured_rows(
    diagnostics: ModelDiagnostics, search: DifferentialEvolutionSearch, constraints: Sequence[Constraint]
) -> tuple[IntArray, FloatArray]:
    """Return the indices of the data set's rows that meet `constraints`, and their measured variables."""
    dataset = diagnostics.directory.dataset
    variables = np.hstack([dataset.x, diagnostics.model.to_y_true(dataset.y)])
    is_feasible = np.ones(dataset.row_count, bool)
    for constraint in constraints:
        if isinstance(constraint, CategoricalConstraint):
            is_feasible &= np.isin(dataset.x[:, constraint.column_index], constraint.allowed_codes)
            continue
        expression = constraint.expression
        excess = expression(variables) / search.compute_expression_std(expression)
        tolerance = thresholds.CONSTRAINT_TOLERANCE
        if constraint.is_equality:
            excess = np.abs(excess)
            if not expression.uses_only_inputs(dataset.x.shape[1]):
                tolerance = thresholds.MEASURED_EQUALITY_TOLERANCE
        is_feasible &= excess <= tolerance
    return np.flatnonzero(is_feasible), variables[is_feasible]


def select_best_measured_row(
    diagnostics: ModelDiagnostics,
    search: DifferentialEvolutionSearch,
    objectives: Sequence[Objective],
    row_indices: IntArray,
    measured_variables: FloatArray,
) -> IntArray:
    """Return the one of `row_indices` with the least measured loss, as an array that may be empty.

    Ties, which are usual if the objective is a class, are broken by the model's predictions.
    """
    losses = search.compute_standardised_loss(objectives, measured_variables)
    is_best = losses == np.fmin.reduce(losses, initial=np.inf)
    best_indices = row_indices[is_best][: thresholds.MAX_MEASURED_ROWS]
    if len(best_indices) <= 1:
        return best_indices
    rows = diagnostics.directory.dataset.x[best_indices]
    predicted_variables = np.hstack([rows, predict_outputs(diagnostics, rows)])
    return best_indices[[search.compute_standardised_loss(objectives, predicted_variables).argmin()]]
