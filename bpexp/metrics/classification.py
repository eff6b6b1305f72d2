"""Classification metrics. Each returns NaN where it is undefined.

Every array has shape (rows, classes), with the rarest class last. `y_true` and `y_pred` are one-hot. A row
whose class was absent from training is all zeros in `y_true`, and counts as misclassified.
"""

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.metrics.thresholds import MIN_PROBABILITY


def compute_accuracy(y_true: FloatArray, y_pred: FloatArray) -> float:
    is_correct = y_true[np.arange(len(y_pred)), y_pred.argmax(axis=1)]
    return 1 - float((1 - is_correct).mean())


def compute_balanced_accuracy(y_true: FloatArray, y_pred: FloatArray) -> float:
    """Return the mean recall of the classes that occur. All unknown classes count as one, with recall 0."""
    recalls = compute_recall_by_class(y_true, y_pred)
    recalls = recalls[~np.isnan(recalls)]
    has_unknown_class = y_true.sum() < len(y_true)
    return float(recalls.sum() / (len(recalls) + int(has_unknown_class)))


def compute_sensitivity(y_true: FloatArray, y_pred: FloatArray) -> float:
    """Return the recall of the rarest class."""
    return float(compute_recall_by_class(y_true, y_pred)[-1])


def compute_specificity(y_true: FloatArray, y_pred: FloatArray) -> float:
    """Return the fraction of the other classes' rows that are not assigned to the rarest class."""
    false_positive_count = float((1 - y_true[:, -1]) @ y_pred[:, -1])
    return 1 - _divide_or_nan(false_positive_count, count_other_class_rows(y_true))


def compute_f1(y_true: FloatArray, y_pred: FloatArray) -> float:
    """Return the F1 score of the rarer of two classes, or the macro average over more."""
    scores = compute_f1_by_class(y_true, y_pred)[_select_scored_classes(y_true)]
    scores = scores[~np.isnan(scores)]
    return _divide_or_nan(scores.sum(), len(scores))


@np.errstate(invalid="ignore")
def compute_recall_by_class(y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
    return _count_true_positives(y_true, y_pred) / y_true.sum(axis=0)


@np.errstate(invalid="ignore")
def compute_precision_by_class(y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
    return _count_true_positives(y_true, y_pred) / y_pred.sum(axis=0)


@np.errstate(invalid="ignore")
def compute_f1_by_class(y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
    return 2 * _count_true_positives(y_true, y_pred) / (y_true + y_pred).sum(axis=0)


def compute_roc_auc(y_true: FloatArray, probabilities: FloatArray) -> float:
    """Return the macro average of the one-vs-rest areas under the ROC curve. A tie counts as half."""
    scored_classes = _select_scored_classes(y_true)
    areas = []
    for is_positive, scores in zip(
        y_true.T[scored_classes] > 0, probabilities.T[scored_classes], strict=True
    ):
        positives = scores[is_positive]
        pair_count = len(positives) * (len(scores) - len(positives))
        if pair_count:
            sorted_scores = np.sort(scores)
            positives.sort()  # the search is quicker for sorted keys
            doubled_wins = sorted_scores.searchsorted(positives) + sorted_scores.searchsorted(
                positives, "right"
            )
            # The doubled wins of the positives over each other add up to the square of their count.
            areas.append((doubled_wins.sum() - len(positives) ** 2) / (2 * pair_count))
    return _divide_or_nan(sum(areas), len(areas))


def compute_brier_score(y_true: FloatArray, probabilities: FloatArray) -> float:
    """Return the Brier score. By convention, for two classes it is the squared error of one probability."""
    residuals = probabilities - y_true
    # A row of an unknown class adds 1, for the column that it lacks.
    squared_error = np.einsum("ij,ij", residuals, residuals) + len(y_true) - y_true.sum()
    return float(squared_error / len(y_true) / (2 if y_true.shape[1] == 2 else 1))


def compute_log_loss(y_true: FloatArray, probabilities: FloatArray) -> float:
    true_class_probabilities = np.einsum("ij,ij->i", y_true, probabilities)
    return float(-np.log(np.maximum(true_class_probabilities, MIN_PROBABILITY)).mean())


# Upper bounds on a metric's effective sample size. The few rows of a rare class can all be correct by chance.


def count_rarest_class_rows(y_true: FloatArray) -> float:
    return float(y_true[:, -1].sum())


def count_other_class_rows(y_true: FloatArray) -> float:
    return len(y_true) - count_rarest_class_rows(y_true)


def compute_balanced_sample_size(y_true: FloatArray) -> float:
    """Return the number of classes that occur, times the harmonic mean of their row counts."""
    class_counts = y_true.sum(axis=0)
    class_counts = class_counts[class_counts > 0]
    return _divide_or_nan(len(class_counts) ** 2, (1 / class_counts).sum())


def _select_scored_classes(y_true: FloatArray) -> slice:
    """Return the columns to average over: the rarer of two classes, or else all."""
    return slice(1 if y_true.shape[1] == 2 else 0, None)


def _count_true_positives(y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
    return np.einsum("ij,ij->j", y_true, y_pred)


def _divide_or_nan(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else np.nan
