"""scikit-learn estimators. They use the same resolver and training code as sweeps."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from bpexp.common.arrays import FloatArray
from bpexp.errors import InputError
from bpexp.estimators.arrays import validate_sample_weight
from bpexp.estimators.base import BaseNetworkEstimator
from bpexp.estimators.parameters import convert_value_errors
from bpexp.i18n import translate
from bpexp.models.calibration import normalise_class_scores


class BPRegressor(RegressorMixin, BaseNetworkEstimator):
    __doc__ = BaseNetworkEstimator.__doc__

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The inputs. NaN is a missing value.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            A non-negative weight for each row.

        Returns
        -------
        self
        """
        if self.class_weight is not None:
            raise InputError(translate("class_weight is for BPClassifier. Give fit a sample_weight."))
        x, y = self._validate_training_data(X, y, multi_output=True, y_numeric=True)
        self._is_target_1d = y.ndim == 1
        with convert_value_errors():
            targets = np.asarray(y, dtype=float).reshape(len(y), -1)
        return self._fit_arrays(
            x, targets, validate_sample_weight(sample_weight, len(x)), is_classification=False
        )

    def predict(self, X: Any) -> FloatArray:
        """Return the predictions for `X` (n_samples, n_features), with the dimensions of `y` in `fit`."""
        predictions = self._predict_outputs(X)
        return predictions[:, 0] if self._is_target_1d else predictions

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class BPClassifier(ClassifierMixin, BaseNetworkEstimator):
    __doc__ = BaseNetworkEstimator.__doc__

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the network, and set `classes_`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The inputs. NaN is a missing value.
        y : array-like of shape (n_samples,)
            The class labels.
        sample_weight : array-like of shape (n_samples,), optional
            A non-negative weight for each row. It is multiplied by the class weight.

        Returns
        -------
        self
        """
        x, y = self._validate_training_data(X, y)
        with convert_value_errors():
            check_classification_targets(y)
        if not self._is_warm_start:
            self.classes_ = np.unique(y)
        elif not np.isin(y, self.classes_).all():
            raise InputError(translate("warm_start cannot add a class that the first fit did not have."))
        class_indices = np.searchsorted(self.classes_, y)
        row_weights = validate_sample_weight(sample_weight, len(x))
        if self.class_weight == "balanced":
            class_totals = np.bincount(class_indices, row_weights)[class_indices]
            row_weights = row_weights / np.where(class_totals > 0, class_totals, 1)
        elif self.class_weight is not None:
            with convert_value_errors():
                class_weights = compute_sample_weight(self.class_weight, y)
            row_weights = validate_sample_weight(row_weights * class_weights, len(x))
        one_hot_targets = np.eye(len(self.classes_))[class_indices]
        return self._fit_arrays(x, one_hot_targets, row_weights, is_classification=True)

    def predict(self, X: Any) -> np.ndarray:
        """Return the class label of each row of `X` (n_samples, n_features)."""
        class_indices = self._predict_outputs(X).argmax(axis=1)
        return self.classes_[class_indices]

    def predict_proba(self, X: Any) -> FloatArray:
        """Return the class probabilities (n_samples, n_classes), in the order of `classes_`."""
        return normalise_class_scores(self._predict_outputs(X))
