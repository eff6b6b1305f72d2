"""The kernel that imputes, scales and packs the inputs of a prediction in one pass."""

import math

import numba

from bpexp.common.arrays import FloatArray
from bpexp.nn.jit import MATRIX_TYPE, VECTOR_TYPE, jit_kernel
from bpexp.nn.memory_layout import BLOCK_SIZE
from bpexp.nn.thresholds import SOFT_CLIP_LIMIT


@jit_kernel(numba.void(MATRIX_TYPE, VECTOR_TYPE, VECTOR_TYPE, VECTOR_TYPE, numba.boolean, VECTOR_TYPE))
def pack_scaled_inputs(
    features: FloatArray,
    fill_values: FloatArray,
    centres: FloatArray,
    scales: FloatArray,
    soft_clip: bool,
    blocks: FloatArray,
) -> None:
    """Write `features` (rows, columns) to `blocks`, scaled and in the layout of `pack_samples`.

    In each column, NaN becomes the fill value, and then x becomes (x − centre)·scale. `blocks` needs
    rows·(columns + 1) elements.
    """
    row_count, column_count = features.shape
    for start in range(0, row_count, BLOCK_SIZE):
        n = min(BLOCK_SIZE, row_count - start)
        block_offset = start * (column_count + 1)
        for j in range(column_count):
            scaled = blocks[block_offset + j * n : block_offset + (j + 1) * n]
            fill_value = fill_values[j]
            centre = centres[j]
            scale = scales[j]
            for i in range(n):
                value = features[start + i, j]
                scaled[i] = ((fill_value if math.isnan(value) else value) - centre) * scale
            if soft_clip:
                for i in range(n):
                    scaled[i] /= math.sqrt(1 + (scaled[i] / SOFT_CLIP_LIMIT) ** 2)
        for i in range(n):
            blocks[block_offset + column_count * n + i] = 1.0
