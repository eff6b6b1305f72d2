"""The Gauss-Newton matrix JᵀJ, accumulated block by block so that memory does not grow with the rows.

For one sample, the Jacobian of an output by a layer's weights is the outer product of that layer's
sensitivities d (the output's derivatives by its net inputs) and its inputs x. So the submatrix of JᵀJ for
the layers a and b is Σ (Σ_outputs d_a d_bᵀ) ⊗ (x_a x_bᵀ): one matrix product of sensitivity pairs with input
pairs. Its cost hardly depends on the number of outputs, and within a layer only distinct pairs are needed.

With fewer residuals than weights, JJᵀ is the smaller system, and J itself is smaller than JᵀJ.

For cross-entropy, J is scaled by a square root of diag(y) − yyᵀ, and the residuals to match. A custom loss
is treated as reweighted least squares. A sample's rows of J and its residuals are scaled by the square root
of its sample weight.

If the matrix only determines a damped step, each block's products may be computed in single precision, which
is twice as fast. The blocks are still summed in double precision.

As in propagation.py, `x`, `t` and `y` are the inputs, targets and outputs of a block of `n` samples.
"""

import math
from typing import Any

import numba
import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.nn.elementwise import SOFTMAX, clamp
from bpexp.nn.gauss_newton_workspace import (
    GAUSS_NEWTON_WORKSPACE_TYPE,
    INPUT_PAIR_BUFFER_ROWS,
    GaussNewtonWorkspace,
)
from bpexp.nn.jit import VECTOR_TYPE, jit_helper, jit_inline, jit_kernel
from bpexp.nn.linalg import add_row_products, compute_gram_matrix, fill, get_row, scale
from bpexp.nn.memory_layout import (
    BLOCK_SIZE,
    CROSS_ENTROPY_LOSS,
    CUSTOM_LOSS,
    NETWORK_WORKSPACE_TYPE,
    PACKED_SAMPLES_TYPE,
    NetworkWorkspace,
    PackedSamples,
    get_layer_inputs,
)
from bpexp.nn.microkernels import SIMD_LANES
from bpexp.nn.propagation import (
    backpropagate_hidden_layers,
    backpropagate_output_activation,
    propagate_forward,
    round_weights,
)
from bpexp.nn.scalar_functions import call_function_pointer
from bpexp.nn.thresholds import (
    MAX_LEAST_SQUARES_WEIGHT,
    MIN_LEAST_SQUARES_WEIGHT,
    MIN_PROBABILITY,
    MIN_SINGLE_PRECISION_MATRIX_SIZE,
    SINGLE_PRECISION_RELATIVE_ERROR,
)

GAUSS_NEWTON_SIGNATURE = numba.void(
    NETWORK_WORKSPACE_TYPE, PACKED_SAMPLES_TYPE, VECTOR_TYPE, GAUSS_NEWTON_WORKSPACE_TYPE
)

_MIN_SINGLE_PRECISION_BLOCK_ROWS = 4 * SIMD_LANES  # two float32 vectors


@jit_inline
def _compute_jacobian_row_scale(network: NetworkWorkspace, index: int, t: FloatArray) -> float:
    """Return the factor that the loss applies to the Jacobian's row for the block's output `index`."""
    output_layer = network.layers[len(network.layers) - 1]
    y = network.activations[output_layer.output_offset + index]
    if network.loss_code == CROSS_ENTROPY_LOSS:
        return math.sqrt((y if output_layer.activation_code == SOFTMAX else y * (1.0 - y)) + MIN_PROBABILITY)
    if network.loss_code == CUSTOM_LOSS and y != t[index]:
        least_squares_weight = abs(0.5 * network.deltas[index] / (y - t[index]))
        return math.sqrt(clamp(least_squares_weight, MIN_LEAST_SQUARES_WEIGHT, MAX_LEAST_SQUARES_WEIGHT))
    return 1.0


@jit_helper
def _compute_sensitivities(
    network: NetworkWorkspace,
    weights: FloatArray,
    x: FloatArray,
    t: FloatArray,
    n: int,
    sample_weight: FloatArray,
    sensitivities: FloatArray,
) -> None:
    """Run the forward pass, and a backward pass for each output into its row of `sensitivities`.

    A custom loss leaves its derivatives at the start of `network.deltas`.
    """
    propagate_forward(network, weights, x, n)
    output_layer = network.layers[len(network.layers) - 1]
    y = network.activations[output_layer.output_offset :]
    is_softmax = output_layer.activation_code == SOFTMAX
    if network.loss_code == CUSTOM_LOSS:
        call_function_pointer(network.loss_address, y, t, network.deltas, output_layer.unit_count * n)
    for output in range(output_layer.unit_count):
        deltas = get_row(sensitivities, output, len(network.deltas))
        output_stop = output_layer.output_offset + output_layer.unit_count * n
        output_deltas = deltas[output_layer.output_offset : output_stop]
        fill(output_deltas, 0.0)
        seed_deltas = get_row(output_deltas, output, n)
        for i in range(n):
            seed_deltas[i] = _compute_jacobian_row_scale(network, output * n + i, t)
        if network.loss_code == CROSS_ENTROPY_LOSS:
            scale(seed_deltas, output_layer.slope)
            if is_softmax:
                for unit in range(output_layer.unit_count):
                    unit_deltas = get_row(output_deltas, unit, n)
                    probabilities = get_row(y, unit, n)
                    for i in range(n):
                        row_scale = _compute_jacobian_row_scale(network, output * n + i, t)
                        unit_deltas[i] -= probabilities[i] * row_scale
        else:
            backpropagate_output_activation(network, deltas, n)
        for i in range(len(sample_weight)):
            for unit in range(output_layer.unit_count):
                output_deltas[unit * n + i] *= math.sqrt(sample_weight[i])
        backpropagate_hidden_layers(network, weights, deltas, n)


@jit_helper
def _accumulate_layer_pair(
    network: NetworkWorkspace,
    x: FloatArray,
    n: int,
    a: int,
    b: int,
    workspace: GaussNewtonWorkspace,
    sum_offset: int,
    dtype: Any,
) -> int:
    """Add a block's products, computed in `dtype`, to the sums for the layers `a` and `b`.

    Those start at `workspace.pair_sums[sum_offset]`. Return the offset at which they end.
    """
    layer_a, layer_b = network.layers[a], network.layers[b]
    # A product has the wider precision of its factors and `dtype`.
    one = network.deltas.dtype.type(1) * dtype(1)
    sensitivity_pairs = workspace.sensitivity_pairs.view(dtype)
    input_pairs = workspace.input_pairs.view(dtype)
    unit_pair_count = 0
    for j in range(layer_a.unit_count):
        for k in range(j if a == b else 0, layer_b.unit_count):
            pair = get_row(sensitivity_pairs, unit_pair_count, n)
            for output in range(len(network.mse_scale_factors)):
                deltas = get_row(workspace.sensitivities, output, len(network.deltas))
                left = deltas[layer_a.output_offset + j * n :]
                right = deltas[layer_b.output_offset + k * n :]
                for i in range(n):
                    pair[i] = one * left[i] * right[i] + (pair[i] if output else dtype(0))
            unit_pair_count += 1
    buffered_count = 0
    inputs_a, inputs_b = get_layer_inputs(network, a, x), get_layer_inputs(network, b, x)
    for j in range(layer_a.input_count):
        for k in range(j if a == b else 0, layer_b.input_count):
            pair = get_row(input_pairs, buffered_count, n)
            left = inputs_a[j * n :]
            right = inputs_b[k * n :]
            for i in range(n):
                pair[i] = one * left[i] * right[i]
            buffered_count += 1
            is_last_pair = j == layer_a.input_count - 1 and k == layer_b.input_count - 1
            if buffered_count == INPUT_PAIR_BUFFER_ROWS or is_last_pair:
                sums = workspace.pair_sums[sum_offset:]
                add_row_products(sums, input_pairs, sensitivity_pairs, buffered_count, n, unit_pair_count)
                sum_offset += buffered_count * unit_pair_count
                buffered_count = 0
    return sum_offset


@jit_helper
def _copy_layer_pair_to_matrix(
    network: NetworkWorkspace, a: int, b: int, workspace: GaussNewtonWorkspace, sum_offset: int
) -> int:
    """Scatter the sums for the layers `a` and `b` to their elements of the matrix.

    They start at `workspace.pair_sums[sum_offset]`, in accumulation order. Return the offset of their end.
    """
    layer_a, layer_b = network.layers[a], network.layers[b]
    submatrix = workspace.matrix[layer_a.weight_offset * workspace.matrix_size + layer_b.weight_offset :]
    for i in range(layer_a.input_count):
        for k in range(i if a == b else 0, layer_b.input_count):
            for unit_a in range(layer_a.unit_count):
                row = submatrix[(unit_a * layer_a.input_count + i) * workspace.matrix_size + k :]
                mirrored_row = submatrix[(unit_a * layer_a.input_count + k) * workspace.matrix_size + i :]
                for unit_b in range(unit_a if a == b else 0, layer_b.unit_count):
                    row[unit_b * layer_b.input_count] = workspace.pair_sums[sum_offset]
                    if a == b:
                        mirrored_row[unit_b * layer_b.input_count] = workspace.pair_sums[sum_offset]
                    sum_offset += 1
    return sum_offset


@jit_helper
def _write_jacobian_rows(
    network: NetworkWorkspace,
    x: FloatArray,
    t: FloatArray,
    start: int,
    n: int,
    weight_count: int,
    workspace: GaussNewtonWorkspace,
) -> None:
    """Write the Jacobian's rows and the residuals for the block whose first sample has the index `start`."""
    output_layer = network.layers[len(network.layers) - 1]
    for output in range(output_layer.unit_count):
        deltas = get_row(workspace.sensitivities, output, len(network.deltas))
        for i in range(n):
            row_index = (start + i) * output_layer.unit_count + output
            index_in_block = output * n + i
            if network.loss_code == CUSTOM_LOSS:
                residual = 0.5 * network.deltas[index_in_block]
            else:
                residual = (
                    network.activations[output_layer.output_offset + index_in_block] - t[index_in_block]
                )
            workspace.residuals[row_index] = residual / _compute_jacobian_row_scale(
                network, index_in_block, t
            )
            for k in range(len(network.layers)):
                layer = network.layers[k]
                inputs = get_layer_inputs(network, k, x)
                for unit in range(layer.unit_count):
                    delta = deltas[layer.output_offset + unit * n + i]
                    unit_offset = row_index * weight_count + layer.weight_offset + unit * layer.input_count
                    unit_derivatives = workspace.jacobian[unit_offset:]
                    for j in range(layer.input_count):
                        unit_derivatives[j] = delta * inputs[j * n + i]


@jit_helper
def _can_use_single_precision(workspace: GaussNewtonWorkspace, row_count: int) -> bool:
    """Return whether the damping exceeds single precision's error, as the previous matrix bounds it."""
    if workspace.matrix_size < MIN_SINGLE_PRECISION_MATRIX_SIZE:
        return False
    trace = 0.0
    for i in range(workspace.matrix_size):
        trace += workspace.matrix[i * workspace.matrix_size + i]
    averaging_factor = math.sqrt(workspace.matrix_size * row_count / BLOCK_SIZE)
    return bool(workspace.damping[0] > SINGLE_PRECISION_RELATIVE_ERROR * trace / averaging_factor)


@jit_kernel(GAUSS_NEWTON_SIGNATURE)
def compute_gauss_newton(
    network: NetworkWorkspace, samples: PackedSamples, weights: FloatArray, workspace: GaussNewtonWorkspace
) -> None:
    """Write `workspace.matrix` at `weights`, and the Jacobian and residuals if the workspace has them."""
    layer_count = len(network.layers)
    output_count = len(network.mse_scale_factors)
    stores_jacobian = len(workspace.jacobian) > 0
    use_single_precision = _can_use_single_precision(workspace, samples.row_count)
    fill(workspace.pair_sums, 0.0)
    rounded_weights = round_weights(network, weights)
    for start in range(0, samples.row_count, BLOCK_SIZE):
        n = min(BLOCK_SIZE, samples.row_count - start)
        x = samples.inputs[start * network.layers[0].input_count :]
        t = samples.targets[start * output_count :]
        sample_weight = samples.sample_weight[start : start + n]
        _compute_sensitivities(network, rounded_weights, x, t, n, sample_weight, workspace.sensitivities)
        if stores_jacobian:
            _write_jacobian_rows(network, x, t, start, n, len(weights), workspace)
            continue
        sum_offset = 0
        for a in range(layer_count):
            for b in range(a, layer_count):
                if use_single_precision and n >= _MIN_SINGLE_PRECISION_BLOCK_ROWS:
                    sum_offset = _accumulate_layer_pair(
                        network, x, n, a, b, workspace, sum_offset, np.float32
                    )
                else:
                    sum_offset = _accumulate_layer_pair(
                        network, x, n, a, b, workspace, sum_offset, np.float64
                    )
    if stores_jacobian:
        for i in range(len(samples.sample_weight)):
            scale(get_row(workspace.residuals, i, output_count), math.sqrt(samples.sample_weight[i]))
        compute_gram_matrix(workspace.matrix, workspace.jacobian, workspace.matrix_size, len(weights))
        return
    sum_offset = 0
    for a in range(layer_count):
        for b in range(a, layer_count):
            sum_offset = _copy_layer_pair_to_matrix(network, a, b, workspace, sum_offset)
