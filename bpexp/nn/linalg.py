"""Compiled linear algebra on flat row-major arrays, and the limit on the threads of the BLAS that it calls.

Matrix products use microkernels.py where they are wide enough; the rest calls SciPy's BLAS and LAPACK.
Those are column-major, so their lower triangle is the upper triangle here. As in BLAS, a product has the
shapes c (m, n) = a (m, k) · b (k, n). No function checks bounds.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address
from numpy.typing import DTypeLike
from threadpoolctl import ThreadpoolController

from bpexp.common.arrays import FloatArray
from bpexp.nn.jit import intrinsic, is_float32, jit_helper, jit_inline, jit_reduction, jit_view
from bpexp.nn.microkernels import (
    DOT_COLUMNS,
    DOT_ROWS,
    SIMD_LANES,
    STRIP_ROWS,
    STRIP_VECTORS,
    accumulate_dot_products,
    multiply_strip,
)

FLOAT_BYTES = 8
_CACHE_LINE_BYTES = 64
_PANEL_ROWS = 32 * DOT_COLUMNS  # the rows of b that `add_row_products` reuses while they are in cache

# The character arguments of BLAS.
_NO_TRANSPOSE = ord("N")
_TRANSPOSE = ord("T")
_LOWER = ord("L")
_NON_UNIT_DIAGONAL = ord("N")


def _register_fortran_symbols() -> None:
    """Make SciPy's routines callable by symbol name. Code that held their addresses could not be cached."""
    routines_by_module = {
        "scipy.linalg.cython_blas": ("sgemm", "dgemm", "dsymv", "dsyr2", "dsyrk", "dtrsv"),
        "scipy.linalg.cython_lapack": ("dpotrf", "dtrtri"),
    }
    for module_name, routine_names in routines_by_module.items():
        for name in routine_names:
            binding.add_symbol(f"bpexp_{name}", get_cython_function_address(module_name, name))


_register_fortran_symbols()


@intrinsic(prefer_literal=True)
def _call_fortran(_typing_context: Any, routine_name: Any, arguments: Any) -> Any:
    """Call a routine with each of `arguments` by reference, and return the last one (LAPACK's `info`)."""

    def generate_ir(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        references = []
        argument_values = cgutils.unpack_tuple(builder, values[1])
        for value_type, value in zip(signature.args[1], argument_values, strict=True):
            if isinstance(value_type, types.Array):
                references.append(context.make_array(value_type)(context, builder, value).data)
            else:  # on a little-endian machine, an int64 also serves as an int32 or a character
                references.append(cgutils.alloca_once_value(builder, value))
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(references))
        symbol = f"bpexp_{routine_name.literal_value}"
        routine = cgutils.get_or_insert_function(builder.module, prototype, symbol)
        builder.call(routine, [builder.bitcast(reference, cgutils.voidptr_t) for reference in references])
        return builder.load(references[-1])

    return types.int64(routine_name, arguments), generate_ir


@jit_inline
def fill(target: FloatArray, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@jit_inline
def copy(target: FloatArray, source: FloatArray) -> None:
    """Copy the first `len(target)` elements of `source` to `target`."""
    for i in range(len(target)):
        target[i] = source[i]


@jit_inline
def combine_linear(target: FloatArray, a: float, x: FloatArray, b: float, y: FloatArray) -> None:
    """Compute target = a·x + b·y. `target` may be `x` or `y`."""
    real = target.dtype.type
    for i in range(len(target)):
        target[i] = real(a) * x[i] + real(b) * y[i]


@jit_inline
def add_scaled(target: FloatArray, a: float, x: FloatArray) -> None:
    """Compute target += a·x."""
    real = target.dtype.type
    for i in range(len(target)):
        target[i] += real(a) * x[i]


@jit_inline
def scale(target: FloatArray, factor: float) -> None:
    real = target.dtype.type
    for i in range(len(target)):
        target[i] *= real(factor)


@jit_reduction
def dot(x: FloatArray, y: FloatArray) -> float:
    """Return the dot product of `x` and the first `len(x)` elements of `y`."""
    total = x.dtype.type(0)
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@jit_view
def get_row(matrix: FloatArray, index: int, width: int) -> FloatArray:
    """Return a view of row `index` of the flat `matrix`, whose rows have `width` elements."""
    return matrix[index * width : (index + 1) * width]


@jit_inline
def _count_lanes(array: FloatArray) -> int:
    """Return the number of the elements of `array` that fill a vector register."""
    return 2 * SIMD_LANES if is_float32(array) else SIMD_LANES


@jit_inline
def _multiply_by_blas(
    c: FloatArray, a: FloatArray, a_operation: int, a_width: int, b: FloatArray, m: int, k: int, n: int
) -> None:
    """Compute c = a · b, where `a_operation` may first transpose `a`, whose rows have `a_width` elements."""
    real = c.dtype.type
    arguments = (_NO_TRANSPOSE, a_operation, n, m, k, real(1), b, n, a, a_width, real(0), c, n)
    if is_float32(c):
        _call_fortran("sgemm", arguments)
    else:
        _call_fortran("dgemm", arguments)


@jit_helper
def _multiply_in_strips(
    c: FloatArray, a: FloatArray, a_strides: tuple[int, int], b: FloatArray, m: int, k: int, n: int
) -> None:
    """Compute c = a · b if a row of c fills a vector. `a_strides` are by row and by column, in elements."""
    lane_count = _count_lanes(c)
    next_column = 0
    while next_column < n:
        j = min(next_column, n - lane_count)  # the last vector may overlap the previous one
        vector_count = min(STRIP_VECTORS, (n - j) // lane_count)
        for i in range(0, m, STRIP_ROWS):
            row_count = min(STRIP_ROWS, m - i)
            multiply_strip(
                c[i * n + j :], a[i * a_strides[0] :], a_strides, b[j:], row_count, k, n, vector_count
            )
        next_column = j + vector_count * lane_count


@jit_inline
def multiply_matrices(c: FloatArray, a: FloatArray, b: FloatArray, m: int, k: int, n: int) -> None:
    """Compute c (m, n) = a (m, k) · b (k, n)."""
    if n >= _count_lanes(c):
        _multiply_in_strips(c, a, (k, np.int64(1)), b, m, k, n)
    else:
        _multiply_by_blas(c, a, _NO_TRANSPOSE, k, b, m, k, n)


@jit_inline
def multiply_transposed(
    c: FloatArray, a: FloatArray, a_width: int, b: FloatArray, m: int, k: int, n: int
) -> None:
    """Compute c (m, n) = aᵀ · b (k, n), over the first m columns of a (k, a_width)."""
    if n >= _count_lanes(c):
        _multiply_in_strips(c, a, (np.int64(1), a_width), b, m, k, n)
    else:
        _multiply_by_blas(c, a, _TRANSPOSE, a_width, b, m, k, n)


@jit_helper
def add_row_products(c: FloatArray, a: FloatArray, b: FloatArray, m: int, k: int, n: int) -> None:
    """Compute c (m, n) += a (m, k) · b (n, k)ᵀ. `c` is float64, whatever the precision of `a` and `b`."""
    if k < 2 * SIMD_LANES:
        if is_float32(a):  # BLAS cannot mix precisions
            for i in range(m):
                for j in range(n):
                    c[i * n + j] += dot(get_row(a, i, k), b[j * k :])
        else:
            _call_fortran("dgemm", (_TRANSPOSE, _NO_TRANSPOSE, n, m, k, 1.0, b, k, a, k, 1.0, c, n))
        return
    for panel_start in range(0, n, _PANEL_ROWS):
        for i in range(0, m, DOT_ROWS):
            for j in range(panel_start, min(panel_start + _PANEL_ROWS, n), DOT_COLUMNS):
                tile_rows = min(DOT_ROWS, m - i)
                tile_columns = min(DOT_COLUMNS, n - j)
                accumulate_dot_products(c[i * n + j :], n, a[i * k :], b[j * k :], tile_rows, k, tile_columns)


@jit_inline
def compute_gram_matrix(c: FloatArray, a: FloatArray, m: int, k: int) -> None:
    """Compute the upper triangle of c (m, m) = a (m, k) · aᵀ."""
    _call_fortran("dsyrk", (_LOWER, _TRANSPOSE, m, k, 1.0, a, k, 0.0, c, m))


@jit_inline
def multiply_symmetric(y: FloatArray, factor: float, matrix: FloatArray, x: FloatArray) -> None:
    """Compute y = factor · matrix · x, from the upper triangle of the symmetric `matrix`."""
    _call_fortran("dsymv", (_LOWER, len(x), factor, matrix, len(x), x, 1, 0.0, y, 1))


@jit_inline
def add_symmetric_rank2(matrix: FloatArray, x: FloatArray, y: FloatArray) -> None:
    """Add x·yᵀ + y·xᵀ to the upper triangle of `matrix`."""
    _call_fortran("dsyr2", (_LOWER, len(x), 1.0, x, 1, y, 1, matrix, len(x)))


@jit_helper
def factorise_cholesky(factor: FloatArray, matrix: FloatArray, shift: float, n: int) -> bool:
    """Write the Cholesky factor of matrix (n, n) + shift·I to `factor`. Both use the upper triangle.

    Return False if the sum is not positive definite.
    """
    for i in range(n):
        copy(factor[i * n + i : (i + 1) * n], matrix[i * n + i :])
        factor[i * n + i] += shift
    return bool(_call_fortran("dpotrf", (_LOWER, n, factor, n, 0)) == 0)


@jit_inline
def solve_cholesky(factor: FloatArray, vector: FloatArray, n: int) -> None:
    """Replace `vector` with A⁻¹·vector, where `factor` (n, n) is the Cholesky factor of A."""
    for operation in (_NO_TRANSPOSE, _TRANSPOSE):
        _call_fortran("dtrsv", (_LOWER, operation, _NON_UNIT_DIAGONAL, n, factor, n, vector, 1))


@jit_inline
def invert_triangular(factor: FloatArray, n: int) -> None:
    """Replace the upper triangular `factor` (n, n) with its inverse."""
    _call_fortran("dtrtri", (_LOWER, _NON_UNIT_DIAGONAL, n, factor, n, 0))


@jit_helper
def compute_inverse_trace(factor: FloatArray, n: int) -> float:
    """Return the trace of A⁻¹, where `factor` (n, n) is the Cholesky factor of A. Overwrite `factor`."""
    invert_triangular(factor, n)
    trace = 0.0
    for i in range(n):
        upper_row = factor[i * n + i : (i + 1) * n]
        trace += dot(upper_row, upper_row)
    return trace


def allocate_aligned(length: int, dtype: DTypeLike = float) -> FloatArray:
    """Return `length` zeros that start on a cache line, so that no vector load straddles two lines."""
    padded = np.zeros(length + _CACHE_LINE_BYTES, dtype)
    start = -padded.ctypes.data % _CACHE_LINE_BYTES // padded.itemsize
    return padded[start : start + length]


class _BlasThreadLimiter:
    """Limits BLAS to one thread, because its summation order depends on the number of threads.

    The limit is process-wide, so it is reference-counted. threadpoolctl's `limit` is not used: it first
    describes every library, which takes longer than a prediction.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reference_count = 0
        self._original_thread_counts: list[tuple[Any, int]] = []

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._reference_count == 0:
                self._apply_limit()
            self._reference_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._reference_count -= 1
                if self._reference_count == 0:
                    self._restore_thread_counts()

    def _apply_limit(self) -> None:
        thread_counts = [(library, library.get_num_threads()) for library in _find_blas_libraries()]
        self._original_thread_counts = [(library, count) for library, count in thread_counts if count != 1]
        for library, _ in self._original_thread_counts:
            _set_thread_count(library, 1)

    def _restore_thread_counts(self) -> None:
        for library, thread_count in self._original_thread_counts:
            _set_thread_count(library, thread_count)


def _set_thread_count(library: Any, thread_count: int) -> None:
    """Set the thread count of a threadpoolctl `library`, from any thread.

    For OpenBLAS, threadpoolctl obeys only the first thread that set a limit, until that one is cleared.
    """
    clear_controlling_thread = getattr(library, "clear_controlling_thread", lambda force: None)
    clear_controlling_thread(force=True)
    library.set_num_threads(thread_count)
    clear_controlling_thread(force=True)


@cache
def _find_blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


limit_blas_threads = _BlasThreadLimiter()
