"""Logistic regression, with the objective, solver and tolerances of scikit-learn's.

A study fits thousands of small ones, on which scikit-learn spends most of its time checking its input.
"""

from typing import Self

import numpy as np
import scipy
from sklearn.base import BaseEstimator, ClassifierMixin

from radloom.base import Array
from radloom.learning.calibration import log_softmax

SOLVER = {"maxiter": 1000, "maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}


class Logistic(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Minimises the summed log loss plus |weights|² / 2C. Of two classes, the first always scores 0."""

    def __init__(self, C: float = 1.0, balanced: bool = False) -> None:
        self.C, self.balanced = C, balanced

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_, y, sizes = np.unique(y, return_inverse=True, return_counts=True)
        classes, columns = len(sizes), X.shape[1]
        shares = 1 / (classes * sizes[y]) if self.balanced else np.full(len(y), 1 / len(y))
        free = slice(1, 2) if classes == 2 else slice(0, classes)
        targets, penalty = (y == np.arange(classes)[:, None]) * shares, 1 / (self.C * len(y))
        shape = (free.stop - free.start, columns + 1)  # the last column holds the offsets

        def loss(point: Array) -> tuple[float, Array]:
            weights, offsets = point.reshape(shape)[:, :-1], point.reshape(shape)[:, -1:]
            scores = np.zeros(targets.shape)
            scores[free] = weights @ X.T + offsets
            logs = log_softmax(scores)
            error = (np.exp(logs) * shares - targets)[free]
            gradient = np.concatenate(
                [error @ X + penalty * weights, error.sum(axis=1, keepdims=True)], axis=1
            )
            return float(penalty / 2 * np.vdot(weights, weights) - np.vdot(targets, logs)), gradient.ravel()

        best = scipy.optimize.minimize(
            loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=SOLVER
        )
        solution = np.zeros((classes, columns + 1))
        solution[free] = best.x.reshape(shape)
        self.weights_, self.offsets_ = solution[:, :-1].T.copy(), solution[:, -1].copy()
        return self

    def decision_function(self, X: Array) -> Array:
        """(rows, classes)."""
        return np.asarray(X @ self.weights_ + self.offsets_)
