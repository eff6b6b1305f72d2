"""Benchmark bpexp against other libraries (its peers). From the project directory, on an idle machine:

pip install -e ".[peers]"
python -m tests.benchmarks [NAME ...]
"""

import argparse
import os
import platform
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, version

import joblib
from llvmlite.binding import get_host_cpu_name

BENCHMARK_NAMES = (
    "first_order",
    "levenberg_marquardt",
    "online",
    "prediction",
    "whole_command",
    "overhead",
    "budget",
    "scaling",
    "plugins",
    "workers",
    "search",
)
REPORTED_LIBRARIES = (
    "numba",
    "numpy",
    "scipy",
    "scikit-learn",
    "jax",
    "torch",
    "torch-levenberg-marquardt",
    "mlflow",
)
SINGLE_THREAD_VARIABLES = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
}


def parse_benchmark_names():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "names", nargs="*", choices=BENCHMARK_NAMES, metavar="NAME", help="%(choices)s; by default, all"
    )
    return parser.parse_args().names or BENCHMARK_NAMES


def describe_library(name):
    try:
        return f"{name} {version(name)}"
    except PackageNotFoundError:
        return f"{name} not installed"


def print_environment():
    machine = f"{platform.system()}, {get_host_cpu_name()}, {joblib.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}")
    print(", ".join(map(describe_library, REPORTED_LIBRARIES)), flush=True)


def run_benchmarks(names):
    """Run each benchmark in a new single-threaded process. Return 1 if any fails, and otherwise 0."""
    # An OPENBLAS_ variable may select an older processor's kernels, which slows the peers more than bpexp.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    environment = inherited | SINGLE_THREAD_VARIABLES
    exit_codes = [
        subprocess.call([sys.executable, "-m", f"{__package__}.{name}"], env=environment) for name in names
    ]
    return int(any(exit_codes))


if __name__ == "__main__":
    benchmark_names = parse_benchmark_names()
    print_environment()
    sys.exit(run_benchmarks(benchmark_names))
