"""Pipeline steps that compare rows with the training rows.

The costly matrix is a step of its own, so that one serves a whole tuning grid.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin

from radloom.base import Array


class Pairwise(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Dot products with each training row, or squared distances to it."""

    def __init__(self, distances: bool = False) -> None:
        self.distances = distances

    def fit(self, X: Array, y: Any = None) -> Self:
        self.rows_ = X
        return self

    def transform(self, X: Array) -> Array:
        matrix: Array = X @ self.rows_.T
        if self.distances:
            matrix *= -2
            matrix += np.vecdot(X, X)[:, None]
            matrix += np.vecdot(self.rows_, self.rows_)
        return matrix


class Kernel(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """libsvm's kernel functions: `rbf` of squared distances, `poly` and `sigmoid` of dot products."""

    def __init__(self, kind: str = "rbf", gamma: float = 1.0, degree: int = 3) -> None:
        self.kind, self.gamma, self.degree = kind, gamma, degree

    def fit(self, X: Array, y: Any = None) -> Self:
        self.n_features_in_ = X.shape[1]
        return self

    def transform(self, X: Array) -> Array:
        matrix = X * (-self.gamma if self.kind == "rbf" else self.gamma)
        if self.kind != "poly":
            return np.asarray((np.exp if self.kind == "rbf" else np.tanh)(matrix, out=matrix))
        matrix += 1
        power = matrix.copy()
        for _ in range(self.degree - 1):  # `**` is many times slower on negative numbers
            power *= matrix
        return power


class Neighbours(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """k nearest neighbours. A tied vote goes to the tied neighbour that is first in the training set."""

    def __init__(self, k: int = 5) -> None:
        self.k = k

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_, self.y_ = np.unique(y, return_inverse=True)
        return self

    def predict_proba(self, X: Array) -> Array:
        k = min(self.k, len(self.y_))
        nearest = np.sort(np.argpartition(X, k - 1, axis=1)[:, :k], axis=1)
        voters = self.y_[nearest]
        votes = (voters[:, :, None] == np.arange(len(self.classes_))).sum(axis=1).astype(float)
        tied = votes == votes.max(axis=1, keepdims=True)
        rows = np.arange(len(X))
        winner = voters[rows, np.take_along_axis(tied, voters, axis=1).argmax(axis=1)]
        votes[rows, winner] += 1e-6 * (tied.sum(axis=1) > 1)
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))

    def predict(self, X: Array) -> Array:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
