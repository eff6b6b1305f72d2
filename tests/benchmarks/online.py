"""One epoch of online gradient descent, against scikit-learn with a batch size of 1."""

from functools import partial

from tests.benchmarks.peers import make_sklearn_trainer
from tests.benchmarks.timing import Workload, compare_epoch_times

WORKLOADS = [
    Workload((1, 15, 1), row_count=64, epochs=100),
    Workload((8, 10, 1), row_count=1024, epochs=20),
    Workload((64, 32, 10), row_count=1792, epochs=10),
]

if __name__ == "__main__":
    compare_epoch_times(
        title="An online epoch",
        goal="a speedup of 50",
        algorithm_name="online",
        peer_factories={"scikit-learn": partial(make_sklearn_trainer, batch_size=1)},
        workloads=WORKLOADS,
    )
