"""The wall time of a long sweep on one worker and on two."""

from tests.benchmarks.command_runner import create_warm_runner
from tests.benchmarks.tables import print_header, print_row

PROBLEM_OVERRIDES = ("data=digits", "algo=adaptive_momentum")
GRID_OVERRIDES = (
    "net.hidden=128,96,80,64",
    "repeats=10",
    "train.epochs=3000",
    "train.max_fail=0",
    "train.min_grad=0",
)


def run_benchmark():
    print_header(
        title="Two workers: 40 long trainings",
        goal="a speedup of 1.8",
        columns=["one worker, seconds", "two workers, seconds", "speedup"],
    )
    with create_warm_runner(*PROBLEM_OVERRIDES) as runner:
        serial_seconds = runner.measure_sweep_seconds(*PROBLEM_OVERRIDES, *GRID_OVERRIDES, "jobs=1")
        parallel_seconds = runner.measure_sweep_seconds(*PROBLEM_OVERRIDES, *GRID_OVERRIDES, "jobs=2")
    print_row(
        [f"{serial_seconds:.1f}", f"{parallel_seconds:.1f}", f"{serial_seconds / parallel_seconds:.2f}"]
    )


if __name__ == "__main__":
    run_benchmark()
