"""Kernel SHAP values (Lundberg and Lee, 2017), with paired sampling (Covert and Lee, 2021).

A group of correlated or tied features is one player, so that its features always come from the same row.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bpexp.common.arrays import BoolArray, FloatArray, IntArray
from bpexp.inspection import thresholds
from bpexp.inspection.common import estimate_row_cost, predict_outputs, sample_balanced_indices
from bpexp.inspection.correlation import format_group_name
from bpexp.inspection.importance import FeatureImportance
from bpexp.inspection.support import DataSupport


@dataclass(frozen=True, eq=False)
class ShapValues:
    """The contribution of each feature group to the predictions for a sample of rows."""

    groups: list[IntArray]  # the most important groups, then one of all remaining features, if there are any
    names: list[str]  # the group of remaining features has no name
    row_indices: IntArray  # into `ModelDiagnostics.train_inputs`
    values: FloatArray  # (rows, groups, outputs)


def compute_shap_values(support: DataSupport, importance: FeatureImportance) -> ShapValues | None:
    """Return the SHAP values of the groups in `importance`; None for one player."""
    players = _merge_tied_groups(support, importance.groups)
    if len(players) < 2:
        return None
    diagnostics = support.diagnostics
    table = support.table
    groups = players[: thresholds.MAX_SHAP_PLAYER_COUNT]
    names = [format_group_name(support.model.columns, group) for group in groups]
    remaining_groups = players[thresholds.MAX_SHAP_PLAYER_COUNT :]
    if remaining_groups:
        groups.append(np.concatenate(remaining_groups))
    player_by_column = np.zeros(table.shape[1], np.int64)  # an ignored column may follow any player
    for player, group in enumerate(groups):
        player_by_column[group] = player

    rng = np.random.default_rng(0)
    sample_size, background_size = _compute_sample_sizes(estimate_row_cost(support.model), len(groups))
    row_indices = np.unique(sample_balanced_indices(diagnostics, sample_size, rng))
    background_rows = table[rng.permutation(len(table))[:background_size]]
    predict = partial(predict_outputs, diagnostics)
    values = estimate_shapley_values(predict, table[row_indices], background_rows, player_by_column, rng)
    return ShapValues(groups=groups, names=names, row_indices=row_indices, values=values)


def estimate_shapley_values(
    predict: Callable[[FloatArray], FloatArray],
    rows: FloatArray,
    background_rows: FloatArray,
    player_by_column: IntArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Return the Shapley values (rows, players, outputs) of `predict`, which maps rows to (rows, outputs).

    Absent players take their columns from each of `background_rows`. A row's values sum to its prediction
    minus the mean prediction for those. One least-squares fit serves all outputs.
    """
    player_count = int(player_by_column.max()) + 1
    base_values = predict(background_rows).mean(axis=0)
    total_effects = predict(rows) - base_values
    values = np.empty((len(rows), player_count, len(base_values)))
    for index, (row, total_effect) in enumerate(zip(rows, total_effects, strict=True)):
        coalitions, weights = _sample_coalitions(player_count, rng)
        mixed_rows = np.where(coalitions.take(player_by_column, axis=1)[:, None], row, background_rows)
        predictions = predict(mixed_rows.reshape(-1, len(row))).reshape(*mixed_rows.shape[:2], -1)
        effects = predictions.mean(axis=1) - base_values
        # The last player gets what the others leave of the total.
        has_last_player = coalitions[:, -1:].astype(float)
        design = coalitions[:, :-1] - has_last_player
        weighted_design = design.T * weights
        values[index, :-1] = np.linalg.solve(
            weighted_design @ design, weighted_design @ (effects - has_last_player * total_effect)
        )
        values[index, -1] = total_effect - values[index, :-1].sum(axis=0)
    return values


def _sample_coalitions(player_count: int, rng: np.random.Generator) -> tuple[BoolArray, FloatArray]:
    """Return at most `SHAP_COALITION_COUNT` coalitions, (coalitions, players), and their kernel weights.

    Each comes with its complement. If there are more, they are sampled by weight without replacement.
    The coalitions of one player weigh so much that practically all are included, which determines the fit.
    """
    # One of each complementary pair: the one without the last player.
    codes = np.arange(1, 2 ** (player_count - 1))
    sizes = np.bitwise_count(codes).astype(np.int64)
    coalition_counts = np.array([math.comb(player_count, size) for size in range(player_count)])
    weights = 1 / (coalition_counts[sizes] * sizes * (player_count - sizes))
    pair_count = thresholds.SHAP_COALITION_COUNT // 2
    if len(codes) > pair_count:
        # Priority sampling (Duffield, Lund and Thorup, 2007), whose adjusted weights are unbiased.
        priorities = weights / (1 - rng.random(len(codes)))
        order = np.argsort(-priorities)
        codes = codes[order[:pair_count]]
        weights = np.maximum(weights[order[:pair_count]], priorities[order[pair_count]])
    coalitions = (codes[:, None] >> np.arange(player_count) & 1).astype(bool)
    return np.vstack([coalitions, ~coalitions]), np.tile(weights, 2)


def _merge_tied_groups(support: DataSupport, groups: list[IntArray]) -> list[IntArray]:
    """Return `groups` with those of each tie merged into the first of them."""
    for tie in support.ties:
        tied_positions = [
            position for position, group in enumerate(groups) if np.isin(group, tie.column_indices).any()
        ]
        merged_group = np.sort(np.concatenate([groups[position] for position in tied_positions]))
        groups = [group for position, group in enumerate(groups) if position not in tied_positions]
        groups.insert(tied_positions[0], merged_group)
    return groups


def _compute_sample_sizes(row_cost: float, player_count: int) -> tuple[int, int]:
    """Return the numbers of explained rows and of background rows that `SHAP_COMPUTE_BUDGET` allows."""
    coalition_count = min(2**player_count, thresholds.SHAP_COALITION_COUNT)
    affordable_pair_count = thresholds.SHAP_COMPUTE_BUDGET / row_cost / coalition_count
    min_background_size, max_background_size = thresholds.SHAP_BACKGROUND_SIZE_BOUNDS
    sample_size = int(
        np.clip(
            affordable_pair_count / max_background_size, thresholds.MIN_SHAP_ROWS, thresholds.MAX_SHAP_ROWS
        )
    )
    return sample_size, int(
        np.clip(affordable_pair_count / sample_size, min_background_size, max_background_size)
    )
