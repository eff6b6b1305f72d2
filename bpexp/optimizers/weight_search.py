"""Runs a population search for initial weights on the compiled loss."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.nn.jit import MATRIX_TYPE, VECTOR_TYPE, jit_kernel
from bpexp.nn.memory_layout import (
    NETWORK_WORKSPACE_TYPE,
    PACKED_SAMPLES_TYPE,
    NetworkWorkspace,
    PackedSamples,
)
from bpexp.nn.propagation import (
    EVALUATE_NETWORK_SIGNATURE,
    ITERATE_TYPE,
    LOSS_INDEX,
    MSE_INDEX,
    Iterate,
    allocate_iterate,
    evaluate_network,
)
from bpexp.optimizers.initialisers import PopulationGenerator
from bpexp.optimizers.interruptible import call_interruptibly, estimate_max_pass_seconds


@jit_kernel(
    numba.void(
        numba.types.FunctionType(EVALUATE_NETWORK_SIGNATURE),
        NETWORK_WORKSPACE_TYPE,
        PACKED_SAMPLES_TYPE,
        ITERATE_TYPE,
        MATRIX_TYPE,
        VECTOR_TYPE,
        VECTOR_TYPE,
    )
)
def _write_population_errors(
    evaluate: Any,
    network: NetworkWorkspace,
    samples: PackedSamples,
    scratch: Iterate,
    population: FloatArray,
    losses: FloatArray,
    mses: FloatArray,
) -> None:
    for i in range(len(population)):
        evaluate(network, samples, Iterate(population[i], scratch.gradient, scratch.errors), False)
        losses[i] = scratch.errors[LOSS_INDEX]
        mses[i] = scratch.errors[MSE_INDEX]


def _evaluate_population(
    network: NetworkWorkspace, samples: PackedSamples, population: FloatArray, scratch: Iterate
) -> tuple[FloatArray, FloatArray]:
    """Return the loss and the MSE of each row of `population`. A loss of NaN becomes infinity."""
    losses = np.empty(len(population))
    mses = np.empty(len(population))
    population = np.ascontiguousarray(population)
    call_interruptibly(
        _write_population_errors.load(network.dtype),
        arguments=(evaluate_network.load(network.dtype), network, samples, scratch, population, losses, mses),
        expected_seconds=estimate_max_pass_seconds(samples.row_count, population.size),
    )
    losses[np.isnan(losses)] = np.inf
    return losses, mses


def search_initial_weights(
    populations: PopulationGenerator,
    network: NetworkWorkspace,
    samples: PackedSamples,
    generation_count: int,
    check_cancelled: Callable[[], None],
) -> tuple[FloatArray, FloatArray]:
    """Return the weights with the lowest loss, and the training MSE of the best so far by generation.

    `check_cancelled` is called before each generation, and may raise.
    """
    population = next(populations)
    best_weights, best_loss, best_mse = population[0].copy(), np.inf, np.nan
    scratch = allocate_iterate(len(best_weights))
    fitness_curve = np.empty(generation_count)
    for generation in range(generation_count):
        check_cancelled()
        losses, mses = _evaluate_population(network, samples, population, scratch)
        fittest = losses.argmin()
        if losses[fittest] < best_loss:
            best_weights, best_loss, best_mse = population[fittest].copy(), losses[fittest], mses[fittest]
        fitness_curve[generation] = best_mse
        if generation + 1 < generation_count:
            population = populations.send(losses)
    return best_weights, fitness_curve
