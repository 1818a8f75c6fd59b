"""A random forest that resamples groups, not rows.

Its out-of-bag votes therefore never come from a tree that saw the same patient, and can stand in
for inner folds. With one image per group it is Breiman's forest.
"""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.class_weight import compute_sample_weight

from radloom.base import Array

WALKS_AT_ONCE = 1 << 18


class Forest(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Grows `grown` trees, of which the first `trees` vote. Lowering `trees` needs no refit."""

    def __init__(
        self, trees: int = 1000, grown: int = 0, leaf: int = 1, class_weight: str | None = None, seed: int = 0
    ) -> None:
        self.trees, self.grown, self.leaf = trees, grown, leaf
        self.class_weight, self.seed = class_weight, seed

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        self.classes_, y = np.unique(y, return_inverse=True)
        member = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        by_row, by_column = np.ascontiguousarray(X, np.float32), np.asfortranarray(X, np.float32)
        # Weights in 64ths add up exactly, so that a pure node is seen to be pure.
        weights, size = np.ceil(64 * compute_sample_weight(self.class_weight, y)) / 64, member.max() + 1
        random = np.random.RandomState(self.seed)
        # Squared error on class indicators is Gini impurity, and spares a slow check of y for each tree.
        targets = np.eye(len(self.classes_))[y][:, 1 if len(self.classes_) == 2 else 0 :].copy()
        learner = DecisionTreeRegressor(max_features="sqrt", min_samples_leaf=self.leaf, random_state=random)
        votes, voters, nodes = np.zeros(targets.shape), np.zeros((len(y), 1)), []
        for index in range(max(self.trees, self.grown)):
            drawn = np.bincount(random.randint(size, size=size), minlength=size)[member]
            tree = learner.fit(by_column, targets, sample_weight=drawn * weights, check_input=False).tree_
            shares = tree.value[:, :, 0]
            nodes.append((tree.feature, tree.threshold, tree.children_left, tree.children_right, shares))
            if index < self.trees:
                unseen = (drawn == 0)[:, None]
                votes += shares[tree.apply(by_row)] * unseen
                voters += unseen
        self.out_of_bag_ = _all_classes(np.where(voters > 0, votes / voters.clip(1), targets.mean(axis=0)))

        # Flat arrays load and predict far faster than a thousand estimators.
        sizes = [len(tree[0]) for tree in nodes]
        self.roots_ = np.cumsum([0, *sizes[:-1]])
        self.feature_, self.threshold_, left, right, self.shares_ = map(
            np.concatenate, zip(*nodes, strict=True)
        )
        self.children_ = np.column_stack([left, right]) + np.repeat(self.roots_, sizes)[:, None]
        return self

    def predict_proba(self, X: Array) -> Array:
        step = max(1, WALKS_AT_ONCE // self.trees)
        return np.concatenate([self._vote(X[start : start + step]) for start in range(0, len(X), step)])

    def predict(self, X: Array) -> Array:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def _vote(self, X: Array) -> Array:
        cells, children = X.astype(np.float32).ravel(), self.children_.ravel()
        node = np.repeat(self.roots_[: self.trees], len(X))
        row_start = np.tile(np.arange(len(X)) * X.shape[1], self.trees)
        walking = np.flatnonzero(self.feature_[node] >= 0)
        while len(walking):
            at = node[walking]
            right = cells[row_start[walking] + self.feature_[at]] > self.threshold_[at]
            node[walking] = at = children[2 * at + right]
            walking = walking[self.feature_[at] >= 0]
        return _all_classes(self.shares_[node].reshape(self.trees, len(X), -1).mean(axis=0))


def _all_classes(shares: Array) -> Array:
    return np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares
