"""Logistic regression, with the objective and tolerance of scikit-learn's."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from radloom.base import Array
from radloom.learning.lbfgs import fit_softmax


class Logistic(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Minimises the summed log loss plus |weights|² / 2C. Of two classes, the first always scores 0."""

    def __init__(self, C: float = 1.0, balanced: bool = False) -> None:
        self.C, self.balanced = C, balanced

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_, y, sizes = np.unique(y, return_inverse=True, return_counts=True)
        classes = len(sizes)
        shares = 1 / (classes * sizes[y]) if self.balanced else np.full(len(y), 1 / len(y))
        X = np.require(X, float, ["C_CONTIGUOUS", "WRITEABLE"])  # Numba would compile anew for any other
        self.set_coefficients(
            fit_softmax(X, y, shares, 1 / (self.C * len(y)), 1 if classes == 2 else classes)
        )
        return self

    def set_coefficients(self, rows: Array) -> None:
        """A row for each class, or for the second of two: its weights, and then its offset."""
        rows = np.vstack([np.zeros_like(rows), rows]) if len(self.classes_) == 2 else rows
        self.weights_, self.offsets_ = rows[:, :-1].T.copy(), rows[:, -1].copy()

    def decision_function(self, X: Array) -> Array:
        """(rows, classes)."""
        return np.asarray(X @ self.weights_ + self.offsets_)
