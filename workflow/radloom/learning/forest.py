"""A decision tree, and a random forest that resamples groups, not rows.

The forest's out-of-bag votes therefore never come from a tree that saw the same patient, and can stand in
for inner folds. With one image per group it is Breiman's forest.
"""

import heapq
import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight

from radloom.base import Array
from radloom.learning.cart import LEAF, Grower, Nodes, add_votes


class Trees(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fitted trees in flat arrays, which load far faster than a thousand estimators."""

    classes_: Array
    trees = 1  # that vote

    def predict_proba(self, X: Array) -> Array:
        X = np.ascontiguousarray(X, np.float32)
        votes, rows = np.zeros((len(X), self.shares_.shape[1])), np.arange(len(X))
        for root in self.roots_[: self.trees].tolist():
            self._vote(votes, X, rows, root)
        return votes / self.trees

    def predict(self, X: Array) -> Array:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def plant(self, trees: Sequence[Nodes]) -> None:
        sizes = [len(tree.feature) for tree in trees]
        self.roots_ = np.cumsum([0, *sizes[:-1]])
        self.feature_, self.threshold_, children, weights = map(np.concatenate, zip(*trees, strict=True))
        self.children_ = children + np.repeat(self.roots_, sizes)[:, None]
        self.shares_ = weights / weights.sum(axis=1, keepdims=True)

    def _vote(self, votes: Array, X: Array, rows: Array, root: int) -> None:
        add_votes(votes, X, rows, root, self.feature_, self.threshold_, self.children_, self.shares_)


class Tree(Trees):
    """Its parameters mean what they do in scikit-learn's DecisionTreeClassifier."""

    def __init__(
        self,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        max_leaf_nodes: int | None = None,
        class_weight: str | None = None,
        seed: int = 0,
    ) -> None:
        self.max_depth, self.min_samples_leaf, self.max_leaf_nodes = (
            max_depth,
            min_samples_leaf,
            max_leaf_nodes,
        )
        self.class_weight, self.seed = class_weight, seed

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_, y = np.unique(y, return_inverse=True)
        weights = compute_sample_weight(self.class_weight, y)
        nodes = Grower(X, y).grow(weights, X.shape[1], self.min_samples_leaf, self.max_depth, self.seed)
        self.plant([_best_first(nodes, self.max_leaf_nodes) if self.max_leaf_nodes else nodes])
        return self


class Forest(Trees):
    """Grows `grown` trees, of which the first `trees` vote. Lowering `trees` needs no refit."""

    def __init__(
        self, trees: int = 1000, grown: int = 0, leaf: int = 1, class_weight: str | None = None, seed: int = 0
    ) -> None:
        self.trees, self.grown, self.leaf = trees, grown, leaf
        self.class_weight, self.seed = class_weight, seed

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        self.classes_, y = np.unique(y, return_inverse=True)
        member = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        weights, size = compute_sample_weight(self.class_weight, y), member.max() + 1
        X, random = np.ascontiguousarray(X, np.float32), np.random.default_rng(self.seed)
        grower, trees, unseen = Grower(X, y), [], []
        for _ in range(max(self.trees, self.grown)):
            drawn = np.bincount(random.integers(size, size=size), minlength=size)[member]
            seed = int(random.integers(2**31))
            trees.append(grower.grow(drawn * weights, math.isqrt(X.shape[1]), self.leaf, None, seed))
            unseen.append(drawn == 0)
        self.plant(trees)

        votes = np.zeros((len(y), len(self.classes_)))
        for root, rows in zip(self.roots_[: self.trees].tolist(), unseen, strict=False):
            self._vote(votes, X, np.flatnonzero(rows), root)
        votes[~votes.any(axis=1)] = np.bincount(y)  # a row that every tree saw gets the prevalence
        self.out_of_bag_ = votes / votes.sum(axis=1, keepdims=True)
        return self


def _best_first(nodes: Nodes, leaves: int) -> Nodes:
    """What would have grown if the leaf with the most to gain were always split next, up to so many."""
    purity = (nodes.weights**2).sum(axis=1) / nodes.weights.sum(axis=1)
    gains = purity[nodes.children].sum(axis=1) - purity
    feature, waiting, grown = np.full_like(nodes.feature, LEAF), [(0.0, 0)], 1
    while waiting and grown < leaves:
        _, node = heapq.heappop(waiting)
        if nodes.feature[node] != LEAF:
            feature[node], grown = nodes.feature[node], grown + 1
            for child in nodes.children[node].tolist():
                heapq.heappush(waiting, (-gains[child], child))
    return nodes._replace(feature=feature)
