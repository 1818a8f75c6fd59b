"""Keeps a network's thousands of columns from drowning the named features."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import f_classif

from radloom.base import Array


class Blocks(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Of standardised columns, each block gives half the `kept` ones, if it can, and half the variance."""

    def __init__(self, of_network: Array, kept: int) -> None:
        self.of_network, self.kept = of_network, kept

    def fit(self, X: Array, y: Array) -> Self:
        smaller, larger = sorted((np.flatnonzero(self.of_network == side) for side in (False, True)), key=len)
        if self.kept < X.shape[1]:
            strength = np.nan_to_num(f_classif(X, y)[0])
            smaller, larger = (each[np.argsort(-strength[each], kind="stable")] for each in (smaller, larger))
            smaller = smaller[: (self.kept + 1) // 2]
            larger = larger[: self.kept - len(smaller)]
        sizes = [len(smaller), len(larger)]
        self.columns_ = np.concatenate([smaller, larger])
        self.weights_ = np.sqrt(self.kept / 2 / np.repeat(sizes, sizes))
        return self

    def transform(self, X: Array) -> Array:
        return np.asarray(X[:, self.columns_] * self.weights_)
