"""The forward and backward passes: outputs, errors and the gradient.

`x`, `t` and `y` start with the inputs, targets and outputs of one block of `n` samples, in the layout of
memory_layout.py. A unit's delta is the derivative of the loss by its net input.
"""

from typing import NamedTuple

import numba
import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.nn.elementwise import (
    SOFTMAX,
    apply_activation,
    backpropagate_activation,
    backpropagate_softmax,
    log,
    select_by_precision,
)
from bpexp.nn.jit import (
    VECTOR_TYPE,
    is_float32,
    jit_helper,
    jit_inline,
    jit_kernel,
    jit_reduction,
    jit_view,
    make_namedtuple_type,
)
from bpexp.nn.linalg import (
    add_row_products,
    add_scaled,
    allocate_aligned,
    combine_linear,
    copy,
    dot,
    fill,
    get_row,
    multiply_matrices,
    multiply_transposed,
    scale,
)
from bpexp.nn.memory_layout import (
    BLOCK_SIZE,
    CROSS_ENTROPY_LOSS,
    CUSTOM_LOSS,
    NETWORK_WORKSPACE_TYPE,
    PACKED_SAMPLES_TYPE,
    NetworkWorkspace,
    PackedSamples,
    get_layer_derivatives,
    get_layer_inputs,
    get_layer_outputs,
    unpack_blocks,
)
from bpexp.nn.scalar_functions import call_function_pointer
from bpexp.nn.thresholds import MIN_FLOAT32_PROBABILITY, MIN_PROBABILITY

# The elements of `Iterate.errors`, each a mean over rows and outputs: the loss, the squared error on the
# scaled targets, and the squared error in the targets' units. The first two use the sample weights.
ERROR_COUNT = 3
LOSS_INDEX, SCALED_MSE_INDEX, MSE_INDEX = range(ERROR_COUNT)


class Iterate(NamedTuple):
    """A weight vector, with the gradient and the errors there."""

    weights: FloatArray
    gradient: FloatArray
    errors: FloatArray


ITERATE_TYPE = make_namedtuple_type(Iterate, weights=VECTOR_TYPE, gradient=VECTOR_TYPE, errors=VECTOR_TYPE)
EVALUATE_NETWORK_SIGNATURE = numba.void(
    NETWORK_WORKSPACE_TYPE, PACKED_SAMPLES_TYPE, ITERATE_TYPE, numba.boolean
)


def allocate_iterate(weight_count: int) -> Iterate:
    buffer = allocate_aligned(2 * weight_count + ERROR_COUNT)
    return Iterate(
        weights=buffer[:weight_count],
        gradient=buffer[weight_count:-ERROR_COUNT],
        errors=buffer[-ERROR_COUNT:],
    )


@jit_view
def round_weights(network: NetworkWorkspace, weights: FloatArray) -> FloatArray:
    """Return `weights` in the precision of `network`, as the passes take them."""
    copy(network.rounded_weights, weights)
    return network.rounded_weights if is_float32(network.deltas) else weights.view(network.deltas.dtype)


@jit_inline
def propagate_forward(network: NetworkWorkspace, weights: FloatArray, x: FloatArray, n: int) -> None:
    """Write every layer's outputs for the block `x` to `network.activations`."""
    for k in range(len(network.layers)):
        layer = network.layers[k]
        layer_weights = weights[layer.weight_offset :]
        inputs = get_layer_inputs(network, k, x)
        outputs = get_layer_outputs(network, k)
        if n == 1:  # for one sample, BLAS would spend longer on its set-up than on the arithmetic
            for unit in range(layer.unit_count):
                outputs[unit] = dot(get_row(layer_weights, unit, layer.input_count), inputs)
        else:
            multiply_matrices(outputs, layer_weights, inputs, layer.unit_count, layer.input_count, n)
        if layer.function_address:
            scale(outputs[: layer.unit_count * n], layer.slope)
            derivatives = get_layer_derivatives(network, k)
            call_function_pointer(layer.function_address, outputs, outputs, derivatives, layer.unit_count * n)
        apply_activation(layer.activation_code, layer.slope, outputs, layer.unit_count, n)


@jit_inline
def _multiply_by_activation_derivative(
    network: NetworkWorkspace, layer_index: int, deltas: FloatArray
) -> None:
    """Multiply the layer's `deltas` by the derivatives of its elementwise activation, built-in or custom."""
    layer = network.layers[layer_index]
    derivatives = get_layer_derivatives(network, layer_index)
    if layer.function_address:
        for i in range(len(deltas)):
            deltas[i] *= layer.slope * derivatives[i] + layer.flat_spot
    outputs = get_layer_outputs(network, layer_index)
    backpropagate_activation(layer.activation_code, layer.slope, layer.flat_spot, outputs, deltas)


@jit_inline
def backpropagate_hidden_layers(
    network: NetworkWorkspace, weights: FloatArray, deltas: FloatArray, n: int
) -> None:
    """Compute the hidden layers' deltas from the output layer's. `deltas` is laid out as `network.deltas`."""
    for k in range(len(network.layers) - 1, 0, -1):
        layer, previous = network.layers[k], network.layers[k - 1]
        layer_weights = weights[layer.weight_offset :]
        layer_deltas = deltas[layer.output_offset :]
        previous_deltas = deltas[previous.output_offset : previous.output_offset + previous.unit_count * n]
        if n == 1:
            fill(previous_deltas, 0.0)
            for unit in range(layer.unit_count):
                add_scaled(
                    previous_deltas, layer_deltas[unit], get_row(layer_weights, unit, layer.input_count)
                )
        else:
            multiply_transposed(
                previous_deltas,
                layer_weights,
                layer.input_count,
                layer_deltas,
                previous.unit_count,
                layer.unit_count,
                n,
            )
        _multiply_by_activation_derivative(network, k - 1, previous_deltas)


@jit_inline
def backpropagate_output_activation(network: NetworkWorkspace, deltas: FloatArray, n: int) -> None:
    """In the output layer's part of `deltas`, turn derivatives by the outputs into those by net inputs."""
    output_layer = network.layers[len(network.layers) - 1]
    y = network.activations[output_layer.output_offset :]
    output_deltas = deltas[output_layer.output_offset :]
    if output_layer.activation_code == SOFTMAX:
        scratch = get_row(output_deltas, output_layer.unit_count, n)  # the bias's row has no deltas
        backpropagate_softmax(y, output_deltas, scratch, output_layer.unit_count, n)
    else:
        _multiply_by_activation_derivative(
            network, len(network.layers) - 1, output_deltas[: output_layer.unit_count * n]
        )


@jit_inline
def _compute_log_likelihood(target: float, probability: float) -> float:
    return target * log(
        probability + select_by_precision(probability, (MIN_FLOAT32_PROBABILITY, MIN_PROBABILITY))
    )


@jit_reduction
def _sum_cross_entropy(y: FloatArray, t: FloatArray, is_softmax: bool) -> float:
    """Return the categorical cross-entropy if `is_softmax`, and otherwise the binary one, summed over `y`."""
    one = y.dtype.type(1)
    total = y.dtype.type(0)
    for i in range(len(y)):
        total -= _compute_log_likelihood(t[i], y[i])
    complement_count = 0 if is_softmax else len(y)
    for i in range(complement_count):
        total -= _compute_log_likelihood(one - t[i], one - y[i])
    return total


@jit_helper
def _apply_sample_weight(
    network: NetworkWorkspace, y: FloatArray, t: FloatArray, residuals: FloatArray, sample_weight: FloatArray
) -> tuple[float, float]:
    """Return a block's weighted sums of the loss and the squared error, and weight `residuals` in place.

    A custom loss first replaces each residual with its derivative.
    """
    output_layer = network.layers[len(network.layers) - 1]
    n = len(sample_weight)
    loss_sum = 0.0
    squared_error_sum = 0.0
    for unit_offset in range(0, len(y), n):
        for i in range(n):
            index = unit_offset + i
            squared_error = residuals[index] ** 2
            loss = squared_error
            if network.loss_code == CROSS_ENTROPY_LOSS:
                loss = -_compute_log_likelihood(t[index], y[index])
                if output_layer.activation_code != SOFTMAX:
                    loss -= _compute_log_likelihood(1.0 - t[index], 1.0 - y[index])
            elif network.loss_code == CUSTOM_LOSS:
                loss = call_function_pointer(network.loss_address, y[index:], t[index:], residuals[index:], 1)
            loss_sum += sample_weight[i] * loss
            squared_error_sum += sample_weight[i] * squared_error
            residuals[index] *= sample_weight[i]
    return loss_sum, squared_error_sum


@jit_inline
def _accumulate_gradient(network: NetworkWorkspace, gradient: FloatArray, x: FloatArray, n: int) -> None:
    """Add the block's contribution to `gradient`, from `network.deltas`."""
    for k in range(len(network.layers)):
        layer = network.layers[k]
        layer_gradient = gradient[layer.weight_offset :]
        deltas = network.deltas[layer.output_offset :]
        inputs = get_layer_inputs(network, k, x)
        if n == 1:
            for unit in range(layer.unit_count):
                add_scaled(get_row(layer_gradient, unit, layer.input_count), deltas[unit], inputs)
        else:
            add_row_products(layer_gradient, deltas, inputs, layer.unit_count, n, layer.input_count)


@jit_kernel(EVALUATE_NETWORK_SIGNATURE)
def evaluate_network(
    network: NetworkWorkspace, samples: PackedSamples, iterate: Iterate, with_gradient: bool
) -> None:
    """Write `iterate.errors` at `iterate.weights` and, if `with_gradient`, the gradient of the loss."""
    output_layer = network.layers[len(network.layers) - 1]
    mean_factor = 1.0 / (samples.row_count * output_layer.unit_count)
    loss_sum = 0.0
    scaled_squares_sum = 0.0
    unscaled_squares_sum = 0.0
    is_weighted = len(samples.sample_weight) > 0
    if network.loss_code == CROSS_ENTROPY_LOSS:
        delta_factor = output_layer.slope
    elif network.loss_code == CUSTOM_LOSS:
        delta_factor = 1.0
    else:
        delta_factor = 2.0
    if with_gradient:
        fill(iterate.gradient, 0.0)
    weights = round_weights(network, iterate.weights)
    for start in range(0, samples.row_count, BLOCK_SIZE):
        n = min(BLOCK_SIZE, samples.row_count - start)
        x = samples.inputs[start * network.layers[0].input_count :]
        t = samples.targets[start * output_layer.unit_count :]
        propagate_forward(network, weights, x, n)
        output_stop = output_layer.output_offset + output_layer.unit_count * n
        y = network.activations[output_layer.output_offset : output_stop]
        residuals = network.deltas[output_layer.output_offset : output_stop]  # they become the output deltas
        combine_linear(residuals, 1.0, y, -1.0, t)
        for unit in range(output_layer.unit_count):
            unit_squares = dot(get_row(residuals, unit, n), get_row(residuals, unit, n))
            scaled_squares_sum += 0.0 if is_weighted else unit_squares
            unscaled_squares_sum += unit_squares * network.mse_scale_factors[unit]
        if is_weighted:
            sample_weight = samples.sample_weight[start : start + n]
            block_loss, block_squares = _apply_sample_weight(network, y, t, residuals, sample_weight)
            loss_sum += block_loss
            scaled_squares_sum += block_squares
        elif network.loss_code == CROSS_ENTROPY_LOSS:
            loss_sum += _sum_cross_entropy(y, t, output_layer.activation_code == SOFTMAX)
        elif network.loss_code == CUSTOM_LOSS:
            loss_sum += call_function_pointer(network.loss_address, y, t, residuals, len(y))
        else:
            loss_sum = scaled_squares_sum
        if with_gradient:
            if network.loss_code != CROSS_ENTROPY_LOSS:  # whose derivative by the net inputs is y − t
                backpropagate_output_activation(network, network.deltas, n)
            scale(residuals, mean_factor * delta_factor)
            backpropagate_hidden_layers(network, weights, network.deltas, n)
            _accumulate_gradient(network, iterate.gradient, x, n)
    iterate.errors[LOSS_INDEX] = mean_factor * loss_sum
    iterate.errors[SCALED_MSE_INDEX] = mean_factor * scaled_squares_sum
    iterate.errors[MSE_INDEX] = mean_factor * unscaled_squares_sum


@jit_kernel(numba.void(NETWORK_WORKSPACE_TYPE, PACKED_SAMPLES_TYPE, VECTOR_TYPE, VECTOR_TYPE))
def write_output_blocks(
    network: NetworkWorkspace, samples: PackedSamples, weights: FloatArray, blocks: FloatArray
) -> None:
    """Write the outputs for `samples` to `blocks`, in the block layout."""
    output_layer = network.layers[len(network.layers) - 1]
    for start in range(0, samples.row_count, BLOCK_SIZE):
        n = min(BLOCK_SIZE, samples.row_count - start)
        propagate_forward(network, weights, samples.inputs[start * network.layers[0].input_count :], n)
        block = blocks[start * output_layer.unit_count : (start + n) * output_layer.unit_count]
        copy(block, network.activations[output_layer.output_offset :])


def compute_outputs(network: NetworkWorkspace, samples: PackedSamples, weights: FloatArray) -> FloatArray:
    """Return the network's scaled outputs (rows, outputs) for `samples`."""
    output_count = len(network.mse_scale_factors)
    blocks = allocate_aligned(samples.row_count * output_count)
    write_output_blocks(network, samples, np.ascontiguousarray(weights, dtype=float), blocks)
    return unpack_blocks(blocks, samples.row_count, output_count)
