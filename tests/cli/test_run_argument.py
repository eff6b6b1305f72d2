"""Which sweep RUN names."""

import shutil

import pytest

from tests.cli.helpers import EXPORT_LATEST


def test_command_reports_which_sweep_it_uses(command, sweep_path):
    exit_code, _, stderr = command(*EXPORT_LATEST)
    assert exit_code == 0
    assert sweep_path.name in stderr


@pytest.mark.parametrize("plan_text", [None, "", "{}", '{"format": 2, "crea'])
def test_latest_does_not_skip_corrupt_newest_sweep(command, sweep_path, plan_text):
    newest_path = shutil.copytree(sweep_path, sweep_path.with_name("21000101-000000-sine"))
    if plan_text is None:
        (newest_path / "sweep.json").unlink()
    else:
        (newest_path / "sweep.json").write_text(plan_text)
    exit_code, _, stderr = command(*EXPORT_LATEST)
    assert exit_code == 2
    assert newest_path.name in stderr
    assert "damaged" in stderr

    newest_path.rename(sweep_path.with_name("20000101-000000-sine"))
    assert command(*EXPORT_LATEST)[0] == 0
