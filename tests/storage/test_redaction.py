"""The redacted view of a sweep."""

import pytest

from bpexp.storage.redaction import _extract_error_type, _redact_command


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["data.path=/home/ann/my data/a.csv"], ["data.path=a.csv"]),
        (["data.test_path='C:\\Users\\ann\\b.csv'"], ["data.test_path=b.csv"]),
        (["data.path=~/scans/", "+sweep=/home/ann/grid.yaml"], ["data.path=scans", "+sweep=grid.yaml"]),
        (["out=/home/ann/runs", "cluster=tcp://server:8786", "seed=1"], ["seed=1"]),
        (
            ["--config-dir", "/home/ann", "--plugin", "../ann/p.py"],
            ["--config-dir", "DIR", "--plugin", "p.py"],
        ),
        (
            ["data.target=Flow (m3/h)", "net.hidden=2,[3,4]"],
            ["data.target=Flow (m3/h)", "net.hidden=2,[3,4]"],
        ),
    ],
)
def test_command_keeps_settings_and_file_names_only(command, expected):
    assert list(_redact_command(command)) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("OSError: cannot open /home/ann/a.csv", "OSError"),
        ("MemoryError", "MemoryError"),
        ("The loss huber raised an error in /home/ann/p.py: 41234", "PluginError"),
    ],
)
def test_failure_message_is_reduced_to_error_type(message, expected):
    assert _extract_error_type(message) == expected
