"""Keeps a network's thousands of columns from drowning the named features."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from radloom.base import Array
from radloom.learning.feature_sets import OF_NETWORK


def block_weights(columns: Sequence[str]) -> Array | None:
    """For standardised columns: each of the two blocks gets half the variance. None if there is only one."""
    block = np.array([bool(OF_NETWORK.fullmatch(column)) for column in columns], int)
    sizes = np.bincount(block, minlength=2)
    return np.sqrt(len(columns) / 2 / sizes)[block] if sizes.all() else None


class Weigh(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, weights: Array) -> None:
        self.weights = weights

    def fit(self, X: Array, y: Any = None) -> Self:
        self.n_features_in_ = X.shape[1]
        return self

    def transform(self, X: Array) -> Array:
        return np.asarray(X * self.weights)
