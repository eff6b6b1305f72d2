"""The value that commands and views use in order to work with a trained model."""

from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.models.ensemble import Ensemble
from bpexp.storage.summary import BestConfiguration
from bpexp.storage.sweep_directory import SweepDirectory


@dataclass(frozen=True, eq=False)
class SweepModel:
    """An ensemble with its test results and the sweep that trained it.

    `bpexp.sweeps.configuration_model` builds one for any configuration of a sweep.
    """

    directory: SweepDirectory
    ensemble: Ensemble
    configuration: BestConfiguration  # its index, settings and test scores
    test_indices: IntArray
    test_predictions: FloatArray  # (rows, outputs), behind the scores in `configuration.committee`
    is_final_model: bool  # whether it is the model that the sweep saved and reports on


def load_final_model(directory: SweepDirectory) -> SweepModel:
    """Read the model that a finished sweep saved, with its test results."""
    ensemble = directory.load_model()
    test_indices = directory.splits.test_indices
    test_predictions = np.empty((0, ensemble.output_count))
    if len(test_indices):
        test_indices, test_predictions = directory.load_test_predictions()
    best = directory.load_summary().best
    return SweepModel(directory, ensemble, best, test_indices, test_predictions, is_final_model=True)
