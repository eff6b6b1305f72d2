"""A hidden-size sweep without bpexp: a Hydra multirun of scikit-learn, logged to MLflow."""

import argparse
import time
import warnings
from dataclasses import dataclass

import hydra
import numpy as np
from hydra.core.config_store import ConfigStore
from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

# The argparse of Python 3.14 rejects the help text of Hydra 1.3.
argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]

TRAIN, VALIDATION, TEST = range(3)  # the values of `roles` in splits.npz
MAX_PIXEL_VALUE = 16
DEFAULT_EXPERIMENT_ID = "0"


@dataclass
class TrialSettings:
    hidden: int = 10
    repeat: int = 0


ConfigStore.instance().store(name="config", node=TrialSettings)


def log_trial(settings, loss_curve, scores):
    """Log one run to the MLflow store in the working directory, in one batch."""
    client = MlflowClient("sqlite:///peer.db")
    timestamp_ms = int(1000 * time.time())
    run_id = client.create_run(DEFAULT_EXPERIMENT_ID).info.run_id
    metrics = [Metric("loss", loss, timestamp_ms, step=epoch) for epoch, loss in enumerate(loss_curve)]
    metrics += [Metric(name, score, timestamp_ms, step=0) for name, score in scores.items()]
    client.log_batch(run_id, metrics, [Param(key, str(value)) for key, value in settings.items()])
    client.set_terminated(run_id)


@hydra.main(version_base=None, config_name="config")
def run_trial(settings):
    """Train on the repeat's split from splits.npz, and write the validation and test accuracy to a file."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    pixels, labels = load_digits(return_X_y=True)
    inputs = pixels / MAX_PIXEL_VALUE
    with np.load("splits.npz") as splits:
        roles = splits["roles"][settings.repeat]
    model = MLPClassifier((settings.hidden,), activation="tanh", random_state=settings.repeat)
    model.fit(inputs[roles == TRAIN], labels[roles == TRAIN])
    scores = {
        "val_accuracy": model.score(inputs[roles == VALIDATION], labels[roles == VALIDATION]),
        "test_accuracy": model.score(inputs[roles == TEST], labels[roles == TEST]),
    }
    log_trial(settings, model.loss_curve_, scores)
    np.savetxt(f"scores-{settings.hidden}-{settings.repeat}.txt", list(scores.values()))


if __name__ == "__main__":
    run_trial()
