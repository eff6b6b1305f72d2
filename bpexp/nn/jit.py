"""The numba decorators and options for all compiled code.

Compiled code allocates nothing, so it runs without reference counting and without the GIL. A kernel is an
entry point with one signature for each precision, cached on disk. Kernels call each other through function
pointers, so each is compiled once, on first use. A helper is compiled into each kernel that calls it.
"""

import threading
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.types.function_type import CompileResultWAP
from numpy.typing import DTypeLike

from bpexp.common.log import get_logger
from bpexp.i18n import translate
from bpexp.nn.kernel_cache import KernelCache
from bpexp.nn.llvm_codegen import HelperCompiler, KernelCompiler
from bpexp.nn.precision import specialise_type

logger = get_logger(__name__)

VECTOR_TYPE = numba.float64[::1]
MATRIX_TYPE = numba.float64[:, ::1]
INDEX_VECTOR_TYPE = numba.int64[::1]

# "contract" allows fused multiply-add. `fastmath=True` would also assume no NaN, and so hide divergence.
_COMMON_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
_HELPER_OPTIONS: dict[str, Any] = _COMMON_OPTIONS | {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": HelperCompiler,
}
_REDUCTION_OPTIONS: dict[str, Any] = _HELPER_OPTIONS | {"fastmath": {"contract", "reassoc"}}

# For a helper, which only compiled code can call.
jit_helper = numba.njit(**_HELPER_OPTIONS)
# For a short helper. A call copies every field of every array to the stack, which outlasts a short loop.
jit_inline = numba.njit(**_HELPER_OPTIONS, forceinline=True)
# For a helper that returns a slice. Without reference counting, numba itself must inline it.
jit_view = numba.njit(inline="always")
# For a sum, which vectorises only if its terms may be reordered. The order is still fixed for a processor.
jit_reduction = numba.njit(**_REDUCTION_OPTIONS)
# For a function that emits LLVM IR. Callers omit its first parameter, which type checkers cannot follow.
intrinsic: Callable[..., Any] = numba.extending.intrinsic


@intrinsic
def is_float32(_typing_context: Any, value: Any) -> Any:
    """Return whether the array or scalar `value` is float32, as a constant that the compiler folds."""
    is_single = getattr(value, "dtype", value) == numba.float32
    return numba.boolean(value), lambda context, *_: context.get_constant(numba.boolean, is_single)


class _CompilationListener(event.Listener):
    """Logs one notice, at the start of the process's first compilation."""

    has_logged = False

    def on_start(self, _event: event.Event) -> None:
        if not self.has_logged:
            self.has_logged = True
            logger.info(translate("Compiling for this machine (some seconds; the result is cached) ..."))

    def on_end(self, _event: event.Event) -> None:
        pass


_compilation_listener = _CompilationListener()
_compilation_lock = threading.RLock()


class Kernel:
    """A function that is compiled on its first use in each precision, and cached on disk."""

    is_python_callable = True  # if False, the wrapper that unboxes arguments, slow to compile, is omitted

    def __init__(self, function: Callable[..., Any], signature: Any) -> None:
        self.function = function
        self._signature = signature
        self._pointers: dict[np.dtype, CompileResultWAP] = {}

    def is_compiled(self, dtype: DTypeLike = float) -> bool:
        """Return whether the machine code for `dtype` is in memory or in the disk cache."""
        dtype = np.dtype(dtype)
        return dtype in self._pointers or KernelCache(self.function, dtype).is_saved()

    def load(self, dtype: DTypeLike = float) -> CompileResultWAP:
        """Return the code for `dtype`, to call or to pass to compiled code. It is compiled if necessary.

        Nothing checks the arguments of a call: arrays must be contiguous and match the signature.
        """
        dtype = np.dtype(dtype)
        if dtype not in self._pointers:
            with _compilation_lock:
                self._pointers[dtype] = self._pointers.get(dtype) or self._load_or_compile(dtype)
        return self._pointers[dtype]

    def __call__(self, *arguments: Any) -> Any:
        """Call the kernel in float64."""
        return self.load()(*arguments)

    def _load_or_compile(self, dtype: np.dtype) -> CompileResultWAP:
        signature = specialise_type(self._signature, dtype)
        options: dict[str, Any] = _COMMON_OPTIONS | {"no_cpython_wrapper": not self.is_python_callable}
        dispatcher: Any = numba.njit(nogil=True, pipeline_class=KernelCompiler, **options)(self.function)
        dispatcher._cache = KernelCache(self.function, dtype)
        with event.install_listener("numba:compile", _compilation_listener):
            dispatcher.compile(signature)
        return CompileResultWAP(dispatcher.overloads[signature.args])


def jit_kernel(signature: Any) -> Callable[[Callable[..., Any]], Kernel]:
    """Return a decorator that makes a `Kernel` with the numba `signature`."""
    return lambda function: Kernel(function, signature)


def make_namedtuple_type(tuple_class: Any, **field_types: Any) -> Any:
    """Return the numba type of the NamedTuple `tuple_class`, given the numba type of each field, in order."""
    if tuple(field_types) != tuple_class._fields:
        raise TypeError(f"Expected types for the fields {tuple_class._fields}, got {tuple(field_types)}")
    return numba.types.BaseTuple.from_types(tuple(field_types.values()), tuple_class)


def make_record_dtype(*field_names: str) -> np.dtype:
    """Return a record dtype of float64 fields. A kernel views a plain vector as one, to name its elements."""
    return np.dtype([(name, np.float64) for name in field_names], align=True)
