"""The MLflow entry point of stored models. Every model format imports it from this path."""

from pathlib import Path

from bpexp.storage.model_store import load_model
from bpexp.storage.pyfunc import PyfuncModel


def _load_pyfunc(path: str) -> PyfuncModel:
    """Load the model directory at `path`. `mlflow.pyfunc.load_model` calls this function by name."""
    return PyfuncModel(load_model(Path(path)))
