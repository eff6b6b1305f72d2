import io
import queue
import sys

import pytest

from bpexp.common import progress

TIMEOUT_SECONDS = 30


@pytest.fixture
def logged_messages(monkeypatch):
    messages = queue.Queue()
    monkeypatch.setattr(progress.logger, "info", messages.put)
    return messages


@pytest.fixture
def without_delay(monkeypatch):
    monkeypatch.setattr(progress, "_INITIAL_DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "_MIN_TASK_SECONDS", -1)
    monkeypatch.setattr(progress, "_REFRESH_INTERVAL_SECONDS", 0.001)


def wait_for_text(messages, text):
    while text not in str(messages.get(timeout=TIMEOUT_SECONDS)):
        pass


def test_quick_work_is_silent(logged_messages):
    assert list(progress.iter_with_progress([1, 2], "Fast")) == [1, 2]
    assert logged_messages.empty()


def test_innermost_task_is_logged_with_its_count_and_detail(monkeypatch, without_delay, logged_messages):
    monkeypatch.setattr(progress, "_LOG_INTERVAL_SECONDS", 0)
    with progress.track_progress("Outer"):
        with progress.track_progress("Inner", total=3) as task:
            task.advance()
            progress.report_step_detail("epoch 7")
            wait_for_text(logged_messages, "Inner: 1 of 3, epoch 7 ... (")
        wait_for_text(logged_messages, "Outer ... (")


def test_terminal_gets_a_bar_and_its_cursor_back(monkeypatch, without_delay, logged_messages):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    displayed_messages = queue.Queue()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "progress_listeners", [displayed_messages.put])
    with pytest.raises(KeyError), progress.track_progress("[bold]", total=2):
        wait_for_text(displayed_messages, "[bold]: 0 of 2")
        raise KeyError
    assert "[bold]: 0 of 2" in terminal.getvalue()
    assert sys.stderr is terminal
    assert terminal.getvalue().count("\x1b[?25l") == terminal.getvalue().count("\x1b[?25h")
    assert logged_messages.empty()
