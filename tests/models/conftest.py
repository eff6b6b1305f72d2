from types import SimpleNamespace

import pytest

from bpexp.evaluation.diagnostics import ModelDiagnostics
from bpexp.storage.sweep_directory import SweepDirectory
from tests.export.models import build_all_cases
from tests.inspection.tables import STRENGTH, generate_mixtures
from tests.studies.using import train_model


@pytest.fixture(scope="session")
def cases():
    """Models with random weights, each with rows to predict for."""
    return build_all_cases()


@pytest.fixture(scope="session")
def mixture_model():
    """A model with two targets, trained on mixtures whose three parts sum to 100."""
    with train_model(
        generate_mixtures(), "net.hidden=7", "repeats=5", f"data.target=[{STRENGTH},cost]"
    ) as model:
        yield model


@pytest.fixture
def without_training_results(monkeypatch):
    """Let commands open a model that was never trained, and so has no summary, intervals or domain."""
    monkeypatch.setattr(SweepDirectory, "load_summary", lambda _: SimpleNamespace(best=None))
    monkeypatch.setattr(ModelDiagnostics, "prediction_intervals", ())
    monkeypatch.setattr(ModelDiagnostics, "warning_domain", None)
