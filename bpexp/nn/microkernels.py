"""Small matrix products, one tile at a time, with the tile's accumulators in vector registers.

BLAS first packs both operands into its own layout, which for a network's narrow layers takes longer than
the arithmetic. A block of samples already has a suitable layout. numba does not keep an array of
accumulators in registers, so each tile's loop is emitted as LLVM IR. The names a, b, c, m, k and n are
those of linalg.py.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched, product, zip_longest
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from bpexp.nn.jit import intrinsic

_HAS_AVX512 = "+avx512f" in os.environ.get("NUMBA_CPU_FEATURES", get_host_cpu_features())

# A tile's accumulators and operands must fit the registers: 32 of 8 float64 with AVX-512, else 16 of 4.
# A register holds twice as many float32.
SIMD_LANES = 8 if _HAS_AVX512 else 4
STRIP_ROWS, STRIP_VECTORS = (6, 4) if _HAS_AVX512 else (6, 2)
DOT_ROWS, DOT_COLUMNS = (5, 4) if _HAS_AVX512 else (3, 3)

_INT64 = ir.IntType(64)

_Operands = tuple[list[Any], list[Any]]  # a vector for each row of a tile, and one for each column


def _make_shuffle_mask(lane_indices: Sequence[int]) -> Any:
    return ir.VectorType(ir.IntType(32), len(lane_indices))(list(lane_indices))


class _VectorBuilder:
    """Emits vector instructions for an intrinsic, in the precision of its last array argument.

    `arguments` holds the intrinsic's arguments as IR values, with each array replaced by its data pointer.
    """

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.builder = builder
        self.arguments = []
        for value_type, value in zip(signature.args, values, strict=True):
            if isinstance(value_type, types.Array):
                self.arguments.append(context.make_array(value_type)(context, builder, value).data)
                element_type = value_type.dtype
            else:
                self.arguments.append(value)
        self.lane_count = SIMD_LANES * 64 // element_type.bitwidth
        self.vector_type = ir.VectorType(context.get_value_type(element_type), self.lane_count)

    def get_pointer(self, base: Any, index: Any, stride: Any = 1) -> Any:
        """Return `base` advanced by index·stride elements. Each factor is an int or an IR value."""
        index, stride = (_INT64(value) if isinstance(value, int) else value for value in (index, stride))
        return self.builder.gep(base, [self.builder.mul(index, stride)])

    def load_vector(self, pointer: Any) -> Any:
        return self.builder.load(self.builder.bitcast(pointer, self.vector_type.as_pointer()), align=4)

    def store_vector(self, vector: Any, pointer: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(pointer, self.vector_type.as_pointer()), align=4)

    def broadcast_scalar(self, scalar: Any) -> Any:
        zeros = ir.VectorType(scalar.type, self.lane_count)(None)
        vector = self.builder.insert_element(zeros, scalar, _INT64(0))
        return self.builder.shuffle_vector(vector, vector, _make_shuffle_mask([0] * self.lane_count))

    def add_lane_sum(self, pointer: Any, vector: Any) -> None:
        """Emit pointer[0] += the sum of the lanes of the float64 `vector`."""
        initial_value = self.builder.load(pointer)
        prototype = ir.FunctionType(initial_value.type, [initial_value.type, self.vector_type])
        reduce_add = cgutils.get_or_insert_function(
            self.builder.module, prototype, f"llvm.vector.reduce.fadd.v{SIMD_LANES}f64"
        )
        total = self.builder.call(reduce_add, [initial_value, vector], fastmath=("reassoc",))
        self.builder.store(total, pointer)

    def add_widened_lane_sums(self, pointer: Any, vectors: list[Any]) -> None:
        """Emit pointer[j] += the sum of the lanes of the float32 vectors[j], widened to float64.

        There are at most four vectors. They are reduced together, so that they share their shuffles, and
        first within each group of four lanes, since a shuffle across those groups is slower.
        """
        builder = self.builder
        sum_count = len(vectors)
        group_starts = range(0, self.lane_count, 4)
        pair_offsets = (0, 2, self.lane_count, self.lane_count + 2)
        even_and_odd_masks = [
            _make_shuffle_mask([start + offset + first for start in group_starts for offset in pair_offsets])
            for first in (0, 1)
        ]
        for _ in range(2):
            pairs = zip_longest(vectors[::2], vectors[1::2], fillvalue=vectors[-1])
            vectors = [
                builder.fadd(*(builder.shuffle_vector(*pair, mask) for mask in even_and_odd_masks))
                for pair in pairs
            ]
        groups = [
            builder.shuffle_vector(
                vectors[0], vectors[0], _make_shuffle_mask(range(start, start + sum_count))
            )
            for start in group_starts
        ]
        while len(groups) > 1:
            groups = [builder.fadd(*pair) for pair in batched(groups, 2, strict=True)]
        wide_type = ir.VectorType(ir.DoubleType(), sum_count)
        sums = builder.fpext(groups[0], wide_type)
        pointer = builder.bitcast(pointer, wide_type.as_pointer())
        builder.store(builder.fadd(builder.load(pointer, align=8), sums), pointer, align=8)

    def iterate_tile_shapes(
        self, row_count: Any, max_rows: int, column_count: Any, max_columns: int
    ) -> Iterator[tuple[int, int]]:
        """Yield each possible (rows, columns), inside a branch that runs if the IR counts equal them.

        The caller's loop body is thus emitted once for each tile shape, and selected at run time.
        """
        builder = self.builder
        for rows in range(1, max_rows + 1):
            with builder.if_then(builder.icmp_signed("==", row_count, _INT64(rows))):
                for columns in range(1, max_columns + 1):
                    with builder.if_then(builder.icmp_signed("==", column_count, _INT64(columns))):
                        yield rows, columns

    def sum_outer_products(
        self, first_operands: _Operands, step_count: Any, load_operands: Callable[[Any], _Operands]
    ) -> list[tuple[int, int, Any]]:
        """Emit a loop, and return (i, j, Σ left[i]·right[j]) for each element of the tile.

        (left, right) is `first_operands` at step 0, and `load_operands(step)` at each later step.
        """
        builder = self.builder
        accumulators = [
            cgutils.alloca_once_value(builder, builder.fmul(*pair)) for pair in product(*first_operands)
        ]
        with cgutils.for_range(builder, step_count, start=_INT64(1)) as loop:
            for accumulator, pair in zip(accumulators, product(*load_operands(loop.index)), strict=True):
                builder.store(builder.fadd(builder.load(accumulator), builder.fmul(*pair)), accumulator)
        column_count = len(first_operands[1])
        return [
            (*divmod(index, column_count), builder.load(accumulator))
            for index, accumulator in enumerate(accumulators)
        ]


@intrinsic
def multiply_strip(
    _typing_context: Any, c: Any, a: Any, a_strides: Any, b: Any, m: Any, k: Any, n: Any, vector_count: Any
) -> Any:
    """Compute c[i·n + j] = Σ a[i, p]·b[p·n + j] over p < k, for i < m and j < vector_count vectors.

    It requires m ≤ STRIP_ROWS and vector_count ≤ STRIP_VECTORS.
    """

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> None:
        simd = _VectorBuilder(context, builder, signature, values)
        c, a, a_strides, b, m, k, n, vector_count = simd.arguments
        row_stride, column_stride = cgutils.unpack_tuple(builder, a_strides)

        def load_operands(rows: int, columns: int, p: Any) -> _Operands:
            a_column = simd.get_pointer(a, p, column_stride)
            b_row = simd.get_pointer(b, p, n)
            left = [
                simd.broadcast_scalar(builder.load(simd.get_pointer(a_column, i, row_stride)))
                for i in range(rows)
            ]
            right = [simd.load_vector(simd.get_pointer(b_row, j, simd.lane_count)) for j in range(columns)]
            return left, right

        for rows, columns in simd.iterate_tile_shapes(m, STRIP_ROWS, vector_count, STRIP_VECTORS):
            load_step = partial(load_operands, rows, columns)
            for i, j, total in simd.sum_outer_products(load_step(0), k, load_step):
                c_row = simd.get_pointer(c, i, n)
                simd.store_vector(total, simd.get_pointer(c_row, j, simd.lane_count))

    return types.void(c, a, types.UniTuple(types.int64, 2), b, *[types.int64] * 4), generate_ir


@intrinsic
def accumulate_dot_products(
    _typing_context: Any, c: Any, c_width: Any, a: Any, b: Any, m: Any, k: Any, n: Any
) -> Any:
    """Compute c[i·c_width + j] += row i of a · row j of b, for i < m ≤ DOT_ROWS and j < n ≤ DOT_COLUMNS.

    The row length `k` must fill at least one vector. `a` and `b` may be float32; `c` is float64.
    """

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> None:
        simd = _VectorBuilder(context, builder, signature, values)
        c, c_width, a, b, m, k, n = simd.arguments
        lane_count = _INT64(simd.lane_count)
        # The first vector overlaps the second, with the overlap masked, so that the last ends exactly at k.
        step_count = builder.udiv(builder.add(k, _INT64(simd.lane_count - 1)), lane_count)
        overlap = builder.sub(builder.mul(step_count, lane_count), k)
        reversed_lanes = ir.VectorType(_INT64, simd.lane_count)(list(reversed(range(simd.lane_count))))
        first_step_mask = builder.icmp_signed(">=", reversed_lanes, simd.broadcast_scalar(overlap))

        def load_rows(matrix: Any, row_count: int, offset: Any) -> list[Any]:
            return [
                simd.load_vector(simd.get_pointer(simd.get_pointer(matrix, offset), i, k))
                for i in range(row_count)
            ]

        def load_operands(rows: int, columns: int, step: Any) -> _Operands:
            offset = builder.sub(builder.mul(step, lane_count), overlap)
            return load_rows(a, rows, offset), load_rows(b, columns, offset)

        for rows, columns in simd.iterate_tile_shapes(m, DOT_ROWS, n, DOT_COLUMNS):
            left, right = load_rows(a, rows, 0), load_rows(b, columns, 0)
            masked_left = [builder.select(first_step_mask, vector, simd.vector_type(None)) for vector in left]
            load_step = partial(load_operands, rows, columns)
            sums = simd.sum_outer_products((masked_left, right), step_count, load_step)
            if simd.lane_count > SIMD_LANES:  # single precision
                for row in range(rows):
                    row_sums = [total for i, _, total in sums if i == row]
                    simd.add_widened_lane_sums(simd.get_pointer(c, row, c_width), row_sums)
            else:
                for i, j, total in sums:
                    c_row = simd.get_pointer(c, i, c_width)
                    simd.add_lane_sum(simd.get_pointer(c_row, j), total)

    return types.void(c, types.int64, a, b, *[types.int64] * 3), generate_ir
