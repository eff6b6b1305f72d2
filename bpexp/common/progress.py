"""Progress reporting: a bar if stderr is a terminal, and otherwise periodic log lines.

Slow work runs inside `track_progress`. Such blocks may nest, on any thread. While one is open, a monitor
thread displays the innermost. It displays nothing if the work ends within `_INITIAL_DELAY_SECONDS`.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import length_hint
from typing import TYPE_CHECKING

from bpexp.common.log import get_logger
from bpexp.i18n import Message, Translatable, translate

if TYPE_CHECKING:
    from rich.progress import Progress

logger = get_logger(__name__)

_INITIAL_DELAY_SECONDS = 3.0
_LOG_INTERVAL_SECONDS = 10.0
_REFRESH_INTERVAL_SECONDS = 0.25
_MIN_TASK_SECONDS = 1.0  # a shorter task does not replace the one that contains it, which would flicker

# Each is called on the monitor thread, with the text that is displayed.
progress_listeners: list[Callable[[Message], None]] = []


@dataclass(eq=False)
class ProgressTask:
    activity: Translatable
    total: int | None = None  # None if the work has no step count
    completed: int = 0
    step_detail: Translatable | None = None  # the state of the current step, shown only if that is slow
    start_time: float = field(default_factory=time.monotonic)
    step_start_time: float = field(default_factory=time.monotonic)

    def advance(self, step_count: int = 1) -> None:
        self.completed += step_count
        self.step_start_time = time.monotonic()
        self.step_detail = None

    def describe_state(self) -> Message:
        now = time.monotonic()
        text = self.activity
        if self.total and self.total > 1:
            text = translate(
                "{activity}: {completed:,} of {total:,}",
                activity=text,
                completed=self.completed,
                total=self.total,
            )
        if (detail := self.step_detail) and now - self.step_start_time > _INITIAL_DELAY_SECONDS:
            text = translate("{activity}, {detail}", activity=text, detail=detail)
        return translate("{activity} ... ({seconds:.0f} s)", activity=text, seconds=now - self.start_time)


class _Monitor:
    """The thread that displays the open tasks. It runs from the start of the first to the end of the last."""

    def __init__(self) -> None:
        self.tasks: list[ProgressTask] = []
        self._stopped = threading.Event()
        self._bar: Progress | None = None
        self._next_log_time = 0.0
        self._thread = threading.Thread(target=self._display_until_stopped, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _display_until_stopped(self) -> None:
        timeout = _INITIAL_DELAY_SECONDS
        try:
            while not self._stopped.wait(timeout):
                timeout = _REFRESH_INTERVAL_SECONDS
                if tasks := self.tasks.copy():
                    latest_start_time = time.monotonic() - _MIN_TASK_SECONDS
                    slow_tasks = [task for task in tasks if task.start_time < latest_start_time]
                    self._display_task((slow_tasks or tasks[:1])[-1])
        finally:
            if self._bar:
                self._bar.stop()

    def _display_task(self, task: ProgressTask) -> None:
        message = task.describe_state()
        for listener in progress_listeners:
            listener(message)
        if sys.stderr.isatty() and logger.isEnabledFor(logging.INFO):
            self._bar = self._bar or _start_bar()
            self._bar.tasks[0].total = task.total  # `update` cannot reset it to None
            self._bar.update(self._bar.task_ids[0], description=str(message), completed=task.completed)
            self._bar.refresh()
        elif time.monotonic() >= self._next_log_time:
            self._next_log_time = time.monotonic() + _LOG_INTERVAL_SECONDS
            logger.info(message)


_monitor: _Monitor | None = None
_monitor_lock = threading.RLock()


@contextmanager
def track_progress(activity: Translatable, total: int | None = None) -> Iterator[ProgressTask]:
    """Display `activity` and the elapsed time while the block runs. Call `advance` after each step."""
    global _monitor
    task = ProgressTask(activity, total)
    with _monitor_lock:
        monitor = _monitor = _monitor or _Monitor()
        monitor.tasks.append(task)
    try:
        yield task
    finally:
        with _monitor_lock:
            monitor.tasks.remove(task)
            if not monitor.tasks and monitor is _monitor:
                stop_progress_display()


def iter_with_progress[T](
    items: Iterable[T], activity: Translatable, total: int | None = None
) -> Iterator[T]:
    """Yield `items`, each as a step of `activity`. `total` defaults to their length, if they have one."""
    with track_progress(activity, total or length_hint(items) or None) as task:
        for item in items:
            yield item
            task.advance()


def report_step_detail(detail: Translatable) -> None:
    """Describe the current step of the innermost task, if there is one."""
    if monitor := _monitor:
        for task in monitor.tasks[-1:]:
            task.step_detail = detail


def stop_progress_display() -> None:
    """Remove the bar and restore the cursor, even if tasks are open. Any thread may call this."""
    global _monitor
    with _monitor_lock:
        if _monitor:
            _monitor.stop()
        _monitor = None


def _start_bar() -> Progress:
    """Start a bar on stderr. Until it stops, lines that are printed to the terminal appear above it."""
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(bar_width=20),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True, soft_wrap=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    bar.add_task("")
    bar.start()
    return bar
