"""Resolution of MLflow run IDs."""

from bpexp.tracking.lookup import resolve_mlflow_reference
from tests.tracking.helpers import fetch_runs, log_in_process

UNKNOWN_RUN_ID = "0" * 32


def test_lookup_does_not_create_store(sweep_path):
    assert resolve_mlflow_reference(UNKNOWN_RUN_ID, sweep_path.parent) is None
    assert not (sweep_path.parent / "mlflow.db").exists()


def test_run_id_resolves_to_renamed_sweep_and_configuration(sweep_path, add_sweep):
    output_directory = sweep_path.parent
    log_in_process(sweep_path)
    log_in_process(add_sweep("other", delay_seconds=1))
    run_id = fetch_runs(sweep_path)[1].info.run_id
    renamed_path = sweep_path.rename(output_directory / "renamed")
    assert resolve_mlflow_reference(run_id, output_directory) == (renamed_path, 1)
    assert resolve_mlflow_reference(UNKNOWN_RUN_ID, output_directory) is None
