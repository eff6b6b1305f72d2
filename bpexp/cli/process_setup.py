"""The settings of a process that runs one command. The Python API leaves its caller's process as it is."""

import gc
import io
import os
import sys
from contextlib import suppress
from types import ModuleType

from bpexp.common.imports import call_after_import, defer_submodule, fail_import

# In allocations. Imports create about half a million long-lived objects, which are not worth traversing.
_FIRST_COLLECTION_THRESHOLD = 700_000
_COLLECTION_THRESHOLDS = (200_000, 20, 20)


def configure_process() -> None:
    """Set the encodings, BLAS threads, garbage collection and import hooks."""
    if sys.getfilesystemencoding() == "ascii":  # as under LC_ALL=C, where no Chinese file name can be opened
        os.environ["PYTHONUTF8"] = "1"  # for the logging process
        os.execv(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console that is not UTF-8 must not end a sweep
    # Each training uses one BLAS thread, and starting the idle ones takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_FIRST_COLLECTION_THRESHOLD)
    gc.callbacks.append(lambda *_: gc.set_threshold(*_COLLECTION_THRESHOLDS))
    call_after_import("numpy", _defer_numpy_tools)
    call_after_import("pyarrow", _defer_pandas_support)


def _defer_numpy_tools(numpy: ModuleType) -> None:
    """Keep SciPy, which reads every attribute of `numpy`, from importing the development tools."""
    for name in ("f2py", "testing"):
        defer_submodule(numpy, name)


def _defer_pandas_support(pyarrow: ModuleType) -> None:
    """Keep pyarrow from importing pandas, as its first array does just to check whether it has a Series."""
    if "pandas" in sys.modules:
        return

    def enable_pandas_support(_pandas: ModuleType) -> None:
        with suppress(AttributeError):  # the name is private
            _ = pyarrow.lib._pandas_api.pd

    with fail_import("pandas"):
        pyarrow.array([0])
    call_after_import("pandas", enable_pandas_support)
