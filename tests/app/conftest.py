import asyncio

import pytest

from bpexp.app.sweep_form import SweepForm
from bpexp.app.workspace import Workspace
from bpexp.config.execution_options import ExecutionOptions


@pytest.fixture
def workspace(tmp_path):
    return Workspace(ExecutionOptions(out=str(tmp_path / "runs")))


@pytest.fixture
def upload_frame(workspace):
    """A function that uploads a DataFrame as CSV, and returns the form that reads it."""

    def upload(frame):
        upload_id = asyncio.run(workspace.uploads.save_text("table.csv", frame.to_csv(index=False)))
        return SweepForm({"data.path": upload_id})

    return upload
