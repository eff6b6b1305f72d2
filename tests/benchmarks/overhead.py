"""The time of 10,000 tiny trainings outside their training loops, including start-up and the report."""

from tests.benchmarks.command_runner import create_warm_runner
from tests.benchmarks.tables import print_header, print_row

PROBLEM_OVERRIDES = ("data=sine", "algo=rprop")
GRID_OVERRIDES = ("net.hidden=range(1,11)", "train.epochs=range(11,21)", "repeats=100")


def run_benchmark():
    print_header(
        title="Tiny trainings: 100 configurations by 100 repeats",
        goal="at most 2 ms of overhead per training",
        columns=["workers", "trainings", "seconds", "seconds in the loops", "overhead per training, ms"],
    )
    with create_warm_runner(*PROBLEM_OVERRIDES) as runner:
        for job_count in (1, 2):
            seconds = runner.measure_sweep_seconds(*PROBLEM_OVERRIDES, *GRID_OVERRIDES, f"jobs={job_count}")
            trials = runner.read_latest_trials()
            loop_seconds = trials["seconds"].sum() / job_count
            overhead_ms = 1e3 * (seconds - loop_seconds) / len(trials)
            print_row(
                [
                    str(job_count),
                    f"{len(trials):,}",
                    f"{seconds:.1f}",
                    f"{loop_seconds:.2f}",
                    f"{overhead_ms:.2f}",
                ]
            )


if __name__ == "__main__":
    run_benchmark()
