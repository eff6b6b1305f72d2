"""The sweep's side of logging. MLflow runs in a worker process, so its slow import overlaps with training.

The processes exchange lines of JSON. Each request is `[command, sweep path or null]`. The worker's only
response is `null` for success, or the reason for its failure in every language.
"""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from bpexp.common.child_process import build_child_environment
from bpexp.i18n import Message, RenderedMessage, translate
from bpexp.tracking import thresholds

SYNC_COMMAND = "sync"
FINISH_COMMAND = "finish"

WORKER_STOPPED_MESSAGE = translate("the logging process was stopped")

_KILL_TIMEOUT_SECONDS = 0.5


class SweepTracker:
    """Logs one sweep. Call `start_tracking`, then request or schedule syncs, then `finish` or `close`."""

    def __init__(self) -> None:
        self._sweep_path: Path | None = None
        self._command = SYNC_COMMAND
        self._request_pending = threading.Event()
        self._unsynced_result_count = 0
        self._worker: subprocess.Popen[bytes] | None = None
        self._start_failure: Message | None = None
        try:
            self._worker = _start_worker()
        except OSError as error:
            self._start_failure = translate("the logging process could not start: {reason}", reason=error)
        else:
            threading.Thread(target=self._send_requests, args=(self._worker,), daemon=True).start()

    def start_tracking(self, sweep_path: Path) -> None:
        self._sweep_path = sweep_path.resolve()
        self.request_sync()

    def request_sync(self) -> None:
        """Notify the worker that the sweep directory has changed. This never blocks."""
        self._request_pending.set()

    def schedule_sync(self) -> None:
        """Notify the worker of a new result within `MAX_SYNC_DELAY_SECONDS`. This never blocks."""
        self._unsynced_result_count += 1
        if self._unsynced_result_count >= thresholds.MAX_UNSYNCED_RESULTS:
            self.request_sync()

    def finish(self) -> Message | None:
        """Wait until everything is logged, and stop the worker. Return the reason if logging failed."""
        if self._worker is None:
            return self._start_failure
        assert self._worker.stdout
        self._command = FINISH_COMMAND
        self.request_sync()
        try:
            response = self._worker.stdout.readline()
        except OSError, ValueError:  # another thread closed the pipe
            response = b""
        finally:
            self.close()
        if not response.endswith(b"\n"):
            return WORKER_STOPPED_MESSAGE
        failure = json.loads(response)
        return None if failure is None else RenderedMessage(failure)

    def close(self) -> None:
        """Kill the worker. Any thread may call this, any number of times."""
        if self._worker is None:
            return
        assert self._worker.stdout
        self._worker.kill()
        with suppress(subprocess.TimeoutExpired):  # a process cannot exit while it is blocked on disk I/O
            self._worker.wait(_KILL_TIMEOUT_SECONDS)
        self._worker.stdout.close()
        self._request_pending.set()  # so that the sending thread ends

    def _send_requests(self, worker: subprocess.Popen[bytes]) -> None:
        """Forward requests until `worker` exits. Only this thread writes to the pipe, which can block."""
        assert worker.stdin
        with suppress(OSError), worker.stdin:
            while True:
                is_requested = self._request_pending.wait(thresholds.MAX_SYNC_DELAY_SECONDS)
                if not is_requested and not self._unsynced_result_count:
                    continue
                self._request_pending.clear()
                self._unsynced_result_count = 0
                if worker.poll() is not None:
                    return
                # The command is read first, so that a finish request always has the path.
                command = self._command
                sweep_path = str(self._sweep_path) if self._sweep_path else None
                worker.stdin.write(json.dumps([command, sweep_path]).encode() + b"\n")


def _start_worker() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "bpexp.tracking.worker"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=build_child_environment() | {"OPENBLAS_NUM_THREADS": "1"},
        # These keep the terminal's Ctrl-C from the worker, on POSIX and on Windows respectively.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
