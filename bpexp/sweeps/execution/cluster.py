"""A Dask cluster whose workers may join and leave. Each is validated before its results are accepted."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from bpexp.common.log import get_logger
from bpexp.common.quoting import format_install_command
from bpexp.errors import InputError, SweepError
from bpexp.i18n import Message, translate
from bpexp.sweeps.execution.environment import collect_environment_info

logger = get_logger(__name__)

WORKER_TIMEOUT_SECONDS = 60
_CONNECTION_TIMEOUT_SECONDS = 5
_MAX_CONSECUTIVE_FAILURES = 3  # submissions that are lost before any task completes

_RemoteEnvironment = dict[str, str] | str  # a string is the error from importing bpexp


class DaskCluster:
    """A connection to a Dask scheduler. Use it as a context manager."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                translate(
                    "cluster= needs Dask. Run: {command}", command=format_install_command("dask[distributed]")
                )
            ) from None
        self._validated_workers: set[str] = set()
        try:
            self._client = Client(address, timeout=_CONNECTION_TIMEOUT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                translate(
                    "No Dask scheduler responds at cluster={address}: {error}", address=address, error=error
                )
            ) from None

    def __enter__(self) -> DaskCluster:
        try:
            environment = self._client.run_on_scheduler(_make_environment_probe())
            _validate_bpexp_version(translate("The scheduler"), environment)
            if not self._wait_for_worker():
                raise InputError(
                    translate(
                        "No worker joined the Dask cluster in {seconds} seconds.",
                        seconds=WORKER_TIMEOUT_SECONDS,
                    )
                )
            self._validate_new_workers()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def map_unordered[T](self, function: Callable[..., T], shared: Any, tasks: Sequence[Any]) -> Iterator[T]:
        """Yield `function(shared, task)` for each task, in any order. Each worker gets `shared` once."""
        from distributed import KilledWorker, as_completed

        remaining_tasks = dict(enumerate(tasks))
        failure_count = 0
        while remaining_tasks:
            try:
                self._validate_new_workers()
                shared_future = self._client.scatter(shared, broadcast=True, hash=False)
                shared_futures = [shared_future] * len(remaining_tasks)
                futures = self._client.map(
                    function, shared_futures, list(remaining_tasks.values()), pure=False
                )
                index_by_key = dict(zip((future.key for future in futures), remaining_tasks, strict=True))
                for future in as_completed(futures):
                    self._validate_new_workers()
                    yield future.result()
                    del remaining_tasks[index_by_key[future.key]]
                    future.release()
                    failure_count = 0
            except (CancelledError, KilledWorker, OSError) as error:  # `shared` was lost with the last worker
                failure_count += 1
                self._prepare_resubmission(error, failure_count)

    def _prepare_resubmission(self, error: BaseException, failure_count: int) -> None:
        """Wait for a worker after the tasks were lost, or raise `SweepError` if retrying is futile."""
        logger.warning(translate("The Dask cluster lost its tasks. Waiting for a worker to send them to."))
        if failure_count == _MAX_CONSECUTIVE_FAILURES:
            raise SweepError(
                translate("Dask's workers keep failing, perhaps out of memory: {error}", error=error)
            ) from None
        if not self._wait_for_worker():
            raise SweepError(translate("The Dask cluster has no worker left, or no scheduler.")) from None

    def _wait_for_worker(self) -> bool:
        """Return whether a worker is available within `WORKER_TIMEOUT_SECONDS`."""
        try:
            self._client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
        except OSError, RuntimeError, CancelledError, AttributeError:  # the last two: the client was closed
            return False
        return True

    def _validate_new_workers(self) -> None:
        addresses = list(self._client.nthreads().keys() - self._validated_workers)
        if not addresses:
            return
        for address, environment in self._client.run(_make_environment_probe(), workers=addresses).items():
            machine = translate("The worker {address}", address=address)
            _validate_bpexp_version(machine, environment)
            _warn_if_environment_differs(machine, environment)
        self._validated_workers.update(addresses)


def _make_environment_probe() -> Callable[[], _RemoteEnvironment]:
    """Return a local function: that is pickled by value, so it runs even where bpexp is not installed."""

    def read_environment() -> dict[str, str] | str:
        try:
            from bpexp.sweeps.execution.environment import collect_environment_info

            return collect_environment_info()
        except ImportError as error:
            return str(error)

    return read_environment


def _validate_bpexp_version(machine: Message, environment: _RemoteEnvironment) -> None:
    local_version = collect_environment_info()["bpexp"]
    if isinstance(environment, str):
        raise InputError(
            translate(
                "{machine} cannot import bpexp ({error}). Install bpexp {version} there, and start it again.",
                machine=machine,
                error=environment,
                version=local_version,
            )
        )
    if environment["bpexp"] != local_version:
        raise InputError(
            translate(
                "{machine} has bpexp {remote_version}. Install bpexp {version} there, and start it again.",
                machine=machine,
                remote_version=environment["bpexp"],
                version=local_version,
            )
        )


def _warn_if_environment_differs(machine: Message, environment: dict[str, str]) -> None:
    local_environment = collect_environment_info()
    differences = [
        f"{key} {value}" for key, value in environment.items() if value != local_environment.get(key)
    ]
    if differences:
        logger.warning(
            translate(
                "{machine} has {differences}, unlike this machine. Its last digits may differ.",
                machine=machine,
                differences=", ".join(differences),
            )
        )
