"""The buffers of the Gauss-Newton kernel, and their sizes. gauss_newton.py defines the terms."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import DTypeLike

from bpexp.common.arrays import FloatArray
from bpexp.nn.jit import VECTOR_TYPE, make_namedtuple_type
from bpexp.nn.linalg import FLOAT_BYTES, allocate_aligned
from bpexp.nn.memory_layout import BLOCK_SIZE
from bpexp.nn.precision import GENERIC_VECTOR_TYPE
from bpexp.nn.topology import Topology

INPUT_PAIR_BUFFER_ROWS = 192  # the input pairs that are buffered for one matrix product

_EMPTY = np.zeros(0)


class GaussNewtonWorkspace(NamedTuple):
    """The results and buffers of `compute_gauss_newton`. Arrays that a problem does not need are empty."""

    matrix: FloatArray = _EMPTY  # the upper triangle of JᵀJ or, if `jacobian` is not empty, of JJᵀ
    matrix_size: int = 0  # its order
    jacobian: FloatArray = _EMPTY  # (residuals, weights), if there are fewer residuals than weights
    residuals: FloatArray = _EMPTY  # with `jacobian`; Jᵀ·residuals is proportional to the gradient
    sensitivities: FloatArray = _EMPTY  # for each output, an array with the layout of the network's deltas
    pair_sums: FloatArray = _EMPTY  # the distinct elements of JᵀJ, by layer pair
    sensitivity_pairs: FloatArray = _EMPTY
    input_pairs: FloatArray = _EMPTY
    # One element, set by the caller: what it will add to the diagonal, or 0 to force double precision.
    damping: FloatArray = _EMPTY


GAUSS_NEWTON_WORKSPACE_TYPE = make_namedtuple_type(
    GaussNewtonWorkspace,
    **(
        dict.fromkeys(GaussNewtonWorkspace._fields, VECTOR_TYPE)
        | {"matrix_size": numba.int64, "sensitivities": GENERIC_VECTOR_TYPE}
    ),
)


def allocate_gauss_newton_workspace(
    topology: Topology, row_count: int, dtype: DTypeLike = float
) -> GaussNewtonWorkspace:
    """Return the workspace for a network whose passes have the precision `dtype`."""
    matrix_size, lengths = _compute_buffer_lengths(topology, row_count)
    buffers = {
        field_name: allocate_aligned(length, dtype if field_name == "sensitivities" else float)
        for field_name, length in lengths.items()
    }
    return GaussNewtonWorkspace(matrix_size=matrix_size, damping=np.zeros(1), **buffers)


def estimate_gauss_newton_bytes(topology: Topology, row_count: int) -> int:
    """Return the memory for a workspace and for one factorisation of its matrix."""
    matrix_size, lengths = _compute_buffer_lengths(topology, row_count)
    return FLOAT_BYTES * (sum(lengths.values()) + matrix_size**2)


def _compute_buffer_lengths(topology: Topology, row_count: int) -> tuple[int, dict[str, int]]:
    """Return the matrix's order, and the length of each necessary array by its field name."""
    weight_count = topology.weight_count
    output_count = topology.layer_sizes[-1]
    residual_count = row_count * output_count
    delta_count = BLOCK_SIZE * sum(unit_count + 1 for unit_count in topology.layer_sizes[1:])
    if residual_count < weight_count:
        return residual_count, {
            "matrix": residual_count**2,
            "jacobian": residual_count * weight_count,
            "residuals": residual_count,
            "sensitivities": output_count * delta_count,
        }
    pair_counts = _count_pairs_by_layer_pair(topology)
    return weight_count, {
        "matrix": weight_count**2,
        "sensitivities": output_count * delta_count,
        "pair_sums": sum(unit_pairs * input_pairs for unit_pairs, input_pairs in pair_counts),
        "sensitivity_pairs": BLOCK_SIZE * max(unit_pairs for unit_pairs, _ in pair_counts),
        "input_pairs": BLOCK_SIZE * INPUT_PAIR_BUFFER_ROWS,
    }


def _count_pairs_by_layer_pair(topology: Topology) -> list[tuple[int, int]]:
    """Return the numbers of distinct (unit pairs, input pairs) for each pair of layers a ≤ b."""
    shapes = topology.layer_shapes
    pair_counts = []
    for a, b in combinations_with_replacement(range(len(shapes)), 2):
        units_a, inputs_a = shapes[a]
        units_b, inputs_b = shapes[b]
        if a == b:
            pair_counts.append((units_a * (units_a + 1) // 2, inputs_a * (inputs_a + 1) // 2))
        else:
            pair_counts.append((units_a * units_b, inputs_a * inputs_b))
    return pair_counts
