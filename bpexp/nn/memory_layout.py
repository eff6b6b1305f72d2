"""The memory layout of networks and samples for the kernels.

Samples are split into blocks of `BLOCK_SIZE` rows. Each block is stored transposed, as (features, rows),
and a block of inputs ends with a row of ones for the bias. A block's activations then stay in cache, and
every inner loop runs along the samples.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import DTypeLike

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.nn.activations import ACTIVATIONS
from bpexp.nn.elementwise import BUILTIN_ACTIVATION_NAMES, CUSTOM_ACTIVATION
from bpexp.nn.jit import VECTOR_TYPE, jit_view, make_namedtuple_type
from bpexp.nn.linalg import allocate_aligned
from bpexp.nn.losses import LOSSES
from bpexp.nn.precision import GENERIC_VECTOR_TYPE
from bpexp.nn.scalar_functions import compile_elementwise_loop
from bpexp.nn.topology import Topology

# With a power of two, the rows of a block would compete for the same cache sets. The block size also sets
# the summation order, and so the last bits of every result.
BLOCK_SIZE = 224

SQUARED_ERROR_LOSS, CROSS_ENTROPY_LOSS, CUSTOM_LOSS = range(3)  # the values of `loss_code`
_BUILTIN_LOSS_CODES = {"mse": SQUARED_ERROR_LOSS, "cross_entropy": CROSS_ENTROPY_LOSS}

_LAYER_DTYPE = np.dtype(
    [
        ("unit_count", np.int64),
        ("input_count", np.int64),  # includes the bias's constant input
        ("weight_offset", np.int64),  # of its matrix, in the flat weight vector
        ("output_offset", np.int64),  # of its block, in a workspace's `activations` and `deltas`
        ("activation_code", np.int64),
        ("function_address", np.int64),  # of the loop for a CUSTOM_ACTIVATION; otherwise 0
        ("slope", np.float64),
        ("flat_spot", np.float64),
    ],
    align=True,
)

NO_SAMPLE_WEIGHT = np.zeros(0)


class NetworkWorkspace(NamedTuple):
    """A topology and the buffers for one block's passes. Only one thread may use it at a time."""

    layers: np.ndarray  # of _LAYER_DTYPE
    activations: FloatArray  # each layer's outputs; then, in the same layout, custom activations' derivatives
    deltas: FloatArray  # the loss's derivatives by the net inputs, in the layout of the outputs
    rounded_weights: FloatArray  # a copy of the weights for a float32 pass; empty for float64
    mse_scale_factors: FloatArray  # for each output, converts its squared error to the target's units
    loss_code: int
    loss_address: int  # of the loop for a CUSTOM_LOSS; otherwise 0

    @property
    def dtype(self) -> np.dtype:
        """The precision of the passes, and of the samples that they take."""
        return self.activations.dtype


class PackedSamples(NamedTuple):
    """Inputs and targets in the block layout."""

    inputs: FloatArray
    targets: FloatArray
    row_count: int
    sample_weight: FloatArray = NO_SAMPLE_WEIGHT  # for each row, with a mean of 1; empty if uniform


NETWORK_WORKSPACE_TYPE = make_namedtuple_type(
    NetworkWorkspace,
    layers=numba.from_dtype(_LAYER_DTYPE)[::1],
    activations=GENERIC_VECTOR_TYPE,
    deltas=GENERIC_VECTOR_TYPE,
    rounded_weights=GENERIC_VECTOR_TYPE,
    mse_scale_factors=VECTOR_TYPE,
    loss_code=numba.int64,
    loss_address=numba.int64,
)
PACKED_SAMPLES_TYPE = make_namedtuple_type(
    PackedSamples,
    inputs=GENERIC_VECTOR_TYPE,
    targets=GENERIC_VECTOR_TYPE,
    row_count=numba.int64,
    sample_weight=VECTOR_TYPE,
)


def allocate_network_workspace(
    topology: Topology,
    loss: str = "mse",
    mse_scale_factors: FloatArray | None = None,
    flat_spot: float = 0.0,
    loss_settings: Mapping[str, Any] | None = None,
    dtype: DTypeLike = float,
) -> NetworkWorkspace:
    """Return a workspace for `topology`, and compile its plug-in activations and loss if necessary.

    `mse_scale_factors` defaults to ones. `flat_spot` is added to the derivative of each sigmoid. Plug-ins
    require a `dtype` of float64.
    """
    layers = _build_layer_records(topology, flat_spot)
    loss_code, loss_address = _resolve_loss(loss, loss_settings or {})
    if mse_scale_factors is None:
        mse_scale_factors = np.ones(topology.layer_sizes[-1])
    output_length = BLOCK_SIZE * sum(unit_count + 1 for unit_count in topology.layer_sizes[1:])
    buffer = allocate_aligned(3 * output_length, dtype)  # deltas, outputs and derivatives
    return NetworkWorkspace(
        layers=layers,
        activations=buffer[output_length:],
        deltas=buffer[:output_length],
        rounded_weights=allocate_aligned(topology.weight_count, dtype)
        if buffer.dtype != float
        else buffer[:0],
        mse_scale_factors=np.array(mse_scale_factors, dtype=float),
        loss_code=loss_code,
        loss_address=loss_address,
    )


def _build_layer_records(topology: Topology, flat_spot: float) -> np.ndarray:
    records = []
    weight_offset = 0
    output_offset = 0
    for (unit_count, input_count), name, slope in zip(
        topology.layer_shapes, topology.layer_activations, topology.layer_slopes, strict=True
    ):
        code, address = _resolve_activation(name, dict(topology.activation_settings))
        layer_flat_spot = flat_spot if ACTIVATIONS[name].is_sigmoid else 0.0
        records.append(
            (unit_count, input_count, weight_offset, output_offset, code, address, slope, layer_flat_spot)
        )
        weight_offset += unit_count * input_count
        output_offset += (unit_count + 1) * BLOCK_SIZE
    return np.array(records, _LAYER_DTYPE)


def _resolve_activation(name: str, settings: Mapping[str, Any]) -> tuple[int, int]:
    """Return the `activation_code` and the `function_address` of the activation `name`."""
    function = ACTIVATIONS[name].function
    if function is None:
        return BUILTIN_ACTIVATION_NAMES.index(name), 0
    loop = compile_elementwise_loop(function, ACTIVATIONS.resolve_arguments(name, settings), is_loss=False)
    return CUSTOM_ACTIVATION, loop.address


def _resolve_loss(name: str, settings: Mapping[str, Any]) -> tuple[int, int]:
    """Return the `loss_code` and the `loss_address` of the loss `name`."""
    function = LOSSES[name].function
    if function is None:
        return _BUILTIN_LOSS_CODES[name], 0
    loop = compile_elementwise_loop(function, LOSSES.resolve_arguments(name, settings), is_loss=True)
    return CUSTOM_LOSS, loop.address


def pack_samples(
    inputs: FloatArray, targets: FloatArray | None = None, sample_weight: FloatArray = NO_SAMPLE_WEIGHT
) -> PackedSamples:
    """Copy `inputs` (rows, features) and `targets` (rows, outputs) to the block layout."""
    return PackedSamples(
        inputs=_pack_blocks(inputs, append_ones=True),
        targets=allocate_aligned(0) if targets is None else _pack_blocks(targets, append_ones=False),
        row_count=len(inputs),
        sample_weight=sample_weight,
    )


def cast_samples(samples: PackedSamples, dtype: DTypeLike) -> PackedSamples:
    """Return `samples` in the precision `dtype`, as a copy if that differs."""
    if samples.inputs.dtype == dtype:
        return samples
    inputs = allocate_aligned(len(samples.inputs), dtype)
    targets = allocate_aligned(len(samples.targets), dtype)
    with np.errstate(over="ignore"):  # infinity is reported as divergence
        inputs[:], targets[:] = samples.inputs, samples.targets
    return samples._replace(inputs=inputs, targets=targets)


def unpack_blocks(blocks: FloatArray, row_count: int, column_count: int) -> FloatArray:
    """Copy `blocks` to a row-major matrix (row_count, column_count)."""
    matrix = np.empty((row_count, column_count), blocks.dtype)
    for matrix_view, block_view in _make_view_pairs(matrix, blocks, column_count):
        matrix_view[...] = block_view
    return matrix


def select_sample_weight(samples: PackedSamples, row_indices: np.ndarray) -> FloatArray:
    """Return the sample weights of the rows `row_indices`, without renormalising them."""
    return samples.sample_weight[row_indices] if len(samples.sample_weight) else NO_SAMPLE_WEIGHT


def select_samples(samples: PackedSamples, row_indices: IntArray) -> PackedSamples:
    """Return the distinct rows `row_indices` without sample weights, gathered directly from their blocks.

    If `row_indices` selects all rows, return `samples` itself, in its original order.
    """
    if len(row_indices) == samples.row_count:
        return samples
    block_starts = row_indices // BLOCK_SIZE * BLOCK_SIZE
    block_lengths = np.minimum(BLOCK_SIZE, samples.row_count - block_starts)

    def select_rows(blocks: FloatArray) -> FloatArray:
        column_count = len(blocks) // samples.row_count
        first_column_indices = block_starts * column_count + row_indices - block_starts
        element_indices = first_column_indices[:, None] + block_lengths[:, None] * np.arange(column_count)
        return _pack_blocks(blocks[element_indices], append_ones=False)

    return PackedSamples(
        inputs=select_rows(samples.inputs), targets=select_rows(samples.targets), row_count=len(row_indices)
    )


def _pack_blocks(matrix: FloatArray, *, append_ones: bool) -> FloatArray:
    """Copy `matrix` (rows, columns) to the block layout, with a further column of ones if `append_ones`."""
    row_count, column_count = matrix.shape
    packed_column_count = column_count + 1 if append_ones else column_count
    blocks = allocate_aligned(row_count * packed_column_count)
    for matrix_view, block_view in _make_view_pairs(matrix, blocks, packed_column_count):
        block_view[..., :column_count] = matrix_view
        block_view[..., column_count:] = 1.0
    return blocks


def _make_view_pairs(
    matrix: FloatArray, blocks: FloatArray, packed_column_count: int
) -> list[tuple[FloatArray, FloatArray]]:
    """Return views of `matrix` and `blocks` with the same axes: for the full blocks, then for the rest."""
    block_count, remaining_row_count = divmod(len(matrix), BLOCK_SIZE)
    split_row = block_count * BLOCK_SIZE
    split_element = split_row * packed_column_count
    full_blocks = blocks[:split_element].reshape(block_count, packed_column_count, BLOCK_SIZE)
    partial_block = blocks[split_element:].reshape(packed_column_count, remaining_row_count)
    return [
        (
            matrix[:split_row].reshape(block_count, BLOCK_SIZE, matrix.shape[1]),
            full_blocks.transpose(0, 2, 1),
        ),
        (matrix[split_row:], partial_block.T),
    ]


@jit_view
def get_layer_outputs(network: NetworkWorkspace, layer_index: int) -> FloatArray:
    """Return a view that starts with the layer's outputs for the current block."""
    return network.activations[network.layers[layer_index].output_offset :]


@jit_view
def get_layer_derivatives(network: NetworkWorkspace, layer_index: int) -> FloatArray:
    """Return a view that starts with the derivatives of the layer's custom activation."""
    return network.activations[len(network.deltas) + network.layers[layer_index].output_offset :]


@jit_view
def get_layer_inputs(network: NetworkWorkspace, layer_index: int, block_inputs: FloatArray) -> FloatArray:
    """Return `block_inputs` for the first layer, and otherwise the previous layer's outputs."""
    return block_inputs if layer_index == 0 else get_layer_outputs(network, layer_index - 1)
