"""The tests over data sets, against published tables, SciPy, and simulations."""

import numpy as np
import pytest
from scipy import stats

from bpexp.comparison.rank_tests import RankStatistics, compute_average_ranks


def compute_rank_statistics(losses):
    return RankStatistics(np.array([compute_average_ranks(list(row)) for row in losses]))


@pytest.mark.parametrize(("candidate_count", "q"), [(2, 1.960), (5, 2.728), (10, 3.164)])
def test_the_critical_difference_follows_nemenyis_table(candidate_count, q):
    actual = compute_rank_statistics(np.tile(np.arange(candidate_count), (14, 1))).critical_difference
    assert actual == pytest.approx(q * np.sqrt(candidate_count * (candidate_count + 1) / (6 * 14)), rel=1e-3)


def test_ranks_and_friedmans_statistic_agree_with_scipy_when_there_are_ties():
    losses = np.random.default_rng(0).integers(0, 4, (30, 4)) + np.array([0, 0, 0, 1])
    actual, expected = compute_rank_statistics(losses), stats.friedmanchisquare(*losses.T)
    np.testing.assert_array_equal(actual.rank_matrix, stats.rankdata(losses, axis=1))
    assert actual.friedman_statistic == pytest.approx(expected.statistic)
    assert actual.friedman_p_value == pytest.approx(expected.pvalue, abs=0.01)
    first, last = losses[:, 0], losses[:, 3]
    assert actual.count_wins_ties_losses(0, 3) == (
        (first < last).sum(),
        (first == last).sum(),
        (first > last).sum(),
    )


@pytest.mark.parametrize(("dataset_count", "is_significant"), [(2, False), (5, False), (6, True)])
def test_two_candidates_reduce_to_the_sign_test(dataset_count, is_significant):
    actual = compute_rank_statistics([[1, 2]] * dataset_count)
    assert actual.compute_nemenyi_p_value(0, 1) == pytest.approx(2 ** (1 - dataset_count), abs=0.01)
    assert actual.is_significantly_different(0, 1) == is_significant


def test_cliques_group_candidates_without_significant_difference():
    assert compute_rank_statistics([[1, 2, 3, 4, 5]] * 6).find_cliques() == [(1, 3), (2, 4), (3, 5)]
    assert compute_rank_statistics([[1, 1, 1]] * 6).find_cliques() == [(2, 2)]


@pytest.mark.slow
def test_false_positive_rate_and_power():
    def estimate_rejection_rate(true_means):
        rng = np.random.default_rng(0)
        samples = (compute_rank_statistics(rng.normal(true_means, size=(6, 5))) for _ in range(400))
        return np.mean(
            [
                ranks.is_significantly_different(ranks.mean_ranks.argmin(), ranks.mean_ranks.argmax())
                for ranks in samples
            ]
        )

    assert estimate_rejection_rate([0, 0, 0, 0, 0]) <= 0.05
    assert estimate_rejection_rate([0, 2, 2, 2, 4]) > 0.95
