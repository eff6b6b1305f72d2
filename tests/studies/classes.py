"""The table in docs/classification.md: interval coverage and calibration, measured on new rows."""

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bpexp.models.calibration import normalise_class_scores
from tests.evaluation import simulated
from tests.studies.running import print_row

DRAW_COUNT = 40
NEW_ROW_COUNT = 20_000
INPUT_NAMES = list("abcd")
SETTINGS = "algo=scg", "train.target_margin=0.1", "train.max_fail=20", "baselines=linear"
# The row count, the class separation, and each class's logit offset.
SCENARIOS = {
    "4% faults, 400 rows": (400, 1.0, (0, -4.0)),
    "4% clear faults, 400 rows": (400, 4.0, (0, -10.0)),
    "15% faults, 1,000 rows": (1000, 1.5, (0, -2.8)),
    "two balanced classes, 400 rows": (400, 3.0, (0, 0)),
    "three classes, 150 rows": (150, 4.0, (0, 0, 0)),
}


def generate_classes(rng, row_count, separation, offsets):
    x = rng.normal(size=(row_count, 4))
    signals = np.column_stack([0 * x[:, 0], x[:, 0] + 0.7 * x[:, 1] * x[:, 2], x[:, 3] - x[:, 0]])
    probabilities = softmax(separation * signals[:, : len(offsets)] + offsets, axis=1)
    labels = (rng.random((row_count, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    return pd.DataFrame(x, columns=INPUT_NAMES).assign(state=np.array(["ok", "fault", "worn"])[labels])


def measure_draw(seed, row_count, separation, offsets):
    """Return whether each confidence interval covers the score on new rows, and some of those scores."""
    rng = np.random.default_rng(seed)
    train_frame = generate_classes(rng, row_count, separation, offsets)
    new_frame = generate_classes(rng, NEW_ROW_COUNT, separation, offsets)
    summary, model = simulated.run_sweep(train_frame, *SETTINGS)
    x = new_frame[INPUT_NAMES].to_numpy()
    y_true = (new_frame.state.to_numpy()[:, None] == model.classes_).astype(float)
    task = model.task
    raw_predictions = model.predict_raw(x)
    true_scores = task.compute_scores(y_true, model.compute_probabilities(raw_predictions))
    uncalibrated_scores = task.compute_scores(y_true, normalise_class_scores(raw_predictions))
    coverage = {key: low <= true_scores[key] <= high for key, (low, high) in summary.best.interval.items()}

    linear = make_pipeline(StandardScaler(), LogisticRegression())
    linear.fit(train_frame[INPUT_NAMES].to_numpy(), train_frame.state)
    linear_probabilities = linear.predict_proba(x)[:, np.searchsorted(linear.classes_, model.classes_)]
    linear_score = task.compute_score(task.primary_metric, y_true, linear_probabilities)
    true_difference = true_scores[task.primary_metric.name] - linear_score
    reported_difference = summary.baseline_differences["linear"]
    difference_error = abs(true_difference - reported_difference.value)
    return coverage | {
        "baseline difference": difference_error <= reported_difference.half_width,
        "true sensitivity": true_scores["sensitivity"],
        "uncalibrated log loss": uncalibrated_scores["log_loss"],
        "calibrated log loss": true_scores["log_loss"],
    }


def main():
    for name, scenario in SCENARIOS.items():
        draws = [measure_draw(seed, *scenario) for seed in range(DRAW_COUNT)]
        means = pd.DataFrame(draws).astype(float).mean()
        print_row(name, *(f"{key} {value:.3f}" for key, value in means.items()))
