"""The model behind the `metadata` row. It has to make as much of a confound as any classifier can.

Metadata has few columns, and often one alone matters. A forest ranks poorly along one smooth variable, and a
regression on every column is diluted by the others. So many small regressions and a forest are averaged, each
weighted by its likelihood on held-out groups (pseudo-Bayesian model averaging).
"""

from collections.abc import Iterator
from typing import Self

import numpy as np
import scipy
from sklearn.base import BaseEstimator, ClassifierMixin

from radloom.base import Array
from radloom.learning.forest import Forest

TREES, LEAF = 200, 3
FOLDS = 10
PENALTIES = np.array([1.0, 8.0])  # in groups
BUMPS = (4, 10)  # along a column: for a broad curve, and for a fine one
MOST_LEVELS = 30


class Baseline(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Like `Forest`, it is given the groups, and leaves held-out scores in `out_of_bag_`."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, X: Array, y: Array, groups: Array) -> Self:
        self.classes_, y = np.unique(y, return_inverse=True)
        _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        targets, weights = np.eye(len(self.classes_))[y], 1 / sizes[member]  # a group is one observation
        folds = np.random.default_rng(self.seed).permutation(len(sizes))[member] % FOLDS
        self.sorted_ = np.sort(X, axis=0)
        self.forest_ = Forest(TREES, leaf=LEAF, seed=self.seed).fit(X, y, groups)

        fits = [_ridge(terms, targets, weights, folds) for terms in self._models(X)]
        self.coefficients_ = [coefficients for coefficients, _ in fits]
        held_out = np.concatenate([*(scores for _, scores in fits), self.forest_.out_of_bag_[None]])
        errors = ((held_out - targets) ** 2).sum(axis=2) @ weights
        self.weights_ = scipy.special.softmax(-len(sizes) / 2 * np.log(errors + 1e-12))
        self.out_of_bag_ = np.tensordot(self.weights_, held_out, 1)
        return self

    def decision_function(self, X: Array) -> Array:
        """(rows, classes). Rounded, so that rows with the same metadata tie."""
        pairs = zip(self._models(X), self.coefficients_, strict=True)
        each = [_with_intercept(terms) @ coefficients for terms, coefficients in pairs]
        scores = np.concatenate([*each, self.forest_.predict_proba(X)[None]])
        return np.tensordot(self.weights_, scores, 1).round(10)

    def _models(self, X: Array) -> Iterator[Array]:
        """Each regression's terms: a column as a trend, a curve or levels, and then the columns together."""
        flags, trends, curves = [], [], []
        for values, known in zip(X.T, self.sorted_.T, strict=True):
            levels, counts = np.unique(known, return_counts=True)
            if len(levels) == 2:
                flags.append(values[:, None] == levels[1])
                yield flags[-1]
            elif len(levels) > 2:
                quantile = np.interp(values, levels, (counts.cumsum() - counts / 2) / len(known))[:, None]
                broad, fine = (_bumps(quantile, number) for number in BUMPS)
                trends.append(2 * quantile)
                curves.append(broad)
                yield from (trends[-1], broad, fine)
                if len(levels) <= MOST_LEVELS:
                    yield values[:, None] == levels
        for together in (flags, flags + trends, flags + curves):
            if len(together) > 1:
                yield np.hstack(together)


def _bumps(quantile: Array, number: int) -> Array:
    """Gaussians at even steps from 0 to 1."""
    return np.asarray(np.exp(-((quantile * (number - 1) - np.arange(number)) ** 2)))


def _with_intercept(terms: Array) -> Array:
    return np.column_stack([np.ones(len(terms)), terms])


def _ridge(terms: Array, targets: Array, weights: Array, folds: Array) -> tuple[Array, Array]:
    """For each penalty: coefficients from all rows, and each row's scores from the other folds.

    Each fold's sums are taken from the totals, which is far quicker than a fit of its own.
    """
    terms = _with_intercept(terms)
    weighted = terms.T * weights
    penalty = PENALTIES[:, None, None] * np.diag([1e-9] + [1] * (terms.shape[1] - 1))
    gram, moments = weighted @ terms + penalty, weighted @ targets
    held_out = np.empty((len(PENALTIES), *targets.shape))
    for fold in np.unique(folds):
        held = folds == fold
        own = weighted[:, held]
        held_out[:, held] = terms[held] @ np.linalg.solve(
            gram - own @ terms[held], moments - own @ targets[held]
        )
    return np.linalg.solve(gram, moments), held_out
