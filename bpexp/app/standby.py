"""The app's child processes, and one that waits with the libraries imported, so that a job starts at once."""

import json
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

import psutil

from bpexp.common.child_process import build_child_environment

_STANDBY_MODULE = "bpexp.cli.standby_runner"


def start_module(module: str, arguments: Sequence[str], **streams: Any) -> psutil.Popen:
    """Run `python -m module`, with `streams` as for `Popen`. Neither Ctrl-C nor the app's exit stops it."""
    return psutil.Popen(
        [sys.executable, "-P", "-X", "utf8", "-m", module, *arguments],
        env=build_child_environment(),
        start_new_session=True,  # POSIX
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # Windows: its own, hidden console
        **streams,
    )


class StandbyProcess:
    """At most one idle process, which runs one job. It exits with the app, when its stdin closes."""

    def __init__(self) -> None:
        self._process: psutil.Popen | None = None

    def ensure_started(self) -> None:
        if self._process is None:
            null = subprocess.DEVNULL
            self._process = start_module(
                _STANDBY_MODULE, [], stdin=subprocess.PIPE, stdout=null, stderr=null, bufsize=0
            )

    def submit(self, arguments: Sequence[str]) -> psutil.Popen | None:
        """Pass `job_runner`'s `arguments` to the process, and return it. Return None if none is waiting."""
        process, self._process = self._process, None
        if process is None:
            return None
        try:
            with process.stdin:
                process.stdin.write(json.dumps(arguments).encode())
        except OSError:  # it has exited
            process.wait()
            return None
        return process
