"""Draws in each feature's outliers. Many radiomic features have long tails, which mislead a linear model."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from radloom.base import Array


class Squash(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A tanh about the median, across two robust standard deviations. Each column keeps its variance."""

    def fit(self, X: Array, y: Any = None) -> Self:
        low, self.centres_, high = np.percentile(X, [16, 50, 84], axis=0)
        spreads = X.std(axis=0)
        self.widths_ = np.where(high - low > 1e-9, high - low, 2 * spreads + 1e-9)
        self.scales_ = spreads / (np.tanh((X - self.centres_) / self.widths_).std(axis=0) + 1e-9)
        return self

    def transform(self, X: Array) -> Array:
        return np.asarray(np.tanh((X - self.centres_) / self.widths_) * self.scales_)
