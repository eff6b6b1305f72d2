"""Synchronisation of all sweeps for the dashboard."""

from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.dashboard import StoreSynchroniser
from bpexp.tracking.store import TrackingStore
from tests.tracking.helpers import assert_logged_once


def test_outdated_model_is_reported_once_and_not_rewritten(sweep_path, capsys):
    requirements_path = sweep_path / "model/requirements.txt"
    requirements_path.unlink()
    sweep = SweepDirectory(sweep_path)
    with TrackingStore(sweep_path.parent) as store:
        synchroniser = StoreSynchroniser(store)
        synchroniser.sync_sweeps([sweep])
        synchroniser.sync_sweeps([sweep])
    assert capsys.readouterr().err.count(sweep.format_command("resume")) == 1
    assert not requirements_path.exists()
    assert_logged_once(sweep_path)
