from unittest.mock import Mock

import numpy as np
import pytest

from bpexp.nn.memory_layout import allocate_network_workspace, pack_samples
from bpexp.optimizers.initialisers import INITIALISERS
from bpexp.optimizers.weight_search import search_initial_weights
from tests.optimizers.problems import make_regression_problem

PROBLEM = make_regression_problem((3, 5, 1), 100)
METHODS = ["ga", "pso", "restarts"]


def run_search(
    method,
    generation_count=30,
    population_size=20,
    seed=0,
    has_nan_member=False,
    check_cancelled=lambda: None,
):
    """Return the best weights and the fitness curve of the search `method` on `PROBLEM`."""
    rng = np.random.default_rng(seed)

    def sample_population():
        population = rng.uniform(-1, 1, (population_size, PROBLEM.topology.weight_count))
        if has_nan_member:
            population[0, 0] = np.nan
        return population

    return search_initial_weights(
        populations=INITIALISERS[method].search(sample_population, rng),
        network=allocate_network_workspace(PROBLEM.topology),
        samples=pack_samples(PROBLEM.inputs, PROBLEM.targets),
        generation_count=generation_count,
        check_cancelled=check_cancelled,
    )


@pytest.mark.parametrize("population_size", [1, 2, 20])
@pytest.mark.parametrize("method", METHODS)
def test_fitness_curve_is_monotonic_and_ends_at_returned_weights(method, population_size):
    weights, fitness_curve = run_search(method, population_size=population_size)
    assert len(fitness_curve) == 30
    assert (np.diff(fitness_curve) <= 0).all()
    assert fitness_curve[-1] == pytest.approx(PROBLEM.compute_mse(weights))
    repeated_weights, _ = run_search(method, population_size=population_size)
    assert np.array_equal(weights, repeated_weights)


def test_all_methods_start_from_same_population():
    assert len({run_search(method, generation_count=1)[0].tobytes() for method in METHODS}) == 1


def compute_mean_final_fitness(method):
    return np.mean([run_search(method, seed=seed)[1][-1] for seed in range(5)])


@pytest.mark.parametrize("method", ["ga", "pso"])
def test_search_outperforms_restarts_with_same_budget(method):
    assert compute_mean_final_fitness(method) < 0.7 * compute_mean_final_fitness("restarts")


@pytest.mark.parametrize("method", METHODS)
def test_member_with_nan_loss_is_never_selected(method):
    weights, fitness_curve = run_search(method, has_nan_member=True)
    assert np.isfinite(weights).all()
    assert np.isfinite(fitness_curve).all()


def test_cancellation_is_checked_once_per_generation():
    check_cancelled = Mock()
    run_search("ga", generation_count=4, check_cancelled=check_cancelled)
    assert check_cancelled.call_count == 4
