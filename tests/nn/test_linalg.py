from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from bpexp.nn.linalg import add_row_products, limit_blas_threads, multiply_matrices, multiply_transposed

PADDING_LENGTH = 40
CANARY = 7.0  # follows each output, to detect a write out of bounds; NaN follows each input, for a read


@numba.njit
def compute_products(product, transposed_product, row_products, a, a_transposed, b, b_transposed, m, k, n):
    multiply_matrices(product, a, b, m, k, n)
    multiply_transposed(transposed_product, a_transposed, m, b, m, k, n)
    add_row_products(row_products, a, b_transposed, m, k, n)


def flatten_and_pad(matrix, padding_value):
    return np.concatenate([matrix.ravel(), np.full(PADDING_LENGTH, padding_value)])


def get_blas_thread_counts():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@settings(max_examples=300)
@given(st.integers(1, 20), st.integers(1, 80), st.integers(1, 150))
def test_products_match_numpy_and_stay_in_bounds(m, k, n):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(m, k)), rng.normal(size=(k, n))
    outputs = [flatten_and_pad(np.ones((m, n)), CANARY) for _ in range(3)]
    operands = [flatten_and_pad(operand, np.nan) for operand in (a, a.T, b, b.T)]
    compute_products(*outputs, *operands, m, k, n)
    for actual, expected in zip(outputs, (a @ b, a @ b, a @ b + 1), strict=True):
        assert_allclose(actual, flatten_and_pad(expected, CANARY), atol=1e-12)


def test_blas_limit_holds_until_last_context_exits():
    with threadpool_limits(2):
        original_counts = get_blas_thread_counts()
        first_context = limit_blas_threads()
        first_context.__enter__()
        with limit_blas_threads():
            first_context.__exit__(None, None, None)
            assert get_blas_thread_counts() <= {1}
        assert get_blas_thread_counts() == original_counts


def test_blas_limit_works_from_any_thread():
    def get_limited_thread_counts():
        with limit_blas_threads():
            return get_blas_thread_counts()

    with threadpool_limits(2), ThreadPoolExecutor(1) as executor:
        assert get_limited_thread_counts() <= {1}
        assert executor.submit(get_limited_thread_counts).result() <= {1}
