"""Small models of the synthetic data sets, each trained once per session."""

import pytest

from tests.inspection.tables import STRENGTH, generate_faults, generate_mixtures
from tests.studies.using import train_model


@pytest.fixture(scope="session")
def mixture_model():
    overrides = ["net.hidden=7", "repeats=5", f"data.target=[{STRENGTH},cost]"]
    with train_model(generate_mixtures(), *overrides) as model:
        yield model


@pytest.fixture(scope="session")
def fault_model():
    with train_model(generate_faults(), "algo=scg", "net.hidden=3", "repeats=5") as model:
        yield model
