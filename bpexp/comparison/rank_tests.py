"""Ranks over several data sets, with Friedman's and Nemenyi's tests, after Demšar (2006)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import studentized_range

from bpexp.common.arrays import FloatArray
from bpexp.comparison.thresholds import PERMUTATION_COUNT, RANK_TEST_SIGNIFICANCE_LEVEL


def compute_average_ranks(sort_keys: Sequence[Any]) -> list[float]:
    """Return the rank of each of `sort_keys`, from 1 for the lowest. Ties get the mean of their ranks."""
    return [sum(other < key for other in sort_keys) + (sort_keys.count(key) + 1) / 2 for key in sort_keys]


@dataclass(frozen=True, eq=False)
class RankStatistics:
    rank_matrix: FloatArray  # (data sets, candidates)

    @cached_property
    def mean_ranks(self) -> FloatArray:
        return self.rank_matrix.mean(axis=0)

    @property
    def friedman_statistic(self) -> float:
        """The χ² statistic, corrected for ties."""
        dataset_count, candidate_count = self.rank_matrix.shape
        rank_variance = self.rank_matrix.var(axis=1).mean()
        if not rank_variance:
            return 0.0
        return float(dataset_count * (candidate_count - 1) * self.mean_ranks.var() / rank_variance)

    @cached_property
    def friedman_p_value(self) -> float:
        """The p-value from permuting each data set's ranks.

        The χ² and F approximations need more data sets than most studies have.
        """
        rng = np.random.default_rng(0)
        rank_sums = np.zeros((PERMUTATION_COUNT, len(self.mean_ranks)))
        for ranks in self.rank_matrix:
            rank_sums += rng.permuted(np.tile(ranks, (PERMUTATION_COUNT, 1)), axis=1)
        extreme_mask = (rank_sums**2).sum(axis=1) >= (self.rank_matrix.sum(axis=0) ** 2).sum()
        return float((extreme_mask.sum() + 1) / (PERMUTATION_COUNT + 1))

    @cached_property
    def critical_difference(self) -> float:
        """The smallest difference of mean ranks that Nemenyi's test finds significant."""
        quantile = studentized_range.isf(RANK_TEST_SIGNIFICANCE_LEVEL, len(self.mean_ranks), np.inf)
        return float(quantile * self._standard_error)

    def compute_nemenyi_p_value(self, first_index: int, second_index: int) -> float:
        """Return the p-value of a pair. It is a post-hoc test, so it is never below Friedman's."""
        difference = abs(self.mean_ranks[first_index] - self.mean_ranks[second_index])
        p_value = studentized_range.sf(difference / self._standard_error, len(self.mean_ranks), np.inf)
        return max(float(p_value), self.friedman_p_value)

    def is_significantly_different(self, first_index: int, second_index: int) -> bool:
        difference = abs(self.mean_ranks[first_index] - self.mean_ranks[second_index])
        return (
            self.friedman_p_value <= RANK_TEST_SIGNIFICANCE_LEVEL and difference >= self.critical_difference
        )

    def count_wins_ties_losses(self, index: int, opponent_index: int | None = None) -> tuple[int, int, int]:
        """Count a candidate's wins, ties and losses against one opponent, or by default against all."""
        if opponent_index is None:
            opponent_ranks = np.delete(self.rank_matrix, index, axis=1)
        else:
            opponent_ranks = self.rank_matrix[:, [opponent_index]]
        differences = opponent_ranks - self.rank_matrix[:, [index]]
        return int((differences > 0).sum()), int((differences == 0).sum()), int((differences < 0).sum())

    def find_cliques(self) -> list[tuple[float, float]]:
        """Return the lowest and highest mean rank of each maximal group with no significant difference."""
        order = np.argsort(self.mean_ranks).tolist()
        start_by_end: dict[float, float] = {}
        for position, index in enumerate(order):
            tied_indices = [
                other for other in order[position + 1 :] if not self.is_significantly_different(index, other)
            ]
            if tied_indices:
                start_by_end.setdefault(self.mean_ranks[tied_indices[-1]], self.mean_ranks[index])
        return [(start, end) for end, start in start_by_end.items()]

    @property
    def _standard_error(self) -> float:
        dataset_count, candidate_count = self.rank_matrix.shape
        return float(np.sqrt(candidate_count * (candidate_count + 1) / (12 * dataset_count)))
