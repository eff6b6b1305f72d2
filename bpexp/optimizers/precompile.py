"""Parallel compilation of a sweep's kernels. numba holds the GIL, so the workers are processes.

Each process locks the next unlocked kernel, and compiles it into the disk cache. If a worker fails, its
kernel is compiled on first use.
"""

import pkgutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib

from bpexp.common.child_process import build_child_environment
from bpexp.optimizers.catalogue import ALGORITHMS

_MAX_PROCESSES = 4  # the largest kernel takes about a quarter of the total time


def precompile_kernels(trainings: Iterable[tuple[str, str]], jobs: int | None) -> None:
    """Compile the uncached kernels for `trainings`, each an algorithm's name and a `train.dtype`.

    At most `jobs` processes are used, or one per core for None. If only one would be, nothing is done.
    """
    kernel_paths = [path for path in list_kernel_paths(trainings) if not _is_compiled(path)]
    if len(kernel_paths) < 2:
        return
    process_count = min(jobs or joblib.cpu_count(), len(kernel_paths), _MAX_PROCESSES)
    if process_count >= 2:
        with suppress(OSError):
            _compile_in_processes(kernel_paths, process_count)


def list_kernel_paths(trainings: Iterable[tuple[str, str]]) -> list[str]:
    """Return `module:function@dtype` for each kernel that `trainings` with a built-in algorithm need.

    The slowest to compile come first, so that the processes finish at about the same time.
    """
    pass_paths, loop_paths = [], []
    for name, dtype in sorted(set(trainings)):
        if ALGORITHMS.is_builtin(name):
            algorithm = ALGORITHMS[name]
            pass_paths.append(f"bpexp.nn.propagation:evaluate_network@{dtype}")
            if algorithm.needs_gauss_newton:
                pass_paths.append(f"bpexp.nn.gauss_newton:compute_gauss_newton@{dtype}")
            loop_paths.append(f"bpexp.optimizers.training_loop:run_epochs@{dtype}")
            loop_paths.append(f"bpexp.optimizers.algorithms.{algorithm.step_kernel_path}@{dtype}")
    return list(dict.fromkeys([*pass_paths, "bpexp.nn.propagation:write_output_blocks@float64", *loop_paths]))


def _is_compiled(kernel_path: str) -> bool:
    name, _, dtype = kernel_path.partition("@")
    return bool(pkgutil.resolve_name(name).is_compiled(dtype))


def _compile_in_processes(kernel_paths: Sequence[str], process_count: int) -> None:
    """Compile in this process and in `process_count` − 1 workers, which are killed if this one raises."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as lock_directory, ExitStack() as stack:
        command = [sys.executable, "-P", "-m", __name__, lock_directory, *kernel_paths]
        environment = build_child_environment()
        workers = []
        for _ in range(process_count - 1):
            worker = stack.enter_context(
                subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
            )
            stack.callback(worker.kill)
            workers.append(worker)
        _compile_unlocked_kernels(lock_directory, kernel_paths)
        for worker in workers:
            worker.wait()


def _compile_unlocked_kernels(lock_directory: str, kernel_paths: Sequence[str]) -> None:
    """Compile each kernel whose lock, a subdirectory of `lock_directory`, this process can create."""
    for path in kernel_paths:
        with suppress(FileExistsError):
            Path(lock_directory, path.replace(":", ".")).mkdir()
            name, _, dtype = path.partition("@")
            pkgutil.resolve_name(name).load(dtype)


if __name__ == "__main__":
    _compile_unlocked_kernels(lock_directory=sys.argv[1], kernel_paths=sys.argv[2:])
