"""The function that an algorithm minimises: the loss of a flat weight vector, on all rows or a mini-batch."""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.nn.gauss_newton import GAUSS_NEWTON_SIGNATURE, compute_gauss_newton
from bpexp.nn.gauss_newton_workspace import (
    GAUSS_NEWTON_WORKSPACE_TYPE,
    GaussNewtonWorkspace,
    allocate_gauss_newton_workspace,
)
from bpexp.nn.jit import INDEX_VECTOR_TYPE, jit_helper, jit_inline, make_namedtuple_type
from bpexp.nn.linalg import add_scaled, allocate_aligned, combine_linear, copy, dot, get_row
from bpexp.nn.memory_layout import (
    BLOCK_SIZE,
    CROSS_ENTROPY_LOSS,
    NETWORK_WORKSPACE_TYPE,
    PACKED_SAMPLES_TYPE,
    NetworkWorkspace,
    PackedSamples,
    cast_samples,
    unpack_blocks,
)
from bpexp.nn.propagation import EVALUATE_NETWORK_SIGNATURE, LOSS_INDEX, Iterate, evaluate_network
from bpexp.nn.topology import Topology


class MiniBatchState(NamedTuple):
    """The buffers for drawing shuffled mini-batches. For full-batch training, `batch_size` is 0."""

    row_major_samples: PackedSamples  # the training set, with row-major matrices instead of blocks
    shuffled_indices: IntArray
    batch_size: int
    current_batch: PackedSamples


class Objective(NamedTuple):
    """A training problem, in the form that compiled code takes."""

    evaluate_network: Any  # the kernel's function pointer
    compute_gauss_newton: Any  # likewise
    network: NetworkWorkspace
    samples: PackedSamples
    gauss_newton: GaussNewtonWorkspace
    batches: MiniBatchState
    needs_epoch_gradient: bool  # whether an epoch of mini-batches ends with the gradient on all rows
    weight_decay: float  # the loss includes weight_decay/2 · Σw²
    counters: IntArray  # the mutable integers, at the indices below


# The rows over which a gradient has been evaluated, and the state of the random number generator.
GRADIENT_ROW_COUNT_INDEX, RANDOM_STATE_INDEX = range(2)

# Knuth's 64-bit linear congruential generator.
_LCG_MULTIPLIER = 6364136223846793005
_LCG_INCREMENT = 1442695040888963407

_MINI_BATCH_STATE_TYPE = make_namedtuple_type(
    MiniBatchState,
    row_major_samples=PACKED_SAMPLES_TYPE,
    shuffled_indices=INDEX_VECTOR_TYPE,
    batch_size=numba.int64,
    current_batch=PACKED_SAMPLES_TYPE,
)
OBJECTIVE_TYPE = make_namedtuple_type(
    Objective,
    evaluate_network=numba.types.FunctionType(EVALUATE_NETWORK_SIGNATURE),
    compute_gauss_newton=numba.types.FunctionType(GAUSS_NEWTON_SIGNATURE),
    network=NETWORK_WORKSPACE_TYPE,
    samples=PACKED_SAMPLES_TYPE,
    gauss_newton=GAUSS_NEWTON_WORKSPACE_TYPE,
    batches=_MINI_BATCH_STATE_TYPE,
    needs_epoch_gradient=numba.boolean,
    weight_decay=numba.float64,
    counters=INDEX_VECTOR_TYPE,
)

EMPTY_SAMPLES = PackedSamples(inputs=np.zeros(0), targets=np.zeros(0), row_count=0)


def build_objective(
    topology: Topology,
    network: NetworkWorkspace,
    samples: PackedSamples,
    *,
    weight_decay: float,
    batch_size: int,
    needs_gauss_newton: bool,
    seed: int,
    needs_gradient_norm: bool = True,
) -> Objective:
    """Return the objective on `samples`. A `batch_size` of 0 means all rows; `seed` sets their shuffling.

    `needs_gradient_norm` is whether a stopping criterion reads it.
    """
    dtype = network.dtype
    samples = cast_samples(samples, dtype)
    uses_mini_batches = 0 < batch_size < samples.row_count or batch_size == 1
    evaluate_pointer = evaluate_network.load(dtype)
    if needs_gauss_newton:
        gauss_newton_pointer = compute_gauss_newton.load(dtype)
        gauss_newton = allocate_gauss_newton_workspace(topology, samples.row_count, dtype)
    else:
        gauss_newton_pointer = evaluate_pointer  # a placeholder that is never called, and saves a compilation
        gauss_newton = GaussNewtonWorkspace(sensitivities=network.deltas[:0])
    if uses_mini_batches:
        batches = _allocate_mini_batches(topology, samples, batch_size)
    else:  # `samples` is a placeholder of the right type
        batches = MiniBatchState(samples, np.zeros(0, np.int64), batch_size=0, current_batch=samples)
    return Objective(
        evaluate_network=evaluate_pointer,
        compute_gauss_newton=gauss_newton_pointer,
        network=network,
        samples=samples,
        gauss_newton=gauss_newton,
        batches=batches,
        needs_epoch_gradient=needs_gradient_norm or not uses_mini_batches,
        weight_decay=float(weight_decay),
        counters=np.array([0, seed], dtype=np.int64),
    )


def _allocate_mini_batches(topology: Topology, samples: PackedSamples, batch_size: int) -> MiniBatchState:
    input_count = topology.layer_sizes[0] + 1  # with the bias's constant input
    output_count = topology.layer_sizes[-1]
    return MiniBatchState(
        row_major_samples=samples._replace(
            inputs=unpack_blocks(samples.inputs, samples.row_count, input_count).ravel(),
            targets=unpack_blocks(samples.targets, samples.row_count, output_count).ravel(),
        ),
        shuffled_indices=np.arange(samples.row_count, dtype=np.int64),
        batch_size=batch_size,
        current_batch=PackedSamples(
            inputs=allocate_aligned(batch_size * input_count, samples.inputs.dtype),
            targets=allocate_aligned(batch_size * output_count, samples.inputs.dtype),
            row_count=batch_size,
            sample_weight=samples.sample_weight[:batch_size].copy(),
        ),
    )


@jit_inline
def _evaluate_with_decay(
    objective: Objective, samples: PackedSamples, iterate: Iterate, with_gradient: bool
) -> float:
    """Evaluate `iterate` on `samples`, add the weight decay, and return the loss."""
    objective.evaluate_network(objective.network, samples, iterate, with_gradient)
    if objective.weight_decay > 0.0:
        iterate.errors[LOSS_INDEX] += 0.5 * objective.weight_decay * dot(iterate.weights, iterate.weights)
        if with_gradient:
            add_scaled(iterate.gradient, objective.weight_decay, iterate.weights)
    return float(iterate.errors[LOSS_INDEX])


@jit_inline
def evaluate_loss_and_gradient(objective: Objective, iterate: Iterate) -> float:
    """Write the errors and the gradient of `iterate` on all rows, and return the loss."""
    objective.counters[GRADIENT_ROW_COUNT_INDEX] += objective.samples.row_count
    return _evaluate_with_decay(objective, objective.samples, iterate, True)


@jit_inline
def evaluate_loss(objective: Objective, iterate: Iterate) -> float:
    """Write the errors of `iterate` on all rows, and return the loss."""
    return _evaluate_with_decay(objective, objective.samples, iterate, False)


@jit_inline
def compute_mean_to_sum_factor(objective: Objective, row_count: int) -> float:
    """Return the factor from the mean loss over `row_count` rows to the textbook sum, ½Σe² or −Σt·ln y."""
    output_count = len(objective.network.mse_scale_factors)
    return row_count * output_count * (1.0 if objective.network.loss_code == CROSS_ENTROPY_LOSS else 0.5)


@jit_inline
def get_output_layer_offset(objective: Objective) -> int:
    """Return the index of the output layer's first weight."""
    return int(objective.network.layers[len(objective.network.layers) - 1].weight_offset)


@jit_inline
def set_trial_weights(trial: Iterate, origin: Iterate, length: float, direction: FloatArray) -> None:
    """Compute trial.weights = origin.weights + length·direction."""
    combine_linear(trial.weights, 1.0, origin.weights, length, direction)


@jit_helper
def copy_iterate(target: Iterate, source: Iterate) -> None:
    copy(target.weights, source.weights)
    copy(target.gradient, source.gradient)
    copy(target.errors, source.errors)


@jit_inline
def _generate_random_bits(objective: Objective) -> int:
    """Advance the generator, and return its 64-bit state. The high bits are the most random."""
    random_state = objective.counters[RANDOM_STATE_INDEX] * _LCG_MULTIPLIER + _LCG_INCREMENT
    objective.counters[RANDOM_STATE_INDEX] = random_state
    return int(random_state)


@jit_helper
def start_epoch(objective: Objective) -> int:
    """Shuffle the rows (Fisher-Yates), and return the number of batches in the epoch."""
    indices = objective.batches.shuffled_indices
    for i in range(len(indices) - 1, 0, -1):
        high_bits = (_generate_random_bits(objective) >> 33) & 0x7FFFFFFF
        j = high_bits * (i + 1) >> 31
        indices[i], indices[j] = indices[j], indices[i]
    return 1 if len(indices) == 0 else (len(indices) - 1) // objective.batches.batch_size + 1


@jit_inline
def _pack_rows(blocks: FloatArray, matrix: FloatArray, column_count: int, row_indices: IntArray) -> None:
    """Copy the rows `row_indices` of the row-major `matrix` to `blocks`, in the block layout."""
    for start in range(0, len(row_indices), BLOCK_SIZE):
        n = min(BLOCK_SIZE, len(row_indices) - start)
        block = blocks[start * column_count :]
        for i in range(n):
            row = get_row(matrix, row_indices[start + i], column_count)
            for j in range(column_count):
                block[j * n + i] = row[j]


@jit_helper
def _apply_input_jitter(
    objective: Objective, blocks: FloatArray, column_count: int, row_count: int, jitter: float
) -> None:
    """Multiply each input, except the bias's, by 1 plus uniform noise with the standard deviation `jitter`.

    The noise is a hash of a counter, which vectorises; a sequential generator would not.
    """
    for start in range(0, row_count, BLOCK_SIZE):
        seed = _generate_random_bits(objective)
        n = min(BLOCK_SIZE, row_count - start)
        inputs = blocks[start * column_count : start * column_count + (column_count - 1) * n]
        for i in range(len(inputs)):
            bits = (seed + i) * _LCG_MULTIPLIER
            random_int64 = (bits ^ (bits >> 29)) * _LCG_MULTIPLIER
            inputs[i] *= 1.0 + jitter * math.sqrt(3.0) / 2.0**63 * random_int64


@jit_inline
def compute_batch_gradient(
    objective: Objective, current: Iterate, batch_index: int, jitter: float = 0.0
) -> None:
    """Write the gradient of a mini-batch to `current`. In full-batch training, it is already there."""
    samples, shuffled_indices, batch_size, batch = objective.batches
    if batch_size > 0:
        row_indices = shuffled_indices[batch_index * batch_size : (batch_index + 1) * batch_size]
        input_count = len(batch.inputs) // batch_size
        _pack_rows(batch.inputs, samples.inputs, input_count, row_indices)
        if jitter > 0.0:
            _apply_input_jitter(objective, batch.inputs, input_count, len(row_indices), jitter)
        _pack_rows(batch.targets, samples.targets, len(batch.targets) // batch_size, row_indices)
        for i in range(min(len(batch.sample_weight), len(row_indices))):
            batch.sample_weight[i] = samples.sample_weight[row_indices[i]]
        filled_batch = PackedSamples(batch.inputs, batch.targets, len(row_indices), batch.sample_weight)
        _evaluate_with_decay(objective, filled_batch, current, True)


@jit_inline
def finish_epoch(objective: Objective, current: Iterate) -> None:
    """Evaluate `current` on all rows. An epoch counts as one gradient evaluation, whatever its batch size."""
    objective.counters[GRADIENT_ROW_COUNT_INDEX] += objective.samples.row_count
    _evaluate_with_decay(objective, objective.samples, current, objective.needs_epoch_gradient)
