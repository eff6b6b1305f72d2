"""The rule that turns class probabilities into a predicted class, allowing for class imbalance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bpexp.common.arrays import FloatArray, IntArray
from bpexp.models.thresholds import MAX_BALANCED_CLASS_RATIO, MIN_WEIGHTED_CLASS_COUNT


@dataclass(frozen=True)
class DecisionRule:
    """Predicts the class with the highest probability / frequency^balance.

    A balance of 0 takes the most probable class, which maximises accuracy. A balance of 1 gives every class
    the same total weight, however rare, which maximises balanced accuracy.
    """

    class_counts: tuple[int, ...]  # each class's row count
    balance: float = 0.0

    @classmethod
    def from_class_counts(cls, class_counts: tuple[int, ...]) -> DecisionRule:
        """Return the default rule: a balance of 1 for imbalanced classes, and otherwise 0."""
        return cls(class_counts, balance=1.0 if cls(class_counts).is_imbalanced else 0.0)

    @property
    def is_imbalanced(self) -> bool:
        return max(self.class_counts) > MAX_BALANCED_CLASS_RATIO * min(self.class_counts)

    @cached_property
    def descending_frequency_indices(self) -> IntArray:
        """The class indices, from the commonest class to the rarest."""
        return np.argsort(-np.array(self.class_counts), kind="stable")

    @cached_property
    def class_weights(self) -> FloatArray:
        counts = np.maximum(self.class_counts, MIN_WEIGHTED_CLASS_COUNT)
        return (counts.max() / counts) ** self.balance

    def predict_class_indices(self, probabilities: FloatArray) -> IntArray:
        """Return the index of the predicted class along the last axis of `probabilities`."""
        return (probabilities * self.class_weights).argmax(axis=-1)
