"""CatBoost and RealMLP at their defaults, on one thread. They need the `peers` extra."""

import logging
import tempfile
import time
from pathlib import Path

import numpy as np
from joblib import Memory

from tests.studies.tables import build_folds, compute_squared_error

PEERS = ("CatBoost", "RealMLP")


def _create_peer_model(peer, is_classification):
    if peer == "CatBoost":
        from catboost import CatBoostClassifier, CatBoostRegressor

        model_class = CatBoostClassifier if is_classification else CatBoostRegressor
        return model_class(verbose=0, thread_count=1, allow_writing_files=False)
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    logging.disable(logging.INFO)
    options = {"n_threads": 1, "random_state": 0, "device": "cpu"}
    if is_classification:  # by default it stops on the class error, which suits the Brier score less well
        return RealMLP_TD_Classifier(val_metric_name="cross_entropy", **options)
    return RealMLP_TD_Regressor(**options)


@Memory(Path(tempfile.gettempdir()) / "bpexp-peers", verbose=0).cache
def measure_peer_error(peer, table):
    """Return the test error, and the CPU seconds of one fit."""
    frame = table.read()
    errors, seconds = [], []
    x, y = frame.to_numpy()[:, :-1], frame.y.to_numpy()
    for train, test in build_folds(len(y), table.max_train_rows):
        model = _create_peer_model(peer, table.is_classification)
        start_time = time.process_time()
        model.fit(x[train], y[train])
        seconds.append(time.process_time() - start_time)
        errors.append(
            compute_squared_error(
                y[test], (model.predict_proba if table.is_classification else model.predict)(x[test])
            )
        )
    return float(np.sqrt(np.mean(errors))), float(np.mean(seconds))
